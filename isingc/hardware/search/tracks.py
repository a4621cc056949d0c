"""From runs to qubits: gives each run a track of its line, clear of dead qubits and couplers where that can be done."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from isingc.hardware.graphs import FREE, Graph, Ints
from isingc.hardware.lattice import Lattice
from isingc.hardware.search.floor import COUNT, Floor

_MOST_NODES = 100  # of the search on one line, for each of its runs


class _Option(NamedTuple):
    faults: int
    qubits: frozenset[int]


def assign_tracks(source: Graph, chip: Graph, floor: Floor, runs: Ints, dead: dict[int, list[int]]) -> Ints:
    """Each qubit's variable. What has no room is left out, so a chain may be empty, or miss its neighbours."""
    lanes = defaultdict(list)
    for variable, axis in np.argwhere(runs[:, :, COUNT] > 0).tolist():
        line, first, last, _ = runs[variable, axis].tolist()
        lanes[axis, line, first % floor.span].append((first, last, variable))
    owners = np.full(chip.order, FREE)

    def option(variable: int, qubits: list[int]) -> _Option:
        working = frozenset(qubits) - {-1}
        faults = 4 * (len(qubits) - len(working))
        for other in (other for qubit in working for other in dead.get(qubit, ())):
            if other in working or owners[other] == variable:
                faults += 4
            elif owners[other] != FREE:
                faults += owners[other] in source.neighbours(variable)
        return _Option(faults, working)

    for (axis, line, phase), lane in sorted(lanes.items()):
        lane.sort()
        tracks = floor.qubits[axis, line]
        tracks = tracks[:, (tracks[phase :: floor.span] >= 0).any(axis=0)].T
        options = [
            [option(variable, track[first : last + 1 : floor.span].tolist()) for track in tracks]
            for first, last, variable in lane
        ]
        for (_, _, variable), qubits in zip(lane, _choose(options), strict=False):
            owners[list(qubits)] = variable
    return _largest_pieces(chip, owners)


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


def _choose(options: list[list[_Option]]) -> list[frozenset[int]]:
    """One option for each run, with the fewest faults and clashes. Branch and bound, whose first dive is greedy."""
    best: list[frozenset[int]] = []
    fewest, nodes = np.inf, _MOST_NODES * len(options)
    least = [min((faults for faults, _ in run), default=0) for run in options]
    to_come = np.cumsum([0, *reversed(least)])[::-1].tolist()
    stack: list[tuple[int, list[frozenset[int]], frozenset[int]]] = [(0, [], frozenset())]
    while stack and (nodes := nodes - 1):
        faults, chosen, taken = stack.pop()
        if faults + to_come[len(chosen)] >= fewest:
            continue
        if len(chosen) == len(options):
            fewest, best = faults, chosen
            continue
        branches = [
            (faults + more + 4 * len(qubits & taken), [*chosen, qubits - taken], taken | qubits)
            for more, qubits in options[len(chosen)]
        ]
        stack += sorted(branches, key=lambda branch: branch[0])[::-1]
    return best


def dead_couplers(chip: Graph, lattice: Lattice, floor: Floor) -> dict[int, list[int]]:
    """For each qubit that has any, the working qubits that cross it or continue it, but are not coupled to it."""
    axis, line, track, start, span = lattice
    qubits = np.pad(floor.qubits, [(0, 0), (0, 0), (span, span), (0, 0)], constant_values=-1)
    expected = [
        qubits[axis, line, start, track, None],
        qubits[axis, line, start + 2 * span, track, None],
        *(qubits[1 - axis, start + along, line + span - back] for along, back in np.ndindex(span, span)),
    ]
    others = np.concatenate(expected, axis=1)
    tails, places = np.nonzero(others >= 0)
    wanted, arcs = tails * chip.order + others[tails, places], chip.tails * chip.order + chip.heads
    missing = wanted[np.append(arcs, -1)[np.searchsorted(arcs, wanted)] != wanted]
    dead = defaultdict(list)
    for arc in missing.tolist():
        dead[arc // chip.order].append(arc % chip.order)
    return dead
