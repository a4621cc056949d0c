"""The unrounded functions. Each rises strictly, so a comparison can be moved onto its argument."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from isingc.ir.numbers import Array

if TYPE_CHECKING:
    from flint import arb


@dataclass(frozen=True)
class Curve:
    """A function in float64, and with its inverse in ball arithmetic.

    Attributes:
        apply: The function, on an array of floats.
        enclose: The function, from a ball to a ball that holds all its values there.
        invert: The inverse, likewise.
        least: The lower end of the range, if it has one. Only `sqrt` reaches it.
        greatest: The upper end, likewise.
    """

    apply: Callable[[Array], Array]
    enclose: Callable[["arb"], "arb"]
    invert: Callable[["arb"], "arb"]
    least: int | None = None
    greatest: int | None = None

    def crossing(self, value: Fraction) -> float:
        """The float nearest to where the curve passes a value inside its range."""
        from isingc.ir import balls

        with balls.precision(balls.QUICK_BITS):
            return float(self.invert(balls.of_fraction(value)))


def _sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.asarray(np.where(x >= 0, 1, small) / (1 + small))


def _erf(x: Array) -> Array:
    from scipy.special import erf

    return np.asarray(erf(x))


def _exp(x: "arb") -> "arb":
    # Arb gives up on an exponent of hundreds of digits. No number of a program comes near e ** 2 ** 62.
    return x.min(2**62).max(-(2**62)).exp() if abs(x) > 2**62 else x.exp()


CURVES = {
    "sigmoid": Curve(_sigmoid, lambda x: 1 / (1 + _exp(-x)), lambda y: (y / (1 - y)).log(), 0, 1),
    "tanh": Curve(np.tanh, lambda x: x.tanh(), lambda y: y.atanh(), -1, 1),
    "erf": Curve(_erf, lambda x: x.erf(), lambda y: y.erfinv(), -1, 1),
    "exp": Curve(np.exp, _exp, lambda y: y.log(), 0),
    "log": Curve(np.log, lambda x: x.log(), _exp),
    "sqrt": Curve(np.sqrt, lambda x: x.nonnegative_part().sqrt(), lambda y: y * y, 0),
    # Of positive numbers. It stands for a divisor that has too many values to list their reciprocals.
    "hyperbola": Curve(lambda x: -1 / x, lambda x: -1 / x, lambda y: -1 / y, greatest=0),
}
