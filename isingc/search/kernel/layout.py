"""The records and arrays that the inner loops work on."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

INLINED: list[Callable[..., Any]] = []


def inlined(function: Function) -> Function:
    """Marks a function that compiled code calls."""
    INLINED.append(function)
    return function


def _record(floats: str = "", longs: str = "", integers: str = "", indexes: str = "") -> np.dtype[Any]:
    """Indexes are unsigned, so that compiled code need not test them for being negative.

    Two of them must never be added: numba makes a float of such a sum when it meets a signed number.
    """
    kinds = (floats, np.float64), (longs, np.int64), (integers, np.int32), (indexes, np.uint32)
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], align=True)


# More kinds of node, which follow those of the graph. A miss has the amount by which its sum misses as its value.
QUADRATIC = 99
BELOW_ZERO, OFF_ZERO, ABOVE_CAP = 100, 101, 102

NODE = _record(
    floats="value saved field lo hi",  # `saved` is the value before the move that is being tried
    integers="kind arity table_end links_end pairs_end block_size is_changed",
    indexes="first table links pairs block block_at",
)
"""A node's arguments are the sums from `first` on. It is a term of the sums in `links`, and of those in its block: a
run of sums whose coefficients lie side by side in `blocks`, so that they are updated with vector instructions. If
it is a factor in the quadratic form, `pairs` is its row of the matrix, and `field` that row times the saved values."""

SUM = _record(floats="below above const lo hi", integers="terms_end is_point", indexes="owner terms")
"""The owner of a sum cannot change while the sum stays at or under `below`, or at or over `above`; or, if it tests
for one point, while the sum stays off zero."""

LINK = _record(floats="coef", indexes="to")

ENTRY = _record(floats="level best", integers="group_size is_closed is_unrecorded", indexes="group place")
"""`level` is where the move that is being tried puts it. Its group is a run of `members`, in which it has a place."""

MISS = _record(floats="weight unit", indexes="place")
"""`unit` makes the misses of different constraints comparable. `place` is where it is listed, while violated."""

MOVE = _record(floats="odds spent gained tried")

RUN = _record(
    floats="""temperature acceptance hot cold price increment rebate cap step floor
    penalty_change excess_change miss best_miss best_objective""",
    longs="random work budget found_at next_review next_refresh refresh_period stalled patience",
    integers="style first_miss first_cap changed violated faults unrecorded",
)


class Walker(NamedTuple):
    nodes: Any
    sums: Any  # the nodes' arguments, then the objective
    totals: Any  # the value of each sum
    saved_totals: Any
    links: Any  # by node
    terms: Any  # by sum
    pairs: Any  # by node, with `to` rising
    blocks: Any
    tables: Any
    entries: Any
    members: Any  # the entries that can move, group by group
    misses: Any  # for each node from `first_miss` on
    stale: Any  # a bit for each node that must be evaluated, in words of 32
    stale_words: Any  # a bit for each word that is not empty
    changed: Any  # the nodes that the move has changed
    violated: Any  # the misses that are not zero
    unrecorded: Any  # the entries that have changed since the best assignment was recorded
    moves: Any
    run: Any  # one record


TYPES = Walker(
    nodes=NODE,
    sums=SUM,
    totals=np.float64,
    saved_totals=np.float64,
    links=LINK,
    terms=LINK,
    pairs=LINK,
    blocks=np.float64,
    tables=np.float64,
    entries=ENTRY,
    members=np.uint32,
    misses=MISS,
    stale=np.int64,
    stale_words=np.int64,
    changed=np.uint32,
    violated=np.uint32,
    unrecorded=np.uint32,
    moves=MOVE,
    run=RUN,
)
