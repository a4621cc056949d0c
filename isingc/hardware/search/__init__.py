"""Finding chains: the choice among the methods, and of the best result."""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from isingc.clock import Clock
from isingc.errors import EmbeddingError
from isingc.hardware.graphs import FREE, Ints
from isingc.hardware.ising import Ising
from isingc.hardware.physical import strain
from isingc.hardware.search.bounds import obstacle
from isingc.hardware.search.pieces import search_in_pieces
from isingc.hardware.search.problem import Found, Problem
from isingc.hardware.search.running import Runner
from isingc.hardware.search.strategy import Strategy
from isingc.hardware.targets import Target

_ADVICE = "try a larger or better connected chip, a smaller model, or a higher effort"


def find_chains(
    logical: Ising, target: Target, seed: int, effort: float, clock: Clock, executor: Executor | None, progress: bool
) -> tuple[Ints, str]:
    """Each qubit's variable, and the name of the method that found them."""
    source = logical.graph()
    model = f"the model ({source.order:,} variables, {source.size:,} couplers)"
    if reason := obstacle(Problem(source, target.couplers, target.lattice)):
        raise EmbeddingError(f"{model} does not fit {target}: {reason}", hint="try a larger chip or a smaller model")
    owners, method = np.full(target.couplers.order, FREE), "direct"
    core, coupled = logical.without_lone_spins()
    lone = np.flatnonzero(source.degrees == 0)
    if len(coupled):
        with Runner(clock, executor, progress) as runner:

            def search(model: Ising, chip: Target) -> Found | None:
                return Strategy(
                    model.graph(), partial(strain, model, chip.couplers), chip, seed, effort, runner
                ).search()

            found = search(core, target) or search_in_pieces(core, target, search)
            if found is None and not clock.left:
                raise EmbeddingError(f"time ran out before {model} was embedded on {target}", hint="allow more time")
        if found is None or found.qubits + len(lone) > len(owners):
            raise EmbeddingError(f"{model} does not fit {target}, as far as the search can tell", hint=_ADVICE)
        owners, method = np.where(found.owners == FREE, FREE, coupled[found.owners]), found.method
    # Variables without couplers take free qubits beside the others, which keeps the picture compact.
    chip, free = target.couplers, np.flatnonzero(owners == FREE)
    crowd = np.bincount(chip.tails, owners[chip.heads] != FREE, chip.order)
    owners[free[np.argsort(-crowd[free], kind="stable")[: len(lone)]]] = lone
    return owners, method
