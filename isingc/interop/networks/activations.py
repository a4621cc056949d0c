"""The operators that compare, choose and clip."""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from onnx import TensorProto

from isingc.interop.networks.affine import Affine, Tensor, moved, tidy
from isingc.interop.networks.layers import add, multiply, subtract, take_largest
from isingc.interop.networks.operators import INTEGER_RANGES, Step, applied, known, only, operator, type_name
from isingc.interop.networks.precision import Clipped
from isingc.interop.networks.rounding import clip_quantiser, quantise
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import bounds, positions
from isingc.model import builtins
from isingc.model.arithmetic import common_shape
from isingc.model.expr import Expr

_NO_LIMIT = 1e38  # old exporters write float32's largest value for an open end


@operator("Sign")
def sign(step: Step, x: Tensor) -> Tensor:
    """0 at 0, unlike the language's `sign`."""
    if not isinstance(x, Affine):
        return np.asarray(np.sign(x))
    return Affine.of(step.precision.rank(x, np.zeros(2), strict=np.array([False, True])) - 1)


def _has_two_curves(gap: Tensor) -> bool:
    """Such values are compared as they are, since the language sees through a softmax or a curve on both sides."""
    return isinstance(gap, Affine) and any(x.is_curved for x in gap.sources) and np.diff(gap.matrix.indptr).max() > 1


def _above(step: Step, a: Tensor, b: Tensor, *, strict: bool, mirrored: bool) -> Tensor:
    a, b = (b, a) if mirrored else (a, b)
    gap = subtract(step, a, b)
    if not isinstance(gap, Affine):
        return np.asarray(gap > 0 if strict else gap >= 0, np.int64)
    if _has_two_curves(gap):
        return applied(step, Expr.__gt__ if strict else Expr.__ge__, a, b)
    return Affine.of(step.precision.rank(gap, np.zeros(1), strict))


greater = operator("Greater")(functools.partial(_above, strict=True, mirrored=False))
greater_or_equal = operator("GreaterOrEqual")(functools.partial(_above, strict=False, mirrored=False))
operator("Less")(functools.partial(_above, strict=True, mirrored=True))
operator("LessOrEqual")(functools.partial(_above, strict=False, mirrored=True))


@operator("Equal")
def equal(step: Step, a: Tensor, b: Tensor) -> Tensor:
    gap = subtract(step, a, b)
    return applied(step, lambda x, y: x == y, *((a, b) if _has_two_curves(gap) else (gap, np.zeros(()))))


@operator("Not")
def logical_not(step: Step, x: Tensor) -> Tensor:
    return 1 - x


def _logical(function: Callable[..., Expr], step: Step, a: Tensor, b: Tensor) -> Tensor:
    return applied(step, function, a, b)


operator("And")(functools.partial(_logical, lambda a, b: a & b))
operator("Or")(functools.partial(_logical, lambda a, b: a | b))
operator("Xor")(functools.partial(_logical, builtins.xor))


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
    if to in (TensorProto.FLOAT, TensorProto.DOUBLE):
        return x if isinstance(x, Affine) else x.astype(float)
    only(to in INTEGER_RANGES or to == TensorProto.BOOL, f"a cast to {type_name(to)}")
    if to != TensorProto.BOOL and step.input_types[0] not in INTEGER_RANGES:
        x = quantise(step, x, mode="DOWN") if isinstance(x, Affine) else x.astype(np.int64)
    return fit_to_type(step, x, to)


@operator("CastLike")
def cast_like(step: Step, x: Tensor, like: Tensor, *, saturate: int = 1) -> Tensor:
    return cast(step, x, to=step.input_types[1])


def fit_to_type(step: Step, x: Tensor, kind: int) -> Tensor:
    """As a narrow type holds the tensor: booleans saturate, and integers of up to 16 bits wrap around."""
    lo, hi = (0, 1) if kind == TensorProto.BOOL else INTEGER_RANGES.get(kind, (-np.inf, np.inf))
    if hi - lo >= 2**16:
        return x
    limits = bounds(step.precision.expression(x).op)
    if (
        isinstance(x, Affine)
        and limits.is_exact
        and limits.den == 1
        and ((lo <= limits.data) & (limits.data <= hi)).all()
    ):
        return x
    return applied(step, lambda v: v != 0 if kind == TensorProto.BOOL else (v - lo) % (hi - lo + 1) + lo, x)


def _ramp(step: Step, x: Affine, lo: Fraction, hi: Fraction) -> Affine:
    return Affine.of(step.precision.staircase(x, np.array(step.precision.midpoints(lo, hi), float), lo, hi))


