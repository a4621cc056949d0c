"""Blind changes to an assignment. Each keeps the closed groups whole."""

import math

from isingc.search.kernel.chance import below, uniform
from isingc.search.kernel.layout import Walker, inlined
from isingc.search.kernel.updates import assign

_PEEK_WORK = 1
_NEARBY = 5  # places


@inlined
def any_entry(w: Walker) -> int:
    return int(w.members[below(w, len(w.members))])


@inlined
def move_entry(w: Walker, entry: int, level: float) -> None:
    """In a closed group, an entry that holds the level takes this one's in exchange."""
    mover = w.entries[entry]
    if mover.is_closed:
        size = mover.group_size
        place = below(w, size)
        for _ in range(size):
            other = w.members[mover.group + place]
            w.run[0].work += _PEEK_WORK
            if w.entries[other].level == level:
                assign(w, other, mover.level)
                break
            place = place + 1 if place + 1 < size else 0
    assign(w, entry, level)


@inlined
def other_level(w: Walker, entry: int) -> float:
    """Half of the time any other level, as suits a category; else a step of any size, as suits a number."""
    node, level = w.nodes[entry], float(w.entries[entry].level)
    count: float = node.hi - node.lo + 1
    if count == 2:
        return float(node.lo + node.hi - level)
    chance = uniform(w)
    if chance < 0.5:
        step = 1.0 + math.floor(2 * chance * (count - 1))
    else:
        step = math.floor(count ** (abs(4 * chance - 3) ** 2) * (1 - 1e-12))
        step = max(step, 1.0) if chance < 0.75 else count - max(step, 1.0)
    return level + step if level + step <= node.hi else level + step - count


@inlined
def unlike_entry(w: Walker, entry: int) -> int:
    """Another of its group, with another level if one is found. In a sparse vector that takes many looks."""
    mover, other = w.entries[entry], entry
    for _ in range(2 * mover.group_size):
        other = w.members[mover.group + below(w, mover.group_size)]
        w.run[0].work += _PEEK_WORK
        if w.entries[other].level != mover.level:
            break
    return other


@inlined
def nearby_entry(w: Walker, entry: int) -> int:
    """One a few places away in its group. In a plan over time, those are the ones that can make up for it."""
    mover, distance = w.entries[entry], 1 + below(w, 1 + below(w, _NEARBY))
    place = mover.place + (distance if below(w, 2) else -distance)
    return int(w.members[mover.group + min(max(place, 0), mover.group_size - 1)])


@inlined
def swap(w: Walker, entry: int, other: int) -> None:
    level = w.entries[entry].level
    assign(w, entry, w.entries[other].level)
    assign(w, other, level)


@inlined
def transfer(w: Walker, entry: int, other: int) -> None:
    """One entry hands the other some or all of what it has; or, now and then, both move the same way."""
    way = below(w, 4)
    step = (w.nodes[entry].lo if way == 0 else other_level(w, entry)) - w.entries[entry].level
    level = w.entries[other].level + (step if way == 1 else -step)
    if other != entry and not w.entries[entry].is_closed and w.nodes[other].lo <= level <= w.nodes[other].hi:
        assign(w, entry, w.entries[entry].level + step)
        assign(w, other, level)


@inlined
def _reverse(w: Walker, first: int, last: int) -> None:
    for i in range((last - first + 1) >> 1):
        swap(w, w.members[first + i], w.members[last - i])


@inlined
def _stretch(w: Walker, size: int) -> tuple[int, int, int]:
    """The ends of a random stretch, and where its second part begins. One part is usually short."""
    first, last = below(w, size), below(w, size)
    first, last = min(first, last), max(first, last)
    short = min(1 + below(w, 1 + below(w, _NEARBY)), last - first)
    return first, last, first + short if below(w, 2) else last + 1 - short


@inlined
def reorder(w: Walker, entry: int, is_rotation: bool) -> None:
    """Reverses a stretch of the group (2-opt), or moves its one end to the other (insertion), perhaps reversed."""
    start = w.entries[entry].group
    first, last, cut = _stretch(w, w.entries[entry].group_size)
    skipped = below(w, 4)
    for part in range(0 if is_rotation else 2, 3):
        if part == 2 or part != skipped:
            _reverse(w, start + (cut if part == 1 else first), start + (cut - 1 if part == 0 else last))
    w.run[0].work += _PEEK_WORK * (last - first)


@inlined
def relabel(w: Walker, entry: int, is_rotation: bool) -> None:
    """`reorder` on the levels, for a sequence that is written as each item's position."""
    mover, lo = w.entries[entry], w.nodes[entry].lo
    first, last, cut = _stretch(w, int(min(w.nodes[entry].hi - lo + 1, 2.0**31)))
    if mover.is_closed and w.nodes[entry].hi - lo == 1:  # exchanging 0 and 1 would change a count
        return
    for place in range(mover.group_size):
        other = w.members[mover.group + place]
        level = w.entries[other].level - lo
        if first <= level <= last:
            rotated = level + (last + 1 - cut if level < cut else first - cut)
            assign(w, other, lo + (rotated if is_rotation else first + last - level))
    w.run[0].work += _PEEK_WORK * mover.group_size
