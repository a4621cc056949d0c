"""One run of the local search, from one start."""

import math
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from isingc.clock import Clock
from isingc.ir.numbers import Array
from isingc.search.kernel import walking
from isingc.search.kernel.layout import Walker
from isingc.search.landscape import Landscape

# The work between two looks at the clock: about 10 ms, compiled or not.
_COMPILED_SLICE, _PLAIN_SLICE = 5_000_000, 30_000
# A refresh evaluates everything anew, so they are spaced to take at most a twentieth of the time.
_LEAST_REFRESH_PERIOD, _EVALUATIONS_PER_REFRESH = 4_000_000, 20
_SHARED = ("sums", "links", "terms", "pairs", "blocks", "tables", "members")  # which no run writes to


class Style(NamedTuple):
    kind: int  # PRICED, CAPPED or BREAKOUT
    hot: float = 1  # the share of uphill moves that are accepted at first
    cold: float = 1  # and at last
    patience: int = 16  # the moves between two changes of the weights
    rebate: float = 0  # the share of a constraint's price that its slack earns back


class Run(NamedTuple):
    style: Style
    start: Array  # with every group whole
    work: int
    seed: int
    cap: float = math.inf  # only objectives up to this are of interest


class Found(NamedTuple):
    levels: Array
    miss: float  # 0 if feasible, in the graph's float64
    objective: float
    work: int = 0  # that the run did
    found_at: int = 0

    @property
    def rank(self) -> tuple[float, float]:
        return self.miss, self.objective


def perform(landscape: Landscape, run: Run, clock: Clock, is_compiled: bool = True) -> Found:
    """The best assignment that the run visits before its work or the time is spent."""
    walker, walk, length = _walker(landscape, run), walking.walk, _PLAIN_SLICE
    if is_compiled:
        from isingc.search.kernel import compiled

        walk, length = compiled.walk, _COMPILED_SLICE
    else:
        shared = _shared_objects(landscape)
        pairs = zip(walker, landscape.blank, shared, strict=True)
        walker = Walker(*(objects if part is blank else _as_objects(part) for part, blank, objects in pairs))
    done = 0
    while not walk(walker, min(done := done + length, run.work)) and done < run.work and clock.left:
        pass
    state = _as_objects(walker.run)[0] if is_compiled else walker.run[0]
    best = walker.entries["best"] if is_compiled else [entry.best for entry in walker.entries]
    return Found(np.array(best, np.int64), state.best_miss, state.best_objective, state.work, state.found_at)


def _walker(landscape: Landscape, run: Run) -> Walker:
    w = Walker(*(part if name in _SHARED else _copy(part) for name, part in landscape.blank._asdict().items()))
    style = run.style
    if style.rebate:  # a constraint that holds must then be watched too
        w = w._replace(sums=_copy(w.sums))
        w.sums["above"][-len(w.misses) - 1 :] = math.inf
    w.entries["level"] = w.entries["best"] = run.start
    w.misses["weight"] = w.misses["unit"] * (landscape.scale if style.kind == walking.PRICED else 1)
    w.moves["tried"], w.moves["spent"] = 1, 100
    settings = {
        "style": style.kind,
        "acceptance": style.hot,
        "hot": style.hot,
        "cold": style.cold,
        "patience": max(style.patience, len(w.misses)) if style.rebate else style.patience,
        "rebate": style.rebate,
        "price": 1,
        "increment": 1,
        "cap": math.inf if style.kind == walking.PRICED else run.cap,
        "step": landscape.step,
        "floor": landscape.floor,
        "best_miss": math.inf,
        "random": run.seed,
        "budget": run.work,
        "refresh_period": max(_LEAST_REFRESH_PERIOD, _EVALUATIONS_PER_REFRESH * landscape.size),
    }
    for name, value in settings.items():
        w.run[name] = value
    return w


def _copy(array: Array) -> Array:
    """As bytes, since NumPy copies records field by field."""
    return array.view(np.uint8).copy().view(array.dtype)


@lru_cache(maxsize=1)
def _shared_objects(landscape: Landscape) -> list[list[Any]]:
    return [_as_objects(part) if name in _SHARED else [] for name, part in landscape.blank._asdict().items()]


def _as_objects(array: Array) -> list[Any]:
    """Python reads lists and attributes many times faster than it reads NumPy's records."""
    names = array.dtype.names
    return (
        [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in array.tolist()] if names else array.tolist()
    )
