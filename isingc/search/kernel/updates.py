"""Keeps every value up to date as entries change, touching only what changes. A move is then kept or undone."""

import math

from isingc.flat import Kind
from isingc.flat.logic import FLOAT_MARGIN
from isingc.search.kernel.layout import ABOVE_CAP, BELOW_ZERO, OFF_ZERO, QUADRATIC, Walker, inlined

VARIABLE, AT_LEAST, EQUAL, RANK, FLOOR, REMAINDER, PRODUCT, MAX, ARGMAX, SELECT, LOOKUP, ROW, *_CURVES = map(int, Kind)
LOG_SUM_EXP, SIGMOID, TANH, EXP, LOG, SQRT, HYPERBOLA, ERF = _CURVES

# Work is counted, not timed, so that a seed fixes the result. These are rough costs, in updates of one sum.
NODE_WORK, CURVE_WORK, _SEARCH_WORK, _SUMS_PER_BLOCK_WORK = 3, 10, 6, 4

_DUST = FLOAT_MARGIN / 2  # a miss this small is rounding error
_LARGEST_POWER, _LEAST_POSITIVE = 200.0, 1e-100  # keep values finite, so that they can be subtracted again

_DE_BRUIJN = 0x077CB531
_BIT_PLACES = tuple(sorted(range(32), key=lambda place: (_DE_BRUIJN << place & 0xFFFFFFFF) >> 27))


@inlined
def _lowest_bit(word: int) -> int:
    return _BIT_PLACES[((word & -word) * _DE_BRUIJN & 0xFFFFFFFF) >> 27]


@inlined
def wake(w: Walker, number: int) -> None:
    w.stale[number >> 5] |= 1 << (number & 31)
    w.stale_words[number >> 10] |= 1 << (number >> 5 & 31)


@inlined
def wake_run(w: Walker, first: int, last: int) -> None:
    for word in range(first >> 5, (last >> 5) + 1):
        w.stale[word] |= (2 << min(last - 32 * word, 31)) - (1 << max(first - 32 * word, 0))
        w.stale_words[word >> 5] |= 1 << (word & 31)


@inlined
def assign(w: Walker, entry: int, level: float) -> None:
    """Takes effect at the next `propagate`."""
    if w.entries[entry].level != level:
        w.entries[entry].level = level
        wake(w, entry)


@inlined
def propagate(w: Walker) -> None:
    """Evaluates the stale nodes in order. A node wakes only later ones, so each is evaluated once."""
    run, work = w.run[0], 0
    for top in range(len(w.stale_words)):
        while w.stale_words[top]:
            word = 32 * top + _lowest_bit(w.stale_words[top])
            while w.stale[word]:
                number = 32 * word + _lowest_bit(w.stale[word])
                w.stale[word] &= w.stale[word] - 1
                node = w.nodes[number]
                value = _evaluate(w, number)
                work += NODE_WORK
                if value != node.value:
                    work += _change(w, number, value)
            w.stale_words[top] &= w.stale_words[top] - 1
    run.work += work + len(w.stale_words)


@inlined
def _change(w: Walker, number: int, value: float) -> int:
    """Passes a node's new value on to its sums, and returns the work."""
    run, node = w.run[0], w.nodes[number]
    change = value - node.value
    node.value = value
    if not node.is_changed:
        node.is_changed = 1
        w.changed[run.changed] = number
        run.changed += 1
    if number >= run.first_miss:
        run.penalty_change += change * w.misses[number - run.first_miss].weight
        if number >= run.first_cap:
            run.excess_change += change
    block, size, at = node.block, node.block_size, node.block_at
    if size:
        for i in range(size):
            w.totals[block + i] += change * w.blocks[at + i]
        wake_run(w, w.sums[block].owner, w.sums[block + size - 1].owner)
    for i in range(node.links, node.links_end):
        link = w.links[i]
        old = w.totals[link.to]
        new = old + change * link.coef
        w.totals[link.to] = new
        target = w.sums[link.to]
        if not (old and new) if target.is_point else max(old, new) > target.below and min(old, new) < target.above:
            wake(w, target.owner)
    work: int = NODE_WORK + node.links_end - node.links + size // _SUMS_PER_BLOCK_WORK
    return work


