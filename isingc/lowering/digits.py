"""Gates that spell a value as a binary number."""

import numpy as np

from isingc.circuit.affine import Affine, alike
from isingc.circuit.gates import Digits, binary_weights
from isingc.ir.numbers import Array
from isingc.lowering.builder import Builder, narrow_enough


def bit_lengths(values: Array) -> Array:
    if values.dtype == object:
        return np.array([int(value).bit_length() for value in values], np.int64)
    return np.asarray(np.frexp(values.astype(np.float64))[1])


def spell(
    builder: Builder,
    kind: str,
    forms: Affine,
    tops: Array,
    divisor: Array | int = 1,
    lo: Array | int = 0,
    gate: type[Digits] = Digits,
) -> Affine:
    """Binary numbers in 0..top for `form // divisor`, or for 0 where that is negative. Forms stay at `lo` or above."""
    tops, divisors, lows = (np.broadcast_to(part, len(forms)).astype(np.int64) for part in (tops, divisor, lo))
    parts = []
    for width, rows in alike(bit_lengths(tops)):
        weights, bits = binary_weights(tops[rows]), builder.new_bits(kind, len(rows), width)
        builder.add(gate(narrow_enough(forms[rows]), builder.loc, bits, weights, divisors[rows], lows[rows]))
        parts.append((rows, Affine.weighted(bits, weights)))
    return Affine.assembled(parts)
