"""From samples to assignments: each entry whose bits spell no value is settled greedily."""

from collections.abc import Mapping

import numpy as np

from isingc.ir.numbers import Array
from isingc.sampling.scoring import Assignments, Scorer

_WORK = 10**8  # in the scorer's array elements: about a fifth of a second
_ENTRIES_PER_TRIAL = 2**24  # bounds the memory of the assignments that are compared at once


def repair(scorer: Scorer, levels: Array, candidates: Mapping[int, Array], rng: np.random.Generator) -> Assignments:
    """Settles the entries marked -1, first to last, each on the candidate that the program likes best.

    `candidates[entry]` says which levels each sample allows. An entry holds a random candidate until its turn, and
    keeps it if the budget runs out first. Everything else that a sample says is dropped, and worked out afresh.
    """
    levels, pending = levels.copy(), levels < 0
    allowed = {}
    for entry in np.flatnonzero(pending.any(1)).tolist():
        allowed[entry] = candidates[entry] | ~candidates[entry].any(0)
        samples = np.flatnonzero(pending[entry])
        choices = allowed[entry][:, samples]
        levels[entry, samples] = (choices * (1 + rng.random(choices.shape))).argmax(0)
    current, work = scorer.assess(levels), 0
    while pending.any():
        samples, entries, options = _next_trials(pending, allowed)
        work += scorer.work(len(samples)) + len(samples) * len(levels)
        if work > _WORK:
            break
        pending[entries, samples] = False
        for part in np.array_split(np.arange(len(samples)), 1 + len(samples) * len(levels) // _ENTRIES_PER_TRIAL):
            trials = current.levels[:, samples[part]]
            trials[entries[part], np.arange(len(part))] = options[part]
            tried = scorer.assess(trials)
            order = tried.ranking()
            owners, first = np.unique(samples[part][order], return_index=True)
            current.improve(owners, tried.take(order[first]))
    return current


def _next_trials(pending: Array, allowed: Mapping[int, Array]) -> tuple[Array, Array, Array]:
    """The sample, entry and level of each candidate for each sample's first pending entry."""
    waiting = np.flatnonzero(pending.any(0))
    turns = pending[:, waiting].argmax(0)
    trials = []
    for entry in np.unique(turns).tolist():
        samples = waiting[turns == entry]
        options, which = np.nonzero(allowed[entry][:, samples])
        trials.append([samples[which], np.full(len(which), entry), options])
    samples, entries, options = np.concatenate(trials, axis=1)
    return samples, entries, options
