"""Lagrange multipliers, moved by subgradient ascent on the dual function."""

import numpy as np

from isingc.ir.numbers import Array
from isingc.sampling.rounds.lagrangian import Equations

# Those of Rprop (Riedmiller and Braun, 1993): a step grows while its direction holds. One turn undoes three rounds of
# growth, so the steps die down under sampling noise, and when equations that share their bits swing together.
_GROWTH, _SHRINKAGE = 1.2, 0.5
_LEAST_GAIN, _MOST_GAIN = 0.1, 6.0  # enough to keep up with changing weights, and to cross the range in a few rounds


class Multipliers:
    """One for each equation."""

    def __init__(self, equations: Equations, values: Array | None = None) -> None:
        self.equations = equations
        self.values = np.zeros(len(equations.const)) if values is None else values
        self._gains, self._last = np.ones(len(self.values)), np.zeros(len(self.values))
        self._lo, self._hi = np.minimum(equations.width, 0)[:, None], np.maximum(equations.width, 0)[:, None]

    def terms(self) -> tuple[Array, float]:
        """What they add to the linear biases, and to the offset."""
        ends = np.where(self.values > 0, self._hi[:, 0], self._lo[:, 0])
        return self.equations.matrix.T @ self.values, float(self.values @ (self.equations.const - ends))

    def residuals(self, bits: Array) -> Array:
        """How far each read misses each equation.

        Where two values are valid, the choice between them is a slack bit that the gadget left out. The dual function
        sets that bit against the multiplier, so the miss is from the end that the multiplier pushes away from.
        """
        forms, values = self.equations.at(bits), self.values[:, None]
        nearest = np.clip(forms, self._lo, self._hi)
        return np.asarray(forms - np.where(values > 0, self._hi, np.where(values < 0, self._lo, nearest)))

    def move(self, steps: Array) -> None:
        turns = np.sign(steps) * self._last
        self._gains *= np.where(turns > 0, _GROWTH, np.where(turns < 0, _SHRINKAGE, 1))
        self._gains, self._last = self._gains.clip(_LEAST_GAIN, _MOST_GAIN), np.sign(steps)
        moved = self.values + self._gains * steps
        # With two valid values, the dual function has a corner at 0, where its maximum often lies.
        self.values = np.where((moved * self.values < 0) & (self.equations.width != 0), 0, moved)
