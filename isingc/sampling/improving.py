"""What becomes of the reads: repair, polish and search, each counted apart and beside a control."""

import math
import time
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from isingc.clock import Clock
from isingc.errors import LimitError
from isingc.ir.numbers import Array
from isingc.ir.program import Program
from isingc.sampling.reading import Reads
from isingc.sampling.repair import repair
from isingc.sampling.request import Request
from isingc.sampling.scoring import Assignments, Scorer
from isingc.search import Searcher

_MOST_POLISHED = 200  # of the distinct reads, best first; the rest stay as they are
_MOST_OFFERED = 8  # of the best assignments so far, for the search to go on from
_SPARE_VERDICTS = 3  # under a time limit, the search leaves time for this many of the longest verdict so far


class Batch(NamedTuple):
    found: Assignments
    seconds: float  # with the stages before it


class Stages:
    """The stages of one call of `solve`.

    Attributes:
        searcher: None until the search is set up.
        batches: By stage, in the order in which they may claim the answer.
        onlookers: The controls that are only counted, and never supply the answer.
    """

    def __init__(self, program: Program, request: Request, rng: np.random.Generator, clock: Clock) -> None:
        self._program, self._request, self._rng, self._clock = program, request, rng, clock
        self._scorer, self._deadline, self._longest_verdict = Scorer(program), clock.deadline, 0.0
        self._setting_up = 0.0  # seconds
        self._obstacle: LimitError | None = None
        self.searcher: Searcher | None = None
        self.batches: dict[str, Batch] = {}
        self.onlookers: dict[str, Batch] = {}

    def set_up_search(self) -> None:
        """It cannot be cut short, so it comes before sampling, which can."""
        started = time.perf_counter()
        try:
            self.searcher = Searcher(
                self._program, self._rng, self._request.polish, self._clock, self._request.executor
            )
        except LimitError as error:
            self._obstacle = error
        if self.searcher and self._request.polish:
            self.searcher.try_listing()
        self._setting_up = time.perf_counter() - started

    def add_start(self, levels: Array) -> None:
        self.batches["start"] = Batch(self._assess(levels), 0)

    def add_raw(self, reads: Reads) -> None:
        self.batches["raw"] = Batch(self._assess_as_read(reads.levels), reads.seconds)
        if reads.control:
            self.onlookers["random, merged"] = Batch(self._assess_as_read(reads.control.levels), reads.control.seconds)

    def _assess_as_read(self, levels: Array) -> Assignments:
        found = self._assess(np.maximum(levels, 0))
        found.miss[(levels < 0).any(0)] = math.inf
        return found

    def improve(self, reads: Reads | None) -> None:
        """Each stage is kept as soon as it ends, so that Ctrl-C loses none."""
        started, effort = time.perf_counter(), self._request.polish
        if reads:
            candidates = reads.artifact.readout.candidates(reads.bits)
            self._add("repaired", reads.seconds, lambda: repair(self._scorer, reads.levels, candidates, self._rng))
        if self._obstacle and not reads:
            raise self._obstacle
        if self._obstacle:
            warnings.warn(f"the reads are only repaired, since the search cannot run: {self._obstacle}", stacklevel=4)
        if not (searcher := self.searcher) or (self.batches and not self._clock.left):
            return
        if effort:
            self._offer_best(searcher)
        if reads:
            if effort:
                self._add_polished("polished", self.batches["repaired"], searcher)
            self._add("random, repaired", 0, lambda: self._assess(searcher.draw(reads.bits.shape[1])))
            if effort:
                self._add_polished("random, polished", self.batches["random, repaired"], searcher)
        if effort:
            self._offer_best(searcher)
            levels = searcher.search(self._request.progress)
            if levels.shape[1] or not self.batches:
                before = (reads.seconds if reads else 0) + self._setting_up + time.perf_counter() - started
                self._add("searched", before, lambda: self._assess(levels if levels.shape[1] else searcher.draw(1)))

    def answers(self) -> Assignments:
        """All that may be listed, best first. Among the nearest misses, the nearer comes first."""
        names = [name for name in self.batches if name != "raw" or "repaired" not in self.batches]
        parts = [self.batches[name].found for name in names]
        if self.searcher and self.searcher.runners_up is not None:
            parts.append(self._scorer.assess(self.searcher.runners_up))
        found = Assignments.joined(parts)
        found = found.take(distinct(found.levels, found.ranking()))
        found = found.take(slice(max(1, np.isfinite(found.miss).sum())))  # without the reads that spell nothing
        if found.miss[0] and self.searcher:
            nearest = np.flatnonzero(found.miss == found.miss[0])[:_MOST_POLISHED]
            order = np.arange(len(found.miss))
            order[nearest] = np.argsort(self.searcher.measure(found.levels[:, nearest]), kind="stable")
            return found.take(order)
        return found

    def _add(self, name: str, before: float, work: Callable[[], Assignments]) -> None:
        started = time.perf_counter()
        self.batches[name] = Batch(work(), before + time.perf_counter() - started)

    def _add_polished(self, name: str, earlier: Batch, searcher: Searcher) -> None:
        def polish() -> Assignments:
            found = earlier.found.copy()
            chosen = distinct(found.levels, found.ranking())[:_MOST_POLISHED]
            rivals = self._assess(searcher.polish(found.levels[:, chosen], min(len(found.miss), _MOST_POLISHED)))
            rival_of = {found.levels[:, column].tobytes(): number for number, column in enumerate(chosen)}
            numbers = np.array([rival_of.get(column.tobytes(), -1) for column in found.levels.T])
            found.improve(np.flatnonzero(numbers >= 0), rivals.take(numbers[numbers >= 0]))
            return found

        if self._clock.left:
            self._add(name, earlier.seconds, polish)

    def _offer_best(self, searcher: Searcher) -> None:
        if self.batches:
            found = Assignments.joined([batch.found for batch in self.batches.values()])
            best = found.take(found.ranking()[:_MOST_OFFERED])
            searcher.offer(best.levels, best.miss == 0)

    def _assess(self, levels: Array) -> Assignments:
        started = time.perf_counter()
        found = self._scorer.assess(levels)
        self._longest_verdict = max(self._longest_verdict, time.perf_counter() - started)
        self._clock.deadline = self._deadline - _SPARE_VERDICTS * self._longest_verdict
        return found


def distinct(levels: Array, order: Array) -> Array:
    """Of the columns in this order, the first of each that is alike."""
    firsts: dict[bytes, int] = {}
    for column, each in zip(order.tolist(), np.ascontiguousarray(levels[:, order].T), strict=True):
        firsts.setdefault(each.tobytes(), column)
    return np.array(list(firsts.values()), np.int64)
