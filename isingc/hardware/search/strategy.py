"""Which searches a model gets. Nothing here depends on the number of cores, or on how busy they are."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from isingc.hardware.graphs import Graph, Ints, chains_of
from isingc.hardware.search import tries
from isingc.hardware.search.bounds import widest_front
from isingc.hardware.search.ocean import busclique_suits, by_busclique, by_minorminer
from isingc.hardware.search.placer import round_work
from isingc.hardware.search.problem import Found, Problem
from isingc.hardware.search.running import Runner, Try
from isingc.hardware.search.shortener import MOST_CELLS
from isingc.hardware.search.starts import two_sides
from isingc.hardware.targets import Target

Strain = Callable[[Ints], float]
"""How strongly the chains of an embedding have to be held. Of two equal in size, the less strained samples better."""

SMALL_MODEL = 200
"""At an effort of 1 or less, a model with at most this many couplers is left to Ocean, and numba is never imported."""

_SMALL_WORK = 300_000  # about half a second of minorminer, whose time grows as couplers x qubits ** 1.5
_LEAST_ROUND_WORK = 2000  # a smaller model is annealed for longer, since that still takes only a moment
_MOST_RETRIED_WORK = 8000  # a slower anneal of a larger model takes over five seconds
_LAST_RESORT_SECONDS = 5.0  # of CPU time; where the placer has failed, minorminer takes minutes to fail too


class Strategy:
    def __init__(self, source: Graph, strain: Strain, target: Target, seed: int, effort: float, runner: Runner) -> None:
        self._problem = Problem(source, target.couplers, target.lattice)
        self._strain = strain
        self._target = target
        self._runner = runner
        self._rng = np.random.default_rng(seed)
        self._effort = effort
        self._tries = 2 * max(round(math.sqrt(effort)), 1)
        self._work = 2 * effort / self._tries * max(_LEAST_ROUND_WORK / round_work(source), 1)
        self._is_small = source.size <= SMALL_MODEL and effort <= 1
        self._can_anneal = source.order * (source.order + target.couplers.order) <= MOST_CELLS

    def search(self) -> Found | None:
        spares = [self._runner.start(spare) for spare in self._spares()]
        found, near_misses = (self._small(), []) if self._is_small else self._placed()
        clique = self._clique(found)
        mined = [] if found else self._mended(near_misses)
        if not (found or mined) and (near_misses or not self._placer_has_last_word()):
            mined = self._mined()
        shorter = self._trimmed(clique) if self._is_small else self._shortened(mined + clique)
        found = found + mined + clique + shorter or self._runner.gather(spares)
        if self._is_small and not found:  # better to wait for numba than to give up
            found, _ = self._placed()
        most = min((result.qubits for result in clique), default=math.inf)
        return self._best([result for result in found if result.qubits <= most])

    def _best(self, found: list[Found]) -> Found | None:
        smallest = min(map(self._rank, found), default=None)
        ties = [result for result in found if self._rank(result) == smallest]
        if len(ties) > 1:
            ties.sort(key=lambda result: self._strain(result.owners))
        return ties[0] if ties else None

    def _rank(self, found: Found) -> tuple[float, float]:
        return found.qubits if self._is_small else 0, found.cost

    def _seed(self) -> int:
        return int(self._rng.integers(2**63))

    def _small(self) -> list[Found]:
        found: list[Found] = []
        fewest = self._problem.fewest_qubits()
        runs = _SMALL_WORK / (self._problem.source.size * fewest**1.5)
        for _ in range(math.ceil(self._effort * min(runs, 16))):
            found += self._runner.run([Try(partial(by_minorminer, self._problem, self._seed(), window=True), "here")])
            if not found or found[-1].qubits == fewest:
                break
        return found

    def _placed(self) -> tuple[list[Found], list[Found]]:
        """Embeddings, or else near misses. A model that barely fits needs a slower anneal that spares no qubits."""
        near_misses: list[Found] = []
        if not (self._can_anneal and self._problem.lattice):
            return [], near_misses
        first: tries.Start = "diagonal" if two_sides(self._problem.source) is None else "crossbar"
        place = partial(tries.by_placer, self._problem)
        starts = [first, "folded"] * (self._tries // 2)
        for work, urgency in [(self._work, 1), (3 * self._work, 3)]:
            searches = [partial(place, start, work, self._seed(), urgency=urgency) for start in starts]
            results = self._anneal(searches)
            if found := [result for result in results if result.is_valid]:
                return found, []
            near_misses += results
            if not near_misses and self._effort <= 1 and round_work(self._problem.source) > _MOST_RETRIED_WORK:
                break
        return [], near_misses

    def _placer_has_last_word(self) -> bool:
        """Whether a model that the placer is far from fitting would only make minorminer fail too, after minutes.

        minorminer has a chance if the model is small or sparse, if one cross is too little for a variable's couplers
        and the chip has room to spare, or if dead qubits leave few straight runs. A higher effort asks it in any case.
        """
        source, chip, lattice = self._problem
        if not (lattice and self._can_anneal and (flawless := self._target.flawless)) or self._effort > 1:
            return False
        is_large_and_dense = source.size > max(1000, 4 * source.order)
        has_hub = source.degrees.max() > 1.5 * widest_front(lattice) and self._problem.fewest_qubits() < chip.order / 3
        return is_large_and_dense and not has_hub and chip.order > 0.9 * flawless.couplers.order

    def _shortened(self, found: list[Found]) -> list[Found]:
        if not (self._can_anneal and found):
            return []
        shorten = partial(tries.shortened, self._problem)
        return self._anneal([partial(shorten, owners, method, self._work, self._seed()) for owners, method, _ in found])

    def _anneal(self, searches: list[Any]) -> list[Found]:
        """Compiling cannot be interrupted by a clock, and by Ctrl-C only in the main thread."""
        if not tries.kernels_are_loaded():
            if self._runner.clock.is_limited:
                return self._runner.run(Try(search, "process") for search in searches)
            if self._runner.is_local:
                tries.load_kernels()
        return self._runner.run(Try(search, "thread") for search in searches)

    def _mended(self, near_misses: list[Found]) -> list[Found]:
        """minorminer lets chains overlap while it reroutes them, which gets it through a crowded chip."""
        misses = (self._chains(miss) for miss in near_misses)
        found = self._runner.run(self._miner(self._seed(), initial_chains=chains, tries=1) for chains in misses)
        return [result._replace(method="placer, minorminer") for result in found]

    def _trimmed(self, cliques: list[Found]) -> list[Found]:
        trim = partial(by_minorminer, self._problem, self._seed(), skip_initialization=True)
        found = self._runner.run(Try(partial(trim, initial_chains=self._chains(clique)), "here") for clique in cliques)
        return [result._replace(method="busclique, minorminer") for result in found]

    def _chains(self, found: Found) -> dict[int, list[int]]:
        chains = chains_of(found.owners, self._problem.source.order)
        return {variable: chain for variable, chain in enumerate(chains) if chain}

    def _mined(self) -> list[Found]:
        """Restarts are cheap on a small model. On a large one that the placer gave up on, they take long to fail."""
        restarts = int(np.clip(3000 / self._problem.source.size, 1, 10)) if self._problem.lattice else 5
        return self._runner.run(self._miner(self._seed(), tries=restarts) for _ in range(self._tries))

    def _miner(self, seed: int, **options: Any) -> Try:
        patience = 2 if self._can_anneal and not self._is_small else 10  # the shortener makes better use of time
        search = partial(by_minorminer, self._problem, seed, chainlength_patience=patience, **options)
        is_last_resort = self._problem.lattice is not None and self._can_anneal
        may_go_on = self._effort > 1 or self._runner.clock.is_limited
        return Try(search, "process", _LAST_RESORT_SECONDS if is_last_resort and not may_go_on else 0)

    def _spares(self) -> list[Try]:
        """Under a timeout, a quick and poor embedding, in case the good ones come too late."""
        source, _, lattice = self._problem
        if self._is_small or not self._runner.clock.is_limited:
            return []
        if lattice and busclique_suits(source.order, lattice) and 4 * source.size > source.order**2:
            return [self._busclique(self._target)]
        return [] if tries.kernels_are_loaded() else [self._miner(0)]

    def _clique(self, found: list[Found]) -> list[Found]:
        """busclique's embedding, unless it is plain that it would take more qubits than the best one found."""
        source, _, lattice = self._problem
        if lattice is None or not busclique_suits(source.order, lattice):
            return []
        if found:
            qubits = min(found, key=self._rank).qubits
            if qubits <= self._problem.fewest_qubits(np.full(source.order, source.order - 1)):
                return []
            # busclique takes seconds on a chip with dead qubits, where it does no better than on a flawless one.
            if (flawless := self._target.flawless) and flawless is not self._target:
                bound = self._runner.run([self._busclique(flawless)])
                if all(qubits < clique.qubits for clique in bound):
                    return []
        return self._runner.run([self._busclique(self._target)])

    def _busclique(self, target: Target) -> Try:
        variables = self._problem.source.order
        clock = self._runner.clock
        if target.flawless is target:
            is_quick = clock.left > target.couplers.size / 100_000  # many times what it takes
        else:
            is_quick = variables <= 32 and not clock.is_limited
        return Try(partial(by_busclique, variables, target.graph, target.qubits), "here" if is_quick else "process")
