"""What a sampler is given: a logical model, or a physical one on a chip."""

import operator
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import dimod
import numpy as np

from isingc.artifact import Artifact
from isingc.hardware import Embedding, Target
from isingc.hardware.graphs import Ints
from isingc.hardware.ising import Ising
from isingc.hardware.physics import Physics, add_control_errors
from isingc.hardware.ranges import fitting_scale
from isingc.hardware.targets import Ranges
from isingc.ir.numbers import Array

_BLUR = 4  # turning a spin changes the energy by twice the errors of its several biases
_UNUSED = 3  # Ocean's mark, in an initial state, of a qubit that takes no part


class Site(NamedTuple):
    """Where the spins of a physical model lie."""

    chip: Target
    qubits: Ints  # each spin's number on the chip
    chains: Ints  # each spin's chain


@dataclass(frozen=True, eq=False)
class Problem:
    bqm: Any
    spins: Ising  # the same model, as arrays
    finest: float  # the least energy difference that is worth resolving
    physics: Physics | None = None  # to be simulated
    site: Site | None = None

    @staticmethod
    def of(artifact: Artifact, embedding: Embedding | None, physics: Physics | None) -> "Problem":
        """The proved model."""
        scales = artifact.scales
        finest = min(scales.step, scales.lightest or scales.step)
        if embedding is None:
            return Problem.logical(artifact.bqm, finest, physics)
        chip, labels = embedding.target, embedding.bqm.variables
        owners = {qubit: number for number, chain in enumerate(embedding.chains.values()) for qubit in chain}
        site = Site(chip, *(np.array([each[qubit] for qubit in labels], np.int64) for each in (chip.index, owners)))
        return Problem.physical(Ising.from_bqm(embedding.bqm), site, finest * embedding.scale, physics)

    @staticmethod
    def logical(bqm: Any, finest: float, physics: Physics | None = None) -> "Problem":
        spins = Ising.from_bqm(bqm)
        if not physics:
            return Problem(bqm, spins, finest)
        ranges = Ranges()  # physics is in a chip's units, so imagine a chip that couples every pair
        share = max(np.abs(spins.h).max(initial=0) / ranges.h[1], np.abs(spins.j).max(initial=0) / ranges.j[1]) or 1
        spins = spins.scaled(1 / share)
        return Problem(spins.to_bqm(list(bqm.variables)), spins, max(finest / share, _BLUR * physics.noise), physics)

    @staticmethod
    def physical(spins: Ising, site: Site, finest: float, physics: Physics | None = None) -> "Problem":
        """`spins` must be within the chip's ranges."""
        bqm = spins.to_bqm([site.chip.qubits[number] for number in site.qubits.tolist()])
        return Problem(bqm, spins, max(finest, _BLUR * physics.noise if physics else 0), physics, site)

    @property
    def is_warm(self) -> bool:
        return self.physics is not None and self.physics.temperature > 0

    def random_gauge(self, rng: np.random.Generator) -> Array:
        """Which spins to reverse. Chains are reversed whole, since only a negative coupler can be extra strong."""
        is_reversed = rng.random(len(self.spins.h)) < 0.5
        return is_reversed[self.site.chains] if self.site else is_reversed

    def programmed(self, gauge: Array | None, rng: np.random.Generator) -> Any:
        """The model as one programming of the chip holds it: in a gauge, and with fresh control errors."""
        if gauge is None and not self.physics:
            return self.bqm
        spins = self.spins if gauge is None else self._in_gauge(gauge)
        spins = add_control_errors(spins, self.physics.noise, rng) if self.physics else spins
        return spins.to_bqm(list(self.bqm.variables))

    def options_in_gauge(self, options: Mapping[str, Any], gauge: Array) -> dict[str, Any]:
        """The options that point a spin one way are reversed with that spin."""
        labels, turned = list(self.bqm.variables), dict(options)
        signs = dict(zip(labels, np.where(gauge, -1, 1).tolist(), strict=True))
        for name in {"initial_state", "flux_biases"} & {name for name, value in options.items() if value is not None}:
            values = options[name]
            # A list is indexed by qubit on a chip, and elsewhere follows the model's variables.
            keys: Sequence[Hashable] = range(len(values)) if self.site else labels
            named = values if isinstance(values, Mapping) else dict(zip(keys, values, strict=True))
            turn = _turn_spin if name == "initial_state" else operator.mul
            named = {key: turn(value, signs.get(key, 1)) for key, value in named.items()}
            turned[name] = named if isinstance(values, Mapping) else list(named.values())
        if options.get("initial_states") is not None:
            states, order = dimod.as_samples(options["initial_states"])
            spins = np.where(states > 0, 1, -1) * [signs.get(key, 1) for key in order]
            turned["initial_states"] = spins.astype(np.int8), order
        return turned

    def _in_gauge(self, gauge: Array) -> Ising:
        spins, signs = self.spins, np.where(gauge, -1, 1)
        spins = spins._replace(h=spins.h * signs, j=spins.j * signs[spins.first] * signs[spins.second])
        # A chip's ranges are lopsided, so a reversed coupler may no longer fit.
        return spins.scaled(min(1, fitting_scale(spins, self.site.qubits, self.site.chip))) if self.site else spins


def _turn_spin(value: int, sign: int) -> int:
    """A model in a gauge is always in spins, so a bit of 0 counts as -1."""
    return value if value == _UNUSED else sign if value > 0 else -sign
