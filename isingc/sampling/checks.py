"""The numbers that users pass as options."""

from numbers import Integral, Real

from isingc.errors import InputError, LimitError


def checked_count(name: str, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")
    if int(value) > most:
        raise LimitError(f"{name} can be at most {most:,}, not {int(value):,}")
    return int(value)


def checked_amount(name: str, value: object, most: float) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= most):
        raise InputError(f"{name} must be a number from 0 to {most:,}, not {value!r}")
    return float(value)
