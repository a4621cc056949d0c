"""Single tries at an embedding. Each is a pure function of its arguments, unless the clock cuts it short."""

import sys
from typing import Literal

import numpy as np

from isingc.clock import Clock
from isingc.hardware.graphs import Graph, Ints
from isingc.hardware.lattice import Lattice
from isingc.hardware.search import starts
from isingc.hardware.search.floor import Floor
from isingc.hardware.search.placer import place
from isingc.hardware.search.problem import Found, Problem
from isingc.hardware.search.shortener import shorten
from isingc.hardware.search.tracks import assign_tracks, dead_couplers

Start = Literal["diagonal", "folded", "crossbar"]

PLACER_ROUNDS = 800
SHORTENER_SWEEPS = 600
_MOST_FAULTS = 0.2  # for each variable; more cannot be mended


def by_placer(problem: Problem, start: Start, work: float, seed: int, clock: Clock, urgency: float = 1) -> Found | None:
    source, chip, lattice = problem
    assert lattice is not None
    rng, floor = np.random.default_rng(seed), Floor.of(lattice)
    if start == "crossbar" and (sides := starts.two_sides(source)) is not None:
        runs, heat, work = starts.crossbar(sides, floor), 0.3, work / 4
    else:
        runs, heat = starts.spectral(source, floor, rng, folded=start == "folded"), 1.0
    # On Chimera the shortener finds little, since moving a run aside takes it many steps.
    rounds = work * PLACER_ROUNDS * (1.25 if floor.span == 1 else 1)
    runs, faults = place(source, floor, runs, rounds, rng, clock, heat=heat, urgency=urgency)
    if faults > 3 + _MOST_FAULTS * source.order or not clock.left:
        return None
    owners = assign_tracks(source, chip, floor, runs, dead_couplers(chip, lattice, floor))
    found = shortened(problem, owners, "placer", work * (0.4 if floor.span == 1 else 1), seed, clock)
    return found or Found(owners, "placer", is_valid=False)


def shortened(problem: Problem, owners: Ints, method: str, work: float, seed: int, clock: Clock) -> Found | None:
    better = shorten(problem, owners, work * SHORTENER_SWEEPS, np.random.default_rng(seed), clock)
    return None if better is None else Found(better, f"{method}, shortened")


def load_kernels() -> None:
    """Reads the compiled code from numba's cache, or compiles it, by annealing a model of two variables."""
    pair, zeros = Graph.from_edges(2, np.array([0]), np.array([1])), np.zeros(2, dtype=np.int64)
    by_placer(Problem(pair, pair, Lattice(np.arange(2), zeros, zeros, zeros, 1)), "diagonal", 1e-3, 0, Clock())


def kernels_are_loaded() -> bool:
    modules = (sys.modules.get(f"{__package__}.{name}_kernel") for name in ("placer", "shortener"))
    return all(getattr(getattr(module, "anneal", None), "signatures", None) for module in modules)