def _clip_exactly(step: Step, x: Tensor, lo: float, hi: float) -> Tensor:
    if not isinstance(x, Affine):
        return np.asarray(np.clip(x, lo, hi)).astype(np.result_type(x, *(end for end in (lo, hi) if np.isfinite(end))))
    precision, lo = step.precision, min(lo, hi)
    if narrowed := clip_quantiser(precision, x, lo, hi):
        return narrowed
    is_homogeneous = not precision.weight_bits and all(end == 0 or np.isinf(end) for end in (lo, hi))
    value, scales = precision.split(x) if is_homogeneous else (precision.expression(x), np.ones(x.shape))
    result = builtins.clip(value, *(end if np.isfinite(end) else None for end in (lo, hi)))
    inner, *limits = precision.unclip(x)
    precision.clips[result.op] = Clipped(inner, *(np.asarray(np.clip(end, lo, hi)) for end in limits)), scales
    return Affine.of(result) * scales


@operator("Relu")
def relu(step: Step, x: Tensor) -> Tensor:
    if isinstance(x, Affine) and (ceiling := step.precision.ceilings.get(step.name)):
        return _ramp(step, x, Fraction(0), ceiling)
    result = _clip_exactly(step, x, 0, np.inf)
    if isinstance(result, Affine):
        step.precision.relus.setdefault(step.name, []).append(result)
    return result


@operator("Clip")
def clip(step: Step, x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    lo, hi = (known(end if given is None else given, "limits").item() for given, end in ((min, -np.inf), (max, np.inf)))
    lo, hi = (end if abs(end) < _NO_LIMIT else end * np.inf for end in (lo, hi))
    is_float = step.input_types[0] not in INTEGER_RANGES
    if isinstance(x, Affine) and is_float and step.precision.levels and 0 < hi - lo < np.inf:
        return _ramp(step, x, *Numbers.of(np.array([lo, hi])).fractions())
    return _clip_exactly(step, x, lo, hi)


@operator("HardSigmoid")
def hard_sigmoid(step: Step, x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    # PyTorch's slope is a sixth, which the file can hold only as its nearest float32.
    return clip(step, x * (1 / 6 if np.float32(alpha) == np.float32(1 / 6) else alpha) + beta, 0, 1)


@operator("HardSwish")
def hard_swish(step: Step, x: Tensor) -> Tensor:
    return multiply(step, x, hard_sigmoid(step, x, alpha=1 / 6))


@operator("PRelu")
def parametric_relu(step: Step, x: Tensor, slope: Tensor) -> Tensor:
    slopes: Array = known(slope, "slope")
    if not isinstance(x, Affine):
        return np.where(x < 0, x * slopes, x)
    value, scales = step.precision.split(x)
    return (Affine.of(builtins.relu(value) * (1 - builtins.const(slopes)) + value * tidy(slopes))) * scales


@operator("LeakyRelu")
def leaky_relu(step: Step, x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return parametric_relu(step, x, np.array(alpha))


@operator("Abs")
def absolute(step: Step, x: Tensor) -> Tensor:
    return parametric_relu(step, x, np.array(-1))


def _extreme(step: Step, *parts: Tensor, sign: int) -> Tensor:
    unknown, limits = [x for x in parts if isinstance(x, Affine)], [x for x in parts if not isinstance(x, Affine)]
    shape = common_shape(*(part.shape for part in parts))
    if len(unknown) == len(limits) == 1 and limits[0].size == 1 and unknown[0].shape == shape:
        limit = limits[0].item()
        return _clip_exactly(step, unknown[0], *((limit, np.inf) if sign > 0 else (-np.inf, limit)))
    stacked = moved(lambda *data: np.stack(np.broadcast_arrays(*data), -1), *parts)
    return take_largest(step, stacked * sign, positions(stacked.shape)) * sign


operator("Max")(functools.partial(_extreme, sign=1))
operator("Min")(functools.partial(_extreme, sign=-1))


def _winner(
    step: Step, x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0, largest: bool
) -> Tensor:
    ordered = moved(lambda data: np.moveaxis(np.flip(data, axis) if select_last_index else data, axis, -1), x)
    if ordered.shape[-1] == 2 and isinstance(x, Affine) and any(source.is_curved for source in x.sources):
        # A classifier of two classes ends in [1 - p, p], whose difference is one curve.
        found = greater(step, ordered[..., int(largest)], ordered[..., int(not largest)])
    else:
        found = applied(step, lambda value: value.argmax(-1) if largest else value.argmin(-1), ordered)
    index = x.shape[axis] - 1 - found if select_last_index else found
    return moved(lambda data: np.expand_dims(data, axis), index) if keepdims else index


operator("ArgMax")(functools.partial(_winner, largest=True))
operator("ArgMin")(functools.partial(_winner, largest=False))
