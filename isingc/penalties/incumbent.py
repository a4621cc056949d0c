"""Some feasible assignment, found cheaply. It only tightens the weights, and never changes what the model admits."""

import numpy as np

from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.ir.program import Program

_MOST_WALKERS, _MOST_STEPS = 64, 48
_ELEMENT_BUDGET, _OP_BUDGET = 4_000_000, 6_000


def incumbent(program: Program) -> Array | None:
    """The best feasible end of a few short descents, or None."""
    elements = max(1, sum(op.size for op in program.ops if not op.is_constant))
    walkers = min(_MOST_WALKERS, _ELEMENT_BUDGET // (8 * elements))
    steps = min(_MOST_STEPS, _OP_BUDGET // len(program.ops), _ELEMENT_BUDGET // (elements * max(walkers, 1)))
    first, counts = program.level_ranges
    movable = np.flatnonzero(counts > 1)
    if not (walkers and steps and len(movable)):
        return None
    rng, each = np.random.default_rng(0), np.arange(walkers)
    levels = program.random_levels(rng, walkers)
    levels = np.where(rng.random(levels.shape) * walkers <= each, levels, first[:, None])  # from all-lowest to random
    faults, energy, tried = np.full(walkers, np.inf), np.zeros(walkers), levels
    for _ in range(min(steps, 4 * len(movable))):
        outcome = run(program, tried)
        new_faults = outcome.violated.sum(axis=0)
        is_kept = (new_faults < faults) | ((new_faults == faults) & ((outcome.energy <= energy) | (faults > 0)))
        levels = np.where(is_kept, tried, levels)
        faults, energy = np.where(is_kept, new_faults, faults), np.where(is_kept, outcome.energy, energy)
        entry, tried = rng.choice(movable, walkers), levels.copy()
        tried[entry, each] = (tried[entry, each] + rng.integers(1, counts[entry])) % counts[entry]
    best = np.lexsort((energy, faults))[0]
    return levels[:, best] if faults[best] == 0 else None
