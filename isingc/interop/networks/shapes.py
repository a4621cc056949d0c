"""The operators that only make, move or pick elements."""

import math
from itertools import pairwise
from typing import Any, cast

import numpy as np

from isingc.interop.networks.affine import Affine, Tensor, moved, reshaped, weighted_sums
from isingc.interop.networks.operators import Pieces, Step, integers, known, only, operator
from isingc.ir.numbers import Array
from isingc.ir.op import bounds, check_shape, positions
from isingc.model.arithmetic import common_shape
from isingc.model.builtins import onehot
from isingc.model.expr import Expr


@operator("Identity")
def identity(step: Step, x: Tensor) -> Tensor:
    return x


@operator("Dropout")
def dropout(step: Step, x: Tensor, ratio: Any = None, training_mode: Any = False, *, seed: int = 0) -> list[Tensor]:
    only(not known(training_mode, "mode"), "training mode")
    return [x, np.ones(x.shape, np.int64)]


@operator("Constant")
def constant(
    step: Step,
    *,
    value: Any = None,
    value_float: Any = None,
    value_floats: Any = None,
    value_int: Any = None,
    value_ints: Any = None,
) -> Array:
    (given,) = (each for each in (value, value_float, value_floats, value_int, value_ints) if each is not None)
    return np.asarray(given)


@operator("ConstantOfShape")
def constant_of_shape(step: Step, shape: Tensor, *, value: Any = 0.0) -> Array:
    lengths = tuple(integers(shape, "shape"))
    check_shape(lengths)
    return np.full(lengths, np.ravel(value)[0])


