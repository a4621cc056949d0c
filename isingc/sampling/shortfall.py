"""How far an assignment is from meeting each requirement, so that a search has a slope to follow.

A requirement is 0 or 1, but the comparisons under it miss by some amount. An op with few values gets a list of
*options*, and for each a *distance*: how far the sums beneath must move for the op to take that value. `any` is as near
as its nearest element, and `all` as far as its elements together. Distances only guide; they never decide feasibility.
"""

from collections.abc import Mapping

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds, constant, evaluated, schedule
from isingc.ir.program import Program

_MAX_OPTIONS = 64
_UNREACHABLE = 1e3  # finite, so that a hopeless element does not drown the rest
_FLOAT_UNIT = 1e-6  # what a strict comparison of unrounded values must be passed by

Values = Mapping[Op, Numbers]


class Shortfall:
    def __init__(self, program: Program, typical: Values) -> None:
        """`typical` holds the ops' values on random assignments: each gap is measured in units of their spread."""
        self._roots = [condition.holds for condition in program.requirements]
        self._options: dict[Op, Numbers] = {}  # of shape (*op.shape, options)
        self._sources: dict[Op, tuple[Op, ...]] = {}  # the operands whose distances give the op's own
        required = set(self._roots)
        for op in schedule(self._roots, _transparent_operands):
            self._plan(op, typical, op in required)
        self._order = schedule(self._roots, self._sources.__getitem__)
        leaves = [op for op in self._order if not self._sources[op]]
        self._spreads = {op: _spread(typical[op.operands[0]]) for op in leaves if _has_gap(op)}
        self.inputs = {op.operands[0] if op in self._spreads else op for op in leaves}
        """The ops whose values `measure` reads."""
        self.sizes = [self._options[op].data.size for op in self._order]
        """How many distances each step of `measure` works out for one assignment."""

    def _plan(self, op: Op, typical: Values, is_required: bool) -> None:
        below = _transparent_operands(op)
        known = [self._options[each] for each in below if each in self._options]
        sources = below if len(known) == len(below) and len({each.shape[-1] for each in known}) == 1 else ()
        if sources and isinstance(op, ops.Gather | ops.Add | ops.Multiply):
            operands = [constant(each) if each.is_constant else self._options[each] for each in op.operands]
            self._options[op], self._sources[op] = evaluated(op, operands), sources
        elif _has_gap(op) and _option_count(op) <= _MAX_OPTIONS:
            self._options[op] = _counting(op, _option_count(op))
            self._sources[op] = sources if isinstance(op, ops.Compare) else ()
        elif is_required or _is_boolean(op, typical[op]):
            self._options[op] = _counting(op, 2)
            self._sources[op] = sources if sources and _is_boolean(sources[0], typical[sources[0]]) else ()

    def measure(self, values: Values, batch: int) -> Array:
        """One row for each element of each requirement: 0 where it holds."""
        distances: dict[Op, Array] = {}  # of shape (*op.shape, options, batch)
        for op in self._order:
            distances[op] = self._derived(op, distances) if self._sources[op] else self._direct(op, values)
        rows = [
            np.broadcast_to(_nearest(distances[op], self._options[op].floats() == 1), (*op.shape, batch))
            for op in self._roots
        ]
        return np.concatenate([row.reshape(-1, batch) for row in rows])

    def _direct(self, op: Op, values: Values) -> Array:
        if op not in self._spreads:
            return np.abs(values[op].floats()[..., None, :] - np.arange(2)[:, None])
        operand = values[op.operands[0]]
        x, unit = operand.floats(), 1 / operand.den if operand.is_exact else _FLOAT_UNIT
        if isinstance(op, ops.Compare):
            gaps = np.stack(_comparison_gaps(x, op.relation, unit), -2)
        elif isinstance(op, ops.Rank):
            cuts = op.cuts.floats()[..., None]
            beyond = np.full_like(cuts[..., :1, :], np.inf)
            floors, ceilings = np.concatenate([-beyond, cuts], -2), np.concatenate([cuts, beyond], -2)
            gaps = np.maximum(floors - x[..., None, :], x[..., None, :] - ceilings + unit)
        else:
            gaps = x.max(-2, keepdims=True) - x
        return np.asarray(np.maximum(gaps, 0) / self._spreads[op])

    def _derived(self, op: Op, distances: Mapping[Op, Array]) -> Array:
        source = self._sources[op][0]
        below, options = distances[source], self._options[source]
        if isinstance(op, ops.Gather):
            tail = below.shape[-2:]
            parts = [
                np.zeros((each.size, *tail)) if each.is_constant else distances[each].reshape(each.size, *tail)
                for each in op.operands
            ]
            return np.asarray(np.concatenate(parts)[op.index])
        if isinstance(op, ops.Add | ops.Multiply):
            return np.broadcast_to(below, (*op.shape, *below.shape[-2:]))
        is_one = (op.evaluate(options) if isinstance(op, ops.Compare) else options).data != 0
        to_zero, to_one = _nearest(below, ~is_one), _nearest(below, is_one)
        if isinstance(op, ops.Extreme):
            to_zero, to_one = (to_zero.sum(-2), to_one.min(-2)) if op.largest else (to_zero.min(-2), to_one.sum(-2))
        return np.stack([to_zero, to_one], -2)


def _transparent_operands(op: Op) -> tuple[Op, ...]:
    """The operands through which distances can pass."""
    unknown = tuple(each for each in op.operands if not each.is_constant)
    is_affine = isinstance(op, ops.Add | ops.Multiply) and len(unknown) == 1
    return unknown if is_affine or isinstance(op, ops.Compare | ops.Extreme | ops.Gather) else ()


def _has_gap(op: Op) -> bool:
    return isinstance(op, ops.Compare | ops.Rank | ops.ArgMax) and not op.is_constant and op.size > 0


def _option_count(op: Op) -> int:
    if isinstance(op, ops.Rank):
        return op.cuts.shape[-1] + 1
    return op.operands[0].shape[-1] if isinstance(op, ops.ArgMax) else 2


def _counting(op: Op, count: int) -> Numbers:
    return Numbers(np.broadcast_to(np.arange(count), (*op.shape, count)))


def _is_boolean(op: Op, typical: Numbers) -> bool:
    """Sample values rule out most ops before their bounds have to be worked out."""
    if not (typical.is_exact and typical.den == 1 and ((typical.data == 0) | (typical.data == 1)).all()):
        return False
    limits = bounds(op)
    return bool(((limits.data >= 0) & (limits.data <= limits.den)).all())


def _spread(typical: Numbers) -> float:
    return float(typical.floats().std(-1).mean()) or 1.0


def _comparison_gaps(x: Array, relation: str, unit: float) -> tuple[Array, Array]:
    """How far `x` must move for the relation to zero to fail, and to hold; at most 0 where it need not."""
    if relation in (">=", ">"):
        return (x + unit, -x) if relation == ">=" else (x, unit - x)
    to_differ, to_equal = (x == 0) * unit, np.abs(x)
    return (to_differ, to_equal) if relation == "==" else (to_equal, to_differ)


def _nearest(distances: Array, wanted: Array) -> Array:
    return np.asarray((distances + np.where(wanted, 0, _UNREACHABLE)[..., None]).min(-2))
