"""Fills a chip: with copies of one model, or with cliques that any small model fits."""

import math

import numpy as np

from isingc.clock import Clock
from isingc.errors import EmbeddingError
from isingc.hardware.graphs import FREE, Graph, Ints
from isingc.hardware.layout import Layout, lay_out
from isingc.hardware.search.ocean import busclique_suits, by_busclique, by_minorminer
from isingc.hardware.search.problem import Found, Problem
from isingc.hardware.search.tries import by_placer
from isingc.hardware.stamping import Copy, Stamper
from isingc.hardware.targets import Target

_SHAPES = 24  # at an effort of 1. Copies of one shape cover about half of a chip, and of many, three quarters
_SHAPE_COUPLERS = 4000  # in all the shapes together, which bounds their time to a second or two
_TINY = 30  # couplers; minorminer finds so small a shape sooner than the placer does, and as short
_PLACER_WORK = 0.5
_MOST_GROWTH = 1.1  # a shape with more qubits than this, beside the first, takes more room than it saves
_LONGEST_CHAIN = 2  # times that of the first copy: a longer one would hardly ever stay whole

_CLIQUES = {"chimera": 12, "pegasus": 20, "zephyr": 24, "custom": 8}
"""The largest cliques whose chains have three or four qubits. Longer chains freeze before the model is felt."""


def place_copies(source: Graph, target: Target, first: Ints, most: int, effort: float, seed: int) -> list[Copy]:
    """Up to `most` disjoint embeddings, given the owners of one.

    The first embedding and some others are stamped across the lattice. At an effort of 1 or more, and on a chip with
    no geometry, minorminer then fills the gaps.
    """
    rng, problem = np.random.default_rng(seed), Problem(source, target.couplers, target.lattice)
    shapes = [lay_out(source, target.couplers, first, range(source.order))]
    copies = [Copy(shapes[0].qubits, shapes[0].owners)]
    most = min(most, len(target.qubits) // max(len(shapes[0].qubits), 1)) if source.order else 1
    if most > 1 and target.lattice:
        shapes += _find_shapes(problem, _MOST_GROWTH * len(shapes[0].qubits), effort, rng)
        copies = max(copies, Stamper(target.couplers, target.lattice, shapes).fill(most, rng), key=len)
    if most > 1 and (effort >= 1 or not target.lattice):
        longest = _LONGEST_CHAIN * np.bincount(shapes[0].owners).max()
        while len(copies) < most and (copy := _fill_gap(problem, copies, rng)):
            if np.bincount(copy.owners).max() > max(longest, 3):
                break
            copies.append(copy)
    return copies


def _find_shapes(problem: Problem, most_qubits: float, effort: float, rng: np.random.Generator) -> list[Layout]:
    source, found = problem.source, []
    for seed in rng.integers(2**63, size=int(effort * min(_SHAPES, _SHAPE_COUPLERS / max(source.size, 1)))).tolist():
        if source.size <= _TINY or not source.degrees.all():
            found.append(by_minorminer(problem, seed, Clock(), window=True))
        else:
            found.append(by_placer(problem, "folded" if seed % 2 else "diagonal", _PLACER_WORK, seed, Clock()))
    good = (each for each in found if each and each.is_valid and each.qubits <= most_qubits)
    return [lay_out(source, problem.chip, each.owners, range(source.order)) for each in good]


def _fill_gap(problem: Problem, copies: list[Copy], rng: np.random.Generator) -> Copy | None:
    free = np.setdiff1d(np.arange(problem.chip.order), np.concatenate([copy.qubits for copy in copies]))
    rest = problem.chip.induced(free)
    if len(free) < len(copies[0].qubits) or rest.size < problem.source.size:
        return None
    haste = {"tries": 1, "max_no_improvement": 4, "chainlength_patience": 2}  # the last call always fails
    found = by_minorminer(Problem(problem.source, rest, None), int(rng.integers(2**63)), Clock(), window=False, **haste)
    return found and Copy(free[found.owners != FREE], found.owners[found.owners != FREE])


def cover_with_cliques(target: Target, size: int | None = None) -> list[Copy]:
    """Disjoint cliques, of `size` variables where the chip allows. Dead qubits and couplers make some smaller."""
    chip = target.flawless or target
    wanted = min(size or _CLIQUES[target.topology], math.isqrt(2 * chip.couplers.size) + 1)
    for variables in range(wanted, 1, -1):
        clique = Graph.complete(variables)
        if found := _embed_clique(clique, chip):
            copies = place_copies(clique, chip, found.owners, len(chip.qubits), 0, 0)
            working = copies if chip is target else _drop_faults(copies, chip, target)
            if working := [copy for copy in working if copy.owners.any()]:
                return working
    raise EmbeddingError(f"{target} has too few couplers to hold any part of a model")


def _embed_clique(clique: Graph, chip: Target) -> Found | None:
    if chip.lattice and busclique_suits(clique.order, chip.lattice):
        return by_busclique(clique.order, chip.graph, chip.qubits, Clock())
    return by_minorminer(Problem(clique, chip.couplers, None), 0, Clock(), tries=1)


def _drop_faults(copies: list[Copy], flawless: Target, target: Target) -> list[Copy]:
    """Of each clique on the flawless chip, the chains that are still a clique on the working one."""
    numbers = np.array([target.index.get(qubit, FREE) for qubit in flawless.qubits])
    kept = []
    for copy in copies:
        is_alive = numbers[copy.qubits] != FREE
        qubits, owners = numbers[copy.qubits][is_alive], copy.owners[is_alive]
        first, second = target.couplers.induced(qubits).edges()
        within = owners[first] == owners[second]
        chains = Graph.from_edges(len(qubits), first[within], second[within]).components()
        count, pieces = len(chains), np.zeros(len(qubits), np.int64)  # each piece of a broken chain may serve alone
        for number, chain in enumerate(chains):
            pieces[chain] = number
        is_coupled = np.eye(count, dtype=bool)
        is_coupled[pieces[first], pieces[second]] = is_coupled[pieces[second], pieces[first]] = True
        chosen = np.arange(count)
        while (missing := (~is_coupled[np.ix_(chosen, chosen)]).sum(axis=1)).any():
            chosen = np.delete(chosen, missing.argmax())
        is_kept = np.isin(pieces, chosen)
        kept.append(Copy(qubits[is_kept], np.searchsorted(chosen, pieces[is_kept])))
    return kept
