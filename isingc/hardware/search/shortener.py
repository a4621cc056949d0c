"""The shortener: anneals chains qubit by qubit, on any graph. It mends what the placer left, and saves qubits.

Chains stay connected and disjoint, but a coupler may go missing, at a price that rises for as long as it is. A move
takes a qubit from a chain, which then takes another in its place, perhaps from a third chain, which does likewise;
the whole series is accepted or undone. Chains may bend and branch, and use every kind of coupler.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from isingc.hardware.graphs import FREE, Floats, Graph, Ints, chain_lengths
from isingc.hardware.search.annealing import Indices, Ramp, Singles, along, chain_costs, random_state, schedule
from isingc.hardware.search.problem import Clock, Problem

MOST_CELLS = 50_000_000
"""The tables hold a cell for each variable and qubit. Past this many, a model goes without the shortener."""

MOST_EJECTIONS = 9


class Tuning(NamedTuple):
    """In units of one qubit."""

    temperature: Ramp
    weight_rise: Ramp
    weight_decay: Ramp
    first_weight: float
    least_weight: float  # times the qubits to a coupler
    steepness: float
    tolerance: float  # weights stop decaying while more couplers are missing than this many for each variable


TUNING = Tuning((0.22, 0.2), (0.075, 0.18), (0.02, 0.02), 4, 0.8, 0.4, 0.03)


class Chains(NamedTuple):
    """The state of an anneal, which the kernel changes in place. Free qubits belong to one more variable, the last."""

    starts: Indices
    heads: Indices
    chip_starts: Indices
    chip_heads: Indices
    owners: Indices
    members: Indices  # (variable, place in its chain)
    lengths: Ints
    touches: NDArray[np.int16]  # (variable, qubit): how many of the chain's qubits are coupled to the qubit
    contacts: NDArray[np.int32]  # (variable, variable): the couplers between two chains, or within one
    weights: Singles  # (variable, variable): 0 unless the model couples them
    missing: Ints  # one number: how many of the model's couplers have no contact
    best: Indices
    record: Floats  # one number: the cost of `best`
    seen: NDArray[np.bool_]  # this and the next four are scratch
    queue: Indices
    parents: Indices
    wanted: Indices
    journal: Ints
    random: NDArray[np.uint64]


class Climate(NamedTuple):
    """The tuning at one moment."""

    chain_costs: Singles
    temperature: np.float32
    weight_rise: np.float32
    weight_decay: np.float32
    least_weight: np.float32
    tolerance: int


NO_RECORD = 1e30


def shorten(problem: Problem, owners: Ints, sweeps: float, rng: np.random.Generator, clock: Clock) -> Ints | None:
    """The best valid embedding seen, if any. `owners` need not be valid."""
    from isingc.hardware.search.shortener_kernel import anneal

    source, tuning = problem.source, TUNING
    owners = _largest_pieces(problem.chip, owners)
    lengths = chain_lengths(owners, source.order)
    state = _initial(problem, owners, 2 * int(lengths.max()) + 32, rng)
    costs = chain_costs(lengths, state.members.shape[1], tuning.steepness)
    least = np.float32(tuning.least_weight * min(lengths.sum() / max(source.size, 1), 1))
    floor = problem.fewest_qubits()
    for attempt in range(4):  # until it is valid, each time with prices that rise faster
        for progress, count in schedule(sweeps if attempt == 0 else 200, sweep_work(problem, owners), clock):
            climate = Climate(
                costs,
                along(tuning.temperature, progress),
                along(tuning.weight_rise, progress) * np.float32(3**attempt),
                along(tuning.weight_decay, progress),
                least,
                int(tuning.tolerance * source.order * (1 - progress)),
            )
            anneal(state, climate, count)
            if state.record[0] < NO_RECORD and (attempt or np.count_nonzero(state.best != source.order) == floor):
                break
        if state.record[0] < NO_RECORD:
            return np.where(state.best == source.order, FREE, state.best.astype(np.int64))
    return None


def sweep_work(problem: Problem, owners: Ints) -> int:
    return int(np.count_nonzero(owners != FREE) * problem.chip.degrees.max() + problem.source.size)


def _largest_pieces(chip: Graph, owners: Ints) -> Ints:
    """Of a chain in pieces, only the largest is kept."""
    tails, heads = chip.tails, chip.heads
    within = (owners[tails] == owners[heads]) & (owners[tails] != FREE)
    tails, heads = tails[within], heads[within]
    pieces = np.arange(chip.order)
    while (pieces[tails] != pieces[heads]).any():
        np.minimum.at(pieces, tails, pieces[heads])
        pieces = pieces[pieces]
    ranks = np.bincount(pieces)[pieces] * chip.order + pieces
    largest = np.zeros(owners.max() + 2, dtype=np.int64)
    np.maximum.at(largest, owners, ranks)
    return np.where(ranks == largest[owners], owners, FREE)


def _initial(problem: Problem, owners: Ints, longest: int, rng: np.random.Generator) -> Chains:
    """With no qubit claimed yet: the kernel begins by claiming those of `best`."""
    source, chip, _ = problem
    variables, qubits = source.order, chip.order
    weights = np.zeros((variables + 1, variables + 1), dtype=np.float32)
    weights[source.tails, source.heads] = TUNING.first_weight
    return Chains(
        starts=source.starts.astype(np.uint32),
        heads=source.heads.astype(np.uint32),
        chip_starts=chip.starts.astype(np.uint32),
        chip_heads=chip.heads.astype(np.uint32),
        owners=np.full(qubits, variables, dtype=np.uint32),
        members=np.zeros((variables, longest), dtype=np.uint32),
        lengths=np.zeros(variables, dtype=np.int64),
        touches=np.zeros((variables + 1, qubits), dtype=np.int16),
        contacts=np.zeros(weights.shape, dtype=np.int32),
        weights=weights,
        missing=np.array([-1]),
        best=np.where(owners == FREE, variables, owners).astype(np.uint32),
        record=np.array([NO_RECORD]),
        seen=np.zeros(qubits, dtype=np.bool_),
        queue=np.zeros(qubits, dtype=np.uint32),
        parents=np.zeros(qubits, dtype=np.uint32),
        wanted=np.zeros(variables + 1, dtype=np.uint32),
        journal=np.zeros((2 * MOST_EJECTIONS + 1, 3), dtype=np.int64),
        random=random_state(rng),
    )
