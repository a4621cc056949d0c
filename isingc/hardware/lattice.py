"""Chimera, Pegasus and Zephyr as one geometry: vertical and horizontal qubits that couple where they cross."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from isingc.hardware.graphs import Graph, Ints


class Lattice(NamedTuple):
    """Where each qubit lies.

    A qubit runs along one `line` of its `axis` (0 is vertical), and crosses the `span` lines of the other axis from
    `start` on. A line is a bundle of parallel tracks, and the qubits of one `track` are coupled end to end.
    """

    axis: Ints
    line: Ints
    track: Ints
    start: Ints
    span: int

    def select(self, qubits: Ints) -> "Lattice":
        return Lattice(self.axis[qubits], self.line[qubits], self.track[qubits], self.start[qubits], self.span)


def lattice_of(shape: Mapping[str, Any], qubits: Sequence[Hashable], couplers: Graph) -> Lattice | None:
    """The geometry that the attributes of a D-Wave graph describe, or None if the couplers do not follow it."""
    locate = {"chimera": _chimera, "pegasus": _pegasus, "zephyr": _zephyr}.get(shape.get("family", ""))
    if locate is None:
        return None
    try:
        lattice = locate(shape, np.array(qubits, dtype=np.int64).T)
    except (KeyError, IndexError, TypeError, ValueError, OverflowError):  # relabelled, with its old attributes left on
        return None
    return lattice if _follows(couplers, lattice, shape["rows"] + shape["columns"]) else None


def _chimera(shape: Mapping[str, Any], labels: Ints) -> Lattice:
    sizes = shape["rows"], shape["columns"], 2, shape["tile"]
    row, column, axis, track = np.unravel_index(labels, sizes) if labels.ndim == 1 else labels
    return Lattice(axis, np.where(axis, row, column), track, np.where(axis, column, row), span=1)


def _pegasus(shape: Mapping[str, Any], labels: Ints) -> Lattice:
    """A line is a pair of tracks, whose qubits lie side by side and share an odd coupler."""
    if shape["labels"] == "nice":
        from dwave.graphs import pegasus_coordinates

        labels = np.array([pegasus_coordinates.nice_to_pegasus(label) for label in labels.T.tolist()]).T
    sizes = 2, shape["rows"], 12, shape["rows"] - 1
    axis, tile, k, z = np.unravel_index(labels, sizes) if labels.ndim == 1 else labels
    offsets = np.array([shape["vertical_offsets"], shape["horizontal_offsets"]])
    return Lattice(axis, 6 * tile + k // 2, k % 2, 6 * z + offsets[axis, k] // 2, span=6)


def _zephyr(shape: Mapping[str, Any], labels: Ints) -> Lattice:
    sizes = 2, 2 * shape["rows"] + 1, shape["tile"], 2, shape["rows"]
    axis, line, k, shift, z = np.unravel_index(labels, sizes) if labels.ndim == 1 else labels
    return Lattice(axis, line, 2 * k + shift, 2 * z + shift, span=2)


def _follows(couplers: Graph, lattice: Lattice, tiles: int) -> bool:
    """Whether every qubit is on the chip, and every coupler joins qubits that cross, overlap or meet end to end."""
    axis, line, track, start, span = lattice
    places = np.stack([line, track, start])
    if axis.min() < 0 or axis.max() > 1 or places.min() < 0 or max(line.max(), start.max()) > 2 * span * tiles:
        return False
    p, q = couplers.tails, couplers.heads
    along = line[q] - start[p]
    parallel = (line[p] == line[q]) & (abs(start[p] - start[q]) <= span)
    return bool(np.where(axis[p] == axis[q], parallel, (along >= 0) & (along < span)).all())
