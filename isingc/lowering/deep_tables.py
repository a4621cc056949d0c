"""Any function of few assignments can be a table over its variables, however many ops lie between."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.encodings import Encoded
from isingc.circuit.linear import is_linear
from isingc.circuit.reach import States
from isingc.ir import ops
from isingc.ir.demands import Demand
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, unknown_operands
from isingc.ir.program import Program
from isingc.limits import MAX_TABLE_ROWS
from isingc.lowering.builder import Builder
from isingc.lowering.polynomials import interpolate
from isingc.lowering.supports import Supports
from isingc.lowering.tables import Region, Table

MOST_ASSIGNMENTS = 4_096  # a table's polynomial has up to one ancilla for each
_STATES_PER_ANCILLA = 4  # in a typical table, since the last variable of a monomial needs no conjunction
_BITS_PER_WIDE_GATE = 256  # with carries, a float sum's sign takes about 150, and a neuron in a deep network 900
_MOST_FORCED_STATES = 4 * MAX_TABLE_ROWS  # of all the tables that stand in for a refusal; some seconds of work
_MOST_CELLS = 2**24  # of the largest op in a table's region, over all its states; about 100 MB
_MOST_ELEMENTS = 8_192  # of an op that is tabulated by choice; each takes about a millisecond


class TablePlan:
    """Which ops are lowered as tables over their variables. The lowering asks from the roots down, so only the
    topmost of them are ever tabulated."""

    def __init__(self, program: Program, encoded: Sequence[Encoded] = ()) -> None:
        self.program, self.encoded = program, encoded
        self.chosen: set[Op] = set()
        self.nonlinear: set[Op] = set()  # the ops that are not affine in the variables
        for op in program.ops:
            if not op.is_constant and (not is_linear(op) or not self.nonlinear.isdisjoint(op.operands)):
                self.nonlinear.add(op)
        self._has_groups = any(each.kind != "binary" for each in encoded)
        self._coupling: dict[Op, bool] = {}

    def region(self, op: Op) -> Region:
        return Region(op, lambda each: each in self.nonlinear)

    def could_replace(self, bits: int) -> bool:
        """Whether every function has few assignments, and tables for all of them might need fewer bits than this."""
        seen, affordable = set[frozenset[int]](), _STATES_PER_ANCILLA * bits
        for op in self.program.ops:
            if op in self.nonlinear and not is_linear(op):
                if (supports := (self._many if affordable > MOST_ASSIGNMENTS else self._few).of(op)) is None:
                    return False
                seen.update(supports.flat)
        # A table of two entries needs no ancilla, so it counts only if it is large.
        sizes = [(len(each), self._count_states(each)) for each in seen]
        return sum(states for entries, states in sizes if entries > 2 or states > MOST_ASSIGNMENTS) <= affordable

    def choose_all(self) -> None:
        self.chosen = set(filter(self.has_few_assignments, self.nonlinear))
        for op in self.nonlinear:
            if not is_linear(op):
                self.chosen |= self._find_downstream(op, self._many)

    def choose_from(self, wide: Op) -> bool:
        """Chooses an op that is too wide for gates and all that is computed from it, as far as tables reach."""
        self.chosen |= self._find_downstream(wide, self._few)
        return wide in self.chosen

    def choose_large_from(self, wide: Op, has_gates: bool) -> bool:
        """The same with larger tables, if they would take fewer bits than gates with carries, or there are no gates."""
        reached = self._find_downstream(wide, self._many)
        gates = sum(op.size for op in reached if not is_linear(op))
        supports = {support for op in reached for support in np.ravel(np.asarray(self._many.of(op)))}
        affordable = _STATES_PER_ANCILLA * _BITS_PER_WIDE_GATE * gates if has_gates else 0
        if sum(map(self._count_states, supports)) <= (affordable or _MOST_FORCED_STATES):
            self.chosen |= reached
        return wide in self.chosen

    def _find_downstream(self, start: Op, supports: Supports) -> set[Op]:
        reached, stack = set[Op](), [start]
        while stack:
            if (op := stack.pop()) not in reached and op not in self.chosen and self._fits(op, supports):
                reached.add(op)
                stack += self._readers[op]
        return reached

    def choose_if_on_pairs(self, op: Op) -> None:
        if self.is_on_pairs(op, through=op.operands):
            self.chosen.add(op)

    def sum_of(self, demand: Demand) -> Op:
        """A new op for the values that a demand is on, one for each of its rows."""
        picked = ops.Gather((demand.op,), demand.rows.shape, demand.op.loc, demand.rows)
        total = ops.Sum((picked,), picked.shape[:1], picked.loc)
        self.nonlinear.update((picked, total))
        self._largest[total] = max(self._largest[demand.op], picked.size)
        return total

    def has_few_assignments(self, op: Op) -> bool:
        return self._fits(op, self._few)

    def can_join(self, total: Op, op: Op) -> bool:
        """Whether sums of a chosen op's elements fit a table of the size that the op itself was allowed."""
        return self._fits(total, self._few if self.has_few_assignments(op) else self._many)

    def is_on_pairs(self, op: Op, through: Sequence[Op]) -> bool:
        """Whether each element reads two groups at most, and gates for the ops that it passes `through` would need
        ancillas. A table of two groups is just couplers, so it is then always the smaller."""
        if not self._has_groups or op.size > _MOST_ELEMENTS or self.nonlinear.isdisjoint(through):
            return False
        return self._pairs.of(op) is not None and any(map(self._couples, through)) and self._fits(op, self._pairs)

    def _couples(self, root: Op) -> bool:
        """Whether a function of two entries lies beneath. Two lone bits do not count: one conjunction serves them."""
        if root not in self._coupling:
            functions = (self._pairs.of(op) for op in self.region(root).inner if not is_linear(op))
            distinct = {support for each in functions if each is not None for support in each.flat}
            self._coupling[root] = any(len(each) == 2 and self._count_states(each) > 4 for each in distinct)
        return self._coupling[root]

    def _fits(self, op: Op, supports: Supports) -> bool:
        if (found := supports.of(op)) is None:
            return False
        states = max(map(self._count_states, set(found.flat)), default=1)
        return states <= MAX_TABLE_ROWS and self._largest[op] * states <= _MOST_CELLS

    def _count_states(self, support: frozenset[int]) -> int:
        return math.prod(self._states[list(support)].tolist())

    @cached_property
    def _states(self) -> Array:
        """For each entry, the valid states of its bits."""
        states = self.program.level_ranges[1].copy()
        for each in self.encoded:
            span = self.program.spans[each.variable.name]
            states[span] = 2 ** len(each.weights) if each.kind == "binary" else each.variable.count
        return states

    @cached_property
    def _largest(self) -> dict[Op, int]:
        """For each nonlinear op, the most elements that any op of its region has."""
        largest: dict[Op, int] = {}
        for op in filter(self.nonlinear.__contains__, self.program.ops):
            largest[op] = max(op.size, *(largest.get(x, x.size) for x in op.operands if not x.is_constant))
        return largest

    @cached_property
    def _few(self) -> Supports:
        return Supports(self.program, self.program.level_ranges[1], MOST_ASSIGNMENTS)

    @cached_property
    def _many(self) -> Supports:
        return Supports(self.program, self.program.level_ranges[1], MAX_TABLE_ROWS)

    @cached_property
    def _pairs(self) -> Supports:
        """An entry counts double for each group that it has, so a product of 4 is two groups."""
        sizes = np.minimum(self._states, 8)
        for each in self.encoded:
            sizes[self.program.spans[each.variable.name]] = 8 if each.kind == "binary" and len(each.weights) > 1 else 2
        return Supports(self.program, sizes, 4)

    @cached_property
    def _readers(self) -> dict[Op, list[Op]]:
        readers = defaultdict(list)
        for op in self.program.ops:
            for operand in unknown_operands(op):
                readers[operand].append(op)
        return readers


