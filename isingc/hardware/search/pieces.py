"""A chip in several pieces. The searches keep to one piece, so the model's own components are shared among them."""

from collections.abc import Callable

import numpy as np

from isingc.hardware.graphs import FREE, Ints
from isingc.hardware.ising import Ising
from isingc.hardware.search.bounds import obstacle
from isingc.hardware.search.problem import Found, Problem
from isingc.hardware.targets import Target

Search = Callable[[Ising, Target], Found | None]

_CRUMBS = 0.05  # if the other pieces are a smaller share of the chip than this, they are stranded qubits and no help


def search_in_pieces(model: Ising, target: Target, search: Search) -> Found | None:
    """For a model that `search` could not place on the chip as a whole."""
    pieces = [piece for piece in target.couplers.components() if len(piece) > 1]
    if sum(map(len, pieces[1:])) < _CRUMBS * len(target.qubits):
        return None
    owners, methods = np.full(len(target.qubits), FREE), set()

    def place(components: list[Ints]) -> bool:
        """All together on the first piece that has room for them, or else half by half."""
        variables = np.sort(np.concatenate(components))
        group = model.induced(variables)
        for piece in pieces:
            free = piece[owners[piece] == FREE]
            if len(free) < len(variables):
                continue
            chip = target.induced(free)
            if not obstacle(Problem(group.graph(), chip.couplers, None)) and (found := search(group, chip)):
                owners[free] = np.where(found.owners == FREE, FREE, variables[found.owners])
                methods.add(found.method)
                return True
        half = len(components) // 2
        return half > 0 and place(components[:half]) and place(components[half:])

    return Found(owners, ", ".join(sorted(methods))) if place(model.graph().components()) else None
