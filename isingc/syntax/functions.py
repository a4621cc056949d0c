"""The functions that a program can call: the model's built-ins, and those that Python programs have anyway."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from isingc.errors import ModelError
from isingc.formats.data.arrays import load_array
from isingc.interop import network as import_network
from isingc.model import patterns  # noqa: F401  (it adds to BUILTINS)
from isingc.model.builtins import BUILTINS, const
from isingc.model.expr import Expr, whole_number
from isingc.syntax.values import Value

Function = Callable[..., Value]


def functions(folder: Path) -> dict[str, Function]:
    """By name, for a program whose paths start from `folder`."""

    def load(path: Value, key: Value = None, **options: Value) -> Expr:
        return load_array(folder / _text(path, "a path"), None if key is None else _text(key, "a key"), **options)

    def network(path: Value, **options: Value) -> Any:
        plain = {name: option.value if isinstance(option, Expr) else option for name, option in options.items()}
        return import_network(folder / _text(path, "a path"), **plain)

    return BUILTINS | {"len": _len, "range": _range, "load": load, "network": network}


def _text(value: Value, role: str) -> str:
    if not isinstance(value, str):
        raise ModelError(f"{role} must be a string", hint='put it in quotation marks, as in `load("data.npz", "W")`')
    return value


def _len(x: Value) -> int:
    return len(x if isinstance(x, list | tuple | str) else const(x))


def _range(start: Value, stop: Value = None, step: Value = 1) -> range:
    given = (0, start, step) if stop is None else (start, stop, step)
    first, last, stride = (whole_number(value, "an argument of `range`") for value in given)
    if not stride:
        raise ModelError("the step of a range cannot be 0")
    return range(first, last, stride)


def called(name: str, function: Function, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    try:
        return function(*arguments, **keywords)
    except ModelError as error:
        if name in ("min", "max") and len(arguments) == 2:
            error.hint = f"its second argument is an axis; to compare two values, use `{name}imum(a, b)`"
        raise
    except TypeError:
        signature = inspect.signature(function)
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as mismatch:
            parameters = [str(each.replace(annotation=each.empty)) for each in signature.parameters.values()]
            raise wrong_arguments(name, parameters, str(mismatch)) from None
        raise


def wrong_arguments(name: str, parameters: Sequence[str], problem: str) -> ModelError:
    return ModelError(f"wrong arguments for `{name}`: {problem}", hint=f"write `{name}({', '.join(parameters)})`")
