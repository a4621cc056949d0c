"""Aimed changes: a wish that some sum were different is passed down the graph, until it reaches an entry."""

import math

from isingc.search.kernel.chance import below, uniform
from isingc.search.kernel.layout import ABOVE_CAP, Walker, inlined
from isingc.search.kernel.updates import (
    AT_LEAST,
    EQUAL,
    FLOOR,
    LOG_SUM_EXP,
    MAX,
    NODE_WORK,
    PRODUCT,
    RANK,
    SELECT,
    VARIABLE,
    largest_argument,
)

_ROUNDING = 1e-9


@inlined
def wish_of(w: Walker, number: int) -> tuple[int, float]:
    """The sum of a miss, and the change that would clear it."""
    node = w.nodes[number]
    return node.first, -node.value if node.kind == ABOVE_CAP else -w.totals[node.first]


@inlined
def worsened_miss(w: Walker) -> int:
    """One of the misses that the move has raised, with odds that follow what it costs; or -1."""
    run, chosen, total = w.run[0], -1, 0.0
    for place in range(run.changed):
        number = w.changed[place]
        node = w.nodes[number]
        if number >= run.first_miss and node.value > max(node.saved, 0.0):
            cost = (node.value - node.saved) * w.misses[number - run.first_miss].weight
            total += cost
            if uniform(w) * total <= cost:
                chosen = number
    run.work += run.changed
    return chosen


@inlined
def pursue(w: Walker, which: int, need: float) -> tuple[int, float]:
    """An entry that the move has not touched, and a level for it that should change the sum by about `need`; or -1."""
    while need:
        term = _helpful_term(w, which, need)
        if term < 0:
            break
        number = w.terms[term].to
        node = w.nodes[number]
        step = min(max(need / w.terms[term].coef, node.lo - node.value), node.hi - node.value)
        if node.kind == VARIABLE:
            whole = max(math.ceil(abs(step) - _ROUNDING), 1)
            return number, node.value + (whole if step > 0 else -whole)
        which, need = _pass_down(w, number, step)
    return -1, 0.0


@inlined
def _helpful_term(w: Walker, which: int, need: float) -> int:
    """A random term that has room to move the right way. Random looks come first, since a scan favours some terms."""
    first, count = w.sums[which].terms, int(w.sums[which].terms_end - w.sums[which].terms)
    place = 0
    for look in range(2 * count):
        place = below(w, count) if look < count else place + 1 if place + 1 < count else 0
        term = w.terms[first + place]
        node = w.nodes[term.to]
        w.run[0].work += NODE_WORK
        if not node.is_changed and (node.value < node.hi if need * term.coef > 0 else node.value > node.lo):
            return int(first + place)
    return -1


@inlined
def _pass_down(w: Walker, number: int, step: float) -> tuple[int, float]:
    """One of a node's arguments, and how it should change for the node to move by `step`."""
    node = w.nodes[number]
    kind, first = node.kind, node.first
    a = w.totals[first]
    which = first + below(w, node.arity)
    if kind == AT_LEAST or (kind == EQUAL and step > 0):
        return first, -a if step > 0 else -a - 1
    if kind == RANK:
        cut = node.table + int(node.value)
        return first, w.tables[cut] - a if step > 0 else w.tables[cut - 1] - 1 - a
    if kind == FLOOR:
        return first, step * w.tables[node.table]
    if kind == MAX:
        if step < 0 or below(w, 2):
            which = largest_argument(w, number)
        return which, node.value + step - w.totals[which]
    if kind == PRODUCT:
        if not w.totals[2 * first + 1 - which]:
            which = 2 * first + 1 - which
        factor = w.totals[2 * first + 1 - which]
        return which, step / factor if factor else 1.0
    if kind >= LOG_SUM_EXP:  # these all rise
        return which, step
    if kind == SELECT:
        if below(w, 2):
            return first + 1 + int(min(max(a, 0.0), node.arity - 2.0)), step
        which = first
    target = w.sums[which]  # nothing is known of the rest, so any other value may do
    return which, target.lo + (uniform(w) * (target.hi - target.lo + 1)) // 1 - w.totals[which]
