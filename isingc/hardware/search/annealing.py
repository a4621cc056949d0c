"""What the two annealers share: their schedule, their prices for chains, and their random numbers."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from isingc.clock import Clock

Singles = NDArray[np.float32]
Indices = NDArray[np.uint32]
Ramp = tuple[float, float]

EXPONENTIALS = (-np.log((np.arange(1024) + 0.5) / 1024)).astype(np.float32)
"""Quantiles of the exponential distribution. Metropolis accepts a rise of less than the temperature times one."""

_MOST_STEP_WORK = 1_000_000  # some tens of milliseconds: the longest that a timeout or Ctrl-C waits


def schedule(sweeps: float, sweep_work: int, clock: Clock) -> Iterator[tuple[float, int]]:
    """Steps of an anneal, as (progress from 0 to 1, sweeps). If time is short it hurries, so as still to end cold."""
    steps = max(32, min(math.ceil(sweeps * sweep_work / _MOST_STEP_WORK), math.ceil(sweeps)))
    allowed = clock.left
    for step in range(steps):
        if not (left := clock.left):
            return
        # The clock takes over only once half the time is gone, so that an ample timeout changes nothing.
        hurry = (0.5 - left / allowed) / 0.25 if allowed < math.inf else 0
        progress = step / (steps - 1)
        progress = min(progress + max(hurry, 0) * (1 - progress), 1)
        yield progress, math.ceil(sweeps / steps)
        if progress == 1:
            return


def along(ramp: Ramp, progress: float) -> np.float32:
    return np.float32(ramp[0] * (ramp[1] / ramp[0]) ** progress)


def chain_costs(lengths: NDArray[np.int64], most: int, steepness: float) -> Singles:
    """The cost of a chain of 0..most qubits. A qubit costs 1 in a chain of typical length, and more in a longer one."""
    typical = np.square(lengths).sum() / max(lengths.sum(), 1) or 1
    relative = np.minimum(np.arange(most + 1) / typical, 2.5)
    costs = np.cumsum((1 + steepness * relative * relative) / (1 + steepness))
    costs[0] = 1000
    return costs.astype(np.float32)


def random_state(rng: np.random.Generator) -> NDArray[np.uint64]:
    return rng.integers(1, 2**63, 1, dtype=np.uint64)
