"""The rules that bound what breaking an item of a gadget can gain. Any weight above the least bound is sound.

A rule is a function from a model to a bound for each item, infinite where the rule does not apply. No penalty is ever
negative, and a broken item's is at least 1. There are two kinds of rule.

A *replacing* rule shows that a state which breaks one of its items is beaten, whatever else is broken. The global rule
is the only one. So a ground state breaks no item whose weight passes that rule's bound.

A *mending* rule has a way to mend the items that it bounds, which

1. leaves every other constraint and encoding as satisfied as it was, and
2. raises the objective by at most the sum of bound times penalty, whatever the bits that it does not move are.

By 1, the rules can mend one after another all that a ground state still breaks. That ends in the true state of a
feasible assignment, which has no penalty, and by 2 less energy. So nothing was broken.

Taking the least bound item by item needs one more fact. Where a rule mends several items only together (the lines of a
permutation, the partial sums of a row), no second rule may undercut it on just some of them. The permutation rule takes
bits that two rows read, in rows that the packing rule leaves alone; the cardinality and encoding rules take bits that
one row reads; the local rule takes nothing that a constraint depends on. Where the packing and cardinality rules meet,
both bound each item of the row by its slope times a cost per step, so the cheaper way of mending serves them all.

The Lagrangian rule is of neither kind, and is not in `RULES`. Its bounds are taken all together, or not at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from isingc.ir.numbers import Array
from isingc.penalties.unweighted import UnweightedModel
from isingc.penalties.weight_rules.cardinality import bound_by_cardinality
from isingc.penalties.weight_rules.encoding import bound_by_encoding
from isingc.penalties.weight_rules.global_gap import bound_by_global_gap
from isingc.penalties.weight_rules.local import bound_by_local_effect
from isingc.penalties.weight_rules.packing import bound_by_packing
from isingc.penalties.weight_rules.path import bound_by_path
from isingc.penalties.weight_rules.permutation import bound_by_permutation

_TIGHT_SHARE = 1 / 16  # of the objective's span; a costly rule hardly ever beats bounds below it


class Rule(NamedTuple):
    name: str
    bound: Callable[[UnweightedModel], Array]
    is_costly: bool = False  # it runs only while the rules before it leave some bound loose
    reads_rows: bool = False  # it bounds nothing in a model with no constraint and no one-hot group


RULES = (
    Rule("path", bound_by_path),
    Rule("permutation", bound_by_permutation, reads_rows=True),
    Rule("packing", bound_by_packing, reads_rows=True),
    Rule("cardinality", bound_by_cardinality, reads_rows=True),
    Rule("encoding", bound_by_encoding),
    Rule("local", bound_by_local_effect),
    Rule("global", bound_by_global_gap, is_costly=True),
)


class Bounds(NamedTuple):
    values: Array  # for each item, in the units of the model's objective
    counts: dict[str, int]  # by rule, the items whose bound it set


def bound_weights(model: UnweightedModel) -> Bounds:
    """The least bound that any rule proves for each item."""
    count, span = int(model.starts[-1]), model.objective.span
    if not count or not span:
        return Bounds(np.zeros(count), {})
    least, winners = np.full(count, np.inf), np.zeros(count, np.int64)
    for number, rule in enumerate(RULES):
        if rule.reads_rows and not len(model.rows.lo):
            continue
        if not rule.is_costly or least.max() > span * _TIGHT_SHARE:
            bounds = rule.bound(model)
            winners[bounds < least], least = number, np.minimum(least, bounds)
    wins = np.bincount(winners, minlength=len(RULES)).tolist()
    return Bounds(least, {rule.name: won for rule, won in zip(RULES, wins, strict=True) if won})
