"""What the rules read and write."""

import math
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

import numpy as np

from isingc.circuit.affine import Affine, offsets
from isingc.errors import LimitError
from isingc.ir import ops
from isingc.ir.demands import demands
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, constant, schedule
from isingc.ir.program import Program
from isingc.presolve.domains import Domains
from isingc.presolve.linearise import Linearisation
from isingc.presolve.rows import Rows

_WORK = 50_000_000  # in array elements, about a second: bounds can creep by 1 a round, as under `x < y` and `y < x`
_CALL_WORK = 20_000  # what a round of NumPy calls costs, however small its arrays


class State:
    """A program's requirements, read as rows, and all that has been found out from them so far.

    A *clause* is one row of one demand. An element of a requirement holds if all of its clauses do.
    """

    def __init__(
        self,
        program: Program,
        kept_variables: Collection[str] = (),
        kept_requirements: Collection[str] = (),
        longest_row: float = math.inf,
    ) -> None:
        self.longest_row = longest_row
        self.program = program
        self.domains = Domains(program)
        self.linear = Linearisation(self.domains)
        self.is_kept = np.zeros(self.domains.entry_count, bool)  # such an entry can be narrowed, and no more
        for name in program.spans.keys() & kept_variables:
            self.is_kept[program.spans[name]] = True
        self.demands = [
            each for each in demands(program) if not program.requirements[each.requirement].is_named(kept_requirements)
        ]
        self.clause_starts = offsets(np.array([len(each.rows) for each in self.demands], np.int64))
        self.clause_keys = np.concatenate(
            [self.clause_starts[:0], *(self.domains.key_starts[d.requirement] + d.elements for d in self.demands)]
        )
        self.is_absorbed = np.zeros(len(self.clause_keys), bool)  # the new variables make the clause hold
        self.filtered = np.full(len(self.clause_keys), -1)  # the entry whose holes make a clause hold
        self.opened: set[Op] = set()  # the atoms whose operands have rows
        self.defined = np.zeros(0, np.int64)  # entries
        self.definitions = Affine.concatenate([])  # their levels, over columns that are not defined
        self.one_hot_rows = Rows.concatenate([])  # disjoint, and each over the entries of its bits
        self.rows = Rows.concatenate([rows for number in range(len(self.demands)) for rows in self._rows_of(number)])
        self._work = _WORK

    def clauses_of(self, number: int) -> Array:
        return np.arange(self.clause_starts[number], self.clause_starts[number + 1])

    def _rows_of(self, number: int) -> list[Rows]:
        demand, clauses = self.demands[number], self.clauses_of(number)
        with suppress(LimitError):  # presolve can do without any row, and the lowering has limits of its own
            count, width = demand.rows.shape
            forms, elements = self.linear.forms(demand.op), demand.rows.ravel()
            forms = forms if np.array_equal(elements, np.arange(len(forms))) else forms[elements]
            forms = forms.summed_by(width, count) - demand.target
            ends = self.domains.lo, self.domains.hi
            return [Rows.relating(forms, demand.relation, self.clause_keys[clauses], clauses, ends)]
        return []

    def spend(self, work: int) -> bool:
        """Whether a step of this size may run; if so, it is paid for."""
        if work + _CALL_WORK > self._work:
            return False
        self._work -= work + _CALL_WORK
        return True

    @cached_property
    def is_whole(self) -> Array:
        """For each entry, whether all its values are integers."""
        lows, steps = self.program.grids
        return np.asarray((lows.data % lows.den == 0) & (steps.data % steps.den == 0), bool)

    def find_atom_bounds(self) -> tuple[Array, Array, Array]:
        """Every atom's column, with bounds that hold for all levels within the entries' bounds, feasible or not."""
        domains, limits = self.domains, dict[Op, Numbers]()
        levels = np.column_stack([domains.lo, domains.hi])
        for op in schedule(self.linear.atoms):
            if isinstance(op, ops.Variable):
                limits[op] = op.at(levels[self.program.spans[op.name]].reshape(*op.shape, 2))
            else:
                with np.errstate(all="ignore"):
                    limits[op] = constant(op) if op.is_constant else op.bound(*(limits[each] for each in op.operands))
        parts = [np.zeros((0, 3), np.int64)]
        for op, (start, den) in self.linear.atoms.items():
            ends = limits[op].reshape(op.size, -1)
            lo, hi = ends[:, 0].ceiling_on(den).data, (ends[:, -1] * Numbers.of(den)).floor().data
            parts.append(np.column_stack([start + np.arange(op.size), lo, hi]))
        columns, lo, hi = np.concatenate(parts).astype(np.int64).T
        return columns, lo, hi

    def find_enforced_bounds(self) -> tuple[Array, Array]:
        """Bounds on every column that follow from the entries' bounds alone, which the new variables will enforce.

        A rule that drops a row may use no others: what is known of an atom or a mark may have come from that very row.
        """
        domains = self.domains
        lo, hi = domains.lo.copy(), domains.hi.copy()
        atoms, least, most = self.find_atom_bounds()
        entries, levels, marks = domains.marks_of(np.flatnonzero(domains.mark_base >= 0))
        lo[atoms], hi[atoms] = least, most
        hi[marks] = (lo[entries] <= levels) & (levels <= hi[entries])
        lo[marks] = (lo[entries] == levels) & (levels == hi[entries])
        return lo, hi

    def find_plain_entries(self) -> Array:
        """For each column, whether it is an entry that has no marks, and that the user lets presolve replace."""
        is_plain = np.zeros(len(self.domains.lo), bool)
        is_plain[: len(self.is_kept)] = ~self.is_kept & (self.domains.mark_base < 0)
        return is_plain
