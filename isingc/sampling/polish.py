"""Annealing over the declared variables, with the program itself as the energy.

Each start founds a family of walkers that never meets another, so that what a start becomes is its own doing. The
search runs in rounds, each twice as long as the last. Every start gets the first two; after those, the walkers are
shared among ever fewer of the best starts.
"""

import math
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from isingc.ir.numbers import Array
from isingc.sampling.moves import Moves, relatives
from isingc.sampling.scoring import Assignments, Scorer

WORK = 8 * 10**9
"""The budget at an effort of 1, in the scorer's array elements."""

_ROUNDS = 5
_WITNESSES = 4  # an answer that fewer starts have reached earns one more round, beyond the budget
_STEPS_PER_ENTRY = 50
_FEWEST_STEPS, _MOST_WALKERS, _FEWEST_FAMILIES = 800, 4096, 4
_ENOUGH_WALKERS = 1024  # for a program with no more assignments than that
_MOVE_WORK, _MOVE_OVERHEAD = 8, 400_000  # for each entry of each walker, and for each step
_HOT, _COLD = 0.4, 0.05  # as shares of what a typical move changes
_SELECTION = 0.04  # the chance, at each step, that a walker gives way to a better relative
_COVERAGE = 200  # tries for each assignment that there is, after which more are no use
_PRICE_STEP, _PRICE_RANGE = 1.1, 1e6


class Plan(NamedTuple):
    walkers: int
    steps: list[int]  # of each round


def polish(
    scorer: Scorer,
    starts: Assignments,
    rng: np.random.Generator,
    *,
    teams: int = 1,
    effort: float = 1,
    progress: bool = False,
) -> Assignments:
    """The best that each start led to. The columns form `teams` equal groups, and each group gets the same work."""
    best = starts.copy()
    counts = scorer.program.level_ranges[1]
    space = 2 ** min(float(np.log2(counts).sum()), 62)
    if space == 1 or not scorer.program.roots:
        return best
    plan = _plan(scorer, space, effort)
    walkers = max(1, plan.walkers // teams)
    founders = min(len(best.energy) // teams, walkers)
    tried, settled_rounds = 0, 0
    for number, steps in enumerate(tqdm(plan.steps, "polishing", disable=None if progress else True, leave=False)):
        leader = best.first()
        halvings = 0 if number < 2 else min(number, _ROUNDS - 1)
        families = min(founders, max(_FEWEST_FAMILIES, founders >> halvings))
        chosen = best.ranking(teams)[:, :families].ravel()
        # The first round only descends, so that a start next to an optimum is not shaken away from it.
        temperatures = np.geomspace(_HOT if number else _COLD, _COLD, steps)
        best.improve(chosen, _anneal(scorer, best.take(chosen), walkers // families, temperatures, rng))
        tried += steps * plan.walkers
        answer = best.first()
        hits = best.hits(answer)
        settled_rounds = settled_rounds + 1 if leader.hits(answer)[0] else 0
        if (
            (hits.any() and not scorer.program.objective)
            or (number and tried > _COVERAGE * space)
            # The answer has stood for a while, and most starts share it or the budget is too small to better it.
            or (settled_rounds >= 3 and (hits.mean() >= 1 / 2 or sum(plan.steps) < len(counts)))
            or (number == len(plan.steps) - 2 and hits.sum() >= _WITNESSES)
        ):
            break
    return best


def _plan(scorer: Scorer, space: float, effort: float) -> Plan:
    """As many steps as the entries call for, then as many walkers as the budget leaves."""
    entries = len(scorer.program.level_ranges[1])
    per_step, per_walker = scorer.work(0) + _MOVE_OVERHEAD, scorer.elements + _MOVE_WORK * entries
    budget = WORK * effort
    steps = max(_FEWEST_STEPS, _STEPS_PER_ENTRY * entries) * math.sqrt(effort)
    # Calling the ops costs the same for any batch, so with very few walkers a step would be no cheaper.
    walkers = max((budget / steps - per_step) / per_walker, per_step / per_walker / 4, 2)
    walkers = math.ceil(min(walkers, _MOST_WALKERS * math.sqrt(effort), max(space, _ENOUGH_WALKERS)))
    steps = min(steps, budget / (per_step + per_walker * walkers))
    rounds = [int(steps * 2**number / (2**_ROUNDS - 1)) for number in range(_ROUNDS + 1)]
    return Plan(walkers, [length for length in rounds if length])


def _anneal(
    scorer: Scorer, starts: Assignments, family: int, temperatures: Array, rng: np.random.Generator
) -> Assignments:
    """The best assignment that each start's family visits.

    A walker's cost is its energy plus a price on each miss. While a family's leader is infeasible, the prices of what
    it misses rise; while it is feasible, all fall. So the family stays near the boundary, where optima lie.
    """
    families = len(starts.energy)
    everyone = np.arange(families * family)
    seen = starts.take(everyone // family)
    moves = Moves(scorer.program, rng, family)
    levels = seen.levels.copy()
    energy, misses = (each.copy() for each in scorer(levels))
    nearby = scorer(moves.propose(levels))
    scale = _typical(nearby.energy - energy)
    first_price = scale / _typical(nearby.misses - misses)
    prices = np.full((len(misses), families), first_price)

    def cost(energy: Array, misses: Array) -> Array:
        return np.asarray(
            energy + np.einsum("rf,rfw->fw", prices, misses.reshape(len(misses), families, family)).ravel()
        )

    for temperature in scale * temperatures:
        proposed = moves.propose(levels)
        scores = scorer(proposed)
        seen.improve(everyone, Assignments(proposed, scores.energy, scores.miss))
        before, after = cost(energy, misses), cost(*scores)
        accepted = after - before < temperature * rng.exponential(size=len(everyone))
        costs = np.where(accepted, after, before)
        challenged = np.flatnonzero(rng.random(len(everyone)) < _SELECTION)
        rivals = relatives(challenged, family, rng)
        beaten = costs[rivals] < costs[challenged]
        for state, change in (levels, proposed), (energy, scores.energy), (misses, scores.misses):
            np.copyto(state, change, where=accepted)
            state[..., challenged[beaten]] = state[..., rivals[beaten]]
        missed = misses[:, costs.reshape(families, family).argmin(1) + everyone[::family]] > 0
        prices *= _PRICE_STEP ** np.where(missed.any(0), missed, -1)
        prices.clip(first_price / _PRICE_RANGE, first_price * _PRICE_RANGE, out=prices)
    return seen.take(seen.ranking(families)[:, 0])


def _typical(changes: Array) -> float:
    sizes = np.abs(changes[changes != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0
