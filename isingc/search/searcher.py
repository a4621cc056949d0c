"""The search of one program, from its own assignments to better ones."""

import math
import time
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property

import numpy as np

from isingc.clock import Clock
from isingc.flat import flatten
from isingc.flat.evaluation import node_values, shortfalls, sum_values
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.ir.program import Program
from isingc.presolve import presolve
from isingc.search.beam import Beam, Decoded, list_orders
from isingc.search.groups import make_whole
from isingc.search.kernel.walking import PRICED
from isingc.search.landscape import lay_out
from isingc.search.portfolio import Portfolio, draw_seed
from isingc.search.runs import Found, Run, Style
from isingc.search.workers import PLAIN_WORK, Workers, count_cores

# A polish only descends, so that a start next to an optimum is not shaken away from it.
DESCENT = Style(PRICED, 0.001, 0.001, patience=4)
_POLISH_WORK, _POLISH_WORK_PER_ENTRY = 30_000_000, 3_000  # for all starts together, and at most for each

_LISTING_CELLS = 3e7  # about a tenth of a second of NumPy
# A long program may be worth more work if its states are few. If they are not, that shows within a few steps.
_LONG_LISTING_CELLS, _FEW_STATES = 1e9, 8_192
_BEAM_CELLS = 3e7, 5e8  # of a narrow beam, and of a wide one
_CELLS_PER_SECOND = 1e8  # with room to spare
_FIRST_SPEED = 1e8  # of the compiled runs on each core, in work a second, until it has been measured
_RUNS_ON_AN_EXECUTOR = 16  # under a time limit


