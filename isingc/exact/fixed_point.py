"""Real numbers in CP-SAT, which has only integers. Every rounding is counted, so that the model stays a relaxation."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ortools.sat.python import cp_model

from isingc.errors import PrecisionError
from isingc.flat.graph import FLOAT_ERROR

# CP-SAT is unreliable where the product of two of a model's numbers overflows, so a sum gets 31 bits. A variable that
# feeds other sums gets about half of them, and its coefficients the rest. The objective is in no product.
SUM_BITS, VARIABLE_BITS, OBJECTIVE_BITS = 31, 17, 48


class Fixed(NamedTuple):
    """A value that is within `error` of `expr / scale`. The scale is a power of two, and `expr` lies in `lo..hi`."""

    expr: Any
    lo: int
    hi: int
    scale: float = 1.0
    error: float = 0.0

    @property
    def size(self) -> float:
        return max(-self.lo, self.hi) / self.scale + self.error

    @property
    def slop(self) -> int:
        """The error, in units of `expr`."""
        return math.ceil(self.error * self.scale)


def scale_for(size: float, bits: int) -> float:
    if not size < 1e290:
        raise PrecisionError(
            "a value in this program has no finite bound, which a proof needs",
            hint="keep the arguments of `log` and `exp` within narrower bounds, with `clip`",
        )
    return 2.0 ** (bits - math.frexp(max(size, 1e-290))[1])


def size_of(terms: Sequence[Fixed], weights: Sequence[float], const: float) -> float:
    return abs(const) + sum(abs(weight) * term.size for term, weight in zip(terms, weights, strict=True))


def combine(terms: Sequence[Fixed], weights: Sequence[float], const: float = 0.0, scale: float | None = None) -> Fixed:
    """`const + weights @ terms`, with the weights rounded."""
    size = size_of(terms, weights, const)
    scale = scale or scale_for(size, SUM_BITS)
    lo = hi = offset = round(const * scale)
    error, factors = FLOAT_ERROR * size + 0.5 / scale, []
    for term, weight in zip(terms, weights, strict=True):
        factors.append(factor := round(weight * scale / term.scale))
        error += abs(weight) * term.error + abs(factor / scale - weight / term.scale) * max(-term.lo, term.hi)
        lo, hi = lo + min(factor * term.lo, factor * term.hi), hi + max(factor * term.lo, factor * term.hi)
    return Fixed(
        cp_model.LinearExpr.weighted_sum([term.expr for term in terms], factors) + offset, lo, hi, scale, error
    )


def shorten(model: Any, value: Fixed, bits: int = VARIABLE_BITS) -> Fixed:
    """As one variable of at most about so many bits."""
    ratio = 2 ** max(0, max(-value.lo, value.hi).bit_length() - bits)
    lo, hi = ((end + ratio // 2) // ratio for end in (value.lo, value.hi))
    variable = model.new_int_var(lo, hi, "")
    model.add_linear_constraint(value.expr - ratio * variable, -(ratio // 2), ratio - 1 - ratio // 2)
    return Fixed(variable, lo, hi, value.scale / ratio, value.error + ratio // 2 / value.scale)
