"""The table of ONNX operators, and what each is given."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from onnx import TensorProto

from isingc.errors import InputError
from isingc.interop.networks.affine import Affine, Tensor
from isingc.interop.networks.precision import Precision
from isingc.ir.numbers import Array
from isingc.model.expr import Expr

F = TypeVar("F", bound=Callable[..., Any])

# Each takes a Step, the node's inputs in order, and its attributes by name. Later opsets turned many attributes into
# inputs of the same name, so one signature serves both.
OPERATORS: dict[str, Callable[..., Any]] = {}
ATTRIBUTES: dict[str, set[str]] = {}  # those that each operator knows

INTEGER_RANGES = {
    getattr(TensorProto, f"{prefix}INT{bits}"): (lo, lo + 2**bits - 1)
    for bits in (2, 4, 8, 16, 32, 64)
    for prefix, lo in (("", -(2 ** (bits - 1))), ("U", 0))
    if hasattr(TensorProto, f"{prefix}INT{bits}")
}


@dataclass(frozen=True)
class Step:
    """One node in one pass."""

    precision: Precision
    opset: int
    name: str
    outputs: int
    input_types: tuple[int, ...]  # as ONNX numbers them; 0 where the file does not say


class Pieces(tuple[Tensor, ...]):
    """ONNX's sequence of tensors, which is how PyTorch exports `chunk`, `split` and `unbind`."""


def operator(*names: str, attributes: set[str] | None = None) -> Callable[[F], F]:
    def register(function: F) -> F:
        OPERATORS.update(dict.fromkeys(names, function))
        ATTRIBUTES.update(dict.fromkeys(names, attributes or set(inspect.signature(function).parameters)))
        return function

    return register


def applied(step: Step, function: Callable[..., Expr], *arguments: Tensor) -> Tensor:
    """A function of the language, on tensors."""
    result = function(*map(step.precision.expression, arguments))
    return Affine.of(result) if any(isinstance(each, Affine) for each in arguments) else np.asarray(result.value)


def type_name(kind: int) -> str:
    return str(TensorProto.DataType.Name(kind))


def known(x: Tensor | list[int] | float, role: str) -> Array:
    if isinstance(x, Affine):
        raise InputError(f"its {role} must be stored in the file, not computed from the network's input")
    return np.asarray(x)


def integers(x: Tensor | list[int], role: str) -> list[int]:
    return [int(each) for each in known(x, role).ravel()]


def only(supported: bool, feature: str) -> None:
    if not supported:
        raise InputError(f"{feature} is not supported")