class Searcher:
    """Assignments go in and out as columns of the program's own levels.

    Attributes:
        is_settled: The search has met an assignment that nothing can beat, or has listed them all.
        method: What found its best assignment.
        runners_up: Other good assignments that a beam ended with.
    """

    def __init__(
        self, program: Program, rng: np.random.Generator, effort: float, clock: Clock, executor: Executor | None = None
    ) -> None:
        self._program, self._rng, self._effort, self._clock, self._executor = program, rng, effort, clock, executor
        self._presolved = presolve(program, longest_row=math.inf)
        graph = flatten(self._presolved.program)
        # The objective's constant decides nothing, and a large one would round its small steps away.
        self._graph = replace(graph, objective=graph.objective.scaled(1, -graph.objective.const))
        self._landscape = lay_out(self._graph)
        self._workers = Workers(self._landscape, clock, executor)
        self._portfolio = Portfolio(self._landscape, rng, effort, clock.is_limited)
        self.is_settled = not self._landscape.movers
        self._found: list[Array] = [self._graph.lo[: self._graph.entries].astype(np.int64)] * self.is_settled
        self.method = "presolve" if self.is_settled else "local search"
        self.runners_up: Array | None = None

    def draw(self, count: int) -> Array:
        """Random assignments that keep the program's one-hot rows, permutations, counts and budgets of changes."""
        return self._presolved.restore(self._landscape.draw_levels(count, self._rng))

    def measure(self, levels: Array) -> Array:
        """How far each assignment is from meeting the requirements."""
        return self._measure(self._presolved.reduce(levels))[0]

    def offer(self, levels: Array, is_feasible: Array) -> None:
        """Gives the search some assignments to go on from, with the interpreter's verdict on each."""
        starts = self._made_whole(levels)
        for start, is_sure, miss, objective in zip(starts.T, is_feasible, *self._measure(starts), strict=True):
            self._portfolio.offer(Found(start, 0.0 if is_sure else max(miss, math.ulp(0)), objective))
        self.is_settled |= self._portfolio.is_done

    def try_listing(self) -> None:
        """Settles the program by dynamic programming, if that takes little work. It needs no compiled code."""
        if not self.is_settled and (width := self._beam.width_for(_LISTING_CELLS)):
            self._take(self._beam.decode(width, self._clock, must_complete=True))
        if not self.is_settled:
            self._workers.warm_up()

    def polish(self, levels: Array, count: int) -> Array:
        """Where a short descent leads from each assignment. Each gets the work that `count` of them could."""
        landscape = self._landscape
        if not landscape.movers or not self._clock.left:
            return levels
        starts = self._made_whole(levels)
        # Once the answer is known, the descents only serve the statistics, and are not worth loading numba for.
        is_plain = self.is_settled or (self._clock.is_limited and not self._workers.can_compile())
        total = PLAIN_WORK / 2 if is_plain else _POLISH_WORK * self._effort
        work = int(min(total / count, _POLISH_WORK_PER_ENTRY * landscape.movers * self._effort + 10 * landscape.size))
        if work > landscape.size:
            runs = [Run(DESCENT, start, work, draw_seed(self._rng)) for start in starts.T]
            for column, found in enumerate(self._workers.perform(runs)):
                starts[:, column] = found.levels
        return self._presolved.restore(starts)

    def search(self, progress: bool = False) -> Array:
        """What each of its runs found, if any was needed. Ctrl-C ends it as the time limit does."""
        try:
            if not self.is_settled:
                self._list_at_length()
            if not self.is_settled and self._beam.is_recurrent:
                self._decode()
            if not self.is_settled:
                self._run_rounds(progress)
        except KeyboardInterrupt:
            self._clock.cancelled = True
        return self._presolved.restore(np.column_stack(self._found)) if self._found else self.draw(1)[:, :0]

    @cached_property
    def _movers(self) -> Array:
        return np.sort(self._landscape.blank.members).astype(np.int64)

    @cached_property
    def _beam(self) -> Beam:
        return Beam(self._graph, self._movers)

    def _affordable(self, beam: Beam, cells: float) -> int:
        """The width that takes this much work at an effort of 1, and at most a third of the time left."""
        return beam.width_for(min(cells * self._effort, self._clock.left * _CELLS_PER_SECOND / 3))

    def _list_at_length(self) -> None:
        """Where the graph is shallow, it says little about the order of the entries, so the user's order is tried."""
        beams = [self._beam]
        if self._affordable(self._beam, _LONG_LISTING_CELLS) and not self._beam.is_recurrent:
            orders = {order.tobytes(): order for order in list_orders(self._presolved.program, self._movers)}
            beams = [Beam(self._graph, order, is_ordered=True) for order in orders.values()]
        for beam in beams:
            if not self.is_settled and (width := min(self._affordable(beam, _LONG_LISTING_CELLS), _FEW_STATES)):
                self._take(beam.decode(width, self._clock, must_complete=True))

    def _decode(self) -> None:
        last = 0
        for cells in _BEAM_CELLS:
            width = self._affordable(self._beam, cells)
            if width > 2 * last and not self.is_settled:
                self._take(self._beam.decode(last := width, self._clock))

    def _take(self, decoded: Decoded | None) -> None:
        if decoded is None:
            return
        self._found += list(decoded.levels.T[:1])
        if len(decoded.objectives) > 1:
            self.runners_up = self._presolved.restore(decoded.levels[:, 1:])
        if not len(decoded.objectives):
            self.is_settled = decoded.is_complete and bool(self._graph.constraints.sums.is_exact.all())
        elif self._is_feasible(decoded.levels[:, 0]):
            found = Found(decoded.levels[:, 0], 0.0, decoded.objectives[0])
            self._portfolio.offer(found)
            self.is_settled = decoded.is_complete or self._portfolio.is_done
            if decoded.is_complete or self._portfolio.best is found:
                self.method = "dynamic programming" if decoded.is_complete else "beam search"

    def _run_rounds(self, progress: bool) -> None:
        from tqdm import tqdm

        portfolio, clock = self._portfolio, self._clock
        width = _RUNS_ON_AN_EXECUTOR if self._executor else count_cores()
        speed = _FIRST_SPEED * count_cores()
        with tqdm(desc="searching", unit="run", disable=None if progress else True, leave=False) as bar:
            while clock.left and not portfolio.is_done:
                if not clock.is_limited:
                    runs = portfolio.plan()
                elif self._executor or self._workers.can_compile():
                    # An anneal that is cut short is still hot, so the last rounds shrink to fit.
                    runs = portfolio.plan(speed * clock.left * 0.7, width)
                else:
                    runs = portfolio.plan(PLAIN_WORK)
                started, leader = time.perf_counter(), portfolio.best
                results = self._workers.perform(runs, until_optimal=True)
                speed = max(sum(found.work for found in results) / (time.perf_counter() - started), _FIRST_SPEED / 10)
                portfolio.learn([self._checked(found, leader) for found in results])
                self._found += [found.levels for found in results]
                self.method = self.method if portfolio.best is leader else "local search"
                bar.update(len(results))

    def _checked(self, found: Found, leader: Found | None) -> Found:
        """Where float64 may have misjudged a tie, an answer counts only once the interpreter agrees."""
        graph = self._graph
        is_sure = graph.constraints.sums.is_exact.all() and graph.arguments.is_exact[graph.is_whole[graph.owners]].all()
        if is_sure or found.miss or (leader and leader.rank <= found.rank) or self._is_feasible(found.levels):
            return found
        return found._replace(miss=math.ulp(0))

    def _is_feasible(self, levels: Array) -> bool:
        return bool(run(self._presolved.program, levels[:, None]).feasible[0])

    def _made_whole(self, levels: Array) -> Array:
        return make_whole(self._landscape.groups, self._graph, self._presolved.reduce(levels), self._rng)

    def _measure(self, levels: Array) -> tuple[Array, Array]:
        graph = self._landscape.graph
        values = node_values(graph, levels)
        sums = sum_values(graph.constraints.sums, values)
        units = self._landscape.blank.misses["unit"][: len(sums)]
        return units @ shortfalls(graph.constraints.relations, sums, sums), sum_values(graph.objective, values)[0]
