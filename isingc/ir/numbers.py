"""Arrays of exact numbers: the one place that knows how they are stored."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isingc.errors import LimitError, ModelError
from isingc.ir.floats import count_bits, is_fixed_point, is_short_decimal
from isingc.limits import MAX_ARRAY_BITS, MAX_NUMBER_BITS

Array = NDArray[Any]

_INT64_SAFE = 2**62
FLOAT64_EXACT = 2**53
_SHORT_DENOMINATOR = 10**9


class Numbers:
    """`data / den`. The data are int64 where `peak` proves that safe, else Python integers; float64 means inexact.

    Arithmetic never cancels, so a result's denominator depends on its operands' denominators alone.

    Attributes:
        is_exact: Whether they are fractions, and not floats.
    """

    __slots__ = ("_peak", "data", "den", "is_exact")

    def __init__(self, data: Any, den: int = 1, peak: int | None = None) -> None:
        self.data: Array = data if type(data) is np.ndarray else np.asarray(data, _storage_of(data))
        self.den = den
        self.is_exact: bool = self.data.dtype.kind != "f"
        self._peak = peak

    @staticmethod
    def of(value: Any) -> "Numbers":
        """The exact meaning of numbers from Python: a float stands for its shortest decimal, or for k / 2^n."""
        if type(value) is int:
            return Numbers(value, 1, abs(value))
        array = np.asarray(value)
        if array.dtype.kind in "bi" or (array.dtype.kind == "u" and array.dtype.itemsize < 8):
            return Numbers(array.astype(np.int64))
        return _read_floats(array) if array.dtype.kind == "f" else Numbers._of_items(array)

    @staticmethod
    def _of_items(array: Array) -> "Numbers":
        ratios = [_ratio(item) for item in array.flat]
        den = _common_denominator({d for _, d in ratios})
        return Numbers(np.array([n * (den // d) for n, d in ratios], object).reshape(array.shape), den).narrowed()

    @staticmethod
    def concatenate(parts: Sequence["Numbers"], axis: int = 0) -> "Numbers":
        """The parts end to end, over one denominator."""
        if len(parts) == 1:
            return parts[0]
        data, den = aligned(*parts)
        return Numbers(np.concatenate(data, axis), den)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the data."""
        return self.data.shape

    @property
    def peak(self) -> int:
        """No element of exact `data` is larger in magnitude."""
        if self._peak is None:
            self._peak = _find_peak(self.data)
        return self._peak

    def floats(self) -> Array:
        """Correctly rounded."""
        if not self.is_exact:
            return self.data
        if self.data.dtype != object and max(self.peak, self.den) <= FLOAT64_EXACT:
            return np.asarray(self.data / self.den)
        try:
            return np.asarray(self.data.astype(object) / self.den, np.float64)
        except OverflowError:
            raise LimitError("a number is too large for float64") from None

    def plain(self) -> Array:
        """As users see it: integers if the denominator is 1, else floats."""
        return self.narrowed().data if self.den == 1 else self.floats()

    def fractions(self) -> Array:
        """An array of Python's fractions."""
        return np.array([Fraction(n) / self.den for n in self.data.ravel().tolist()], object).reshape(self.shape)

    def narrowed(self) -> "Numbers":
        """The same numbers, in int64 if they fit."""
        if self.data.dtype != object:
            return self
        self._peak = None
        return Numbers(self.data.astype(np.int64), self.den, self.peak) if self.peak < _INT64_SAFE else self

    def reduced(self) -> "Numbers":
        """The same numbers over the least denominator."""
        if self.den == 1:
            return self.narrowed()
        factor = math.gcd(self.den, int(np.gcd.reduce(self.data, axis=None, initial=0)))
        return Numbers(self.sized(factor) // factor, self.den // factor).narrowed()

    def loosened(self) -> "Numbers":
        """Floats in place of long fractions, for values that nothing compares or rounds."""
        is_long = self.den > _SHORT_DENOMINATOR or (self.den > 1 and self.data.dtype == object)
        return Numbers(self.floats()) if is_long else self

    def sized(self, peak: int) -> Array:
        """The data, in a type that holds results as large as `peak`."""
        if peak < _INT64_SAFE or not self.is_exact:
            return self.data
        if peak.bit_length() > MAX_NUMBER_BITS:
            raise too_many_digits()
        return self.data.astype(object, copy=False)

    def moved(self, rearrange: Callable[[Array], Any]) -> "Numbers":
        """The result of a function that only moves or picks elements."""
        return Numbers(rearrange(self.data), self.den, self._peak)

    def summed(self, add_up: Callable[[Array], Any], terms: int) -> "Numbers":
        """The result of a function that adds or subtracts at most `terms` elements at a time."""
        if not self.is_exact:
            return Numbers(add_up(self.data))
        peak = self._bound(lambda: self.peak * terms)
        return Numbers(add_up(self.sized(peak)), self.den, peak)

    def _bound(self, estimate: Callable[[], int], *others: "Numbers") -> int:
        """An estimate from inherited peaks, measured afresh before it is allowed to force Python integers."""
        peak = estimate()
        if peak < _INT64_SAFE:
            return peak
        for numbers in (self, *others):
            numbers._peak = None
        return estimate()

    def __getitem__(self, key: Any) -> "Numbers":
        return Numbers(self.data[key], self.den, self._peak)

    def reshape(self, *shape: int) -> "Numbers":
        """The same numbers in another shape."""
        return Numbers(self.data.reshape(shape), self.den, self._peak)

    def __neg__(self) -> "Numbers":
        return Numbers(-self.sized(self.peak if self.is_exact else 0), self.den, self._peak)

    def __add__(self, other: "Numbers") -> "Numbers":
        if not (self.is_exact and other.is_exact):
            return Numbers(self.floats() + other.floats())
        a, b = (self, other) if self.den == other.den else _over_one_denominator(self, other)
        if (peak := a.peak + b.peak) < _INT64_SAFE:
            return Numbers(a.data + b.data, a.den, peak)
        peak = a._bound(lambda: a.peak + b.peak, b)
        return Numbers(a.sized(peak) + b.sized(peak), a.den, peak)

    def __sub__(self, other: "Numbers") -> "Numbers":
        return self + -other

    def __mul__(self, other: "Numbers") -> "Numbers":
        if self.is_exact and other.is_exact and (peak := self.peak * other.peak) < _INT64_SAFE:
            return Numbers(self.data * other.data, _checked(self.den * other.den), peak)
        return self.multiplied(other, np.multiply, 1)

    def multiplied(self, other: "Numbers", product: Callable[[Array, Array], Any], terms: int) -> "Numbers":
        """The result of a function that adds up at most `terms` products of an element from each side."""
        if not (self.is_exact and other.is_exact):
            return Numbers(product(self.floats(), other.floats()))
        peak = self._bound(lambda: self.peak * other.peak * terms, other)
        den = _checked(self.den * other.den)
        if terms > 1 and 0 < peak < FLOAT64_EXACT:  # every partial sum is a whole float, and BLAS is far faster
            whole = product(self.data.astype(np.float64), other.data.astype(np.float64))
            return Numbers(whole.astype(np.int64), den, peak)
        return Numbers(product(self.sized(peak), other.sized(peak)), den, peak)

    def reciprocal(self, loose: bool = False) -> "Numbers":
        """One over each. With `loose`, many different numbers give floats, to spare a huge common denominator."""
        if not self.data.all():
            raise ModelError("division by zero")
        if not self.is_exact or (loose and len(np.unique(self.data)) > 64):
            return Numbers(1 / self.floats())
        distinct, which = np.unique(self.data, return_inverse=True)
        return Numbers.of(1 / Numbers(distinct, self.den).fractions()).moved(
            lambda data: data[which.reshape(self.shape)]
        )

    def floor(self) -> "Numbers":
        """Each rounded down to a whole number."""
        if self.is_exact:
            return (self if self.den == 1 else Numbers(self.sized(self.den) // self.den)).narrowed()
        return Numbers.of(np.floor(self.data))

    def ceiling_on(self, den: int) -> "Numbers":
        """For each number, the least integer n with n / den at or above it."""
        return -(-self * Numbers.of(den)).floor()


def aligned(*parts: Numbers) -> tuple[list[Array], int]:
    """The parts' data over one denominator, ready to be compared or joined."""
    den = parts[0].den
    if len(data := [part.data for part in parts if part.is_exact and part.den == den]) == len(parts):
        return data, den
    if not all(part.is_exact for part in parts):
        return [part.floats() for part in parts], 1
    scaled = _over_one_denominator(*parts)
    return [part.data for part in scaled], scaled[0].den


def _over_one_denominator(*parts: Numbers) -> list[Numbers]:
    den = _common_denominator({part.den for part in parts})
    return [part if part.den == den else Numbers((part * Numbers.of(den // part.den)).data, den) for part in parts]


def _read_floats(floats: Array) -> Numbers:
    short, is_narrow = short_decimals(floats), floats.dtype.itemsize < 8
    if short is not None and (short.den == 1 or not is_narrow):
        return short
    is_binary = is_fixed_point(floats)
    if is_binary.all():
        places = max(0, int((count_bits(floats) - np.frexp(floats)[1]).max()))
        if places + int(np.frexp(floats)[1].max()) < 62:
            return Numbers(np.ldexp(floats.astype(np.float64), places).astype(np.int64), 2**places)
    elif not is_binary.any() or (is_narrow and not (is_binary | is_short_decimal(floats)).all()):
        # Among long float32s, one in 256 has few bits by chance, and would only lengthen the common denominator.
        return short or Numbers._of_items(floats)
    items = [
        Fraction(float(x)) if flag else Decimal(str(x)) for x, flag in zip(floats.flat, is_binary.flat, strict=True)
    ]
    return Numbers._of_items(np.array(items, object).reshape(floats.shape))


def short_decimals(floats: Array) -> Numbers | None:
    """The floats' decimals if all are short, found without printing any."""
    wide = floats.astype(np.float64, copy=False)
    if not np.isfinite(wide).all():
        raise ModelError("this data holds NaN or infinity", hint="replace or drop those entries")
    # With fewer digits than the type is sure to keep, two decimals never share a float: one that fits is the shortest.
    largest, most = float(np.abs(wide).max(initial=0)), 10.0 ** min(np.finfo(floats.dtype).precision, 15)
    den = 1
    while den <= _SHORT_DENOMINATOR and largest * den < most:
        if all(((np.rint(wide.flat[:n] * den) / den).astype(floats.dtype) == floats.flat[:n]).all() for n in (8, None)):
            return Numbers(np.rint(wide * den).astype(np.int64), den).reduced()
        den *= 10
    return None


def without_dust(sums: Array, sizes: Array) -> Array:
    """Float sums, with zero where all that is left of terms of these sizes is their rounding error."""
    return np.where((np.abs(sums) <= sizes * 2.0**-50) & (sizes < np.inf), 0.0, sums)


def too_many_digits() -> LimitError:
    """The error for a number that is past the limit."""
    return LimitError(
        f"an exact number here needs more than {MAX_NUMBER_BITS:,} bits",
        hint="use smaller numbers, or round them with `quantize`",
    )


def check_digits(count: int, bits: int) -> None:
    """Refuses an array of `count` numbers of this many bits each, if it would take minutes or gigabytes."""
    if bits > 64 and count * bits > MAX_ARRAY_BITS:
        raise LimitError(
            f"the exact numbers of one array may have {MAX_ARRAY_BITS:,} bits in all, and these {count:,} numbers"
            f" need up to {bits:,} each",
            hint="use smaller numbers, or round them with `quantize`",
        )


def _checked(number: int) -> int:
    if number.bit_length() > MAX_NUMBER_BITS:
        raise too_many_digits()
    return number


def _common_denominator(denominators: set[int]) -> int:
    common = 1
    for den in denominators:
        common = _checked(math.lcm(common, den))
    return common


def _find_peak(data: Array) -> int:
    if data.size <= 1:
        return abs(int(data.item())) if data.size else 0
    return max(int(np.maximum.reduce(data, None)), -int(np.minimum.reduce(data, None)))


def _storage_of(scalar: Any) -> Any:
    return (np.int64 if abs(scalar) < _INT64_SAFE else object) if isinstance(scalar, int) else None


def _ratio(item: Any) -> tuple[int, int]:
    if isinstance(item, int | np.integer | np.bool_):
        return _checked(int(item)), 1
    if isinstance(item, Fraction):
        return _checked(item.numerator), item.denominator
    if not isinstance(item, float | np.floating | Decimal):
        raise ModelError(f"expected a number, not {item.item() if isinstance(item, np.generic) else item!r:.40}")
    decimal = Decimal(str(item))
    if not decimal.is_finite():
        raise ModelError("this data holds NaN or infinity", hint="replace or drop those entries")
    if abs(decimal.adjusted()) > MAX_NUMBER_BITS // 4:
        raise too_many_digits()
    return decimal.as_integer_ratio()