def list_tables(builder: Builder, region: Region, lowered: Callable[[Op], Affine]) -> Iterator[Table]:
    """The values of a region's last op over the whole grid of the declared groups that each element reads."""
    pool, grids = builder.pool, dict[bytes, Array]()

    def list_states(forms: Affine, _: Numbers) -> tuple[Affine, States]:
        groups = pool.groups_of(forms.cols)
        shape = (2 * pool.width[groups] + pool.is_one_hot[groups]).tobytes()
        if shape not in grids:
            grids[shape] = pool.grid(groups)
        return forms, States(pool.members(groups), grids[shape])

    builder.note("deep tables", region.op.size)
    return region.evaluate(lowered, list_states, np.arange(region.op.size))


def as_polynomials(builder: Builder, states: States, values: Numbers, in_objective: bool) -> Affine:
    """A form for each row of values, which run over a whole grid."""
    groups, count = builder.pool.groups_of(states.bits), values.shape[0]
    table = values.reshape(count, *builder.pool.levels(groups).tolist())
    return interpolate(builder, np.tile(groups, (count, 1)), table, in_objective)


def tabulate_deeply(builder: Builder, region: Region, lowered: Callable[[Op], Affine], in_objective: bool) -> Affine:
    tables = list_tables(builder, region, lowered)
    return Affine.assembled(
        [(rows, as_polynomials(builder, states, values, in_objective)) for rows, states, values in tables]
    )
