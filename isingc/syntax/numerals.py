"""The exact meaning of a written number."""

from decimal import Decimal, InvalidOperation
from fractions import Fraction

from isingc.ir.numbers import FLOAT64_EXACT, too_many_digits
from isingc.limits import MAX_NUMBER_BITS

Number = int | float | Fraction

_DIGITS_A_FLOAT_KEEPS = 15
_MAX_DIGITS = MAX_NUMBER_BITS // 4


def number(text: str) -> Number:
    """An int if it is whole, a float if it is that float's shortest decimal, and otherwise a Fraction."""
    if len(text) <= _DIGITS_A_FLOAT_KEEPS and "e" not in text and "E" not in text:
        return tidy(float(text)) if "." in text else int(text)
    nearest = float(text)
    if repr(nearest) == text and abs(nearest) < FLOAT64_EXACT:
        return tidy(nearest)
    try:
        decimal = Decimal(text)
    except InvalidOperation:  # the exponent is beyond even Decimal
        raise too_many_digits() from None
    if len(text) > _MAX_DIGITS or abs(decimal.adjusted()) > _MAX_DIGITS:
        raise too_many_digits()
    numerator, denominator = decimal.as_integer_ratio()
    if denominator == 1:
        return numerator
    return nearest if Decimal(repr(nearest)) == decimal else Fraction(numerator, denominator)


def tidy(value: int | float) -> int | float:
    """A whole float as an int, which can index and count."""
    return int(value) if type(value) is float and value.is_integer() and abs(value) < FLOAT64_EXACT else value
