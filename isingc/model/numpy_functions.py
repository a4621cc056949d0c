"""NumPy's own functions on expressions: `np.sum(x)` is `ic.sum(x)`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from isingc.errors import ModelError
from isingc.model import builtins
from isingc.model.expr import Expr


def _dot(a: Any, b: Any) -> Expr:
    left, right = (each if isinstance(each, Expr) else builtins.const(each) for each in (a, b))
    if right.ndim > 2:  # where `np.dot` and `@` part ways
        raise ModelError("the right side of `np.dot` may have at most two axes", hint="use `@`, or `*` and `sum`")
    return left @ right if left.ndim and right.ndim else left * right


_NAMESAKES = "all", "any", "argmax", "argmin", "cumsum", "max", "mean", "min", "sum", "where"
_OURS: dict[Callable[..., Any], Callable[..., Any]] = {
    **{getattr(np, name): getattr(builtins, name) for name in _NAMESAKES},
    np.amax: builtins.max,
    np.amin: builtins.min,
    np.dot: _dot,
}


def call_numpy(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Our function of the same meaning. Without one, NumPy goes on with an array of scalar expressions."""
    if function not in _OURS:
        return function._implementation(*arguments, **keywords)
    try:
        inspect.signature(_OURS[function]).bind(*arguments, **keywords)
    except TypeError as error:
        raise ModelError(f"`np.{function.__name__}` cannot be called so on an expression: {error}") from None
    return _OURS[function](*arguments, **keywords)
