"""The program's verdict on many assignments, in the form that a search needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.ir.interpreter import outcome_of, trace
from isingc.ir.numbers import Array
from isingc.ir.program import Program
from isingc.sampling.shortfall import Shortfall

_TYPICAL_BATCH = 32
_ELEMENTS_PER_PASS = 2**24
_OP_OVERHEAD = 4_000  # calling an op costs about as much as this many elements
_BIG_NUMBER_COST = 40  # of an element held as a Python integer
_PRODUCTS_PER_ELEMENT = 16  # that BLAS does in the time of one element
_DISTANCE_COST = 6  # array operations for each distance, with its share of pricing the misses
_LEAST_MISS = 0.1
_ROUNDING = 2.0**-48


class Scores(NamedTuple):
    energy: Array  # the objective, to be minimised
    misses: Array  # one row for each element of each requirement: 0 exactly where it holds

    @property
    def miss(self) -> Array:
        return np.asarray(self.misses.sum(0))


class Scorer:
    def __init__(self, program: Program) -> None:
        self.program = program = replace(program, outputs={}, preferences=())
        typical = trace(program, program.random_levels(np.random.default_rng(0), _TYPICAL_BATCH))
        self._shortfall = Shortfall(program, typical)
        self._kept = {*program.roots, *self._shortfall.inputs}
        unknown = [op for op in program.ops if not op.is_constant]
        self._overhead = _OP_OVERHEAD * (len(unknown) + _DISTANCE_COST * len(self._shortfall.sizes) + 1)
        self.elements = 1 + _DISTANCE_COST * sum(self._shortfall.sizes)
        self.elements += sum(
            (op.size + sum(each.size for each in op.operands) // _PRODUCTS_PER_ELEMENT)
            * (_BIG_NUMBER_COST if typical[op].data.dtype == object else 1)
            for op in unknown
        )

    def work(self, batch: int) -> int:
        """The cost of scoring a batch, in array elements: the unit of every budget."""
        return self._overhead * (1 + self.elements * batch // _ELEMENTS_PER_PASS) + self.elements * batch

    def __call__(self, levels: Array) -> Scores:
        passes = -(-self.elements * levels.shape[1] // _ELEMENTS_PER_PASS)
        if min(passes, levels.shape[1]) <= 1:
            return self._score(levels)
        parts = map(self._score, np.array_split(levels, min(passes, levels.shape[1]), axis=1))
        return Scores(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))

    def _score(self, levels: Array) -> Scores:
        batch = levels.shape[1]
        values = trace(self.program, levels, self._kept)
        outcome = outcome_of(self.program, values, batch)
        distances = self._shortfall.measure(values, batch) if len(outcome.violated) else 0
        return Scores(outcome.energy, outcome.violated * (distances + _LEAST_MISS))

    def assess(self, levels: Array) -> "Assignments":
        scores = self(levels)
        return Assignments(levels.copy(), scores.energy.copy(), scores.miss)


class Assignments(NamedTuple):
    """One is better than another if it misses the requirements by less, or else has the lower energy."""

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

    def ranking(self, groups: int = 1) -> Array:
        """The columns, in that many equal groups, each from best to worst. Ties keep their order."""
        order = np.lexsort([self.energy.reshape(groups, -1), self.miss.reshape(groups, -1)])
        return np.asarray(order + order.shape[1] * np.arange(groups)[:, None])

    def first(self) -> "Assignments":
        """The best one, as a batch of one."""
        return self.take(self.ranking()[0, :1])

    def improve(self, columns: Array, rivals: "Assignments") -> None:
        """Puts each rival in the place of its column if it is strictly better."""
        energy, miss = self.energy[columns], self.miss[columns]
        wins = np.flatnonzero((rivals.miss < miss) | ((rivals.miss == miss) & (rivals.energy < energy)))
        for mine, theirs in zip(self, rivals, strict=True):
            mine[..., columns[wins]] = theirs[..., wins]

    def hits(self, best: "Assignments") -> Array:
        """Which are feasible and as good as `best`, but for rounding in the objective's sum."""
        is_as_low = self.energy <= best.energy + _ROUNDING * np.abs(best.energy)
        return np.asarray((self.miss == 0) & (is_as_low | (self.levels == best.levels).all(0)))
