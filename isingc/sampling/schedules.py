"""How the simulated annealers cool, unless the user says otherwise. All are bounded by work, not by the clock."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from isingc.errors import InputError
from isingc.limits import MAX_SWEEPS
from isingc.sampling.checks import checked_count
from isingc.sampling.problem import Problem

Options = dict[str, Any]

USUAL_SWEEPS, _FEWEST_SWEEPS = 1000, 20
UPDATES_PER_READ = 4_000_000  # past this, a large model gets fewer sweeps
_COUPLERS_PER_UPDATE = 8  # a spin's couplers are visited only when it flips


def beta_range(problem: Problem) -> tuple[float, float]:
    """From where the most strongly held spin can still flip, to where the finest difference that matters is frozen."""
    if problem.physics and problem.is_warm:
        return problem.physics.beta_range
    spins = problem.spins
    strongest = math.sqrt((spins.h**2 + spins.sum_at_spins(spins.j**2)).max(initial=0)) or 1.0
    cold = math.log(100 * max(len(spins.h), 1)) / min(problem.finest, strongest)
    return 2 / strongest, cold


def updates_per_sweep(problem: Problem) -> int:
    return 1 + len(problem.spins.h) + len(problem.spins.j) // _COUPLERS_PER_UPDATE


def choose_betas(problem: Problem, given: Mapping[str, Any]) -> tuple[float, float]:
    betas = given.get("beta_range")
    if betas is None:
        return beta_range(problem)
    if np.shape(betas) != (2,) or not 0 < betas[0] <= betas[1] < math.inf:
        raise InputError(f"beta_range must be two positive numbers, the smaller first, not {betas}")
    return betas[0], betas[1]


def choose_sweeps(problem: Problem, given: Mapping[str, Any], update_cost: int = 1) -> int:
    affordable = UPDATES_PER_READ // (update_cost * updates_per_sweep(problem))
    sweeps = given.get("num_sweeps", min(USUAL_SWEEPS, max(_FEWEST_SWEEPS, affordable // 10 * 10)))
    return checked_count("num_sweeps", sweeps, 1, MAX_SWEEPS)
