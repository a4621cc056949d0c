"""An ONNX graph: read, checked, and run on expressions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from isingc.errors import InputError, IsingcError
from isingc.files import PathLike, note_input
from isingc.interop.networks import classical, quantised, recurrent  # noqa: F401  (they fill OPERATORS)
from isingc.interop.networks.activations import fit_to_type
from isingc.interop.networks.affine import Affine, Tensor
from isingc.interop.networks.operators import ATTRIBUTES, INTEGER_RANGES, OPERATORS, Pieces, Step
from isingc.interop.networks.precision import Precision
from isingc.ir.floats import is_fixed_point, is_short_decimal
from isingc.ir.numbers import Array
from isingc.ir.op import check_shape
from isingc.model.expr import Expr

_STANDARD = ("", "ai.onnx")
_OLDEST_OPSET = 7  # the first with NumPy's broadcasting
_FOUR_BIT_IR_VERSION = 10
_MALFORMED = (ValueError, LookupError, TypeError, ArithmeticError)
_OVERFLOWING = ("Add", "Sum", "Sub", "Mul", "Neg", "Abs", "Pow", "MatMul", "ReduceSum")
_ADVICE = {"DynamicQuantizeLinear": "its scales depend on the input; quantise with onnxruntime's `quantize_static`"}

Dimension = int | str  # a length, or the name of one that is left open


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Graph:
    name: str
    opset: int
    inputs: dict[str, tuple[Dimension, ...]]
    outputs: tuple[str, ...]
    constants: dict[str, Array]
    nodes: tuple[Node, ...]
    types: dict[str, int]  # of each tensor's elements, where the file tells

    def run(self, arguments: Sequence[Expr], precision: Precision) -> list[Expr]:
        values: dict[str, Tensor] = dict(self.constants)
        values.update(zip(self.inputs, map(Affine.of, arguments), strict=True))
        with np.errstate(all="ignore"):
            for node in self.nodes:
                values.update(zip(node.outputs, self._results(node, values, precision), strict=False))
            return [precision.expression(values[name]) for name in self.outputs]

    def _results(self, node: Node, values: dict[str, Tensor], precision: Precision) -> list[Any]:
        name = next(filter(None, node.outputs), "")
        types = tuple(self.types.get(each, 0) for each in node.inputs)
        step = Step(precision, self.opset, name, len(node.outputs), types)
        place = f"{self.name}, {node.operator.rpartition('.')[2]} `{name}`"
        try:
            given = [values[each] if each else None for each in node.inputs]
            results = OPERATORS[node.operator](step, *given, **node.attributes)
            if node.operator in _OVERFLOWING:
                results = fit_to_type(step, results if isinstance(results, Affine) else np.asarray(results), types[0])
        except IsingcError as error:
            error.message = f"{place}: {error.message}"
            raise
        except _MALFORMED as error:
            raise InputError(f"{place}: its inputs and attributes do not fit together ({error})") from error
        listed = results if isinstance(results, list) else [results]
        return [each if isinstance(each, Affine | Pieces) else np.asarray(each) for each in listed]


def read_graph(path: PathLike) -> Graph:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        stored = {
            entry.value for each in model.graph.initializer for entry in each.external_data if entry.key == "location"
        }
        for file in (path, *(Path(path).parent / name for name in stored)):
            note_input(file)
        onnx.load_external_data_for_model(model, str(Path(path).parent))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (DecodeError, onnx.checker.ValidationError, *_MALFORMED) as error:
        hint = "export a PyTorch model with `torch.onnx.export`, or pass the module itself to `ic.network`"
        raise InputError(f"{path} cannot be read as ONNX: {error}", hint=hint) from None
    return graph_of(model, str(path))


def graph_of(model: onnx.ModelProto, name: str) -> Graph:
    imported = {each.domain for each in model.opset_import}
    try:
        # Brevitas's older files do not declare the domain of their own operators.
        for domain in {node.domain for node in model.graph.node} - imported - {*_STANDARD}:
            model.opset_import.add(domain=domain, version=1)
        # onnxruntime's quantiser adds 4-bit tensors without raising the file's version to one that has them.
        model.ir_version = max(model.ir_version, _FOUR_BIT_IR_VERSION)
        _check_operators(model, name)
        onnx.checker.check_model(model)
        model = onnx.inliner.inline_local_functions(model) if model.functions else model
        graph = model.graph
        versions = [each.version for each in model.opset_import if each.domain in _STANDARD]
        opset = max(versions, default=_OLDEST_OPSET)
        constants = {each.name: _array(each) for each in graph.initializer}
        nodes = tuple(Node(_kind(n), tuple(n.input), tuple(n.output), _attributes(n)) for n in graph.node)
        types = _infer_types(model)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, *_MALFORMED) as error:
        raise InputError(f"{name} is not a valid ONNX model: {str(error).strip().splitlines()[0]}") from None
    if opset < _OLDEST_OPSET:
        raise InputError(f"{name} has opset {opset}, and the oldest that is supported is {_OLDEST_OPSET}")
    if any(
        each.type.HasField("sequence_type") and each.type.sequence_type.elem_type.HasField("tensor_type")
        for each in graph.output
    ):
        raise InputError(f"{name} gives a sequence of tensors, which is not supported")
    if graph.sparse_initializer or not graph.output:
        raise InputError(f"{name} has {'sparse weights, which are not supported' if graph.output else 'no output'}")
    for node in nodes:
        if unknown := sorted(node.attributes.keys() - ATTRIBUTES[node.operator]):
            raise InputError(f"{name}: the attribute `{unknown[0]}` of {node.operator} is not supported")
    inputs = {
        each.name: tuple(d.dim_value if d.dim_value > 0 else str(d.dim_param) for d in each.type.tensor_type.shape.dim)
        for each in graph.input
        if each.name not in constants
    }
    return Graph(name, opset, inputs, tuple(each.name for each in graph.output), constants, nodes, types)


def _kind(node: onnx.NodeProto) -> str:
    return str(node.op_type) if node.domain in _STANDARD else f"{node.domain!s}.{node.op_type!s}"


def _check_operators(model: onnx.ModelProto, name: str) -> None:
    kinds = {_kind(node) for body in (model.graph, *model.functions) for node in body.node}
    defined = {f"{function.domain!s}.{function.name!s}" for function in model.functions}
    if unsupported := sorted(kinds - defined - OPERATORS.keys()):
        supported = f"the supported ones are {', '.join(sorted({kind.rpartition('.')[2] for kind in OPERATORS}))}"
        raise InputError(
            f"{name} uses operators that are not supported: {', '.join(unsupported)}",
            hint=next((f"{kind}: {_ADVICE[kind]}" for kind in unsupported if kind in _ADVICE), supported),
        )


def _infer_types(model: onnx.ModelProto) -> dict[str, int]:
    """Where ONNX does not know an operator, its result has the type of its last zero point, or else of its input."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {each.name: each.type.tensor_type.elem_type for each in (*graph.input, *graph.value_info, *graph.output)}
    types |= {each.name: each.data_type for each in graph.initializer}
    for node in graph.node:
        if node.input and node.output and not types.get(node.output[0]):
            is_fused = node.op_type.startswith(("QLinear", "QGemm", "QuantizeLinear"))
            types[node.output[0]] = types.get(node.input[-1 if is_fused else 0], 0) * (
                node.op_type != "DequantizeLinear"
            )
    return types


