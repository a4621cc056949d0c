"""The reads of a run on a chip, and what the program makes of them."""

import math

import numpy as np

from isingc.artifact import Artifact
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.sampling.rounds import Round


def judge_reads(artifact: Artifact, bits: Array) -> Array:
    """The program's energy for each column of `bits`, by its declared bits alone; infinite where it is infeasible."""
    levels = artifact.readout.levels(bits)
    energies, spelt = np.full(bits.shape[1], math.inf), np.flatnonzero((levels >= 0).all(axis=0))
    if len(spelt):
        outcome = run(artifact.program, levels[:, spelt])
        energies[spelt] = np.where(outcome.feasible, outcome.energy, math.inf)
    return energies


class Record:
    """The rounds so far.

    Attributes:
        bits: Each round's reads, one in each column.
        energies: The program's energy for each of them, infinite where it is infeasible.
        best: The bits of the best feasible read, if there is one. `lowest` is its energy.
    """

    def __init__(self, artifact: Artifact) -> None:
        self._maximize = artifact.program.maximize
        self.bits: list[Array] = []
        self.energies: list[Array] = []
        self.rounds: list[Round] = []
        self.best: Array | None = None
        self.lowest = math.inf

    def add(self, bits: Array, energies: Array, kind: str, weight: float) -> None:
        lowest = float(energies.min())
        best = (-lowest if self._maximize else lowest) + 0.0 if lowest < math.inf else None
        feasible = float(np.isfinite(energies).mean())
        self.rounds.append(Round(len(energies), kind, weight, feasible, best, lowest < self.lowest))
        self.bits.append(bits)
        self.energies.append(energies)
        if lowest < self.lowest:
            self.best, self.lowest = bits[:, energies.argmin()], lowest
