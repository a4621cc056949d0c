"""How the simulated samplers are run, unless the user says otherwise. All are bounded by work, not by the clock."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from isingc.errors import InputError, LimitError
from isingc.limits import MAX_SWEEPS, MAX_TABU_VARIABLES
from isingc.sampling.checks import checked_amount, checked_count
from isingc.sampling.problem import Problem

Options = dict[str, Any]

_USUAL_SWEEPS, _FEWEST_SWEEPS = 1000, 20
_UPDATES_PER_READ = 4_000_000  # past this, a large model gets fewer sweeps
_COUPLERS_PER_UPDATE = 8  # a spin's couplers are visited only when it flips
_PATH_UPDATE_COST = 10  # of a world line, in plain spin updates
_TRANSVERSE_FIELD, _STRONGEST_FIELD = 2.0, 1000  # at the start, in units of the temperature


def beta_range(problem: Problem) -> tuple[float, float]:
    """From where the most strongly held spin can still flip, to where the finest difference that matters is frozen."""
    spins = problem.spins
    strongest = math.sqrt((spins.h**2 + spins.sum_at_spins(spins.j**2)).max(initial=0)) or 1.0
    cold = math.log(100 * max(len(spins.h), 1)) / min(problem.finest, strongest)
    return 2 / strongest, cold


def annealing(problem: Problem, given: Mapping[str, Any]) -> Options:
    if "beta_schedule" in given:
        return {"beta_schedule_type": "custom", **given}
    return {**given, "beta_range": _chosen_betas(problem, given), "num_sweeps": _sweeps(problem, given, 1)}


def path_integral(problem: Problem, given: Mapping[str, Any]) -> Options:
    """The problem's strength rises as in annealing, while the transverse field falls to nothing."""
    hot, cold = _chosen_betas(problem, given)
    field = checked_amount("transverse_field", given.get("transverse_field", _TRANSVERSE_FIELD), _STRONGEST_FIELD)
    sweeps = _sweeps(problem, given, _PATH_UPDATE_COST)
    return {
        "beta_schedule_type": "custom",
        "Hp_field": np.geomspace(cold, hot, sweeps)[::-1],
        "Hd_field": np.linspace(0, field, sweeps)[::-1],
    }


def tabu(problem: Problem, given: Mapping[str, Any]) -> Options:
    size = len(problem.spins.h)
    if size > MAX_TABU_VARIABLES:
        raise LimitError(
            f"tabu search takes at most {MAX_TABU_VARIABLES:,} variables, and this model has {size:,}",
            hint="use the sampler `sa`",
        )
    updates = min(_USUAL_SWEEPS * size, _UPDATES_PER_READ)
    bounds = {"coefficient_z_first": 1, "coefficient_z_restart": 1, "lower_bound_z": updates}
    return {"timeout": None, "num_restarts": 3, **bounds, **given}


def updates_per_sweep(problem: Problem) -> int:
    return 1 + len(problem.spins.h) + len(problem.spins.j) // _COUPLERS_PER_UPDATE


def _chosen_betas(problem: Problem, given: Mapping[str, Any]) -> tuple[float, float]:
    betas = given.get("beta_range")
    if betas is None:
        return beta_range(problem)
    if np.shape(betas) != (2,) or not 0 < betas[0] <= betas[1] < math.inf:
        raise InputError(f"beta_range must be two positive numbers, the smaller first, not {betas}")
    return betas[0], betas[1]


def _sweeps(problem: Problem, given: Mapping[str, Any], cost: int) -> int:
    affordable = _UPDATES_PER_READ // (cost * updates_per_sweep(problem))
    sweeps = given.get("num_sweeps", min(_USUAL_SWEEPS, max(_FEWEST_SWEEPS, affordable // 10 * 10)))
    return checked_count("num_sweeps", sweeps, 1, MAX_SWEEPS)
