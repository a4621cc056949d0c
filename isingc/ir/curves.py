"""The unrounded functions. Each rises strictly, so a comparison can be moved onto its argument."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from fractions import Fraction

import numpy as np

from isingc.ir.numbers import Array

Extended = Fraction | float  # a float only for the two infinities

_WORKING, _KEPT = Context(prec=100), Context(prec=70)


@dataclass(frozen=True)
class Curve:
    apply: Callable[[Array], Array]
    inverse: Callable[[Decimal], Decimal]
    least: float  # the ends of the range
    greatest: float

    def crossing(self, value: Extended) -> Extended:
        """Where the curve passes `value`: to 100 digits, and infinite if it stays on one side."""
        if self is CURVES["sqrt"] and value >= 0:
            return value * value
        if not self.least < value < self.greatest:
            return -math.inf if value <= self.least else math.inf
        with localcontext(_WORKING):
            return Fraction(self.inverse(_decimal(Fraction(value))))


def settled(crossing: Extended) -> Extended:
    """Without its last digits, so that a round trip such as log(exp(2)) lands on 2 again."""
    if isinstance(crossing, float):
        return crossing
    return Fraction(_KEPT.plus(_decimal(crossing))) if crossing.denominator > 10**80 else crossing


def _decimal(value: Fraction) -> Decimal:
    return _WORKING.divide(Decimal(value.numerator), Decimal(value.denominator))


def _sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.asarray(np.where(x >= 0, 1, small) / (1 + small))


def _bounded_exp(y: Decimal) -> Decimal:
    # Past e**20000 no exact number can be on the far side, so the crossing need not be computed.
    return max(min(y, Decimal(20_000)), Decimal(-20_000)).exp()


CURVES = {
    "sigmoid": Curve(_sigmoid, lambda y: (y / (1 - y)).ln(), 0, 1),
    "tanh": Curve(np.tanh, lambda y: ((1 + y) / (1 - y)).ln() / 2, -1, 1),
    "exp": Curve(np.exp, lambda y: y.ln(), 0, math.inf),
    "log": Curve(np.log, _bounded_exp, -math.inf, math.inf),
    "sqrt": Curve(np.sqrt, lambda y: y * y, 0, math.inf),
}
