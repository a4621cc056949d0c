"""Which runs to make next, and when more are unlikely to help."""

import math
from collections.abc import Sequence

import numpy as np

from isingc.ir.numbers import Array
from isingc.search.groups import make_whole
from isingc.search.kernel.chance import SEEDS
from isingc.search.kernel.walking import BREAKOUT, CAPPED, PRICED
from isingc.search.landscape import Landscape
from isingc.search.runs import Found, Run, Style

FOR_KNAPSACKS = Style(PRICED, 0.05, 0.005, 50, rebate=0.9)  # their optima lie near that of the Lagrangian
# Each style is there for the programs that it solves many times faster than the others do.
_WITH_BOTH = (
    Style(PRICED, 0.1, 0.02, 50, rebate=0.6),  # assignments under capacities
    Style(BREAKOUT, patience=4),  # schedules, and whatever is hard to make feasible
    FOR_KNAPSACKS,
    Style(PRICED, 0.1, 0.002),  # equalities
    Style(CAPPED, 0.2, 0.02),  # attacks on networks
)
_WITHOUT_CONSTRAINTS = (Style(PRICED, 0.05, 0.003), Style(PRICED, 0.2, 0.005))
_WITHOUT_OBJECTIVE = (
    Style(BREAKOUT, patience=4),
    Style(PRICED, 0.05, 0.003),
    Style(PRICED, 0.05, 0.005, 50, rebate=0.1),  # colourings
    Style(CAPPED, 0.1, 0.002),
)

_RUNS_PER_ROUND = 4
_FIRST_WORK_PER_ENTRY, _LEAST_WORK, _MOST_WORK = 30_000, 3_000_000, 500_000_000  # of a run; 5e8 is about a second
_GROWTH = 1.6  # of the runs, from round to round
_REHEATING = 0.3  # a run from the best assignment starts this far from cold to hot, on a log scale
_SPREAD = 1.7  # the most by which a run is warmer or colder than its style
_MEMORY = 0.6  # of a style's standing

_BUDGET = 4e9  # at an effort of 1
# The best is believed once several independent runs have reached it, and those were not all short ones.
_WITNESSES, _WITNESS_WORK_PER_ENTRY, _MOST_WITNESS_WORK = 4, 4e6, 2e8
_CONSENSUS = 0.75  # of all fresh runs; if fewer agree, the program is hard enough to deserve twice the witnesses
_PATIENCE, _LEAST_PATIENCE = 5, 2.5e9  # without them, the search gives up after this many times the work that found it
_THOROUGHNESS = 8  # with a time limit, the user would rather wait than lose a better answer


