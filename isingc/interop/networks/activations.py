"""The operators that are not linear."""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import onnx

from isingc.interop.networks.affine import Affine, Tensor, moved, reshaped
from isingc.interop.networks.layers import add, multiply, subtract
from isingc.interop.networks.operators import Step, known, only, operator
from isingc.ir.curves import CURVES
from isingc.ir.op import bounds
from isingc.model import builtins
from isingc.model.arithmetic import common_shape
from isingc.model.expr import Expr


def applied(step: Step, function: Callable[..., Expr], *arguments: Tensor) -> Tensor:
    result = function(*map(step.precision.expression, arguments))
    return Affine.of(result) if any(isinstance(each, Affine) for each in arguments) else np.asarray(result.value)


@operator("Sign")
def sign(step: Step, x: Tensor) -> Tensor:
    """0 at 0, unlike the language's `sign`."""
    if not isinstance(x, Affine):
        return np.asarray(np.sign(x))
    return Affine.of(step.precision.rank(x, np.zeros(2), strict=np.array([False, True])) - 1)


def _above(step: Step, a: Tensor, b: Tensor, *, strict: bool, mirrored: bool) -> Tensor:
    gap = subtract(step, b, a) if mirrored else subtract(step, a, b)
    if not isinstance(gap, Affine):
        return np.asarray(gap > 0 if strict else gap >= 0, np.int64)
    return Affine.of(step.precision.rank(gap, np.zeros(1), strict))


operator("Greater")(functools.partial(_above, strict=True, mirrored=False))
operator("GreaterOrEqual")(functools.partial(_above, strict=False, mirrored=False))
operator("Less")(functools.partial(_above, strict=True, mirrored=True))
operator("LessOrEqual")(functools.partial(_above, strict=False, mirrored=True))


@operator("Equal")
def equal(step: Step, a: Tensor, b: Tensor) -> Tensor:
    return applied(step, lambda gap: gap == 0, subtract(step, a, b))


@operator("Not")
def logical_not(step: Step, x: Tensor) -> Tensor:
    return 1 - x


@operator("Where")
def where(step: Step, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    common_shape(condition.shape, a.shape, b.shape)
    if not isinstance(condition, Affine):
        return moved(lambda x, y: np.where(condition, x, y), a, b)
    if isinstance(a, Affine) or isinstance(b, Affine):
        return applied(step, builtins.where, condition, a, b)
    return add(step, multiply(step, condition, subtract(step, a, b)), b)


@operator("Cast")
def cast(step: Step, x: Tensor, *, to: int, saturate: int = 1) -> Tensor:
    if to in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
        return x if isinstance(x, Affine) else x.astype(float)
    if to == onnx.TensorProto.BOOL:
        return applied(step, lambda value: value != 0, x)
    only(to in (onnx.TensorProto.INT32, onnx.TensorProto.INT64), f"a cast to {onnx.TensorProto.DataType.Name(to)}")
    return applied(step, _truncated, x) if isinstance(x, Affine) else x.astype(np.int64)


def _truncated(x: Expr) -> Expr:
    limits = bounds(x.op)
    return x if limits.is_exact and limits.den == 1 else builtins.where(x >= 0, x // 1, -(-x // 1))


def _squashed(step: Step, x: Tensor, *, name: str) -> Tensor:
    curve = CURVES[name]
    if not isinstance(x, Affine):
        return curve.apply(x)
    if not step.precision.levels:
        return applied(step, builtins.BUILTINS[name], x)
    lo, hi = Fraction(curve.least), Fraction(curve.greatest)
    cuts = np.array([float(curve.crossing(midpoint)) for midpoint in step.precision.midpoints(lo, hi)])
    return Affine.of(step.precision.staircase(x, cuts, lo, hi))


sigmoid = operator("Sigmoid")(functools.partial(_squashed, name="sigmoid"))
tanh = operator("Tanh")(functools.partial(_squashed, name="tanh"))


def _ramp(step: Step, x: Affine, lo: Fraction, hi: Fraction) -> Affine:
    return Affine.of(step.precision.staircase(x, np.array(step.precision.midpoints(lo, hi), float), lo, hi))


@operator("Relu")
def relu(step: Step, x: Tensor) -> Tensor:
    if not isinstance(x, Affine):
        return np.asarray(np.maximum(x, 0))
    if ceiling := step.precision.ceilings.get(step.name):
        return _ramp(step, x, Fraction(0), ceiling)
    result = builtins.relu(step.precision.expression(x))
    step.precision.relus.setdefault(step.name, []).append(result)
    return Affine.of(result)


@operator("LeakyRelu")
def leaky_relu(step: Step, x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return applied(step, lambda value: builtins.relu(value) * (1 - Fraction(str(alpha))) + value * alpha, x)


@operator("Abs")
def absolute(step: Step, x: Tensor) -> Tensor:
    return applied(step, abs, x) if isinstance(x, Affine) else np.asarray(abs(x))


@operator("Clip")
def clip(step: Step, x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    lo, hi = (None if end is None else known(end, "limits").item() for end in (min, max))
    if not isinstance(x, Affine):
        return np.asarray(np.clip(x, lo, hi))
    lo, hi = (None if end is None or abs(end) > 1e38 else Fraction(str(end)) for end in (lo, hi))
    if step.precision.levels and lo is not None and hi is not None and lo < hi:
        return _ramp(step, x, lo, hi)
    return applied(step, lambda value: builtins.clip(value, lo, hi), x)


def _softmax(step: Step, x: Tensor, *, axis: int | None = None, function: Callable[..., Expr]) -> Tensor:
    if step.opset >= 13:
        return applied(step, lambda value: function(value, -1 if axis is None else axis), x)
    rows = reshaped(x, (*x.shape[: 1 if axis is None else axis], -1))  # earlier opsets merge all the later axes
    return reshaped(applied(step, function, rows), x.shape)


operator("Softmax")(functools.partial(_softmax, function=builtins.softmax))
operator("LogSoftmax")(functools.partial(_softmax, function=builtins.log_softmax))


def _winner(
    step: Step,
    x: Tensor,
    *,
    axis: int = 0,
    keepdims: int = 1,
    select_last_index: int = 0,
    function: Callable[..., Expr],
) -> Tensor:
    ordered = moved(lambda data: np.flip(data, axis), x) if select_last_index else x
    found = applied(step, lambda value: function(value, axis), ordered)
    index = x.shape[axis] - 1 - found if select_last_index else found
    return moved(lambda data: np.expand_dims(data, axis), index) if keepdims else index


operator("ArgMax")(functools.partial(_winner, function=builtins.argmax))
operator("ArgMin")(functools.partial(_winner, function=builtins.argmin))
