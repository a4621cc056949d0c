"""The one model of how a chip behaves. Simulated runs, the forecast and the benchmarks all use it.

A chip is programmed with small errors, and then settles as classical annealing would, down to a temperature that is
not zero. Nothing quantum is simulated. Both figures are in the chip's units, in which a coupler is at most 1.
"""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from isingc.errors import InputError
from isingc.hardware.ising import Ising

TEMPERATURE = 0.164
"""What Ocean's `freezeout_effective_temperature` gives for Advantage_system4.1: 15.4 mK, at B(s) = 3.91 GHz."""

CONTROL_NOISE = 0.01
"""The assumed standard deviation of a programmed bias: the low end of D-Wave's figures for the 2X."""

SWEEPS = 100
"""The assumed length of one anneal, in Metropolis sweeps."""

_HOTTEST = 5.0  # even a chain coupling of -2 holds nothing at this temperature


@dataclass(frozen=True)
class Physics:
    """How warm a chip is, and how exactly it can be programmed.

    Attributes:
        temperature: The temperature at which an anneal freezes. At 0, only the control errors are left.
        noise: The standard deviation of the error on each bias and coupler, drawn afresh at each programming.
    """

    temperature: float = TEMPERATURE
    noise: float = CONTROL_NOISE

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, bool) or not (isinstance(value, Real) and 0 <= float(value) <= 1):
                raise InputError(f"{name} must be a number from 0 to 1, not {value!r}")

    @property
    def beta_range(self) -> tuple[float, float]:
        """The inverse temperature rises evenly from the first to the second."""
        return 1 / _HOTTEST, 1 / max(self.temperature, self.noise, 1e-3)


def simulated_physics(noise: float, temperature: float | None, chip: Physics | None = None) -> Physics | None:
    """What the options of `solve` ask to have simulated. Control errors bring the chip's temperature with them."""
    physics = Physics((chip or Physics()).temperature if temperature is None else temperature, noise)
    return physics if noise or temperature else None


def simulate_anneals(model: Ising, physics: Physics, anneals: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """One programming of a model that is within the chip's ranges. For each anneal, which spins end up at +1."""
    from dwave.samplers import SimulatedAnnealingSampler

    found = SimulatedAnnealingSampler().sample(
        add_control_errors(model, physics.noise, rng).to_bqm(range(len(model.h))),
        num_reads=anneals,
        num_sweeps=SWEEPS,
        beta_range=physics.beta_range,
        beta_schedule_type="linear",
        seed=int(rng.integers(2**31)),
    )
    return np.asarray(found.record.sample[:, np.argsort(list(found.variables))] > 0)


def add_control_errors(model: Ising, noise: float, rng: np.random.Generator) -> Ising:
    h, j = (biases + rng.normal(0, noise, len(biases)) for biases in (model.h, model.j))
    return model._replace(h=h, j=j)