@operator("Shape")
def shape_of(step: Step, x: Tensor, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(x.shape[start:end], np.int64)


@operator("Size")
def size_of(step: Step, x: Tensor) -> Array:
    return np.array(math.prod(x.shape))


@operator("Range")
def range_of(step: Step, start: Tensor, limit: Tensor, delta: Tensor) -> Array:
    first, last, stride = (known(each, "range").item() for each in (start, limit, delta))
    check_shape((count := max(math.ceil((last - first) / stride), 0),))
    return np.asarray(first + stride * np.arange(count))


@operator("Reshape")
def reshape(step: Step, x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    lengths = integers(shape, "shape")
    return reshaped(x, [x.shape[axis] if n == 0 and not allowzero else n for axis, n in enumerate(lengths)])


@operator("Flatten")
def flatten(step: Step, x: Tensor, *, axis: int = 1) -> Tensor:
    return reshaped(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("Squeeze")
def squeeze(step: Step, x: Tensor, axes: Any = None) -> Tensor:
    return moved(lambda data: np.squeeze(data, None if axes is None else tuple(integers(axes, "axes"))), x)


@operator("Unsqueeze")
def unsqueeze(step: Step, x: Tensor, axes: Any) -> Tensor:
    return moved(lambda data: np.expand_dims(data, integers(axes, "axes")), x)


@operator("Transpose")
def transpose(step: Step, x: Tensor, *, perm: list[int] | None = None) -> Tensor:
    return moved(lambda data: data.transpose(perm), x)


@operator("Concat")
def concat(step: Step, *parts: Tensor, axis: int) -> Tensor:
    check_shape((sum(math.prod(part.shape) for part in parts),))
    return moved(lambda *data: np.concatenate(data, axis), *parts)


@operator("Split")
def split(step: Step, x: Tensor, split: Any = None, *, axis: int = 0, num_outputs: int = 0) -> list[Tensor]:
    sizes = [-(-x.shape[axis] // step.outputs)] * step.outputs if split is None else integers(split, "split")
    return [
        slice_of(step, x, [stop - size], [stop], [axis]) for size, stop in zip(sizes, np.cumsum(sizes), strict=True)
    ]


@operator("SplitToSequence")
def split_to_sequence(step: Step, x: Tensor, split: Any = None, *, axis: int = 0, keepdims: int = 1) -> Pieces:
    length = x.shape[axis]
    if split is None and not keepdims:
        return Pieces(gather(step, x, np.array(k), axis=axis) for k in range(length))
    sizes = known(1 if split is None else split, "split")
    stops = np.cumsum(sizes) if sizes.ndim else range(int(sizes), length + int(sizes), int(sizes))
    return Pieces(slice_of(step, x, [start], [stop], [axis]) for start, stop in pairwise([0, *stops]))


@operator("SequenceAt")
def sequence_at(step: Step, pieces: Pieces, position: Tensor) -> Tensor:
    return pieces[int(known(position, "position").item())]


@operator("Slice")
def slice_of(step: Step, x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    firsts, key = integers(starts, "starts"), [slice(None)] * x.ndim
    along = range(len(firsts)) if axes is None else integers(axes, "axes")
    strides = [1] * len(firsts) if steps is None else integers(steps, "steps")
    for axis, first, end, stride in zip(along, firsts, integers(ends, "ends"), strides, strict=True):
        key[axis] = slice(max(first, -x.shape[axis]), end, stride)
    return x[tuple(key)]


@operator("Expand")
def expand(step: Step, x: Tensor, shape: Tensor) -> Tensor:
    whole = common_shape(x.shape, tuple(integers(shape, "shape")))
    return moved(lambda data: np.broadcast_to(data, whole), x)


@operator("Tile")
def tile(step: Step, x: Tensor, repeats: Tensor) -> Tensor:
    times = integers(repeats, "repeats")
    check_shape(tuple(length * each for length, each in zip(x.shape, times, strict=True)))
    return moved(lambda data: np.tile(data, times), x)


@operator("Pad")
def pad(step: Step, x: Tensor, pads: Any, value: Any = None, axes: Any = None, *, mode: str = "constant") -> Tensor:
    only(mode in ("constant", "reflect", "edge", "wrap"), f"the mode {mode}")
    widths = np.zeros((x.ndim, 2), np.int64)
    widths[slice(None) if axes is None else integers(axes, "axes")] = np.reshape(integers(pads, "pads"), (2, -1)).T
    check_shape(tuple((x.shape + widths.clip(min=0).sum(1)).tolist()))
    crops = [slice(max(-before, 0), after if after < 0 else None) for before, after in widths.tolist()]

    def arrange(data: Array, fill: Array) -> Any:
        if mode == "constant":  # a crop may reach into the padding of the other side
            return np.pad(data, widths.clip(min=0), constant_values=fill.item())[tuple(crops)]
        return np.pad(data[tuple(crops)], widths.clip(min=0), cast(Any, mode))

    return moved(arrange, x, value if isinstance(value, Affine) else np.asarray(0 if value is None else value))


def _along(indices: Any, axis: int) -> tuple[Any, ...]:
    """The key that picks by `indices` along one axis, and by each index's own place along the others."""
    key: list[Any] = list(np.indices(indices.shape, sparse=True))
    key[axis] = indices
    return tuple(key)


@operator("GatherElements")
def gather_elements(step: Step, x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    if not isinstance(indices, Affine):
        return moved(lambda data: data[_along(indices, axis)], x)
    return Affine.of(step.precision.expression(x)[_along(_from_the_start(step, indices, x.shape[axis]), axis)])


def _assign(x: Tensor, key: tuple[Any, ...], updates: Tensor, reduction: str) -> Tensor:
    def arrange(data: Array, new: Array) -> Array:
        changed = np.array(data)
        changed[key] = new
        return changed

    only(reduction == "none", f"the reduction {reduction}")
    return moved(arrange, x, updates)


@operator("ScatterElements")
def scatter_elements(
    step: Step, x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: str = "none"
) -> Tensor:
    return _assign(x, _along(known(indices, "indices"), axis), updates, reduction)


@operator("ScatterND")
def scatter(step: Step, x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    return _assign(x, tuple(np.moveaxis(known(indices, "indices"), -1, 0)), updates, reduction)


@operator("Gather")
def gather(step: Step, table: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis = range(table.ndim)[axis]
    if not isinstance(indices, Affine):
        check_shape((*table.shape[:axis], *indices.shape, *table.shape[axis + 1 :]))
        return moved(lambda data: np.take(data, indices, axis), table)
    index = _from_the_start(step, indices, table.shape[axis])
    if isinstance(table, Affine) or table.dtype.kind != "f":
        return Affine.of(step.precision.expression(table)[(*[slice(None)] * axis, index)])
    # An embedding is a layer on one-hot inputs, and so folds into the layer that follows it.
    chosen = Affine.of(onehot(index, table.shape[axis]))
    before, after, length = table.shape[:axis], table.shape[axis + 1 :], table.shape[axis]
    rows = np.moveaxis(table, axis, -1).reshape(*before, *[1] * index.ndim, *after, length)
    return weighted_sums(chosen, positions(chosen.shape).reshape(*index.shape, *[1] * len(after), length), rows)


@operator("OneHot")
def one_hot(step: Step, indices: Tensor, depth: Tensor, values: Tensor, *, axis: int = -1) -> Tensor:
    (length,), (off, on) = integers(depth, "depth"), known(values, "values")
    hot = onehot(_from_the_start(step, indices, length), length)
    flags: Tensor = Affine.of(hot) if isinstance(indices, Affine) else np.asarray(hot.value)
    return moved(lambda data: np.moveaxis(data, -1, axis), flags * (on - off) + off)


def _from_the_start(step: Step, indices: Tensor, length: int) -> Expr:
    index = step.precision.expression(indices)
    limits = bounds(index.op).floats()
    return index % length if -length <= limits.min(initial=0) < 0 and limits.max() < length else index