class Portfolio:
    """Runs come in rounds, each longer than the last. The styles that have done best get most of them."""

    def __init__(self, landscape: Landscape, rng: np.random.Generator, effort: float, is_timed: bool) -> None:
        self._landscape, self._rng, self._is_timed = landscape, rng, is_timed
        self._effort = effort * (_THOROUGHNESS if is_timed else 1)
        has_objective = len(landscape.graph.objective.coef) > 0
        self._styles: Sequence[Style] = _WITH_BOTH if has_objective else _WITHOUT_OBJECTIVE
        if not len(landscape.graph.constraints):
            self._styles = _WITHOUT_CONSTRAINTS
        self._standings = np.zeros(len(self._styles))  # from 0, for a style that always wins, to 1
        self._work = max(_LEAST_WORK, _FIRST_WORK_PER_ENTRY * landscape.movers, 50 * landscape.size) * min(effort, 1)
        self._longest = max(_MOST_WORK, 200 * landscape.size)
        self._width = _RUNS_PER_ROUND * math.ceil(math.sqrt(effort))
        self._fresh: list[int] = []  # the style of each run of this round that starts afresh
        self._witnesses: list[int] = []  # the work of each fresh run that has reached the best
        self._rounds, self._fresh_runs, self._found_at = 0, 0, 0
        self.spent = 0
        self.best: Found | None = None

    @property
    def budget(self) -> float:
        return math.inf if self._is_timed else _BUDGET * self._effort

    @property
    def is_done(self) -> bool:
        if self.best and not self.best.miss and self.best.objective <= self._landscape.floor:
            return True
        needed, enough = (
            _WITNESSES * max(self._effort, 1),
            min(_WITNESS_WORK_PER_ENTRY * self._landscape.movers, _MOST_WITNESS_WORK) * self._effort,
        )
        if len(self._witnesses) < _CONSENSUS * self._fresh_runs:
            needed, enough = 2 * needed, 2 * enough
        if len(self._witnesses) >= needed and sum(self._witnesses) >= enough:
            return True
        if self._is_timed or not self.best:
            return False
        has_stalled = self.spent > max(_PATIENCE * self._found_at, _LEAST_PATIENCE * self._effort)
        return self.spent >= self.budget * 0.95 or (has_stalled and not self.best.miss)

    def offer(self, found: Found) -> None:
        """Takes an assignment from elsewhere, to go on from."""
        if self.best is None or self._beats(found, self.best):
            self.best, self._witnesses, self._found_at = found, [], self.spent

    def plan(self, most_work: float = math.inf, least_runs: int = 0) -> list[Run]:
        """The next round, whose runs together do at most `most_work`."""
        width, order = max(self._width, least_runs), np.argsort(self._standings, kind="stable").tolist()
        if self._rounds:
            others = order[1:] * width
            turns = (order[0], others[self._rounds % len(others)], order[self._rounds % 2])
            self._fresh = [turns[run % len(turns)] for run in range(width - width // _RUNS_PER_ROUND)]
        else:
            self._fresh = (order * width)[: max(width, len(order))]
        resumed = max(width - len(self._fresh), self.best is not None)
        share = min(most_work, self.budget - self.spent) / (len(self._fresh) + resumed)
        work, best = max(int(min(self._work, self._longest, share)), 1), self.best
        cap = best.objective if best and not best.miss else math.inf
        plans = [(self._vary(style), start) for style, start in zip(self._fresh, self._starts(), strict=True)]
        if best:
            style = self._styles[order[self._rounds // 2 % 2]]
            plans += [(style._replace(hot=style.cold * (style.hot / style.cold) ** _REHEATING), best.levels)] * resumed
        return [Run(style, start, work, draw_seed(self._rng), cap) for style, start in plans]

    def learn(self, results: Sequence[Found]) -> None:
        """From the results of the round last planned, in order."""
        self.spent += sum(found.work for found in results)
        for found in results:
            self.offer(found)
        fresh = results[: len(self._fresh)]
        if self.best and not self.best.miss:
            self._witnesses += [found.work for found in fresh if not self._beats(self.best, found)]
        for style, found in zip(self._fresh, fresh, strict=False):
            losses = sum(self._beats(other, found) or self._ties_sooner(other, found) for other in fresh)
            self._standings[style] += (losses / len(fresh) - self._standings[style]) * (
                1 - _MEMORY * bool(self._rounds)
            )
        self._rounds, self._fresh_runs = self._rounds + 1, self._fresh_runs + len(fresh)
        self._work = min(self._work * _GROWTH, self._longest)

    def _vary(self, number: int) -> Style:
        """Runs that are all alike would all be misled alike."""
        style, warmth = self._styles[number], _SPREAD ** self._rng.uniform(-1, 1)
        return style._replace(hot=style.hot * warmth, cold=style.cold * warmth)

    def _starts(self) -> Array:
        """Random ones, and in turn the lowest levels, which suit a program whose answers are sparse."""
        graph, groups = self._landscape.graph, self._landscape.groups
        starts = self._landscape.draw_levels(len(self._fresh), self._rng)
        starts[:, self._rounds % 2 :: 2] = graph.lo[: graph.entries, None]
        return make_whole(groups, graph, starts, self._rng).T

    def _beats(self, a: Found, b: Found) -> bool:
        return a.miss < b.miss or (a.miss == b.miss and a.objective < b.objective - self._landscape.step / 2)

    def _ties_sooner(self, a: Found, b: Found) -> bool:
        return not self._beats(b, a) and a.found_at < b.found_at


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, SEEDS))
