"""The placer: each variable is a cross of one vertical and one horizontal run, and the crosses are annealed.

Two variables are coupled if a run of one crosses a run of the other. Neither that nor the capacity of a slot is
enforced. A coupler is charged for the distance by which its runs fall short, a slot for its excess, and each has its
own price, which rises while it is violated. The crosses can thus pass through one another, and settle into a legal
placement as the prices find their levels. A run may be empty; it then only marks where it would grow.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from isingc.clock import Clock
from isingc.hardware.graphs import Floats, Graph, Ints
from isingc.hardware.search.annealing import Indices, Ramp, Singles, along, chain_costs, random_state, schedule
from isingc.hardware.search.floor import COUNT, FIRST, LINE, Floor

_FAIR_CHANCE, _HOPELESS = 0.25, 4  # a layout this far into its last stage, with this many faults to a variable, is lost


class Tuning(NamedTuple):
    """In units of one qubit. Ramps run from the start of the anneal to its end."""

    temperature: Ramp
    crowding: Ramp  # for each qubit past a slot's capacity
    rent_rise: Ramp  # of a slot's price, for each qubit too many
    rent_relief: float  # its fall while the slot has room, as a share of the rise
    least_weight: float  # of a coupler, for each line of shortfall
    weight_rise: Ramp
    weight_decay: Ramp
    missing: float  # the shortfall, in lines, that is added for any miss
    reach: float  # of a sideways move, in spans
    steepness: float
    dense_degree: float  # below this mean degree, all prices grow in proportion


SHORT_QUBITS = Tuning((5, 0.17), (4.4, 8), (0.1, 1), 0.2, 1.2, (0.25, 1.6), (0.028, 0.0035), 1.2, 2, 0.3, 5)
LONG_QUBITS = Tuning((1.2, 0.11), (1.2, 2), (0.045, 0.2), 0.3, 0.14, (0.02, 0.09), (0.03, 0.003), 2.5, 1.2, 0.3, 12)
"""For qubits that cross one line, as on Chimera, and for those that cross several. Found by evolutionary search."""


class Placement(NamedTuple):
    """The state of an anneal, which the kernel changes in place."""

    starts: Indices
    heads: Indices
    runs: Singles  # (variable, axis, field), in floats because the kernel prices distances
    weights: Singles  # of each arc
    joint_weights: Singles  # of the crossing of each variable's own runs
    excess: NDArray[np.int32]  # of each slot: its load less its capacity
    rents: Singles
    snap: NDArray[np.int32]
    span: int
    stride: int
    moves: NDArray[np.int32]  # rows of changes to (line, first, count)
    needed: Singles  # scratch
    best: Singles
    record: Floats  # the cost and the faults of `best`
    random: NDArray[np.uint64]


class Climate(NamedTuple):
    """The tuning at one moment."""

    chain_costs: Singles
    temperature: np.float32
    crowding: np.float32
    rent_rise: np.float32
    rent_relief: np.float32
    least_weight: np.float32
    weight_rise: np.float32
    weight_decay: np.float32
    missing: np.float32


def place(
    source: Graph,
    floor: Floor,
    runs: Ints,
    rounds: float,
    rng: np.random.Generator,
    clock: Clock,
    *,
    heat: float,
    urgency: float,
) -> tuple[Ints, int]:
    """The best runs seen, and how many faults they have.

    A `heat` below 1 skips the hot part of the anneal. An `urgency` above 1 spends qubits to avoid faults.
    """
    from isingc.hardware.search.placer_kernel import anneal

    tuning = SHORT_QUBITS if floor.span == 1 else LONG_QUBITS
    state = _initial(source, floor, runs, tuning, heat, rng)
    sparseness = np.float32(max(tuning.dense_degree * source.order / len(source.heads), 1))

    def advance(moment: float, discount: float, count: int) -> None:
        lengths = state.runs[:, :, COUNT].sum(axis=1).astype(np.int64)
        climate = Climate(
            chain_costs(lengths, 2 * floor.side, tuning.steepness) / np.float32(discount),
            along(tuning.temperature, moment) * np.sqrt(sparseness),
            along(tuning.crowding, moment) * sparseness,
            along(tuning.rent_rise, moment) * sparseness,
            np.float32(tuning.rent_relief),
            np.float32(tuning.least_weight * sparseness),
            along(tuning.weight_rise, moment) * sparseness,
            along(tuning.weight_decay, moment),
            np.float32(tuning.missing),
        )
        anneal(state, climate, count)

    for progress, count in schedule(rounds, 4 * round_work(source), clock):
        advance(1 - heat * (1 - progress), urgency, count)
    # Until it is legal, it goes on with qubits ever cheaper beside the faults.
    for progress, count in schedule(rounds, 4 * round_work(source), clock):
        if not state.record[1] or (progress > _FAIR_CHANCE and state.record[1] > _HOPELESS * source.order):
            break
        advance(1, urgency * 16**progress, count)
    return state.best.astype(np.int64), int(state.record[1])


def round_work(source: Graph) -> int:
    """The work of one round of moves, in units of some tens of nanoseconds."""
    return 20 * source.order + source.size


def _initial(
    source: Graph, floor: Floor, runs: Ints, tuning: Tuning, heat: float, rng: np.random.Generator
) -> Placement:
    excess = -floor.capacity
    for step in range(runs[:, :, COUNT].max()):
        variables, axes = np.nonzero(runs[:, :, COUNT] > step)
        np.add.at(excess, (axes, runs[variables, axes, LINE], runs[variables, axes, FIRST] + step * floor.span), 1)
    weight = tuning.least_weight / heat
    return Placement(
        starts=source.starts.astype(np.uint32),
        heads=source.heads.astype(np.uint32),
        runs=runs.astype(np.float32),
        weights=np.full(len(source.heads), weight, dtype=np.float32),
        joint_weights=np.full(source.order, 2 * weight, dtype=np.float32),
        excess=excess,
        rents=np.zeros(excess.shape, dtype=np.float32),
        snap=floor.snap,
        span=floor.span,
        stride=floor.stride,
        moves=_moves(floor, math.ceil(tuning.reach * floor.span), rng),
        needed=np.zeros((5, source.degrees.max() + 1), dtype=np.float32),
        best=runs.astype(np.float32),
        record=np.array([np.finfo(np.float32).max, source.size], dtype=np.float64),
        random=random_state(rng),
    )


def _moves(floor: Floor, reach: int, rng: np.random.Generator, count: int = 1024) -> NDArray[np.int32]:
    """Half go sideways; most others grow, shrink or slide the run. Drawn in advance, they cost the kernel no branch."""
    kind = rng.integers(16, size=count)
    sideways = (kind < 9) * rng.integers(1, reach + 1, count) * rng.choice([-1, 1], count)
    change = np.where(kind < 8, 0, rng.choice([1, -1, 0], count, p=[0.3, 0.4, 0.3]))
    at_front = rng.integers(floor.span // floor.stride + 1, size=count) * floor.stride
    slide = (kind >= 8) * floor.stride * rng.choice([-1, 1], count)
    rounding = rng.integers(floor.stride, size=count)  # starts snap down, which would otherwise make runs drift
    first = np.where(change, -change * at_front, slide) + rounding
    return np.stack([sideways, first, change], axis=1).astype(np.int32)
