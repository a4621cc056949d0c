"""Where the placer starts. Annealing mends details; the overall shape has to be about right already."""

import math

import numpy as np

from isingc.hardware.graphs import Floats, Graph, Ints
from isingc.hardware.search.floor import COUNT, FIRST, LAST, Floor


def spectral(source: Graph, floor: Floor, rng: np.random.Generator, *, folded: bool) -> Ints:
    """Neighbours lie near one another: along the diagonal, or over a square, where a long model folds into a V."""
    along, across = _smooth_coordinates(source, rng)
    density = 2 * floor.tracks / floor.span  # qubits to a crossing of lines
    qubits = np.maximum(source.degrees / (floor.span * floor.tracks) * 2, 1).sum()
    side = 1.3 * math.sqrt(qubits / density) if folded else 0.55 * source.order / floor.tracks
    side = int(np.clip(side, 1, floor.side))
    roomy = min(side + 2 * floor.span, floor.side)
    corner = floor.best_square(roomy) + (roomy - side) // 2
    ranks = np.stack([along, across if folded else along], axis=1).argsort(axis=0, kind="stable").argsort(axis=0)
    lines = corner + ranks * side // source.order
    return floor.runs(lines, lines[:, ::-1], lines[:, ::-1])


def _smooth_coordinates(source: Graph, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Nearly the two slowest modes of a random walk. Power iteration rounds alike however many threads BLAS has."""
    tails, degrees = source.tails, source.degrees + 1.0
    modes = [np.ones(source.order)]
    for _ in range(2):
        mode = rng.random(source.order)
        for _ in range(int(np.clip(source.order // 4, 8, 200))):
            for _ in range(8):
                mode = mode + (mode + np.bincount(tails, mode[source.heads], len(mode))) / degrees
            for known in modes:
                mode -= known * (mode * known * degrees).sum() / ((known * known * degrees).sum() or 1)
            mode /= np.abs(mode).max() or 1
        modes.append(mode)
    return modes[1], modes[2]


def two_sides(source: Graph) -> Ints | None:
    """Each variable's side, if the graph is bipartite and has at least half of the edges that it could."""
    sides = np.zeros(source.order, dtype=np.int64)
    sides[source.neighbours(int(source.degrees.argmax()))] = 1
    for _ in range(2):
        others = np.zeros(source.order, dtype=bool)
        others[source.heads[sides[source.tails] == 1]] = True
        sides[source.heads[others[source.tails]]] = 1
    ones = int(sides.sum())
    is_bipartite = (sides[source.tails] != sides[source.heads]).all()
    return sides if is_bipartite and 2 * source.size >= ones * (source.order - ones) else None


def crossbar(sides: Ints, floor: Floor) -> Ints:
    """One side runs down and the other across, in the block of lines where that takes the fewest qubits."""
    places = np.where(sides, np.cumsum(sides), np.cumsum(1 - sides)) - 1
    widths = -(-np.bincount(sides, minlength=2) // floor.tracks)
    centre = floor.best_square(int(min(widths.max() + floor.span, floor.side)))
    options = []
    for shift in np.ndindex(floor.span, floor.span):
        corner = centre + shift
        lines = np.tile(corner, (len(sides), 1))
        lines[np.arange(len(sides)), sides] += places // floor.tracks
        # Where the tracks of a line are staggered, every other one starts a step early.
        stagger = places[:, None] % (floor.span // floor.stride)
        runs = floor.runs(lines, corner[::-1] - stagger, (corner + widths - 1)[::-1])
        unused = np.arange(len(sides)), 1 - sides
        runs[(*unused, FIRST)] = lines[np.arange(len(sides)), sides].clip(0, floor.side - 1)
        runs[(*unused, LAST)] = runs[(*unused, FIRST)] - 1
        runs[(*unused, COUNT)] = 0
        options.append(runs)
    return min(options, key=lambda runs: int(runs[:, :, COUNT].sum()))
