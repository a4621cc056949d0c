"""Proves that a state which breaks no gadget is right.

The bits are held by the penalties themselves, not by the gates that those stand for. So this proof owes nothing to what
the passes believed about ranges, about the states that can occur, or about errors that are harmless.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from ortools.sat.python import cp_model

from isingc.ir.numbers import Array
from isingc.verify import algebra
from isingc.verify.equivalence.miter import Claim, Miter
from isingc.verify.items import Item


def hold_zero_penalty(miter: Miter, item: Item) -> None:
    """Assumes that the item costs nothing. Its penalty has been proved never to be negative."""
    if not algebra.is_never_negative(item):  # its rows may cancel, so they are multiplied out; it has few bits
        square = 2 * item.left.T @ item.right
        both, count = square + square.T, len(item.bits)
        first, second = np.nonzero(np.triu(both[:count, :count], 1))
        products = map(miter.multiply, item.bits[first].tolist(), item.bits[second].tolist())
        linear = miter.add_up(item.bits, square.diagonal()[:count] + both[:count, count], square[count, count])
        miter.model.add(
            linear.expr + cp_model.LinearExpr.weighted_sum([*products], both[first, second].astype(int)) == 0
        )
        return
    # The item's own wall is whole, and then each row is 0 by itself.
    for earlier, later in pairwise(item.bits[item.wall].tolist()):
        miter.model.add_implication(miter.bits[later], miter.bits[earlier])
    for left, right in zip(item.left, item.right, strict=True):
        _hold_zero_product(miter, item.bits, left, right)


def _hold_zero_product(miter: Miter, bits: Array, left: Array, right: Array) -> None:
    def claim_zero(form: Array, top: int = 0) -> Claim:
        used, factor = np.flatnonzero(form[:-1]), 1 + bool((form % 1).any())
        return Claim(miter.add_up(bits[used], factor * form[used], factor * form[-1]), 0, top)

    if (left == right).all():
        miter.hold(claim_zero(left))
    elif (2 * right[:-1] == left[:-1]).all() and 2 * right[-1] == left[-1] - 1:
        miter.hold(claim_zero(left, 1))
    else:
        is_left = miter.model.new_bool_var("")
        miter.hold(claim_zero(left)._replace(given=[is_left]))
        miter.hold(claim_zero(right)._replace(given=[~is_left]))


def decode_levels(miter: Miter) -> Iterator[Claim]:
    """Ties the program's levels to the bits. Yields the claims that the bits spell levels at all."""
    forms = miter.artifact.readout.level_forms
    for level, value in zip(miter.levels, miter.read_bits(forms, miter.unweighted.bits), strict=True):
        if forms.den == 1 and level.lo <= value.lo and value.hi <= level.hi:
            miter.model.add(level.expr == value.expr)
        else:
            yield miter.tie_level(level, value, forms.den)


def claim_feasible(miter: Miter) -> Iterator[Claim]:
    for sums, den in miter.graph.watched[: len(miter.artifact.program.requirements)]:
        for holds in miter.translation.read(sums):
            yield miter.claim_equal(holds, den, miter.weigh([], [], 1), 1)


def claim_outputs(miter: Miter) -> Iterator[Claim]:
    program, readout = miter.artifact.program, miter.artifact.readout
    for name, (sums, den) in zip(program.outputs, miter.graph.watched[len(program.requirements) :], strict=True):
        forms = readout.output_forms[name][0]
        for ours, theirs in zip(
            miter.read_bits(forms, miter.unweighted.bits), miter.translation.read(sums), strict=True
        ):
            yield miter.claim_equal(ours, forms.den, theirs, den)