@inlined
def _evaluate(w: Walker, number: int) -> float:
    node = w.nodes[number]
    kind = node.kind
    a: float = w.totals[node.first]
    if kind == AT_LEAST:
        return 1.0 if a >= 0 else 0.0
    if kind == VARIABLE:
        return float(w.entries[number].level)
    if kind == EQUAL:
        return 1.0 if a == 0 else 0.0
    if kind == BELOW_ZERO:
        return -a if a < -_DUST else float(-max(a, 0.0) * w.run[0].rebate)
    if kind == OFF_ZERO:
        return abs(a) if abs(a) > _DUST else 0.0
    if kind == ABOVE_CAP:
        return float(max(a - w.run[0].cap, 0.0))
    if kind == PRODUCT:
        return float(a * w.totals[node.first + 1])
    if kind == LOOKUP:
        place = 0.0
        for axis in range(node.arity):
            length = w.tables[node.table + axis]
            place = place * length + min(max(w.totals[node.first + axis], 0.0), length - 1)
        return float(w.tables[node.table + node.arity + int(place)])
    if kind == SELECT:
        return float(w.totals[node.first + 1 + int(min(max(a, 0.0), node.arity - 2.0))])
    if kind == RANK:
        lo, hi = node.table, node.table_end
        while lo < hi:
            middle = (lo + hi) >> 1
            lo, hi = (middle + 1, hi) if w.tables[middle] <= a else (lo, middle)
        return float(lo - node.table)
    if kind in (FLOOR, REMAINDER):
        quotient: float = a // w.tables[node.table]
        return quotient if kind == FLOOR else float(a - quotient * w.tables[node.table])
    if kind == QUADRATIC:
        return float(node.saved + _quadratic_change(w))
    if kind == ROW:
        return _find_row(w, number)
    if kind <= LOG_SUM_EXP:
        return _compare_arguments(w, number)
    w.run[0].work += CURVE_WORK
    return _apply_curve(kind, a)


@inlined
def _quadratic_change(w: Walker) -> float:
    """For changes d since the saved values: `d @ fields + d @ S @ d / 2`."""
    run, total, work = w.run[0], 0.0, 0
    for place in range(run.changed):
        node = w.nodes[w.changed[place]]
        length, pull = node.pairs_end - node.pairs, 0.0
        if length <= _SEARCH_WORK * run.changed:
            for i in range(node.pairs, node.pairs_end):
                other = w.nodes[w.pairs[i].to]
                pull += w.pairs[i].coef * (other.value - other.saved)
        else:
            for each in range(run.changed):
                other = w.nodes[w.changed[each]]
                if other.pairs_end > other.pairs:
                    pull += _find_pair(w, node.pairs, length, w.changed[each]) * (other.value - other.saved)
        work += min(length, _SEARCH_WORK * run.changed)
        total += (node.value - node.saved) * (node.field + pull / 2)
    run.work += work
    return total


@inlined
def _find_pair(w: Walker, start: int, length: int, number: int) -> float:
    """The coefficient in a row of pairs, or 0."""
    place = 0
    while length > 1:
        half = length >> 1
        place += half if w.pairs[start + place + half].to <= number else 0
        length -= half
    pair = w.pairs[start + place]
    return float(pair.coef) if pair.to == number else 0.0


@inlined
def largest_argument(w: Walker, number: int) -> int:
    node = w.nodes[number]
    best: int = node.first
    for i in range(node.first + 1, node.first + node.arity):
        if w.totals[i] > w.totals[best]:
            best = i
    w.run[0].work += node.arity
    return best


@inlined
def _compare_arguments(w: Walker, number: int) -> float:
    node, best = w.nodes[number], largest_argument(w, number)
    top: float = w.totals[best]
    if node.kind != LOG_SUM_EXP:
        return top if node.kind == MAX else float(best - node.first)
    total = 0.0
    for i in range(node.arity):
        total += math.exp(w.totals[node.first + i] - top)
    w.run[0].work += node.arity * CURVE_WORK // 2
    return top + math.log(total)


