"""The table of ONNX operators, and what each is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from isingc.errors import InputError
from isingc.interop.networks.affine import Affine, Tensor
from isingc.interop.networks.precision import Precision
from isingc.ir.numbers import Array

F = TypeVar("F", bound=Callable[..., Any])

# Each takes a Step, the node's inputs in order, and its attributes by name. Later opsets turned many attributes into
# inputs of the same name, so one signature serves both.
OPERATORS: dict[str, Callable[..., Any]] = {}


@dataclass(frozen=True)
class Step:
    """One node in one pass."""

    precision: Precision
    opset: int
    name: str
    outputs: int


def operator(*names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        OPERATORS.update(dict.fromkeys(names, function))
        return function

    return register


def known(x: Tensor | list[int] | float, role: str) -> Array:
    if isinstance(x, Affine):
        raise InputError(f"its {role} must be stored in the file, not computed from the network's input")
    return np.asarray(x)


def integers(x: Tensor | list[int], role: str) -> list[int]:
    return [int(each) for each in known(x, role).ravel()]


def only(supported: bool, feature: str) -> None:
    if not supported:
        raise InputError(f"{feature} is not supported")
