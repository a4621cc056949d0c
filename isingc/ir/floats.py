"""Which number a float stands for: its shortest decimal, or a fixed-point number k / 2^n where that is shorter."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGEST_EXACT_POWER = 22  # of ten, in float64


def count_bits(floats: NDArray[Any]) -> NDArray[np.int64]:
    """From the first 1 of each finite float to its last; 0 for zero."""
    whole = np.ldexp(np.abs(np.frexp(floats.astype(np.float64))[0]), 53).astype(np.int64)
    return np.asarray(np.where(whole > 0, 54 - np.frexp(whole & -whole)[1], 0), np.int64)


def round_to_digits(floats: NDArray[Any], digits: Any) -> NDArray[np.float64]:
    """To so many significant decimal digits, but never coarser than to whole numbers."""
    wide = floats.astype(np.float64, copy=False)
    with np.errstate(all="ignore"):
        shift = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(np.abs(wide))), 0, _LARGEST_EXACT_POWER)
        return np.asarray(np.rint(wide * shift) / shift)


def is_short_decimal(floats: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each float comes from a decimal with no more digits than its type is sure to keep."""
    return np.asarray(round_to_digits(floats, np.finfo(floats.dtype).precision).astype(floats.dtype) == floats)


def is_fixed_point(floats: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each float stands for its own binary value.

    It does if it leaves a third of its mantissa unused, and no other number of as little information has this float.
    So float32's 257/256 is not its shortest decimal, 1.0039062, while its 0.1 is still a tenth.
    """
    bits = count_bits(floats)
    decimal = round_to_digits(floats, np.floor(bits * math.log10(2)))
    has_rival = (decimal.astype(floats.dtype) == floats) & (floats != np.rint(floats))
    return np.asarray((3 * bits <= 2 * (np.finfo(floats.dtype).nmant + 2)) & ~has_rival)
