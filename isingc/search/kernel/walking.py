"""The loop of the local search: propose, update, and keep or undo.

It has three styles, which suit different programs:

- `PRICED` anneals the objective plus a price on each miss. A price rises while its constraint is violated, and all fall
  while none is, so the walk stays near the boundary, where optima lie.
- `CAPPED` never lets the objective rise above a cap, and anneals the misses. Each answer lowers the cap.
- `BREAKOUT` treats the cap as one more constraint, and goes only downhill. Whenever it is stuck, the constraints that
  are violated gain weight (Morris's breakout method, as in Feasibility Jump).

The temperature is steered so that a set share of the uphill moves is accepted, and each kind of move gets time as it
proves useful. So nothing depends on a program's units.
"""

import math

from isingc.search.kernel.chance import below, uniform
from isingc.search.kernel.layout import Walker, inlined
from isingc.search.kernel.moves import (
    any_entry,
    move_entry,
    nearby_entry,
    other_level,
    relabel,
    reorder,
    swap,
    transfer,
    unlike_entry,
)
from isingc.search.kernel.repairs import pursue, wish_of, worsened_miss
from isingc.search.kernel.updates import forget, propagate, settle, wake_run

PRICED, CAPPED, BREAKOUT = range(3)

# A chain goes on to repair what its first change broke, and is judged as a whole.
CHANGE, CHANGE_CHAIN, REPAIR, REPAIR_CHAIN, SWAP, SWAP_CHAIN, IMITATE, TRANSFER, NEAR_TRANSFER, *_REORDERS = range(13)
REVERSE, ROTATE, REVERSE_LEVELS, ROTATE_LEVELS = _REORDERS
KINDS_OF_MOVE = ROTATE_LEVELS + 1

_MOVE_WORK = 25
_LONGEST_CHAIN = 12
_MOVES_PER_REVIEW = 400
_MEMORY = 0.95  # of what each kind of move has achieved, from one review to the next
_EVEN_SHARE = 0.15  # of the time, which all kinds get whatever they achieve
_COOLING = 0.03  # for each uphill move that is accepted; the temperature wavers by about its square root
_PRICE_STEP = 0.02
_FORGETTING = 1.001  # each rise in weight is this much larger than the last, so old ones fade
_WEIGHT_RANGE = 1e9
_LEVEL = 1e-12  # a change that is smaller than this share of the objective is rounding error


def walk(w: Walker, until: int) -> bool:
    """Goes on until the work reaches `until`; a pause changes nothing. True if no better assignment can exist."""
    run, objective = w.run[0], len(w.sums) - 1
    is_forced = False  # the update that is pending is no move, and must be kept
    while is_forced or run.work < until:
        if run.work >= run.next_refresh:
            run.next_refresh, is_forced = run.work + run.refresh_period, True
            forget(w)
            _rescale_weights(w)
        kind = CHANGE if is_forced else _draw_kind(w)
        is_chain = kind in (CHANGE_CHAIN, REPAIR_CHAIN, SWAP_CHAIN)
        started, links = run.work, 1 + below(w, 1 + below(w, _LONGEST_CHAIN)) if is_chain else 0
        allowance = -run.temperature * math.log(uniform(w))
        change, is_kept, which, need = 0.0, is_forced, 0, 0.0
        if kind in (REPAIR, REPAIR_CHAIN):
            which, need = wish_of(w, w.violated[below(w, run.violated)]) if run.violated else (objective, -run.step)
        elif not is_forced:
            _propose(w, kind)
        while True:
            if need:
                entry, level = pursue(w, which, need)
                if entry >= 0:
                    move_entry(w, entry, level)
            propagate(w)
            change = _cost_change(w)
            is_kept = is_forced or change <= allowance
            if is_kept or not links:
                break
            broken, links = worsened_miss(w), links - 1
            if broken < 0:
                break
            which, need = wish_of(w, broken)
        has_moved = run.changed > 0
        settle(w, is_kept)
        run.work += _MOVE_WORK
        if not is_forced:
            _learn(w, kind, change if has_moved else math.inf, is_kept, run.work - started)
        is_forced = is_kept and _record(w)
        if run.best_miss == 0 and run.best_objective <= run.floor:
            return True
    return False


@inlined
def _draw_kind(w: Walker) -> int:
    chance, kind = uniform(w), 0
    for each in range(KINDS_OF_MOVE - 1):
        kind += w.moves[each].odds < chance
    return kind


@inlined
def _propose(w: Walker, kind: int) -> None:
    entry = any_entry(w)
    if kind >= REVERSE_LEVELS:
        relabel(w, entry, kind == ROTATE_LEVELS)
    elif kind >= REVERSE:
        reorder(w, entry, kind == ROTATE)
    elif kind <= CHANGE_CHAIN:
        move_entry(w, entry, other_level(w, entry))
    else:
        other = nearby_entry(w, entry) if kind == NEAR_TRANSFER else unlike_entry(w, entry)
        if kind >= TRANSFER:
            transfer(w, entry, other)
        elif kind == IMITATE:  # in a sparse vector, this clears a bit as often as it sets one
            entry, other = (entry, other) if below(w, 2) else (other, entry)
            move_entry(w, entry, w.entries[other].level)
        else:
            swap(w, entry, other)


