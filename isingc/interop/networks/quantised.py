"""The operators of quantised networks: ONNX's own, onnxruntime's and QONNX's.

A fused operator means what its parts mean: dequantise, apply the float operator, quantise. The scales fold into the
layer and come out again as each neuron's common factor, so the model holds the file's integers and nothing else.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from isingc.interop.networks import activations, curves, layers, shapes
from isingc.interop.networks.affine import Affine, Tensor
from isingc.interop.networks.operators import INTEGER_RANGES, Step, known, only, operator, type_name
from isingc.interop.networks.precision import elementwise
from isingc.interop.networks.rounding import quantise
from isingc.ir.numbers import Array

_QONNX = ("qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas")


def _spread(values: Tensor | None, x: Tensor, axis: int = 1, block_size: int = 0) -> Array:
    """A scale or a zero point, shaped to broadcast over the tensor."""
    given = known(0 if values is None else values, "scales and zero points")
    if given.size == 1:
        return given.reshape(())
    if block_size:
        return given.take(np.arange(x.shape[axis]) // block_size, axis)
    return given.reshape(-1, *[1] * (x.ndim - 1 - range(x.ndim)[axis])) if given.ndim == 1 else given


def _quantise_as(kind: int, step: Step, x: Tensor, scale: Array, zero: Array) -> Tensor:
    only(kind in INTEGER_RANGES, f"quantising to {type_name(kind)}")
    lo, hi = INTEGER_RANGES[kind]
    levels = quantise(step, _divide_softmax(step, x, scale), scale, lo=lo - zero, hi=hi - zero) + zero
    return levels if isinstance(levels, Affine) else levels.astype(np.int64)


def _divide_softmax(step: Step, x: Tensor, scale: Array) -> Tensor:
    """A softmax of quantised logits, already on multiples of the scale, by long division. Else the tensor as it is."""
    found = elementwise(x) if isinstance(x, Affine) and not x.offset.any() and scale.size == 1 and scale > 0 else None
    if found is None or found.source not in step.precision.softmaxes or (found.gains != 1).any():
        return x
    count = round(1 / scale.item())  # 255 or 256
    if np.float32(1 / max(count, 1)) != np.float32(scale):
        return x
    powers, totals = step.precision.softmaxes[found.source]
    return Affine.of((powers * (2 * count) + totals) // (totals * 2)).take(found.places) * scale


@operator("QuantizeLinear", "com.microsoft.QuantizeLinear")
def quantize_linear(
    step: Step,
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
) -> Tensor:
    kind = (output_dtype or TensorProto.UINT8) if zero is None else step.input_types[2]
    return _quantise_as(kind, step, x, _spread(scale, x, axis, block_size), _spread(zero, x, axis, block_size))


@operator("DequantizeLinear", "com.microsoft.DequantizeLinear")
def dequantize_linear(
    step: Step, x: Tensor, scale: Tensor | None, zero: Tensor | None = None, *, axis: int = 1, block_size: int = 0
) -> Tensor:
    centred = layers.subtract(step, x, _spread(zero, x, axis, block_size))
    return centred if scale is None else layers.multiply(step, centred, _spread(scale, x, axis, block_size))


def _requantise(step: Step, x: Tensor, scale: Tensor | None, zero: Tensor | None, zero_place: int) -> Tensor:
    """`zero_place` is that of the zero point among the node's inputs. Without one, the type is the first input's."""
    if scale is None:
        return x
    return _quantise_as(
        step.input_types[0 if zero is None else zero_place], step, x, _spread(scale, x), _spread(zero, x)
    )


def _fused(*names: str, function: Callable[..., Tensor], axes: tuple[int, ...] = (1,)) -> None:
    """Registers an operator whose inputs are a tensor, scale and zero point for each axis, then the result's two."""

    def run(step: Step, *inputs: Any, channels_last: int = 0, opset: int = 0, **attributes: Any) -> Tensor:
        only(not channels_last, "channels_last=1")
        count = 3 * len(axes)
        reals = [dequantize_linear(step, *inputs[3 * k : 3 * k + 3], axis=axis) for k, axis in enumerate(axes)]
        scale, zero, bias = (*inputs[count:], None, None)[:3]
        if bias is not None:  # a convolution's, in units of the product of the two scales
            reals.append(known(bias, "bias") * known(inputs[1], "scale") * known(inputs[4], "scale"))
        result = function(dataclasses.replace(step, opset=opset or step.opset), *reals, **attributes)
        return _requantise(step, result, scale, zero, count + 1)

    operator(*names, attributes={*inspect.signature(function).parameters, "channels_last", "opset"})(run)


