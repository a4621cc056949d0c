"""How a model lies on its chains: the couplers that it uses, and the proof that none is missing."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from isingc.errors import EmbeddingError
from isingc.hardware.graphs import FREE, Graph, Ints, chains_of


class Layout(NamedTuple):
    """A checked embedding. Its qubits are numbered by their place in `qubits`, which lists them chain by chain."""

    qubits: Ints  # each one's number on the chip
    owners: Ints
    parents: Ints  # a spanning tree of each chain; a parent comes before its children, and a root is its own parent
    inner: Ints  # (2, n): the couplers within chains
    outer: Ints  # (2, n): the couplers that stand for a coupler of the model
    carried: Ints  # for each outer coupler, which one, in the order of `Graph.edges`


def lay_out(source: Graph, chip: Graph, owners: Ints, labels: Sequence[Hashable]) -> Layout:
    """Raises EmbeddingError unless every variable has a connected chain that touches those of its neighbours."""
    qubits, parents = _spanning_trees(chip, owners, labels)
    owners = owners[qubits]
    couplers = np.stack(chip.induced(qubits).edges())
    low, high = owners[couplers]  # in order, since qubits are listed chain by chain
    first, second = source.edges()
    wanted, offered = first * source.order + second, low * source.order + high
    if not (met := np.isin(wanted, offered)).all():
        edge = np.argmin(met)
        raise EmbeddingError(f"no coupler joins the chains of {labels[first[edge]]!r} and {labels[second[edge]]!r}")
    useful = np.isin(offered, wanted)
    carried = np.searchsorted(wanted, offered[useful])
    return Layout(qubits, owners, parents, couplers[:, low == high], couplers[:, useful], carried)


def _spanning_trees(chip: Graph, owners: Ints, labels: Sequence[Hashable]) -> tuple[Ints, Ints]:
    tails = chip.tails
    within = (owners[tails] == owners[chip.heads]) & (owners[tails] != FREE)
    links: dict[int, list[int]] = {}
    for tail, head in zip(tails[within].tolist(), chip.heads[within].tolist(), strict=True):
        links.setdefault(tail, []).append(head)
    place: dict[int, int] = {}
    parents: list[int] = []
    for label, chain in zip(labels, chains_of(owners, len(labels)), strict=True):
        if not chain:
            raise EmbeddingError(f"{label!r} has no chain")
        reached = [chain[0]]
        place[chain[0]] = len(parents)
        parents.append(len(parents))
        for qubit in reached:
            for other in links.get(qubit, ()):
                if other not in place:
                    place[other] = len(parents)
                    parents.append(place[qubit])
                    reached.append(other)
        if len(reached) < len(chain):
            raise EmbeddingError(f"the chain of {label!r} is not connected")
    return np.array(list(place), dtype=np.int64), np.array(parents, dtype=np.int64)
