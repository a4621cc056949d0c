"""The values that any element of an op can take, as one short list. It sees gaps and parities that bounds do not."""

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Numbers, aligned
from isingc.ir.op import Op, bounds, cached, constant
from isingc.limits import MAX_TABULATED_VALUES

_UNKNOWN = Numbers(np.zeros(0, np.int64))
_MOST_PAIRS = 2**16


def possible_values(x: Op) -> Numbers | None:
    """Rising numbers among which are all the values of an exact op; None if there are too many to list."""
    if x.is_inexact:
        return None
    values = cached(x, "values", _parts, _list_values)
    return values if values.data.size else None


def _parts(op: Op) -> tuple[Op, ...]:
    if op.is_constant or op.rounds:
        return ()
    return op.operands[:1] if isinstance(op, ops.Lookup | ops.Table) else op.operands


def _list_values(op: Op) -> Numbers:
    if not op.size:
        return _UNKNOWN
    if op.is_constant:
        return _distinct(constant(op))
    parts = [part.cache["values"] for part in _parts(op)]
    if isinstance(op, ops.Variable):
        return op.at(np.arange(op.count)) if op.count <= MAX_TABULATED_VALUES else _UNKNOWN
    if not parts or not all(part.data.size for part in parts):
        return _grid(op, Numbers(1, bounds(op).den))
    if isinstance(op, ops.Gather | ops.Extreme | ops.Lookup | ops.Table):
        return _within_bounds(op, Numbers.concatenate(parts))
    if isinstance(op, ops.Add | ops.Multiply) and parts[0].data.size * parts[1].data.size <= _MOST_PAIRS:
        return _within_bounds(op, op.evaluate(parts[0][:, None], parts[1]))
    units = [part.moved(np.gcd.reduce) for part in parts]
    if op.multiplies:
        return _grid(op, units[0] * units[1])
    return _grid(op, Numbers.concatenate([unit[None] for unit in units]).moved(np.gcd.reduce))


def _distinct(values: Numbers) -> Numbers:
    distinct = values.moved(np.unique)
    return distinct.reduced() if distinct.data.size <= MAX_TABULATED_VALUES else _UNKNOWN


def _within_bounds(op: Op, values: Numbers) -> Numbers:
    (data, limits), den = aligned(values, bounds(op))
    return _distinct(Numbers(data[(limits.min() <= data) & (data <= limits.max())], den))


def _grid(op: Op, unit: Numbers) -> Numbers:
    """The multiples of `unit` within the op's bounds."""
    (step, limits), den = aligned(unit, bounds(op))
    size = max(abs(int(step)), 1)
    first, last = -(-int(limits.min()) // size), int(limits.max()) // size
    if last - first >= MAX_TABULATED_VALUES:
        return _UNKNOWN
    return Numbers(np.array(range(first * size, last * size + 1, size), object), den).reduced()
