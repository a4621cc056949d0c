"""The bounds of an `int`, which may differ from element to element."""

from typing import Any, NamedTuple

import numpy as np

from isingc.errors import ModelError
from isingc.ir.keys import Axes
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Shape, check_shape, constant
from isingc.ir.program import indexed
from isingc.model.arithmetic import common_shape, need_constant
from isingc.model.builtins import sizes
from isingc.model.expr import whole_number
from isingc.model.keyed import aligned, as_keyed, in_order


class IntegerBounds(NamedTuple):
    """What a declaration of integers comes to."""

    shape: Shape
    axes: Axes
    least: int
    greatest: int
    domain: Array | None  # as in `Variable`


def read_integer_bounds(name: str, lo: Any, hi: Any, shape: Any, axes: Axes) -> IntegerBounds:
    """A variable that is given no shape takes the shape and the keys of its bounds."""
    own = sizes(shape)
    if type(lo) is int and type(hi) is int:
        return IntegerBounds(own, axes, lo, hi, None)
    if not own:
        parts, axes = aligned([lo, hi])
        check_shape(own := common_shape(*(part.shape for part in parts)))
    ends = np.stack([_read_bound(name, bound, own, axes or (None,) * len(own)) for bound in (lo, hi)], axis=-1)
    for element in np.flatnonzero(ends[..., 1] < ends[..., 0])[:1]:
        raise ModelError(f"`{indexed(name, own, element)}` has no values: its upper bound is below its lower")
    least, greatest = (int(ends.min()), int(ends.max())) if ends.size else (0, 0)
    levels = (Numbers(ends) - Numbers.of(least)).narrowed().data
    return IntegerBounds(own, axes, least, greatest, None if (levels == [0, greatest - least]).all() else levels)


def _read_bound(name: str, bound: Any, shape: Shape, axes: Axes) -> Array:
    op, own_axes = as_keyed(bound)
    if not op.shape:
        return np.broadcast_to(Numbers.of(whole_number(bound, "a bound")).data, shape)
    need_constant(op, "a bound")
    lengths = zip(op.shape[::-1], shape[::-1], strict=False)
    if len(op.shape) > len(shape) or any(length not in (1, wanted) for length, wanted in lengths):
        raise ModelError(f"bounds of shape {list(op.shape)} do not fit `{name}`, which has shape {list(shape)}")
    values = constant(in_order(op, own_axes, axes[-len(own_axes) :]) if any(own_axes) else op)[..., 0]
    for fraction in values.floats()[values.data % values.den != 0][:1]:
        raise ModelError(f"a bound must be a whole number, not {fraction:g}")
    return np.broadcast_to(values.data, shape)
