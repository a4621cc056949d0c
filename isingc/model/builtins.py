"""The built-in functions, the same in text and in Python. Each takes expressions, numbers, arrays or lists."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from isingc.errors import ModelError
from isingc.ir import ops
from isingc.ir.keys import is_labelled, split_keys
from isingc.ir.numbers import Array
from isingc.ir.op import Op, Shape, bounds, check_shape, constant
from isingc.model import arithmetic, arranging, keyed, ordering
from isingc.model.checks import check_boolean
from isingc.model.context import here, located
from isingc.model.expr import Expr, as_op, as_shape, whole_number
from isingc.model.guards import guard_argument, guard_index
from isingc.model.roundings import is_rounding
from isingc.model.softmax import approximate_log_softmax, read_step

F = TypeVar("F", bound=Callable[..., Any])

BUILTINS: dict[str, Callable[..., Any]] = {}


def builtin(function: F) -> F:
    """Makes a function callable from text, and points its errors at the caller's line."""
    BUILTINS[function.__name__] = located(function)
    return BUILTINS[function.__name__]  # type: ignore[return-value]


def elementwise(function: F) -> F:
    """A built-in whose result has the shape of its arguments, which are matched by key if they have keys."""

    @functools.wraps(function)
    def matching(*arguments: Any, **keywords: Any) -> Any:
        values = [*arguments, *keywords.values()]
        if True not in map(keyed.has_keys, values):
            return function(*arguments, **keywords)
        count = len(arguments)
        return keyed.elementwise(lambda *x: function(*x[:count], **dict(zip(keywords, x[count:], strict=True))), values)

    return builtin(matching)  # type: ignore[return-value]


@located
def const(value: Any) -> Expr:
    """Data as an expression, so that unknowns can index it. A Series, a DataFrame or a dict keeps its keys."""
    return value if isinstance(value, Expr) else keyed.with_keys(*keyed.as_keyed(value))


@builtin
def xor(a: Any, b: Any) -> Expr:
    """1 where exactly one of two 0/1 values is 1."""
    result: Expr = const(a) ^ b
    return result


@elementwise
def xnor(a: Any, b: Any) -> Expr:
    """1 where two 0/1 values are equal. For spins, write `a * b`."""
    return Expr(ordering.compare(check_boolean(as_op(a), "`xnor`"), "==", check_boolean(as_op(b), "`xnor`")))


@builtin
def all(x: Any, axis: Any = None) -> Expr:
    """1 if every element is 1, along an axis or in the whole array."""
    return const(x).all(axis)


@builtin
def any(x: Any, axis: Any = None) -> Expr:
    """1 if some element is 1, along an axis or in the whole array."""
    return const(x).any(axis)


@builtin
def all_different(x: Any) -> Expr:
    """1 if no two elements are equal."""
    x = const(x).flatten()
    if x.size < 2:
        return const(1)
    if x.is_constant and not (x.op.is_curved or x.op.is_partial):
        return const(np.unique(constant(x.op).data).size == x.size)
    limits = bounds(x.op)
    if not x.op.is_curved and limits.den == 1 and x.size > 2:
        lo, values = int(limits.data.min()), int(limits.data.max()) - int(limits.data.min()) + 1
        if values <= 4 * x.size:
            uses = onehot(x - lo if lo else x, values).sum(0)
            return all(uses == 1 if values == x.size else uses <= 1)
    first, second = _pairs_within([np.arange(x.size)])
    return all(x[first] != x[second])


@builtin
def no_overlap(starts: Any, durations: Any, resources: Any = 0) -> Expr:
    """1 if no two tasks on one resource run at the same time.

    A task runs from its start until just before `start + duration`, so the next may start as it ends, and one of
    duration 0 overlaps nothing. The three arguments broadcast together, and any of them may be unknown.

    Args:
        starts: When each task starts.
        durations: How long each takes.
        resources: The number or name of each task's machine, room or person. By default, all tasks share one.
    """
    parts = keyed.aligned([starts, durations, _number_names(resources)])[0]
    shape = arithmetic.common_shape(*(part.shape for part in parts))
    start, duration, resource = (Expr(arranging.broadcast(part, shape)).flatten() for part in parts)
    shortest, longest = (bounds(duration.op).data[:, end] for end in (0, -1))
    for data in (duration, resource):
        if data.is_constant:
            arithmetic.need_constant(data.op, "this")  # the choice of pairs relies on it being defined
    if duration.is_constant and (shortest < 0).any():
        raise ModelError("a duration cannot be negative")
    tasks = np.flatnonzero(longest > 0)
    sharing = constant(resource.op).data[tasks, 0] if resource.is_constant else 0 * tasks
    first, second = _pairs_within([tasks[sharing == each] for each in np.unique(sharing)])
    if not len(first):
        return const(1)
    end = start + duration
    ways_apart = [end[first] <= start[second], end[second] <= start[first]]
    if (shortest[tasks] <= 0).any():
        ways_apart += [(duration <= 0)[first], (duration <= 0)[second]]
    if not resource.is_constant:
        ways_apart.append(resource[first] != resource[second])
    return all(any(stack(ways_apart, axis=-1), axis=-1))


