"""The record of a run's rounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isingc.artifact import Artifact
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array


@dataclass(frozen=True)
class Round:
    """What one round's reads came to.

    Attributes:
        reads: How many it had.
        kind: `proved` for the compiled model, `free` for adapted weights and multipliers, `anchored` for those with
            a pull toward the best read so far, and `parts` for parts of the model on a chip.
        weight: The median weight of the penalties, as a share of their weights in the compiled model.
        feasible: The share of its reads that the program accepts.
        best: The objective of its best feasible read, or None.
        is_record: Whether that read is better than all before it.
    """

    reads: int
    kind: str
    weight: float
    feasible: float
    best: float | None
    is_record: bool


class History:
    """The rounds so far.

    Attributes:
        best: The bits of the latest of the best feasible reads, if there is one. `lowest` is its energy.
    """

    def __init__(self, artifact: Artifact) -> None:
        self._maximize = artifact.program.maximize
        self.rounds: list[Round] = []
        self.best: Array | None = None
        self.lowest = math.inf

    def add(self, bits: Array, energies: Array, kind: str, weight: float) -> None:
        """Enters a round's reads, one in each column, with what `judge_reads` makes of them."""
        lowest = float(energies.min())
        best = (-lowest if self._maximize else lowest) + 0.0 if lowest < math.inf else None
        feasible = float(np.isfinite(energies).mean())
        self.rounds.append(Round(len(energies), kind, weight, feasible, best, lowest < self.lowest))
        if best is not None and lowest <= self.lowest:
            self.best, self.lowest = bits[:, energies.argmin()], lowest


def judge_reads(artifact: Artifact, bits: Array) -> Array:
    """The program's energy for each column of `bits`, by its declared bits alone; infinite where it is infeasible."""
    levels = artifact.readout.levels(bits)
    energies, spelt = np.full(bits.shape[1], math.inf), np.flatnonzero((levels >= 0).all(axis=0))
    if len(spelt):
        outcome = run(artifact.program, levels[:, spelt])
        energies[spelt] = np.where(outcome.feasible, outcome.energy, math.inf)
    return energies


def describe_rounds(rounds: Sequence[Round]) -> str:
    """For the statistics."""
    records = [f"round {number} ({each.kind})" for number, each in enumerate(rounds, 1) if each.is_record]
    found = f"the best read came in {records[-1]}" if records else "no read was feasible"
    return f"{len(rounds):,}, ending at {rounds[-1].weight:.2g} of the proved weights; {found}"
