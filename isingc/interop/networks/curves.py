"""The smooth operators. Each is exact unless `levels` or `step` asks for a staircase, which compiles at any fan-in."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import special

from isingc.interop.networks.affine import Affine, Tensor, reshaped
from isingc.interop.networks.layers import add, multiply
from isingc.interop.networks.operators import Step, applied, known, only, operator
from isingc.interop.networks.precision import Precision, elementwise
from isingc.ir import ops
from isingc.ir.numbers import Array
from isingc.ir.op import Op, bounds
from isingc.limits import MAX_LEVELS
from isingc.model import builtins
from isingc.model.context import here
from isingc.model.expr import Expr
from isingc.model.softmax import check_levels, look_up_steps

_FLOAT32_ONE = 2**24  # exponentials keep as many digits as a runtime gives them
_SQUASHES = {"sigmoid": (special.expit, special.logit, 0), "tanh": (np.tanh, np.arctanh, -1)}


def _squash(step: Step, x: Tensor, *, name: str, levels: int | None = None) -> Tensor:
    function, inverse, lo = _SQUASHES[name]
    if not isinstance(x, Affine):
        return np.asarray(function(x))
    levels = levels or step.precision.levels
    if not levels and step.precision.step:
        levels = math.ceil((1 - lo) / step.precision.step) + 1
    if not levels:
        return applied(step, builtins.BUILTINS[name], x)
    midpoints = (lo * (2 * levels - 2) + (1 - lo) * np.arange(1, 2 * levels - 2, 2)) / (2 * levels - 2)
    return Affine.of(step.precision.staircase(x, inverse(midpoints), Fraction(lo), Fraction(1)))


sigmoid = operator("Sigmoid")(functools.partial(_squash, name="sigmoid"))
tanh = operator("Tanh")(functools.partial(_squash, name="tanh"))


def _step_of(step: Step) -> Fraction | None:
    """For a function with no bounded range to spread `levels` over, the spacing that a sigmoid's levels have."""
    precision = step.precision
    return precision.step or (Fraction(1, precision.levels - 1) if precision.levels else None)


def _erf(x: Expr) -> Expr:
    return Expr(ops.Function((x.op,), x.shape, here(), "erf"))


def _monotone(function: Callable[[Expr], Expr], step: Step, x: Tensor) -> Tensor:
    size = _step_of(step) if isinstance(x, Affine) else None
    return applied(step, lambda value: builtins.quantize(function(value), size) if size else function(value), x)


operator("Exp")(functools.partial(_monotone, builtins.exp))
operator("Log")(functools.partial(_monotone, builtins.log))
operator("Sqrt")(functools.partial(_monotone, builtins.sqrt))
operator("Erf")(functools.partial(_monotone, _erf))


