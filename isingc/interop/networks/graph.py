"""An ONNX graph: read, checked, and run on expressions."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from isingc.errors import InputError, IsingcError
from isingc.files import PathLike
from isingc.interop.networks import activations, layers, recurrent, shapes  # noqa: F401  (they fill OPERATORS)
from isingc.interop.networks.affine import Affine, Tensor
from isingc.interop.networks.operators import OPERATORS, Step
from isingc.interop.networks.precision import Precision
from isingc.ir.numbers import Array
from isingc.ir.op import check_shape
from isingc.model.expr import Expr

_STANDARD = ("", "ai.onnx")
_OLDEST_OPSET = 7  # the first with NumPy's broadcasting
_MALFORMED = (ValueError, LookupError, TypeError, ArithmeticError)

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

    def run(self, arguments: Sequence[Expr], precision: Precision) -> list[Expr]:
        values: dict[str, Tensor] = dict(self.constants)
        values.update(zip(self.inputs, map(Affine.of, arguments), strict=True))
        with np.errstate(all="ignore"):
            for node in self.nodes:
                values.update(zip(node.outputs, self._results(node, values, precision), strict=False))
            return [precision.expression(values[name]) for name in self.outputs]

    def _results(self, node: Node, values: dict[str, Tensor], precision: Precision) -> list[Tensor]:
        name = next(filter(None, node.outputs), "")
        step, place = Step(precision, self.opset, name, len(node.outputs)), f"{self.name}, {node.operator} `{name}`"
        try:
            given = [values[each] if each else None for each in node.inputs]
            results = OPERATORS[node.operator](step, *given, **node.attributes)
        except IsingcError as error:
            error.message = f"{place}: {error.message}"
            raise
        except _MALFORMED as error:
            raise InputError(f"{place}: its inputs and attributes do not fit together ({error})") from error
        listed = results if isinstance(results, list) else [results]
        return [each if isinstance(each, Affine) else np.asarray(each) for each in listed]


def read_graph(path: PathLike) -> Graph:
    try:
        model = onnx.load(path, format="protobuf")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (DecodeError, onnx.checker.ValidationError, *_MALFORMED) as error:
        hint = "export a PyTorch model with `torch.onnx.export`, or pass the module itself to `ic.network`"
        raise InputError(f"{path} cannot be read as ONNX: {error}", hint=hint) from None
    return graph_of(model, str(path))


def graph_of(model: onnx.ModelProto, name: str) -> Graph:
    graph = model.graph
    kinds = [node.op_type if node.domain in _STANDARD else f"{node.domain!s}.{node.op_type!s}" for node in graph.node]
    if unsupported := sorted({str(kind) for kind in kinds if kind not in OPERATORS}):
        raise InputError(
            f"{name} uses operators that are not supported: {', '.join(unsupported)}",
            hint=f"the supported ones are {', '.join(sorted(OPERATORS))}",
        )
    try:
        onnx.checker.check_model(model)
        opset = max(each.version for each in model.opset_import if each.domain in _STANDARD)
        constants = {each.name: _array(each) for each in graph.initializer}
        nodes = tuple(Node(n.op_type, tuple(n.input), tuple(n.output), _attributes(n)) for n in graph.node)
    except (onnx.checker.ValidationError, *_MALFORMED) as error:
        raise InputError(f"{name} is not a valid ONNX model: {str(error).strip().splitlines()[0]}") from None
    if opset < _OLDEST_OPSET:
        raise InputError(f"{name} has opset {opset}, and the oldest that is supported is {_OLDEST_OPSET}")
    if graph.sparse_initializer or not graph.output:
        raise InputError(f"{name} has {'sparse weights, which are not supported' if graph.output else 'no output'}")
    for node in nodes:
        if unknown := sorted(node.attributes.keys() - inspect.signature(OPERATORS[node.operator]).parameters):
            raise InputError(f"{name}: the attribute `{unknown[0]}` of {node.operator} is not supported")
    inputs = {
        each.name: tuple(d.dim_value if d.dim_value > 0 else str(d.dim_param) for d in each.type.tensor_type.shape.dim)
        for each in graph.input
        if each.name not in constants
    }
    return Graph(name, opset, inputs, tuple(each.name for each in graph.output), constants, nodes)


def _array(tensor: onnx.TensorProto) -> Array:
    check_shape(tuple(tensor.dims))
    return _widened(onnx.numpy_helper.to_array(tensor))


def _widened(data: Array) -> Array:
    """As int64, or as the float64 of each float's shortest decimal."""
    if data.dtype.kind in "biu":
        return data.astype(np.int64)
    distinct, where = np.unique(data if data.dtype.kind == "f" else data.astype(np.float32), return_inverse=True)
    return np.asarray(distinct.astype(str).astype(np.float64)[where]).reshape(data.shape)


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