@inlined
def _cost_change(w: Walker) -> float:
    run, objective = w.run[0], len(w.sums) - 1
    if run.style == CAPPED and abs(run.excess_change) > run.step / 2:
        return math.inf if run.excess_change > 0 else -math.inf
    change: float = run.price * run.penalty_change
    if run.style == PRICED:
        change += w.totals[objective] - w.saved_totals[objective]
        return change if abs(change) > _LEVEL * abs(w.totals[objective]) else 0.0
    return change if abs(change) > _LEVEL * run.increment else 0.0


@inlined
def _learn(w: Walker, kind: int, change: float, is_kept: bool, work: int) -> None:
    """Adjusts the temperature, the weights and the choice of moves."""
    run, move = w.run[0], w.moves[kind]
    move.tried += 1
    move.spent += work
    move.gained += change < 0
    if run.style == BREAKOUT:
        run.stalled = 0 if change < 0 else run.stalled + 1
    else:
        run.stalled += 1
        if 0 < change < math.inf:
            if not run.temperature:
                run.temperature = change * run.acceptance
            run.temperature *= 1 - _COOLING if is_kept else 1 + _COOLING * run.acceptance
    if run.stalled >= run.patience:
        run.stalled = 0
        _raise_weights(w)
    run.next_review -= 1
    if run.next_review <= 0:
        run.next_review = _MOVES_PER_REVIEW
        run.acceptance = run.hot * (run.cold / run.hot) ** (run.work / run.budget)
        _share_time(w)


@inlined
def _raise_weights(w: Walker) -> None:
    run = w.run[0]
    if run.style == CAPPED:
        return
    if run.rebate:
        for i in range(len(w.misses)):
            value = w.nodes[run.first_miss + i].value
            if value:
                w.misses[i].weight *= 1 + _PRICE_STEP if value > 0 else 1 / (1 + _PRICE_STEP)
        run.work += len(w.misses)
        return
    for place in range(run.violated):
        miss = w.misses[w.violated[place] - run.first_miss]
        miss.weight += miss.unit * run.increment if run.style == BREAKOUT else miss.weight * _PRICE_STEP
        miss.weight = min(miss.weight, miss.unit * _WEIGHT_RANGE**2)
    run.work += run.violated
    if run.style == BREAKOUT:
        run.increment = min(run.increment * _FORGETTING, _WEIGHT_RANGE)
    elif not run.violated:
        run.price = max(run.price / (1 + _PRICE_STEP), 1 / _WEIGHT_RANGE)


@inlined
def _rescale_weights(w: Walker) -> None:
    """Folds the common factors into the weights, and keeps those within a range from which they can soon return."""
    run = w.run[0]
    factor, heaviest = run.price / run.increment, 0.0
    for i in range(len(w.misses)):
        w.misses[i].weight *= factor
        heaviest = max(heaviest, w.misses[i].weight / w.misses[i].unit)
    for i in range(len(w.misses)):
        miss = w.misses[i]
        least = 1.0 if run.style == BREAKOUT else max(heaviest * 1e-4, 1 / _WEIGHT_RANGE)
        miss.weight = min(max(miss.weight, miss.unit * least), miss.unit * _WEIGHT_RANGE**2)
    run.price, run.increment = 1.0, 1.0


@inlined
def _share_time(w: Walker) -> None:
    """Each kind of move gets time in proportion to the downhill moves that it finds for its work."""
    rates, total = 0.0, 0.0
    for kind in range(KINDS_OF_MOVE):
        rates += w.moves[kind].gained / w.moves[kind].spent
    for kind in range(KINDS_OF_MOVE):
        move = w.moves[kind]
        share = move.gained / move.spent / (rates + 1e-300) + _EVEN_SHARE / KINDS_OF_MOVE
        total += share * move.tried / move.spent
        move.odds = total
        if move.tried > 1:
            move.tried, move.spent, move.gained = move.tried * _MEMORY, move.spent * _MEMORY, move.gained * _MEMORY
    for kind in range(KINDS_OF_MOVE):
        w.moves[kind].odds /= total


@inlined
def _record(w: Walker) -> bool:
    """Notes the assignment if it is the best so far. True if that lowers the cap, which leaves an update pending."""
    run = w.run[0]
    objective = w.totals[len(w.sums) - 1]
    miss = max(run.miss, _LEVEL) if run.faults else 0.0
    if miss > run.best_miss or (miss == run.best_miss and objective > run.best_objective - run.step / 2):
        return False
    run.best_miss, run.best_objective, run.found_at = miss, objective, run.work
    for place in range(run.unrecorded):
        entry = w.entries[w.unrecorded[place]]
        entry.best, entry.is_unrecorded = entry.level, 0
    run.unrecorded = 0
    if miss or run.style == PRICED or objective - run.step >= run.cap:
        return False
    run.cap = objective - run.step
    wake_run(w, run.first_cap, len(w.nodes) - 1)
    return True