def _smooth_relu(
    step: Step, x: Tensor, exact: Callable[[Expr], Expr], rest: Callable[[Array], Array], slope: float = 1
) -> Tensor:
    """A function that is `relu(x) + rest(x)`, where the rest is no steeper than `slope`, and levels off on both sides.

    Rounded, the rest is taken at the middle of cells so narrow that it moves by an eighth of a step, and then rounded
    to a step. The error is thus under one step.
    """
    size = _step_of(step)
    if not size or not isinstance(x, Affine):
        return applied(step, exact, x)
    width = size / (4 * math.ceil(slope))
    reach = math.ceil(
        math.log(8 * max(slope, 1) / min(float(size), 1.0)) / width
    )  # further out, the rest is flat to size / 8
    check_levels(reach // 64)
    heights = np.rint(rest((np.arange(-reach, reach) + 0.5) * float(width)) / float(size)).astype(np.int64)
    check_levels(int(np.count_nonzero(np.diff(heights))))
    value = step.precision.expression(x)
    rounded = look_up_steps(value.op, np.arange(-reach, reach).astype(object) * width, heights)
    return Affine.of(builtins.relu(value) + Expr(rounded) * size)


@operator("Softplus")
def softplus(step: Step, x: Tensor) -> Tensor:
    def exact(v: Expr) -> Expr:
        return builtins.relu(v) + builtins.log(1 + builtins.exp(-abs(v)))

    return _smooth_relu(step, x, exact, lambda v: np.log1p(np.exp(-np.abs(v))))


@operator("Elu")
def elu(step: Step, x: Tensor, *, alpha: float = 1.0) -> Tensor:
    def exact(v: Expr) -> Expr:
        return builtins.relu(v) + (builtins.exp(builtins.minimum(v, 0)) - 1) * alpha

    return _smooth_relu(step, x, exact, lambda v: alpha * np.expm1(np.minimum(v, 0)), max(abs(alpha), 1))


@operator("Gelu")
def gelu(step: Step, x: Tensor, *, approximate: str = "none") -> Tensor:
    only(approximate in ("none", "tanh"), f"approximate={approximate}")

    def formula(v: Any, erf: Callable[[Any], Any], tanh: Callable[[Any], Any]) -> Any:
        odd = erf(v * math.sqrt(0.5)) if approximate == "none" else tanh((v + v**3 * 0.044715) * math.sqrt(2 / math.pi))
        return v * (1 + odd) / 2

    return _smooth_relu(
        step, x, lambda v: formula(v, _erf, builtins.tanh), lambda v: formula(-np.abs(v), special.erf, np.tanh)
    )


def _softmax(step: Step, x: Tensor, *, axis: int | None = None, function: Callable[..., Expr]) -> Tensor:
    size, along = step.precision.step if isinstance(x, Affine) else None, -1 if axis is None else axis
    if step.opset < 13:  # earlier opsets merge all the later axes
        rows = reshaped(x, (*x.shape[: 1 if axis is None else axis], -1))
        return reshaped(_softmax(replace(step, opset=13), rows, function=function), x.shape)
    result = applied(step, lambda value: function(value, along, size), x)
    if function is builtins.softmax and not size and isinstance(x, Affine) and isinstance(result, Affine):
        _note_ratio(step.precision, x, along, result.sources[0])
    return result


def _note_ratio(precision: Precision, x: Affine, axis: int, result: Op) -> None:
    """For a quantiser that may follow. Quantised logits have few gaps, so a table can hold their exponentials."""
    found = elementwise(x)
    if found is None or found.source not in precision.quantisers or np.ptp(found.gains) or np.ptp(x.offset):
        return
    levels = Expr(found.source).flatten()[found.places]
    span = int(np.ptp(bounds(levels.op).data))
    if not 0 < span <= MAX_LEVELS:
        return
    heights = np.rint(2 * _FLOAT32_ONE * np.exp(-found.gains.flat[0] * np.arange(span + 1))).astype(np.int64)

    def spread(reduced: Expr) -> Expr:
        return reduced[(*[slice(None)] * range(x.ndim)[axis], None)]

    powers = Expr(look_up_steps((spread(levels.max(axis)) - levels).op, np.arange(span + 1), heights))
    # Halved, the sum is a binary number, which a long division multiplies cheaply. Bounds alone miss its least value.
    precision.softmaxes[result] = powers / 2, spread(builtins.maximum(powers.sum(axis) // 2, _FLOAT32_ONE))


softmax = operator("Softmax")(functools.partial(_softmax, function=builtins.softmax))
operator("LogSoftmax")(functools.partial(_softmax, function=builtins.log_softmax))


@operator("LayerNormalization")
def layer_normalization(
    step: Step,
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[Tensor]:
    only(epsilon > 0, "an epsilon of 0 or below")
    kept = x.shape[: range(x.ndim)[axis]]
    values = step.precision.expression(reshaped(x, (*kept, -1)))
    mean = values.mean(-1)[..., None]
    centred = values - mean
    squares = centred**2
    variance = squares.mean(-1)[..., None] + epsilon
    inverse = builtins.exp(builtins.log(variance) / -2)
    size = _step_of(step) if isinstance(x, Affine) else None
    normal = _round_ratios(centred, squares, variance, size) if size else centred * inverse
    statistics = (*kept, *[1] * (x.ndim - len(kept)))
    results = [normal.reshape(x.shape), mean.reshape(statistics), inverse.reshape(statistics)][: step.outputs]
    y, *others = (Affine.of(each) if isinstance(x, Affine) else np.asarray(each.value, float) for each in results)
    y = multiply(step, y, known(scale, "scale"))
    return [y if bias is None else add(step, y, bias), *others]


def _round_ratios(centred: Expr, squares: Expr, variance: Expr, size: Fraction) -> Expr:
    """The nearest multiple of `size` to `centred / sqrt(variance)`, by comparing squares. None exceeds sqrt(n - 1)."""
    count = math.floor(math.sqrt(centred.shape[-1] - 1) / size + 0.5)
    check_levels(count)
    cuts = [(size * (k + Fraction(1, 2))) ** 2 for k in range(max(count, 1))]
    return builtins.sign(centred) * (squares[..., None] >= variance[..., None] * cuts).sum(-1) * size
