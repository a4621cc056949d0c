"""The interpreter's verdict on many assignments, and their order from best to worst."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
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
        return Assignments(levels.copy(), outcome.energy.copy(), outcome.violated.sum(0, dtype=float))


class Assignments(NamedTuple):
    """One is better than another if it violates fewer requirements, or else has the lower energy."""

    levels: Array
    energy: Array
    miss: Array  # 0 exactly where the assignment is feasible

    @staticmethod
    def joined(parts: Sequence["Assignments"]) -> "Assignments":
        return Assignments(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    def take(self, columns: Array | slice) -> "Assignments":
        return Assignments(self.levels[:, columns], self.energy[columns], self.miss[columns])

    def copy(self) -> "Assignments":
        return Assignments(self.levels.copy(), self.energy.copy(), self.miss.copy())

    def ranking(self) -> Array:
        """The columns from best to worst. Ties keep their order."""
        return np.lexsort([self.energy, self.miss])

    def first(self) -> "Assignments":
        """The best one, as a batch of one."""
        return self.take(self.ranking()[:1])

    def improve(self, columns: Array, rivals: "Assignments") -> None:
        """Puts each rival in the place of its column if it is strictly better."""
        energy, miss = self.energy[columns], self.miss[columns]
        wins = np.flatnonzero((rivals.miss < miss) | ((rivals.miss == miss) & (rivals.energy < energy)))
        for mine, theirs in zip(self, rivals, strict=True):
            mine[..., columns[wins]] = theirs[..., wins]

    def hits(self, best: "Assignments") -> Array:
        """Which are feasible and as good as `best`, but for rounding in the objective's sum."""
        return np.asarray(self.reach(best.energy[0]) | ((self.miss == 0) & (self.levels == best.levels).all(0)))

    def reach(self, energy: float) -> Array:
        return np.asarray((self.miss == 0) & (self.energy <= energy + _ROUNDING * abs(energy)))
