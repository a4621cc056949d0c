"""The shortener: anneals chains qubit by qubit, on any graph. It mends what the placer left, and saves qubits.

Chains stay connected and disjoint, but a coupler may go missing, at a price that rises for as long as it is. A move
takes a qubit from a chain, which then takes another in its place, perhaps from a third chain, which does likewise;
the whole series is accepted or undone. Chains may bend and branch, and use every kind of coupler.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from isingc.clock import Clock
from isingc.hardware.graphs import FREE, Floats, Ints, chain_lengths
from isingc.hardware.search.annealing import Indices, Ramp, Singles, along, chain_costs, random_state, schedule
from isingc.hardware.search.problem import Problem

MOST_CELLS = 50_000_000
"""The tables hold a cell for each variable and qubit. Past this many, a model goes without the shortener."""

MOST_EJECTIONS = 9
_MENDING_SWEEPS = 600


class Tuning(NamedTuple):
    """In units of one qubit."""

    temperature: Ramp
    mending_rise: Ramp
    weight_rise: Ramp
    weight_decay: Ramp
    first_weight: float
    least_weight: float  # times the qubits to a coupler
    steepness: float
    tolerance: float  # weights stop decaying while more couplers are missing than this many for each variable


TUNING = Tuning((0.22, 0.2), (0.2, 1.5), (0.075, 0.18), (0.02, 0.02), 4, 0.8, 0.4, 0.03)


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
    """The best valid embedding seen, if any. The chains of `owners` are connected, but couplers may be missing."""
    from isingc.hardware.search.shortener_kernel import anneal

    source, tuning = problem.source, TUNING
    lengths = chain_lengths(owners, source.order)
    state = _initial(problem, owners, 2 * int(lengths.max()) + 32, rng)
    costs = chain_costs(lengths, state.members.shape[1], tuning.steepness)
    worth = min(lengths.sum() / source.size, 1)  # of a coupler, in qubits
    work, fewest = int(lengths.sum() * problem.chip.degrees.max()) + source.size, problem.fewest_qubits()

    def advance(progress: float, rise: float, tolerance: float, count: int) -> bool:
        climate = Climate(
            costs,
            along(tuning.temperature, progress),
            np.float32(rise),
            along(tuning.weight_decay, progress),
            np.float32(tuning.least_weight * worth),
            int(tolerance * source.order),
        )
        anneal(state, climate, count)
        return bool(state.record[0] < NO_RECORD)

    # First it has to be valid, which takes prices that rise fast and do not fall.
    mending = schedule(max(2 * sweeps, _MENDING_SWEEPS), work, clock)
    if not (
        advance(0, 0, 0, 0) or any(advance(0, float(along(tuning.mending_rise, p)), 0, count) for p, count in mending)
    ):
        return None
    for progress, count in schedule(sweeps, work, clock):
        if np.count_nonzero(state.best != source.order) == fewest:
            break
        rise = along(tuning.weight_rise, progress) * max(3 * worth, 1)
        advance(progress, float(rise), tuning.tolerance * (1 - progress), count)
    return np.where(state.best == source.order, FREE, state.best.astype(np.int64))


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
