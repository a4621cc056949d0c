"""What a sampler is given: the logical model, or the physical one, with its way back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from isingc.artifact import Artifact
from isingc.hardware import Embedding, with_control_noise
from isingc.hardware.ising import Ising
from isingc.hardware.ranges import demands
from isingc.hardware.targets import Ranges
from isingc.ir.numbers import Array

_BLUR = 4  # turning a spin changes the energy by twice the errors of its several biases


@dataclass(frozen=True, eq=False)
class Problem:
    bqm: Any
    spins: Ising  # the same model, as arrays
    finest: float  # the least energy difference that is worth resolving
    noise: float
    embedding: Embedding | None

    @staticmethod
    def of(artifact: Artifact, embedding: Embedding | None, noise: float) -> "Problem":
        bqm, scale = (embedding.bqm, embedding.scale) if embedding else (artifact.bqm, 1.0)
        spins = Ising.from_bqm(bqm)
        if noise and not embedding:  # noise is in a chip's units, so imagine a chip that couples every pair
            ranges = Ranges()
            share = max(np.abs(spins.h).max(initial=0) / ranges.h[1], np.abs(spins.j).max(initial=0) / ranges.j[1])
            scale = 1 / (share or 1)
            spins = spins.scaled(scale)
            bqm = spins.to_bqm(list(bqm.variables))
        scales = artifact.scales
        finest = min(scales.step, scales.lightest or scales.step)
        return Problem(bqm, spins, max(finest * scale, _BLUR * noise), noise, embedding)

    def random_gauge(self, rng: np.random.Generator) -> Array:
        """Which spins to reverse. Chains are reversed whole, since only a negative coupler can be extra strong."""
        if not self.embedding:
            return rng.random(len(self.spins.h)) < 0.5
        chains = self.embedding.chains.values()
        reversed_qubits = {qubit for chain in chains if rng.random() < 0.5 for qubit in chain}
        return np.array([qubit in reversed_qubits for qubit in self.bqm.variables], bool)

    def programmed(self, gauge: Array | None, rng: np.random.Generator) -> Any:
        """The model as one programming of the chip holds it: in a gauge, and with fresh control errors."""
        bqm = self.bqm if gauge is None else self._in_gauge(gauge)
        return with_control_noise(bqm, self.noise, rng) if self.noise else bqm

    def _in_gauge(self, gauge: Array) -> Any:
        spins, signs, labels = self.spins, np.where(gauge, -1, 1), list(self.bqm.variables)
        spins = spins._replace(h=spins.h * signs, j=spins.j * signs[spins.first] * signs[spins.second])
        if self.embedding:  # a chip's ranges are lopsided, so a reversed coupler may no longer fit
            chip = self.embedding.target
            qubits = np.array([chip.index[label] for label in labels], np.int64)
            share = max((demand.share for demand in demands(spins, qubits, chip)), default=0)
            spins = spins.scaled(min(1, (1 - 1e-12) / (share or 1)))
        return spins.to_bqm(labels)
