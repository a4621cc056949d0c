"""What a chip would return for an embedded program, by simulating its anneals."""

from typing import NamedTuple

import numpy as np

from isingc.artifact import Artifact
from isingc.hardware import Embedding
from isingc.hardware.ising import Ising
from isingc.hardware.physics import simulate_anneals

_PROGRAMMINGS = 5  # each has control errors of its own, so that one lucky draw does not decide
_ANNEALS = 60  # for each programming: 300 in all give a share to within about 3 points


class Forecast(NamedTuple):
    """The outcome of simulated anneals of the physical model, with no rounds, repair or polish.

    Attributes:
        anneals: How many were simulated.
        clean: The share of reads that are feasible and break no gadget.
        feasible: The share whose declared variables meet every requirement.
        best: The best objective among the feasible reads. None if there is no such read, or no objective.
    """

    anneals: int
    clean: float
    feasible: float
    best: float | None

    def __str__(self) -> str:
        best = "" if self.best is None else f", best objective {self.best:.10g}"
        return f"{self.clean:.0%} clean, {self.feasible:.0%} feasible{best} ({self.anneals} simulated anneals)"


def simulate_forecast(artifact: Artifact, embedding: Embedding) -> Forecast:
    """The seed is fixed, so the report is as repeatable as the embedding."""
    import dimod

    model, rng = Ising.from_bqm(embedding.bqm), np.random.default_rng(0)
    ups = np.concatenate(
        [simulate_anneals(model, embedding.target.physics, _ANNEALS, rng) for _ in range(_PROGRAMMINGS)]
    )
    samples = ups.astype(np.int8), list(embedding.bqm.variables)
    reads = artifact.decode(embedding.unembed(dimod.SampleSet.from_samples(samples, "BINARY", 0.0)))
    feasible = [read for read in reads if read.feasible]
    objectives = [read.objective for read in feasible] if artifact.program.objective is not None else []
    best = (max if artifact.program.maximize else min)(objectives, default=None)
    clean = sum(not read.broken for read in feasible)
    return Forecast(len(reads), clean / len(reads), len(feasible) / len(reads), None if best is None else float(best))
