"""Sums and products: arithmetic, dense layers, convolutions and pools."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from isingc.errors import InputError
from isingc.interop.networks.affine import Affine, Tensor, moved, reshaped, tidy, weighted_sums
from isingc.interop.networks.operators import INTEGER_RANGES, Step, applied, integers, known, only, operator
from isingc.ir.numbers import Array
from isingc.ir.op import Shape, check_shape, positions
from isingc.model.arithmetic import common_shape
from isingc.model.builtins import sign
from isingc.model.expr import Expr


@operator("Add", "Sum")
def add(step: Step, *terms: Tensor) -> Tensor:
    common_shape(*(term.shape for term in terms))
    total = functools.reduce(lambda a, b: a + b, terms)
    return total if isinstance(total, Affine) or total.dtype.kind != "f" else tidy(total)


@operator("Neg")
def negate(step: Step, x: Tensor) -> Tensor:
    return -x


@operator("Sub")
def subtract(step: Step, a: Tensor, b: Tensor) -> Tensor:
    return add(step, a, -b)


@operator("Mul")
def multiply(step: Step, a: Tensor, b: Tensor) -> Tensor:
    common_shape(a.shape, b.shape)
    if not isinstance(b, Affine):
        return a * b
    if not isinstance(a, Affine):
        return b * a
    return step.precision.multiply(a, b)


@operator("Pow")
def power(step: Step, x: Tensor, exponent: Tensor) -> Tensor:
    times = known(exponent, "exponent")
    common_shape(x.shape, times.shape)
    return applied(step, lambda value: value**times, x) if isinstance(x, Affine) else np.asarray(x**times, x.dtype)


@operator("Div")
def divide(step: Step, a: Tensor, b: Tensor) -> Tensor:
    if isinstance(b, Affine):
        only(step.input_types[0] not in INTEGER_RANGES, "dividing integers by an unknown")
        return applied(step, Expr.__truediv__, a, b)
    divisor = b
    common_shape(a.shape, divisor.shape)
    if not divisor.all():
        raise InputError("it divides by zero")
    if divisor.dtype.kind == "f":
        return a * (1 / divisor) if isinstance(a, Affine) else a / divisor
    return applied(step, lambda value: sign(value) * (abs(value) // abs(divisor)) * np.sign(divisor), a)


@operator("Reciprocal")
def reciprocal(step: Step, x: Tensor) -> Tensor:
    return divide(step, np.ones(()), x)


@operator("Mod")
def modulo(step: Step, a: Tensor, b: Tensor, *, fmod: int = 0) -> Tensor:
    return applied(step, lambda x, y: sign(x) * (abs(x) % abs(y)) if fmod else x % y, a, b)


@operator("CumSum")
def cumulative_sum(step: Step, x: Tensor, axis: Tensor, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
    (along,) = integers(axis, "axis")
    check_shape((x.shape[along],) * 2)
    counted = np.tri(x.shape[along], k=-exclusive, dtype=np.int64)
    sums = matmul(step, moved(lambda data: np.moveaxis(data, along, -1), x), counted if reverse else counted.T)
    return moved(lambda data: np.moveaxis(data, -1, along), sums)


@operator("MatMul")
def matmul(step: Step, a: Tensor, b: Tensor) -> Tensor:
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise InputError(f"it cannot multiply shapes {list(a.shape)} and {list(b.shape)}")

    def rows(data: Array) -> Array:
        return data[..., None, :] if a.ndim > 1 and b.ndim > 1 else data

    def columns(data: Array) -> Array:
        return data if b.ndim == 1 else data.swapaxes(-1, -2) if a.ndim == 1 else data.swapaxes(-1, -2)[..., None, :, :]

    if not isinstance(b, Affine):
        return weighted_sums(a, rows(positions(a.shape)), columns(b))
    if not isinstance(a, Affine):
        return weighted_sums(b, columns(positions(b.shape)), rows(a))
    return Affine.of(step.precision.expression(a) @ step.precision.expression(b))


@operator("Gemm")
def gemm(
    step: Step,
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    product = matmul(step, moved(np.transpose, a) if transA else a, moved(np.transpose, b) if transB else b) * alpha
    return product if c is None else add(step, product, c * beta)


@operator("BatchNormalization")
def batch_normalization(
    step: Step,
    x: Tensor,
    *statistics: Tensor,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    spatial: int = 1,
) -> Tensor:
    only(not training_mode and step.outputs == 1, "training mode")
    only(spatial == 1, "spatial=0")
    scale, bias, mean, variance = (known(each, "statistics").reshape(-1, *[1] * (x.ndim - 2)) for each in statistics)
    return add(step, multiply(step, subtract(step, x, mean), scale / np.sqrt(variance + epsilon)), bias)


def take_largest(step: Step, x: Tensor, windows: Array) -> Tensor:
    """The maximum over each row of flat positions."""
    return step.precision.largest(x, windows) if isinstance(x, Affine) else np.asarray(x.ravel()[windows].max(-1))


_REDUCTIONS: dict[str, Callable[[Step, Tensor, Array], Tensor]] = {
    "Sum": lambda step, x, index: weighted_sums(x, index, np.array([1])),
    "Mean": lambda step, x, index: weighted_sums(x, index, np.array([1 / index.shape[-1]])),
    "Max": take_largest,
    "Min": lambda step, x, index: -take_largest(step, -x, index),
}


def _reduce(
    kind: str, step: Step, x: Tensor, axes: Any = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Tensor:
    listed = [] if axes is None else integers(axes, "axes")
    if not listed and noop_with_empty_axes:
        return x
    along = sorted({range(x.ndim)[axis] for axis in listed or range(x.ndim)})
    index = np.moveaxis(positions(x.shape), along, range(-len(along), 0))
    index = index.reshape(*index.shape[: x.ndim - len(along)], math.prod(x.shape[axis] for axis in along))
    result = _REDUCTIONS[kind](step, x, index)
    return reshaped(result, [1 if axis in along else n for axis, n in enumerate(x.shape)]) if keepdims else result


for _kind in _REDUCTIONS:
    operator(f"Reduce{_kind}")(functools.partial(_reduce, _kind))


@operator("GlobalAveragePool")
def global_average_pool(step: Step, x: Tensor) -> Tensor:
    return _reduce("Mean", step, x, list(range(2, x.ndim)))


def _windows(
    shape: Shape,
    kernel: Sequence[int],
    auto_pad: str,
    pads: list[int] | None,
    strides: list[int] | None,
    dilations: list[int] | None,
) -> Array:
    """Flat positions of shape (batch, channel, *places, window), with -1 for the padding."""
    rank = len(shape) - 2
    lengths, stride, dilation = np.array(shape[2:]), np.array(strides or [1] * rank), np.array(dilations or [1] * rank)
    span = (np.array(kernel) - 1) * dilation + 1
    before, after = np.reshape(pads or [0] * 2 * rank, (2, rank))
    if auto_pad.startswith("SAME"):
        total = np.maximum((lengths - 1) // stride * stride + span - lengths, 0)
        before = (total + (auto_pad == "SAME_LOWER")) // 2
        after = total - before
    check_shape((*shape[:2], *(lengths + before + after).tolist()))
    padded = np.pad(positions(shape), [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=-1)
    every: Any = sliding_window_view(padded, tuple(span), tuple(range(2, 2 + rank)))
    windows: Array = every[(..., *(slice(None, None, by) for by in (*stride, *dilation)))]
    check_shape(windows.shape)
    return windows.reshape(*windows.shape[: 2 + rank], -1)


@operator("Conv")
def conv(
    step: Step,
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: list[int] | None = None,
    group: int = 1,
    kernel_shape: list[int] | None = None,
    pads: list[int] | None = None,
    strides: list[int] | None = None,
) -> Tensor:
    kernels = known(w, "weights")
    if x.ndim != kernels.ndim or x.shape[1] != kernels.shape[1] * group:
        raise InputError(f"its weights of shape {list(kernels.shape)} do not fit an input of shape {list(x.shape)}")
    windows = _windows(x.shape, kernels.shape[2:], auto_pad, pads, strides, dilations)
    batch, places, maps = x.shape[0], windows.shape[2:-1], len(kernels)
    by_group = windows.reshape(batch, group, kernels.shape[1], math.prod(places), -1).swapaxes(2, 3)
    index = by_group.reshape(batch, group, 1, math.prod(places), -1)
    result = reshaped(weighted_sums(x, index, kernels.reshape(group, maps // group, 1, -1)), (batch, maps, *places))
    return result if b is None else add(step, result, reshaped(b, (maps, *[1] * len(places))))


def _pool(
    step: Step,
    x: Tensor,
    *,
    kernel_shape: list[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: list[int] | None = None,
    pads: list[int] | None = None,
    storage_order: int = 0,
    strides: list[int] | None = None,
    is_max: bool,
) -> Tensor:
    only(not ceil_mode, "ceil_mode=1")
    only(step.outputs == 1, "the output of indices")
    windows = _windows(x.shape, kernel_shape, auto_pad, pads, strides, dilations)
    if not is_max:
        counted = (windows >= 0) | bool(count_include_pad)
        return weighted_sums(x, windows, counted / counted.sum(-1, keepdims=True))
    inside = np.where(windows < 0, windows.max(-1, keepdims=True), windows)  # a repeat never changes a maximum
    return take_largest(step, x, inside)


operator("MaxPool")(functools.partial(_pool, is_max=True))
average_pool = operator("AveragePool")(functools.partial(_pool, is_max=False))
