"""Constants, sums and products of ops."""

import math
from typing import Any

import numpy as np

from isingc.errors import LimitError, ModelError
from isingc.ir import ops
from isingc.ir.numbers import Numbers, check_digits, too_many_digits
from isingc.ir.op import Op, Shape, bounds, check_shape, constant, positions
from isingc.limits import MAX_LEVELS, MAX_NUMBER_BITS
from isingc.model.context import here


def const(value: Any) -> Op:
    """The op for a number or an array of numbers."""
    if isinstance(value, Numbers):
        data = value
    elif isinstance(value, float | np.ndarray | np.floating) and np.asarray(value).dtype.kind == "f":
        check_shape(np.shape(value))
        if not np.isfinite(value).all():
            raise ModelError("this data holds NaN or infinity", hint="replace or drop those entries")
        data = Numbers(np.array(value))
    else:
        data = Numbers.of(value)
    return ops.Const((), data.shape, here(), data)


def gather(sources: tuple[Op, ...], index: Any) -> Op:
    """These positions among the sources' elements, laid end to end."""
    index = np.asarray(index)
    return ops.Gather(sources, index.shape, here(), index)


def reshaped(x: Op, shape: Shape) -> Op:
    """The same elements in another shape."""
    return x if x.shape == shape else gather((x,), np.arange(x.size).reshape(shape))


def common_shape(*shapes: Shape) -> Shape:
    """The shape that all of these broadcast to."""
    if len(set(shapes)) == 1:
        return shapes[0]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(list(shape)) for shape in dict.fromkeys(shapes))
        raise ModelError(f"shapes {listed} do not broadcast together", hint="add an axis with `x[:, None]`") from None
    check_shape(shape)
    return shape


def add(a: Op, b: Op) -> Op:
    """`a + b`."""
    return ops.Add((a, b), common_shape(a.shape, b.shape), here())


def multiply(a: Op, b: Op) -> Op:
    """`a * b`."""
    return ops.Multiply((a, b), common_shape(a.shape, b.shape), here())


def negate(x: Op) -> Op:
    """`-x`."""
    return multiply(x, const(-1))


def subtract(a: Op, b: Op) -> Op:
    """`a - b`."""
    return add(a, negate(b))


def total(x: Op) -> Op:
    """The sum along the last axis."""
    return ops.Sum((x,), x.shape[:-1], here())


def need_constant(x: Op, role: str) -> None:
    """Refuses a value that is needed now, unless it is a constant and defined."""
    if not x.is_constant:
        raise ModelError(f"{role} must be a constant, but this depends on a variable")
    if x.is_partial:
        from isingc.model.undefined import check_defined  # which builds on this module

        check_defined([x])


def divide(a: Op, b: Op) -> Op:
    """By a constant that has no zeros."""
    if not (b.data if isinstance(b, ops.Const) else constant(b)).data.all():
        raise ModelError("division by zero")
    return multiply(a, ops.Reciprocal((b,), b.shape, here()))


def power(base: Op, exponent: Op) -> Op:
    """`base ** exponent`, by repeated squaring. The exponent is constant, and may be an array."""
    need_constant(exponent, "an exponent")
    given = constant(exponent)[..., 0]
    if given.den != 1 or ((given.data < 0).any() and not base.is_constant):
        raise ModelError("an exponent must be a natural number", hint="write `sqrt(x)` or `1 / x`")
    distinct = np.unique(given.data).tolist() or [0]
    if len(distinct) > MAX_LEVELS:
        raise LimitError(f"an array of exponents may have at most {MAX_LEVELS:,} different values")
    check_shape((len(distinct), *common_shape(base.shape, given.shape)))
    parts = [
        multiply(_raised(base, times), const(given.data == times)) if given.shape else _raised(base, times)
        for times in distinct
    ]
    result = parts[0]
    for part in parts[1:]:
        result = add(result, part)
    return result


def _raised(base: Op, times: int) -> Op:
    if times < 0:
        return divide(const(1), _raised(base, -times))
    if times == 0:
        return const(np.ones(base.shape, np.int64))
    if times > 2 and not base.is_inexact:
        _check_power(base, times)
    result = base
    for digit in bin(times)[3:]:
        result = multiply(result, result)
        if digit == "1":
            result = multiply(result, base)
    return result


def _check_power(base: Op, times: int) -> None:
    """Refuses a power that is too large before any of it is computed."""
    if times.bit_length() > 64:
        raise too_many_digits()
    if base.is_curved or (times <= 16 and not base.is_constant):  # a curved one may stay a float, or be rounded
        return
    limits = bounds(base)
    bits = math.ceil(times * math.log2(max(limits.narrowed().peak, limits.den)))
    if bits > MAX_NUMBER_BITS:
        raise too_many_digits()
    check_digits(base.size, bits)


def matmul(a: Op, b: Op) -> Op:
    """`a @ b`, as in NumPy."""
    inner = b.shape[max(len(b.shape) - 2, 0)] if b.shape else None
    if not a.shape or a.shape[-1] != inner:
        raise ModelError(
            f"cannot multiply shapes {list(a.shape)} and {list(b.shape)} with `@`",
            hint="the left side's last axis must match the right side's first; `*` multiplies element by element",
        )
    if len(b.shape) <= 2 and not (a.is_inexact or b.is_inexact):
        rows, columns = math.prod(a.shape[:-1]), math.prod(b.shape[1:])
        product = ops.MatMul((reshaped(a, (rows, inner)), reshaped(b, (inner, columns))), (rows, columns), here())
        return reshaped(product, a.shape[:-1] + b.shape[1:])
    if len(b.shape) == 1:
        return total(multiply(a, b))
    rows_apart = gather((a,), positions(a.shape)[..., None, :]) if len(a.shape) > 1 else a
    transposed = positions(b.shape).swapaxes(-1, -2)
    return total(multiply(rows_apart, gather((b,), transposed[..., None, :, :] if len(a.shape) > 1 else transposed)))