@inlined
def _find_row(w: Walker, number: int) -> float:
    node = w.nodes[number]
    lo, hi = 0, int((node.table_end - node.table) // node.arity)
    while lo < hi:
        middle, gap = (lo + hi) >> 1, 0.0
        for i in range(node.arity):
            gap = w.tables[node.table + middle * node.arity + i] - w.totals[node.first + i]
            if gap:
                break
        if not gap:
            return float(middle)
        lo, hi = (middle + 1, hi) if gap < 0 else (lo, middle)
        w.run[0].work += NODE_WORK
    return 0.0


@inlined
def _apply_curve(kind: int, a: float) -> float:
    if kind == SIGMOID:
        return 1 / (1 + math.exp(min(-a, _LARGEST_POWER)))
    if kind == TANH:
        return math.tanh(a)
    if kind == EXP:
        return math.exp(min(a, _LARGEST_POWER))
    if kind == ERF:
        return math.erf(a)
    if kind == SQRT:
        return math.sqrt(max(a, 0.0))
    positive = max(a, _LEAST_POSITIVE)
    return math.log(positive) if kind == LOG else -1 / positive


@inlined
def settle(w: Walker, is_kept: bool) -> None:
    """Keeps the move or undoes it, by copying between the current and the saved values of all that it touched."""
    run = w.run[0]
    source, target = (w.totals, w.saved_totals) if is_kept else (w.saved_totals, w.totals)
    copied, copied_end = 0, 0  # the nodes of one layer share a block, which is copied once
    for place in range(run.changed):
        number = w.changed[place]
        node = w.nodes[number]
        node.is_changed = 0
        block, size = node.block, node.block_size
        if size and (block < copied or block + size > copied_end):
            copied, copied_end = block, block + size
            for i in range(size):
                target[block + i] = source[block + i]
        for i in range(node.links, node.links_end):
            target[w.links[i].to] = source[w.links[i].to]
        if is_kept:
            _keep(w, number)
        else:
            node.value = node.saved
            if node.kind == VARIABLE:
                w.entries[number].level = node.saved
    run.changed, run.penalty_change, run.excess_change = 0, 0.0, 0.0


@inlined
def _keep(w: Walker, number: int) -> None:
    run, node = w.run[0], w.nodes[number]
    if node.kind == VARIABLE and not w.entries[number].is_unrecorded:
        w.entries[number].is_unrecorded = 1
        w.unrecorded[run.unrecorded] = number
        run.unrecorded += 1
    for i in range(node.pairs, node.pairs_end):
        w.nodes[w.pairs[i].to].field += w.pairs[i].coef * (node.value - node.saved)
    run.work += node.pairs_end - node.pairs
    if number >= run.first_miss:
        miss, is_fault = w.misses[number - run.first_miss], number < run.first_cap
        if is_fault:
            run.miss += (max(node.value, 0.0) - max(node.saved, 0.0)) * miss.unit
        if node.saved <= 0 < node.value:
            miss.place = run.violated
            w.violated[run.violated] = number
            run.violated += 1
            run.faults += is_fault
        elif node.value <= 0 < node.saved:
            run.violated -= 1
            run.faults -= is_fault
            last = w.violated[run.violated]
            w.violated[miss.place] = last
            w.misses[last - run.first_miss].place = miss.place
    node.saved = node.value


@inlined
def forget(w: Walker) -> None:
    """Makes every node stale and zero, which also clears the rounding errors that sums of floats have gathered."""
    run = w.run[0]
    for i in range(len(w.sums)):
        w.totals[i] = w.saved_totals[i] = w.sums[i].const
    for number in range(len(w.nodes)):
        w.nodes[number].value = w.nodes[number].saved = w.nodes[number].field = 0.0
    wake_run(w, 0, len(w.nodes) - 1)
    run.violated, run.faults, run.miss = 0, 0, 0.0
