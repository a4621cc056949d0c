"""Choosing QAOA's angles, on an exact state vector.

The cost is diagonal in the computational basis and the mixer in the Hadamard basis. So a circuit of any density is
one step repeated: turn each amplitude by its eigenvalue, then change basis. Gate by gate, a layer would take one
pass over the state for every coupler.
"""

import itertools
import math

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard
from scipy.optimize import minimize

Reals = NDArray[np.float64]
State = NDArray[np.complex128]

_HADAMARDS = {2**wires: hadamard(2**wires, complex) / math.sqrt(2**wires) for wires in range(1, 5)}


def change_basis(state: State) -> State:
    """A Hadamard gate on every wire. Each product does the leading wires and moves them to the end."""
    left = state.size
    while left > 1:
        block = min(left, max(_HADAMARDS))
        state = state.reshape(block, -1).T @ _HADAMARDS[block]
        left //= block
    return state.ravel()


class Spectrum:
    """A diagonal operator. Most have few distinct `levels`, so that is where exponentials are taken."""

    def __init__(self, diagonal: Reals) -> None:
        self.diagonal = diagonal
        self.levels, self.level_of = np.unique(diagonal, return_inverse=True)

    def phases(self, angle: float) -> State:
        phases: State = np.exp(-1j * angle * self.levels)
        return phases.take(self.level_of)


class Landscape:
    """The expected lowest energy of `best_of` shots, as a function of the angles: gamma, beta, gamma, beta and so on.

    The circuit applies exp(-i gamma cost) and exp(-i beta sum X) in turn to the all-plus state.
    """

    def __init__(self, energies: Reals, best_of: int) -> None:
        self.best_of = best_of
        self.cost = Spectrum(energies)
        self.spectra = self.cost, Spectrum(math.log2(energies.size) - 2.0 * np.bitwise_count(np.arange(energies.size)))

    def state(self, angles: Reals) -> State:
        state = self.cost.phases(0) / math.sqrt(self.cost.diagonal.size)
        for angle, spectrum in zip(angles, itertools.cycle(self.spectra)):
            state = change_basis(state * spectrum.phases(angle))
        return state

    def score(self, state: State) -> tuple[float, Reals]:
        """The loss, and its derivative by the probability of each basis state."""
        # The best shot lies above a gap between levels only if every shot does.
        gaps = np.diff(self.cost.levels)
        above = np.bincount(self.cost.level_of, np.abs(state) ** 2)[:0:-1].cumsum()[::-1]
        weights = gaps * above ** (self.best_of - 1)
        slopes = np.append(0, self.best_of * weights.cumsum())
        return float(self.cost.levels[0] + (weights * above).sum()), slopes[self.cost.level_of]

    def loss(self, angles: Reals) -> float:
        return self.score(self.state(angles))[0]

    def loss_and_gradient(self, angles: Reals) -> tuple[float, Reals]:
        """By the adjoint method: run the state and the loss's derivative backwards together."""
        state = self.state(angles)
        loss, slopes = self.score(state)
        adjoint = slopes * state
        gradient = np.empty_like(angles)
        for step in reversed(range(len(angles))):
            spectrum = self.spectra[step % 2]
            state, adjoint = change_basis(state), change_basis(adjoint)
            # Not vdot, whose rounding depends on the number of threads.
            gradient[step] = 2 * ((adjoint.conj() * state).imag * spectrum.diagonal).sum()
            undo = spectrum.phases(-angles[step])
            state *= undo
            adjoint *= undo
        return loss, gradient


def tune_angles(energies: Reals, layers: int, steps: int, best_of: int) -> Reals:
    """Rows of (gamma, beta) at a low point of the landscape; `energies` lists every basis state's."""
    # One set of starting points then suits every model: a typical wire feels a field of about 1.
    unit = float(energies.std()) / math.sqrt(math.log2(energies.size))
    if not unit:
        return np.zeros((layers, 2))
    landscape = Landscape((energies - energies.mean()) / unit, best_of)
    # An anneal in `layers` strides. The all-plus state is the highest of sum X, hence the negative betas.
    progress = (np.arange(layers) + 0.5) / layers
    ramps = [np.column_stack([gamma * progress, 0.6 * (progress - 1)]).ravel() for gamma in (0.25, 0.5, 1, 2)]
    angles = min(ramps, key=landscape.loss)
    if steps:
        angles = minimize(
            landscape.loss_and_gradient, angles, jac=True, method="L-BFGS-B", options={"maxiter": steps}
        ).x
    rows: Reals = angles.reshape(layers, 2) / [unit, 1]
    return rows