def _number_names(value: Any) -> Any:
    """Data that holds strings, with a number for each distinct element. Anything else is left as it is."""
    axes, data = split_keys(value) if is_labelled(value) else ((), value)
    names = np.array(data, object) if isinstance(data, str | list | tuple | np.ndarray) else np.array([])
    if {str, np.str_}.isdisjoint(map(type, names.flat)):
        return value
    if not set(map(type, names.flat)) <= {str, np.str_}:
        raise ModelError("some resources have names, so each task needs one")
    numbers = np.unique(names, return_inverse=True)[1].reshape(names.shape)
    return keyed.with_keys(arithmetic.const(numbers), axes + (None,) * (names.ndim - len(axes)))


def _pairs_within(groups: list[Array]) -> Array:
    """The first and the second member of each pair from one group."""
    check_shape((int(np.sum([len(group) ** 2 // 2 for group in groups])),))
    return np.hstack(
        [np.zeros((2, 0), np.int64), *(group[np.array(np.triu_indices(len(group), 1))] for group in groups)]
    )


@elementwise
def sign(x: Any) -> Expr:
    """+1 where x >= 0, else -1."""
    return 2 * Expr(ordering.compare_with_zero(as_op(x), ">=")) - 1


def _curve(name: str, x: Any, step: Any = None) -> Expr:
    argument = guard_argument(as_op(x), name)
    curve = Expr(ops.Function((argument,), argument.shape, here(), name))
    return curve if step is None else quantize(curve, step)


def _activation(name: str, x: Any, lo: int, levels: Any, step: Any) -> Expr:
    if levels is not None and step is not None:
        raise ModelError(f"`{name}` takes `levels` or `step`, not both")
    curve = _curve(name, x, step)
    if levels is None or not is_rounding.get():
        return curve
    return Expr(ordering.nearest_level(curve.op, lo, 1, whole_number(levels, "`levels`")))


@elementwise
def sigmoid(x: Any, levels: Any = None, step: Any = None) -> Expr:
    """Rounded to the nearest of `levels` evenly spaced values over [0, 1], or multiple of `step`; ties go up."""
    return _activation("sigmoid", x, 0, levels, step)


@elementwise
def tanh(x: Any, levels: Any = None, step: Any = None) -> Expr:
    """Rounded to the nearest of `levels` evenly spaced values over [-1, 1], or multiple of `step`; ties go up."""
    return _activation("tanh", x, -1, levels, step)


@elementwise
def exp(x: Any, step: Any = None) -> Expr:
    """The exponential. With `step`, the nearest multiple of it."""
    return _curve("exp", x, step)


@elementwise
def log(x: Any, step: Any = None) -> Expr:
    """The natural logarithm. With `step`, the nearest multiple of it."""
    return _curve("log", x, step)


@elementwise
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


@elementwise
def softmax(x: Any, axis: Any = -1, step: Any = None) -> Expr:
    """With `step`, a multiple of it that is within `step` of the true value, and compiles at any fan-in."""
    return _softmax(x, axis, step, log=False)


@elementwise
def log_softmax(x: Any, axis: Any = -1, step: Any = None) -> Expr:
    """With `step`, a value that is within `step` of the true one and never above 0, and compiles at any fan-in."""
    return _softmax(x, axis, step, log=True)


@elementwise
def quantize(x: Any, step: Any) -> Expr:
    """The nearest multiple of `step`; ties go up."""
    return Expr(ordering.quantize(as_op(x), as_op(step))) if is_rounding.get() else const(x)


@elementwise
def maximum(a: Any, b: Any) -> Expr:
    """The larger of two values, element by element."""
    return Expr(ordering.extreme(arranging.paired(as_op(a), as_op(b)), largest=True))


@elementwise
def minimum(a: Any, b: Any) -> Expr:
    """The smaller of two values, element by element."""
    return Expr(ordering.extreme(arranging.paired(as_op(a), as_op(b)), largest=False))


@builtin
def relu(x: Any) -> Expr:
    """`maximum(x, 0)`."""
    return maximum(x, 0)


@builtin
def abs(x: Any) -> Expr:
    """The absolute value."""
    return const(x).__abs__()


@builtin
def clip(x: Any, lo: Any, hi: Any) -> Expr:
    """`x`, raised to `lo` and lowered to `hi`. Either may be None."""
    raised = const(x) if lo is None else maximum(x, lo)
    return raised if hi is None else minimum(raised, hi)


@elementwise
def where(condition: Any, a: Any, b: Any) -> Expr:
    """`a` where the 0/1 condition is 1, and `b` elsewhere. The one that is not picked may be undefined."""
    return Expr(arranging.chosen(check_boolean(as_op(condition), "the condition of `where`"), as_op(a), as_op(b)))


@builtin
def sum(x: Any, axis: Any = None) -> Expr:
    """The sum along an axis, or of all elements. It also takes a list or a generator of expressions."""
    terms = list(x) if hasattr(x, "__next__") else x
    is_list = isinstance(terms, list | tuple) and terms and axis is None
    if is_list and {(type(term), getattr(term, "shape", None)) for term in terms} == {(Expr, ())}:
        total: Expr = terms[0]
        for term in terms[1:]:  # scalar arithmetic gathers these into a few ops
            total = total + term
        return total
    return const(terms).sum(axis)


@builtin
def cumsum(x: Any, axis: Any = None) -> Expr:
    """The running sums along an axis, or of all elements in a row."""
    return const(x).cumsum(axis)


@builtin
def mean(x: Any, axis: Any = None) -> Expr:
    """The mean along an axis, or of all elements."""
    return const(x).mean(axis)


@builtin
def min(x: Any, axis: Any = None) -> Expr:
    """The smallest element along an axis, or of all. For two arrays, see `minimum`."""
    return const(x).min(axis)


@builtin
def max(x: Any, axis: Any = None) -> Expr:
    """The largest element along an axis, or of all. For two arrays, see `maximum`."""
    return const(x).max(axis)


@builtin
def argmax(x: Any, axis: Any = None) -> Expr:
    """The position of the largest element; the lowest on a tie."""
    return const(x).argmax(axis)


@builtin
def argmin(x: Any, axis: Any = None) -> Expr:
    """The position of the smallest element; the lowest on a tie."""
    return const(x).argmin(axis)


@builtin
def onehot(k: Any, n: Any) -> Expr:
    """Adds a last axis of length n, with a 1 at k."""
    length = whole_number(n, "the length of `onehot`")
    op, axes = keyed.as_keyed(k)
    return keyed.with_keys(ops.OneHot((guard_index(op, length),), (*op.shape, length), here()), (*axes, None))


def _parts(arrays: Any) -> list[Any]:
    return list(arrays if isinstance(arrays, list | tuple) else const(arrays))


@builtin
def concat(arrays: Any, axis: Any = 0) -> Expr:
    """The arrays end to end along one of their axes."""
    return keyed.with_keys(*keyed.joined(_parts(arrays), whole_number(axis, "an axis"), is_new=False))


@builtin
def stack(arrays: Any, axis: Any = 0) -> Expr:
    """The arrays side by side along a new axis."""
    return keyed.with_keys(*keyed.joined(_parts(arrays), whole_number(axis, "an axis"), is_new=True))


@builtin
def reshape(x: Any, shape: Any) -> Expr:
    """The same elements in another shape."""
    return const(x).reshape(shape)


@builtin
def roll(x: Any, shift: Any, axis: Any = None) -> Expr:
    """The elements moved on by `shift` positions, with the last ones coming round to the front."""
    by, along = whole_number(shift, "a shift"), None if axis is None else whole_number(axis, "an axis")
    return Expr(arranging.rearranged([as_op(x)], lambda places: np.roll(places, by, along)))


def sizes(shape: Any) -> Shape:
    """A shape from the user, checked."""
    lengths = as_shape(shape)
    if lengths and sorted(lengths)[0] < 0:
        raise ModelError(f"a shape cannot have a negative length: {list(lengths)}")
    return lengths


@builtin
def zeros(shape: Any) -> Expr:
    """A constant array of zeros."""
    return Expr(arithmetic.const(np.zeros(sizes(shape), np.int64)))


@builtin
def ones(shape: Any) -> Expr:
    """A constant array of ones."""
    return Expr(arithmetic.const(np.ones(sizes(shape), np.int64)))