_fused("QLinearMatMul", function=layers.matmul, axes=(-2, -1))
_fused("QLinearConv", function=layers.conv, axes=(1, 0))
_fused("com.microsoft.QLinearAdd", function=layers.add, axes=(1, 1))
_fused("com.microsoft.QLinearMul", function=layers.multiply, axes=(1, 1))
_fused("com.microsoft.QLinearSigmoid", function=curves.sigmoid)
_fused("com.microsoft.QLinearSoftmax", function=curves.softmax)
_fused("com.microsoft.QLinearLeakyRelu", function=activations.leaky_relu)
_fused("com.microsoft.QLinearAveragePool", function=layers.average_pool)
_fused("com.microsoft.QLinearGlobalAveragePool", function=layers.global_average_pool)


@operator("com.microsoft.QGemm")
def quantised_gemm(step: Step, *inputs: Any, alpha: float = 1.0, transA: int = 0, transB: int = 0) -> Tensor:
    a, b = dequantize_linear(step, *inputs[:3]), dequantize_linear(step, *inputs[3:6], axis=1 - transB)
    bias, scale, zero = (*inputs[6:], None, None, None)[:3]
    if bias is not None:
        bias = known(bias, "bias") * known(inputs[1], "scale") * known(inputs[4], "scale") * alpha
    return _requantise(step, layers.gemm(step, a, b, bias, alpha=alpha, transA=transA, transB=transB), scale, zero, 8)


@operator("com.microsoft.QLinearConcat")
def quantised_concat(step: Step, scale: Tensor, zero: Tensor, *inputs: Any, axis: int) -> Tensor:
    parts = [dequantize_linear(step, *inputs[start : start + 3]) for start in range(0, len(inputs), 3)]
    return _requantise(step, shapes.concat(step, *parts, axis=axis), scale, zero, 1)


def _on_integers(
    function: Callable[..., Tensor],
    axes: tuple[int, int],
    step: Step,
    a: Tensor,
    b: Tensor,
    a_zero: Tensor | None = None,
    b_zero: Tensor | None = None,
    **attributes: Any,
) -> Tensor:
    a, b = (
        dequantize_linear(step, a, None, a_zero, axis=axes[0]),
        dequantize_linear(step, b, None, b_zero, axis=axes[1]),
    )
    return function(step, a, b, **attributes)


operator("MatMulInteger")(functools.partial(_on_integers, layers.matmul, (-2, -1)))
operator("ConvInteger", attributes=set(inspect.signature(layers.conv).parameters))(
    functools.partial(_on_integers, layers.conv, (1, 0))
)


@operator(*(f"{domain}.BipolarQuant" for domain in _QONNX))
def bipolar_quant(step: Step, x: Tensor, scale: Tensor) -> Tensor:
    return layers.multiply(step, activations.greater_or_equal(step, x, np.zeros(())) * 2 - 1, known(scale, "scale"))


@operator(*(f"{domain}.{name}" for domain in _QONNX for name in ("Quant", "IntQuant")))
def quant(
    step: Step,
    x: Tensor,
    scale: Tensor,
    zero: Tensor,
    width: Tensor,
    *,
    narrow: int = 0,
    rounding_mode: str = "ROUND",
    signed: int = 1,
) -> Tensor:
    unit, shift, bits = known(scale, "scale"), known(zero, "zero point"), known(width, "bit width").astype(float)
    only(bool(((bits >= 1) & (bits == np.rint(bits))).all()), "a bit width that is not a whole number above 0")
    if signed and (bits == 1).all():
        levels = bipolar_quant(step, x + shift * unit, np.ones(()))
    else:
        lo, hi = (narrow - 2 ** (bits - 1), 2 ** (bits - 1) - 1) if signed else (0 * bits, 2**bits - 1 - narrow)
        levels = quantise(step, x, unit, shift, lo, hi, rounding_mode)
    return layers.multiply(step, levels - shift, unit)
