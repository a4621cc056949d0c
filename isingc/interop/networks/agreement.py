"""How often a rounded network agrees with the original, measured on a batch in the reference interpreter."""

import zlib
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from isingc.ir.interpreter import run_ops
from isingc.ir.notes import Agreement
from isingc.ir.numbers import Array, Numbers, short_decimals
from isingc.ir.op import Op, schedule, unknown_operands
from isingc.ir.ops import Variable
from isingc.model.expr import Expr

RANDOM_INPUTS = 256
_ELEMENTS_PER_PASS = 2**23
_DRAWN = "drawn"  # in an op's cache: its values under the random assignments

Batch = dict[Op, Numbers]


def stand_in(samples: Array) -> tuple[Expr, Numbers]:
    """An unknown that can take each sample's value, and the samples as its batch."""
    batch = np.moveaxis(samples, 0, -1).astype(np.float64)
    values = short_decimals(batch) or Numbers(batch)
    step = Fraction(1, values.den if values.is_exact else 10**9)
    lo, hi = (int(end) for end in (np.floor(batch.min()), np.ceil(batch.max())))
    return Expr(Variable((), batch.shape[:-1], None, "", "real", Fraction(lo), step, int((hi - lo) / step) + 1)), values


def drawn(arguments: Sequence[Expr]) -> Batch:
    """The arguments under random assignments of the variables beneath them."""
    roots = [argument.op for argument in arguments]
    order = schedule(roots, lambda op: () if _DRAWN in op.cache else unknown_operands(op))
    values = {op: op.cache[_DRAWN] for op in order if _DRAWN in op.cache}
    values |= {op: _draw(op) for op in order if isinstance(op, Variable) and op not in values}
    for root, value in zip(roots, evaluated(arguments, values), strict=True):
        root.cache[_DRAWN] = value  # so that a loop of calls does not run all its earlier steps again
    return {root: root.cache[_DRAWN] for root in roots if not root.is_constant}


def _draw(variable: Variable) -> Numbers:
    rng = np.random.default_rng(zlib.crc32(variable.name.encode(errors="replace")))
    shift = min(variable.size, _ELEMENTS_PER_PASS // RANDOM_INPUTS)
    # Each draw is a window on one stream, so a huge variable takes no more memory than a single assignment does.
    stream = variable.at(rng.integers(variable.count, size=variable.size + (RANDOM_INPUTS - 1) * shift))
    return stream.moved(lambda data: sliding_window_view(data, variable.size)[::shift].T.reshape(*variable.shape, -1))


def evaluated(outputs: Sequence[Expr], given: Batch, loosely: bool = False) -> list[Numbers]:
    """Loosely, the arithmetic is in float64 wherever exact numbers would be long."""
    order = schedule([output.op for output in outputs], lambda op: () if op in given else unknown_operands(op))
    count = max((value.shape[-1] for value in given.values()), default=1)
    step = max(1, _ELEMENTS_PER_PASS // max(1, sum(op.size for op in order if not op.is_constant)))
    parts = []
    for start in range(0, count, step):
        values = {op: value[..., start : start + step] if value.shape[-1] > 1 else value for op, value in given.items()}
        run_ops(order, values, () if loosely else None)
        width = min(step, count - start)
        parts.append([_widened(values[output.op], width) for output in outputs])
    return [Numbers.concatenate(column, -1) for column in zip(*parts, strict=True)]


def _widened(value: Numbers, width: int) -> Numbers:
    return value.moved(lambda data: np.broadcast_to(data, (*data.shape[:-1], width)))


def compared(subject: str, inputs: str, rounded: Expr, original: Expr, given: Batch) -> Agreement:
    ours, theirs = evaluated([rounded], given)[0].floats(), evaluated([original], given, loosely=True)[0].floats()
    if theirs.ndim > 1 and theirs.shape[-2] > 1 and not np.isin(theirs, (-1, 0, 1)).all():
        test, same = "has its largest entry in the same place", ours.argmax(-2) == theirs.argmax(-2)
    elif (theirs == np.rint(theirs)).all():
        test, same = "is the same", ours == theirs
    elif ((theirs >= 0) & (theirs <= 1)).all():
        test, same = "is on the same side of 1/2", (ours >= 0.5) == (theirs >= 0.5)
    else:
        test, same = "has the same sign", (ours >= 0) == (theirs >= 0)
    return Agreement(subject, inputs, test, int(same.sum()), same.size, float(np.abs(ours - theirs).max(initial=0)))
