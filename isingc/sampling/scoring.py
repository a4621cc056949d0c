"""The interpreter's verdict on many assignments, and their order from best to worst."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.ir.interpreter import run
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.ir.program import Program

_OP_OVERHEAD = 4_000  # calling an op costs about as much as this many elements
_PRODUCTS_PER_ELEMENT = 16  # that BLAS does in the time of one element
_ROUNDING = 2.0**-48


class Scorer:
    def __init__(self, program: Program) -> None:
        self.program = program = replace(program, outputs={}, preferences=())
        unknown = [op for op in program.ops if not op.is_constant]
        self._overhead = _OP_OVERHEAD * (len(unknown) + 1)
        self._elements = sum(
            op.size + sum(each.size for each in op.operands) // _PRODUCTS_PER_ELEMENT for op in unknown
        )

    def work(self, batch: int) -> int:
        """The cost of assessing a batch, in array elements."""
        return self._overhead + self._elements * batch

    def assess(self, levels: Array) -> "Assignments":
        outcome = run(self.program, levels)
        energy, rest = outcome.energy.copy(), np.zeros(levels.shape[1])
        if outcome.objective.dtype.kind != "f" and np.abs(energy).max(initial=0) >= FLOAT64_EXACT:
            pairs = zip(outcome.objective.tolist(), energy.tolist(), strict=True)
            rest[:] = [(-exact if self.program.maximize else exact) - int(rounded) for exact, rounded in pairs]
        return Assignments(levels.copy(), energy, outcome.violated.sum(0, dtype=float), rest)


class Assignments(NamedTuple):
    """One is better than another if it violates fewer requirements, or else has the lower energy."""

    levels: Array
    energy: Array
    miss: Array  # 0 exactly where the assignment is feasible
    rest: Array  # what float64 left out of the energy, if that is a whole number past 2**53

    @staticmethod
    def joined(parts: Sequence["Assignments"]) -> "Assignments":
        return Assignments(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    def take(self, columns: Array | slice) -> "Assignments":
        return Assignments(*(each[..., columns] for each in self))

    def copy(self) -> "Assignments":
        return Assignments(*(each.copy() for each in self))

    def ranking(self) -> Array:
        """The columns from best to worst. Ties keep their order."""
        return np.lexsort([self.rest, self.energy, self.miss])

    def first(self) -> "Assignments":
        """The best one, as a batch of one."""
        return self.take(self.ranking()[:1])

    def improve(self, columns: Array, rivals: "Assignments") -> None:
        """Puts each rival in the place of its column if it is strictly better."""
        miss, gain = self.miss[columns], (self.energy[columns] - rivals.energy) + (self.rest[columns] - rivals.rest)
        wins = np.flatnonzero((rivals.miss < miss) | ((rivals.miss == miss) & (gain > 0)))
        for mine, theirs in zip(self, rivals, strict=True):
            mine[..., columns[wins]] = theirs[..., wins]

    def hits(self, best: "Assignments") -> Array:
        """Which are feasible and as good as `best`, but for rounding in the objective's sum."""
        if self.rest.any() or best.rest.any():
            return np.asarray((self.miss == 0) & ((self.energy - best.energy) + (self.rest - best.rest) <= 0))
        return np.asarray(self.reach(best.energy[0]) | ((self.miss == 0) & (self.levels == best.levels).all(0)))

    def reach(self, energy: float) -> Array:
        return np.asarray((self.miss == 0) & (self.energy <= energy + _ROUNDING * abs(energy)))
