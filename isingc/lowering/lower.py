"""From the array IR to a circuit: each op becomes one affine form per element."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from typing import cast

import numpy as np

from isingc.circuit.affine import Affine, runs
from isingc.circuit.bits import Bits
from isingc.circuit.circuit import Circuit
from isingc.circuit.encodings import Encoded, level_forms
from isingc.circuit.linear import apply_linear, is_linear, matrix_terms
from isingc.circuit.reach import Reach
from isingc.context import Context
from isingc.errors import PrecisionError
from isingc.ir import ops
from isingc.ir.demands import Demand, demands, is_boolean
from isingc.ir.numbers import Numbers
from isingc.ir.op import (
    Op,
    blamed_on,
    check_finite,
    constant,
    flat_bounds,
    loose_constant,
    schedule,
    spread,
)
from isingc.ir.program import Program
from isingc.lowering import rounding
from isingc.lowering.builder import Builder, TooWideError
from isingc.lowering.capped_extremes import find_cap
from isingc.lowering.constraints import constrain, constrain_by_tables, constrain_forms
from isingc.lowering.deep_tables import MOST_ASSIGNMENTS, TablePlan, list_tables, tabulate_deeply
from isingc.lowering.lookups import indicators, look_up
from isingc.lowering.products import factors_of, multiply
from isingc.lowering.staircases import step_function
from isingc.lowering.tables import Region, TooManyStatesError, tabulate

_MANY_USES = 16  # sums that read a product; from here, the terms that its number saves outweigh its bits

# For each relation to zero: which of the cuts (zero, just above zero) it needs, and its value at each level.
_RELATIONS = {">=": ([0], [0, 1]), ">": ([1], [0, 1]), "==": ([0, 1], [0, 1, 0]), "!=": ([0, 1], [1, 0, 1])}


def lower(program: Program, context: Context) -> Circuit:
    """Afterwards every value is an affine form of bits, and every requirement a range for some forms."""
    lowering = Lowering(program, context)
    builder = lowering.builder
    # Linear requirements go first, since they can narrow everything else.
    for demand in sorted(demands(program), key=lambda demand: demand.op in lowering.plan.nonlinear):
        with blamed_on(program.requirements[demand.requirement].loc):
            lowering.require(demand)
    objective = lowering.forms(program.objective) if program.objective else Affine.constants(np.array([0]))
    outputs = {name: lowering.forms(op) for name, op in program.outputs.items()}

    objective = -objective if program.maximize else objective
    is_product = objective.cols < 0
    left, right = factors_of(builder, objective.cols[is_product])
    return Circuit(
        program=program,
        context=context,
        pool=builder.pool,
        reach=builder.reach,
        encoded=lowering.encoded,
        levels=lowering.levels,
        gates=tuple(builder.gates),
        constraints=tuple(builder.constraints),
        linear=objective.only(~is_product) + objective.const,
        left=(left * objective.coef[is_product]).reduced(),
        right=right.reduced(),
        outputs=outputs,
    )


def _is_tabulated(op: Op) -> bool:
    return isinstance(op, ops.Unrounded | ops.Table) or (op.compares and any(x.is_inexact for x in op.operands))


class Lowering:
    def __init__(self, program: Program, context: Context) -> None:
        self.program = program
        options, pool = context.options, Bits()
        self.builder = Builder(context, pool, Reach(pool, options.table_rows))
        self._forms: dict[Op, Affine] = {}
        free = [variable for variable in program.variables if variable.name not in program.held and variable.count > 1]
        self.encoded = tuple(
            Encoded.declare(v, options.encodings.get(v.name, "binary"), self.builder.pool) for v in free
        )
        self.levels = level_forms(program, self.encoded)
        lows, steps = program.grids
        self._values = self.levels * steps + lows
        self.plan = TablePlan(program, self.encoded)
        if options.tabulates_all:
            self.plan.choose_all()
        self._needs_bits = self._find_ops_that_need_bits()

    def _find_ops_that_need_bits(self) -> set[Op]:
        """The objective can hold a product as a coupler. Everything else needs an op's value as a sum of bits."""
        program, plan = self.program, self.plan
        needs_bits = {*(condition.holds for condition in program.requirements), *program.outputs.values()}
        in_use = {*needs_bits, *([program.objective] if program.objective else [])}
        for op in reversed(program.ops):
            if op not in in_use or op not in plan.nonlinear:
                continue
            if self.builder.options.tables and op not in needs_bits and not is_linear(op):
                plan.choose_if_on_pairs(op)
            if op in needs_bits or op not in plan.chosen:
                in_use.update(op.operands)
                needs_bits.update(op.operands if op in needs_bits or not is_linear(op) else ())
        return needs_bits

    def require(self, demand: Demand) -> None:
        """A demand on a table is itself a table, of the states that it allows: its values need no forms."""
        plan, op = self.plan, demand.op
        is_on_pairs = self.builder.options.tables and plan.is_on_pairs(op, through=[op])
        if not is_on_pairs and op not in plan.chosen:
            if cap := find_cap(demand, lambda each: self._uses[each] == 1):
                opened = cap.open(self.forms)
                self.builder.context.log.note("capped extremes", len(demand.rows), op.loc)
                constrain_forms(self.builder, self.program, *opened)
                return
            self.forms(op)  # which may find that it is too wide for gates
        if is_on_pairs or op in plan.chosen:
            total = plan.sum_of(demand)
            if plan.is_on_pairs(total, through=[op]) if is_on_pairs else plan.can_join(total, op):
                self.builder.loc = op.loc
                constrain_by_tables(
                    self.builder, self.program, demand, list_tables(self.builder, plan.region(total), self.forms)
                )
                return
        constrain(self.builder, self.program, demand, self.forms(op))

    @cached_property
    def _uses(self) -> Counter[Op]:
        return Counter(chain(self.program.roots, *(op.operands for op in self.program.ops)))

    def _of_variables(self, variables: Sequence[Op]) -> Affine:
        """Their elements, end to end."""
        starts = [self.program.spans[cast(ops.Variable, variable).name].start for variable in variables]
        return self._values[runs(np.array(starts), np.array([variable.size for variable in variables]))].reduced()

    def forms(self, root: Op) -> Affine:
        while not self._is_ready(root):
            for op in schedule([root], self._needs):
                self.builder.loc = op.loc
                with blamed_on(op.loc), np.errstate(over="ignore", invalid="ignore"):
                    forms = self._lowered(op, op not in self._needs_bits)
                    if forms is None:  # the plan has changed, and with it what the root needs
                        break
                    check_finite(op, forms.coef)
                    check_finite(op, forms.const)
                self._forms[op] = forms
        if isinstance(root, ops.Variable) and root not in self._forms:
            self._forms[root] = self._of_variables([root])
        return Affine.constants(self._value(root)) if root.is_constant else self._forms[root]

    def _needs(self, op: Op) -> Iterable[Op]:
        if op in self.plan.chosen:
            inputs: Sequence[Op] = self.plan.region(op).frontier
        else:
            inputs = Region(op).frontier if _is_tabulated(op) else op.operands
        return [x for x in inputs if not self._is_ready(x)]

    def _is_ready(self, op: Op) -> bool:
        return op.is_constant or op in self._forms or isinstance(op, ops.Variable)

    def _value(self, op: Op) -> Numbers:
        return (constant(op) if op in self.program.exact else loose_constant(op)).reshape(-1)

    def _spread(self, operand: Op, op: Op) -> Affine:
        forms = self.forms(operand)
        return forms if operand.size == op.size else forms[spread(operand.shape, op.shape)]

    def _lowered(self, op: Op, in_objective: bool) -> Affine | None:
        """By gates if their numbers fit. If not: by a table over the variables (then None, since the ops above may
        join that table), by one over the op's own inputs, or by gates with carries."""
        builder = self.builder
        if not op.size:
            return Affine.constants(np.zeros(0, np.int64))
        if op in self.plan.chosen:
            return tabulate_deeply(builder, self.plan.region(op), self.forms, in_objective)
        lower_op = partial(tabulate, builder, op, self.forms) if _is_tabulated(op) else partial(self._by_gates, op)
        with suppress(TooWideError, TooManyStatesError):
            return lower_op(in_objective)
        if self.plan.choose_from(op):
            return None
        if not _is_tabulated(op):
            with suppress(TooWideError, TooManyStatesError):
                return tabulate(builder, op, self.forms, in_objective, MOST_ASSIGNMENTS)
            if self.plan.choose_large_from(op, has_gates=True):
                return None
        with suppress(TooManyStatesError), builder.accepting_wide():
            return lower_op(in_objective)
        if self.plan.choose_large_from(op, has_gates=False):
            return None
        if any(isinstance(each, ops.Function) and each.name == "hyperbola" for each in Region(op).inner):
            raise PrecisionError(
                "this divisor has too many values to tabulate",
                hint="round the quotient with `//`, as in `1000 * a // b`; a comparison of `a / b` needs no rounding",
            )
        raise PrecisionError(
            "this uses an unrounded function of too many values to tabulate",
            hint="approximate the function with `step=`, as in `log_softmax(y, step=0.25)` or "
            "`network(path, step=0.25)`; or round it, with `levels=` or `quantize(f(x), step)`",
        )

    def _by_gates(self, op: Op, in_objective: bool) -> Affine:
        builder, x = self.builder, op.operands[0]
        match op:
            case ops.Gather() if len(op.operands) > 1 and all(isinstance(each, ops.Variable) for each in op.operands):
                return self._of_variables(op.operands)[op.index.ravel()]
            case ops.Gather() | ops.Add() | ops.Sum() | ops.Multiply() if is_linear(op):
                return apply_linear(op, self.forms, self._value)
            case ops.Multiply():
                left, right = (self._spread(operand, op) for operand in op.operands)
                return multiply(builder, left, right, np.arange(op.size), op.size, in_objective)
            case ops.MatMul():
                return self._matrix_product(op, in_objective)
            case ops.Compare():
                forms, (cuts, values) = self.forms(x), _RELATIONS[op.relation]
                marks = Numbers(np.tile(cuts, (op.size, 1)), forms.den)
                return step_function(builder, forms, marks, np.array(values), flat_bounds(x), in_objective)
            case ops.Rank():
                steps = op.cuts.shape[-1]
                marks = op.cuts.moved(lambda data: np.broadcast_to(data, (*op.shape, steps)).reshape(op.size, steps))
                return step_function(builder, self.forms(x), marks, np.arange(steps + 1), flat_bounds(x), in_objective)
            case ops.Floor():
                return rounding.floor(builder, self.forms(x), flat_bounds(x), in_objective)
            case ops.Remainder():
                modulus = self._value(op.operands[1])[spread(op.operands[1].shape, op.shape)]
                forms, inverse = self._spread(x, op), modulus.reciprocal()
                limits = flat_bounds(x)[spread(x.shape, op.shape)] * inverse[:, None]
                return forms - rounding.floor(builder, forms * inverse, limits, in_objective) * modulus
            case ops.Extreme():
                return self._extreme(op, in_objective)
            case ops.ArgMax() if x.shape[-1] == 2:
                gain, limits = self._differences(x)
                marks = Numbers(np.ones((op.size, 1), np.int64), gain.den)
                return step_function(builder, gain, marks, np.arange(2), limits, in_objective)
            case ops.ArgMax():
                return rounding.maximum(builder, self.forms(x), op.size, flat_bounds(x), True, in_objective)
            case ops.OneHot():
                return indicators(builder, self.forms(x), op.shape[-1])
            case ops.Lookup():
                return look_up(builder, op, self.forms(x), [self.forms(k) for k in op.operands[1:]], in_objective)
        raise AssertionError(f"no lowering for {type(op).__name__}")

    def _matrix_product(self, op: ops.MatMul, in_objective: bool) -> Affine:
        a, b = op.operands
        height, width = op.shape
        owners, left, right = matrix_terms(op, self._value)
        if a.is_constant:
            return (self._reused(b, height, in_objective)[right] * self._value(a)[left]).summed(owners, op.size)
        if b.is_constant:
            return (self._reused(a, width, in_objective)[left] * self._value(b)[right]).summed(owners, op.size)
        return multiply(self.builder, self.forms(a)[left], self.forms(b)[right], owners, op.size, in_objective)

    def _reused(self, op: Op, uses: int, in_objective: bool) -> Affine:
        if in_objective or uses < _MANY_USES or not op.size or op not in self.program.exact:
            return self.forms(op)
        return rounding.condense(self.builder, self.forms(op), flat_bounds(op))

    def _differences(self, pairs: Op) -> tuple[Affine, Numbers]:
        """The second of each pair less the first, with its bounds."""
        forms, limits, first = self.forms(pairs), flat_bounds(pairs), np.arange(0, pairs.size, 2)
        return forms[first + 1] - forms[first], limits[first + 1] - limits[first][:, ::-1]

    def _extreme(self, op: ops.Extreme, in_objective: bool) -> Affine:
        x, sign = op.operands[0], 1 if op.largest else -1
        forms, width = self.forms(x), x.shape[-1]
        if width == 1:
            return forms
        if is_boolean(x):
            cuts = Numbers(np.full((op.size, 1), 1 if op.largest else width))
            limits = Numbers(np.tile([0, width], (op.size, 1)))
            total = forms.summed_by(width, op.size)
            return step_function(self.builder, total, cuts, np.arange(2), limits, in_objective)
        if width > 2:
            limits = (flat_bounds(x) * Numbers(sign))[:, ::sign]
            return rounding.maximum(self.builder, forms * sign, op.size, limits, False, in_objective) * sign
        # max(a, b) = b + max(a - b, 0), and min(a, b) = b - max(b - a, 0). A constant is usually written second.
        gain, limits = self._differences(x)
        excess = rounding.rectify(self.builder, gain * -sign, (limits * Numbers(-sign))[:, ::-sign], in_objective)
        return forms[np.arange(1, x.size, 2)] + excess * sign