def _array(tensor: onnx.TensorProto) -> Array:
    check_shape(tuple(tensor.dims))
    data = onnx.numpy_helper.to_array(tensor)
    if tensor.data_type == onnx.TensorProto.STRING:  # the names of classes, which count as their numbers
        return np.arange(data.size).reshape(data.shape)
    is_whole = tensor.data_type in INTEGER_RANGES or tensor.data_type == onnx.TensorProto.BOOL
    return data.astype(np.int64) if is_whole else _widened(data)


def _widened(data: Array) -> Array:
    """As float64, with the same values. Only where all are short, as when a person chose them, is 0.1 a tenth."""
    if data.dtype == np.float64:
        return data
    distinct, where = np.unique(data if data.dtype == np.float16 else data.astype(np.float32), return_inverse=True)
    with np.errstate(all="ignore"):
        is_binary, values = is_fixed_point(distinct) | ~np.isfinite(distinct), distinct.astype(np.float64)
        if (is_binary | is_short_decimal(distinct)).all():
            values = np.where(is_binary, values, distinct.astype(str).astype(np.float64))
    return np.asarray(values[where]).reshape(data.shape)


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, onnx.TensorProto):
            return _array(value)
        if isinstance(value, float):
            return _widened(np.array(value, np.float32)).item()
        return value.decode() if isinstance(value, bytes) else value

    return {each.name: plain(onnx.helper.get_attribute_value(each)) for each in node.attribute}
