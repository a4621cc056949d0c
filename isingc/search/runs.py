"""One run of the local search, from one start."""

import math
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from isingc.hardware.search.problem import Clock
from isingc.ir.numbers import Array
from isingc.search.kernel import walking
from isingc.search.kernel.layout import Walker
from isingc.search.landscape import Landscape

_SLICE = 4_000_000  # of work between two looks at the clock: about 10 ms when compiled
_EVALUATIONS_PER_SLICE = 20  # at least, since each slice begins with one
_SHARED = ("sums", "links", "terms", "blocks", "tables", "members")  # which no run writes to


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
    work: int  # that the run did
    found_at: int

    @property
    def rank(self) -> tuple[float, float]:
        return self.miss, self.objective


def perform(landscape: Landscape, run: Run, clock: Clock, is_compiled: bool = True) -> Found:
    """The best assignment that the run visits before its work or the time is spent."""
    walker, walk = _walker(landscape, run), walking.walk
    if is_compiled:
        from isingc.search.kernel.compiled import walk
    else:
        walker = Walker(*map(_as_objects, walker))
    done, length = 0, max(_SLICE, _EVALUATIONS_PER_SLICE * landscape.size)
    while not walk(walker, min(done := done + length, run.work)) and done < run.work and clock.left:
        pass
    state = _as_objects(walker.run)[0] if is_compiled else walker.run[0]
    best = walker.entries["best"] if is_compiled else [entry.best for entry in walker.entries]
    return Found(np.array(best, np.int64), state.best_miss, state.best_objective, state.work, state.found_at)


def _walker(landscape: Landscape, run: Run) -> Walker:
    w = Walker(*(part if name in _SHARED else part.copy() for name, part in landscape.blank._asdict().items()))
    style = run.style
    if style.rebate:  # a constraint that holds must then be watched too
        w = w._replace(sums=w.sums.copy())
        w.sums["above"][len(landscape.graph.arguments) :] = math.inf
    w.entries["level"] = w.entries["best"] = run.start
    w.misses["weight"] = w.misses["unit"] * (landscape.scale if style.kind == walking.PRICED else 1)
    w.moves["tried"], w.moves["spent"] = 1, 100
    settings = {
        "style": style.kind,
        "acceptance": style.hot,
        "hot": style.hot,
        "cold": style.cold,
        "patience": style.patience,
        "rebate": style.rebate,
        "price": 1,
        "increment": 1,
        "cap": math.inf if style.kind == walking.PRICED else run.cap,
        "step": landscape.step,
        "floor": landscape.floor,
        "best_miss": math.inf,
        "random": run.seed | 1,
        "budget": run.work,
    }
    for name, value in settings.items():
        w.run[name] = value
    return w


def _as_objects(array: Array) -> list[Any]:
    """Python reads lists and attributes many times faster than it reads NumPy's records."""
    names = array.dtype.names
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in array.tolist()] if names else array.tolist()
