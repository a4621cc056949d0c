"""The built-in functions, the same in text and in Python. Each takes expressions, numbers, arrays or lists."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from isingc.errors import ModelError
from isingc.ir import ops
from isingc.ir.op import Op, Shape, bounds, check_shape, constant
from isingc.model import arithmetic, arranging, ordering
from isingc.model.checks import check_boolean, check_domain, check_index
from isingc.model.context import here, located
from isingc.model.expr import Expr, as_op, as_shape, whole_number
from isingc.model.roundings import is_rounding
from isingc.model.softmax import approximate_log_softmax, read_step

F = TypeVar("F", bound=Callable[..., Any])

BUILTINS: dict[str, Callable[..., Any]] = {}


def builtin(function: F) -> F:
    BUILTINS[function.__name__] = located(function)
    return BUILTINS[function.__name__]  # type: ignore[return-value]


@located
def const(value: Any) -> Expr:
    """Data as an expression, so that unknowns can index it."""
    return value if isinstance(value, Expr) else Expr(as_op(value))


@builtin
def xor(a: Any, b: Any) -> Expr:
    result: Expr = const(a) ^ b
    return result


@builtin
def xnor(a: Any, b: Any) -> Expr:
    return Expr(ordering.compare(check_boolean(as_op(a), "`xnor`"), "==", check_boolean(as_op(b), "`xnor`")))


@builtin
def all(x: Any, axis: Any = None) -> Expr:
    return const(x).all(axis)


@builtin
def any(x: Any, axis: Any = None) -> Expr:
    return const(x).any(axis)


@builtin
def all_different(x: Any) -> Expr:
    """1 if no two elements are equal."""
    x = const(x).flatten()
    if x.size < 2:
        return const(1)
    if x.is_constant:
        return const(np.unique(constant(x.op).data).size == x.size)
    limits = bounds(x.op)
    if limits.is_exact and limits.den == 1 and x.size > 2:
        lo, values = int(limits.data.min()), int(limits.data.max()) - int(limits.data.min()) + 1
        if values <= 4 * x.size:
            uses = onehot(x - lo if lo else x, values).sum(0)
            return all(uses == 1 if values == x.size else uses <= 1)
    check_shape((x.size * x.size // 2,))
    first, second = np.triu_indices(x.size, 1)
    return all(x[first] != x[second])


@builtin
def sign(x: Any) -> Expr:
    """+1 where x >= 0, else -1."""
    return 2 * Expr(ordering.compare_with_zero(as_op(x), ">=")) - 1


def _curve(name: str, x: Any, step: Any = None) -> Expr:
    argument = as_op(x)
    check_domain(argument, name)
    curve = Expr(ops.Function((argument,), argument.shape, here(), name))
    return curve if step is None else quantize(curve, step)


def _activation(name: str, x: Any, lo: int, levels: Any, step: Any) -> Expr:
    if levels is not None and step is not None:
        raise ModelError(f"`{name}` takes `levels` or `step`, not both")
    curve = _curve(name, x, step)
    if levels is None or not is_rounding.get():
        return curve
    return Expr(ordering.nearest_level(curve.op, lo, 1, whole_number(levels, "`levels`")))


@builtin
def sigmoid(x: Any, levels: Any = None, step: Any = None) -> Expr:
    """Rounded to the nearest of `levels` evenly spaced values over [0, 1], or multiple of `step`; ties go up."""
    return _activation("sigmoid", x, 0, levels, step)


@builtin
def tanh(x: Any, levels: Any = None, step: Any = None) -> Expr:
    """Rounded to the nearest of `levels` evenly spaced values over [-1, 1], or multiple of `step`; ties go up."""
    return _activation("tanh", x, -1, levels, step)


@builtin
def exp(x: Any, step: Any = None) -> Expr:
    """The exponential. With `step`, the nearest multiple of it."""
    return _curve("exp", x, step)


@builtin
def log(x: Any, step: Any = None) -> Expr:
    """The natural logarithm. With `step`, the nearest multiple of it."""
    return _curve("log", x, step)


@builtin
def sqrt(x: Any, step: Any = None) -> Expr:
    """The square root. With `step`, the nearest multiple of it."""
    return _curve("sqrt", x, step)


def _softmax(x: Any, axis: Any, step: Any, log: bool) -> Expr:
    place = whole_number(axis, "an axis")
    rows = arranging.axis_last(as_op(x), place)
    if not rows.shape[-1]:
        raise ModelError("an empty array has no softmax")
    result: Op
    if step is None or not is_rounding.get():
        result = ops.Softmax((rows,), rows.shape, here(), log)
    elif log:
        result = approximate_log_softmax(rows, read_step(as_op(step)))
    else:  # below 0, exp shrinks an error: half a step from the logarithm, and half from the rounding
        result = exp(Expr(approximate_log_softmax(rows, read_step(as_op(step)) / 2)), step).op
    if place in (-1, len(rows.shape) - 1):
        return Expr(result)
    return Expr(arranging.rearranged([result], lambda places: np.moveaxis(places, -1, place)))


@builtin
def softmax(x: Any, axis: Any = -1, step: Any = None) -> Expr:
    """With `step`, a multiple of it that is within `step` of the true value, and compiles at any fan-in."""
    return _softmax(x, axis, step, log=False)


@builtin
def log_softmax(x: Any, axis: Any = -1, step: Any = None) -> Expr:
    """With `step`, a value that is within `step` of the true one and never above 0, and compiles at any fan-in."""
    return _softmax(x, axis, step, log=True)


@builtin
def quantize(x: Any, step: Any) -> Expr:
    """The nearest multiple of `step`; ties go up."""
    return Expr(ordering.quantize(as_op(x), as_op(step))) if is_rounding.get() else const(x)


@builtin
def maximum(a: Any, b: Any) -> Expr:
    return Expr(ordering.extreme(arranging.paired(as_op(a), as_op(b)), largest=True))


@builtin
def minimum(a: Any, b: Any) -> Expr:
    return Expr(ordering.extreme(arranging.paired(as_op(a), as_op(b)), largest=False))


@builtin
def relu(x: Any) -> Expr:
    return maximum(x, 0)


@builtin
def abs(x: Any) -> Expr:
    return const(x).__abs__()


@builtin
def clip(x: Any, lo: Any, hi: Any) -> Expr:
    raised = const(x) if lo is None else maximum(x, lo)
    return raised if hi is None else minimum(raised, hi)


@builtin
def where(condition: Any, a: Any, b: Any) -> Expr:
    return Expr(arranging.chosen(check_boolean(as_op(condition), "the condition of `where`"), as_op(a), as_op(b)))


@builtin
def sum(x: Any, axis: Any = None) -> Expr:
    terms = list(x) if hasattr(x, "__next__") else x
    is_list = isinstance(terms, list | tuple) and terms and axis is None
    if is_list and {(type(term), getattr(term, "shape", None)) for term in terms} == {(Expr, ())}:
        total: Expr = terms[0]
        for term in terms[1:]:  # scalar arithmetic gathers these into a few ops
            total = total + term
        return total
    return const(terms).sum(axis)


@builtin
def mean(x: Any, axis: Any = None) -> Expr:
    return const(x).mean(axis)


@builtin
def min(x: Any, axis: Any = None) -> Expr:
    return const(x).min(axis)


@builtin
def max(x: Any, axis: Any = None) -> Expr:
    return const(x).max(axis)


@builtin
def argmax(x: Any, axis: Any = None) -> Expr:
    """The lowest index on a tie."""
    return const(x).argmax(axis)


@builtin
def argmin(x: Any, axis: Any = None) -> Expr:
    """The lowest index on a tie."""
    return const(x).argmin(axis)


@builtin
def onehot(k: Any, n: Any) -> Expr:
    """Adds a last axis of length n, with a 1 at k."""
    length = whole_number(n, "the length of `onehot`")
    index = check_index(as_op(k), length)
    return Expr(ops.OneHot((index,), (*index.shape, length), here()))


def _parts(arrays: Any) -> list[Any]:
    return [as_op(part) for part in (arrays if isinstance(arrays, list | tuple) else const(arrays))]


@builtin
def concat(arrays: Any, axis: Any = 0) -> Expr:
    place = whole_number(axis, "an axis")
    return Expr(arranging.rearranged(_parts(arrays), lambda *places: np.concatenate(places, place)))


@builtin
def stack(arrays: Any, axis: Any = 0) -> Expr:
    return Expr(arranging.stacked(_parts(arrays), whole_number(axis, "an axis")))


@builtin
def reshape(x: Any, shape: Any) -> Expr:
    return const(x).reshape(shape)


@builtin
def roll(x: Any, shift: Any, axis: Any = None) -> Expr:
    by, along = whole_number(shift, "a shift"), None if axis is None else whole_number(axis, "an axis")
    return Expr(arranging.rearranged([as_op(x)], lambda places: np.roll(places, by, along)))


def sizes(shape: Any) -> Shape:
    lengths = as_shape(shape)
    if lengths and sorted(lengths)[0] < 0:
        raise ModelError(f"a shape cannot have a negative length: {list(lengths)}")
    return lengths


@builtin
def zeros(shape: Any) -> Expr:
    return Expr(arithmetic.const(np.zeros(sizes(shape), np.int64)))


@builtin
def ones(shape: Any) -> Expr:
    return Expr(arithmetic.const(np.ones(sizes(shape), np.int64)))
