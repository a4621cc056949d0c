"""Proofs for items with too many bits to enumerate, read off the rows of their penalties.

A penalty is a sum of rows `left * right`. `is_never_negative` shows that it is at least 0 everywhere, and at least 1
where the item's own wall is broken. Where that wall is whole, each row is a whole number and at least 0 by itself, so
the penalty is 0 just where every row is, and at least 1 elsewhere. The other functions find those zeros, and compare
them with what the item is meant to allow. False always means "not proved", and nothing more.
"""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from isingc.circuit.polarity import FALSE_ONE, FALSE_ZERO
from isingc.ir.numbers import Array
from isingc.verify.items import Item, at


def _extremes(forms: Array) -> tuple[Array, Array]:
    return np.minimum(forms[:, :-1], 0).sum(1) + forms[:, -1], np.maximum(forms[:, :-1], 0).sum(1) + forms[:, -1]


def _are_whole(forms: Array) -> Array:
    return np.asarray((forms == np.rint(forms)).all(axis=1))


def _are_steps(forms: Array) -> Array:
    """Whether each is `a - b`: the indicator of a level of a wall, which is -1 just where the wall breaks."""
    lo, hi = _extremes(forms)
    return np.asarray((lo == -1) & (hi == 1) & (forms[:, -1] == 0) & _are_whole(forms))


class _Squares(NamedTuple):
    """The rows `e * (e - 1 + w)` for an indicator w, and `e * (e - 1) / 2`. They are 0 where e is 0, or e is 1 - w."""

    is_square: Array
    indicators: Array


def _squares(item: Item) -> _Squares:
    one = np.arange(item.left.shape[1]) == len(item.bits)
    is_halved = (2 * item.right == item.left - one).all(axis=1)
    indicators = np.where(is_halved[:, None], 0, item.right - item.left + one)
    lo, hi = _extremes(indicators)
    is_indicator = _are_steps(indicators) | ((lo >= 0) & (hi <= 1) & _are_whole(indicators))
    is_controlled = ~np.delete(indicators[:, :-1], item.wall, axis=1).any(axis=1)
    is_leading = np.arange(len(item.left)) < len(item.inputs)  # a later row can have this form by chance
    return _Squares(_are_whole(item.left) & is_indicator & is_controlled & is_leading, indicators)


def is_never_negative(item: Item) -> bool:
    """Only a break in a wall makes a row negative, and the rows `strength * later * (1 - earlier)` must pay for it."""
    is_square, indicators = _squares(item)
    left, right = item.left[~is_square], item.right[~is_square]
    if not (_are_whole(left) & _are_whole(right)).all():
        return False
    surplus = Counter[tuple[int, int]]()

    def charge(steps: Array, amounts: Array) -> None:
        pairs = zip(steps.argmax(axis=1).tolist(), steps.argmin(axis=1).tolist(), strict=True)
        for pair, amount in zip(pairs, amounts.tolist(), strict=True):
            surplus[pair] -= amount

    is_step = is_square & _are_steps(indicators)
    charge(indicators[is_step], np.ones(is_step.sum()))  # e * (e - 2) is at least -1
    for side, other in ((left, right), (right, left)):
        is_step = _are_steps(side)
        if not (is_step | (_extremes(side)[0] >= 0)).all():
            return False
        charge(side[is_step], _extremes(other)[1][is_step])
    is_later = (np.count_nonzero(left, axis=1) == 1) & (left[:, -1] == 0)
    holds = is_later & (np.count_nonzero(right, axis=1) == 2) & (right[:, -1] == 1) & (right.sum(axis=1) == 0)
    charge((right[holds] < 0) * 1 - (left[holds] > 0), -left[holds].sum(axis=1))
    surplus.subtract(pairwise(item.wall.tolist()))
    return min(surplus.values(), default=0) >= 0


def has_right_windows(item: Item) -> bool:
    """For the squared sums. In each case, the slack lets each input range over a window; is it the right one?"""
    source = item.source
    needed, tolerated = (source.needed_windows(), source.tolerated_windows()) if source else (None, None)
    if source is None or needed is None or tolerated is None:
        return False
    (weights,), (unit,) = source.number()
    forms, digits = item.inputs.copy(), item.outputs[source.steps :][: len(weights)]
    forms[:, digits] -= weights * unit
    goes_by_number = len(digits) > 0 and not source.steps
    # Where no output tells two cases apart, as with the sides of an excluded range, the first ancilla must.
    controls = item.wall if len(item.outputs) else item.ancillas[: needed.lo.shape[2] - 1]
    known = item.outputs if goes_by_number else controls
    cases = np.zeros((len(item.bits), len(known) + 1))
    cases[known] = np.eye(len(known), len(known) + 1, 1) if goes_by_number else 1 - np.tri(len(known), len(known) + 1)
    windows = _windows(item, forms, controls, known, cases) if _spell_a_range(weights) else None
    if windows is None:
        return False
    lo, hi, open_slack = windows
    which = np.arange(cases.shape[1])
    if goes_by_number:  # the number is 0, or one of its bits is set; several bits set must act as one does
        which = which.clip(max=1)
        if (open_slack[:, 1:] != open_slack[:, -1:]).any():
            return False
    if which[-1] + 1 != needed.lo.shape[2]:
        return False
    needs_lo, needs_hi, may_lo, may_hi = (end[0][:, which] for end in (*needed, *tolerated))
    covers = (needs_lo > needs_hi) | ((lo <= needs_lo) & (needs_hi <= hi))
    return bool((covers & (may_lo <= lo) & (hi <= may_hi)).all())


def _windows(item: Item, forms: Array, controls: Array, known: Array, cases: Array) -> tuple[Array, ...] | None:
    """The ends (forms, cases) of the values at which the penalty can be 0, and the slack bits that may then be set."""
    is_square, indicators = _squares(item)
    errors, slack = item.left[is_square], np.setdiff1d(item.ancillas, controls)
    if len(errors) != len(forms) or (np.count_nonzero(errors[:, slack], axis=0) > 1).any():
        return None

    # Every other row is a switch: in each case it is 0, or it holds some slack bits at 0.
    switches, switched = item.left[~is_square], item.right[~is_square]
    is_fixed = ~np.delete(switched[:, :-1], controls, axis=1).any(axis=1)
    held = switched[~is_fixed]
    if np.delete(switches[:, :-1], known, axis=1).any() or np.delete(held, slack, axis=1).any() or (held < 0).any():
        return None
    if len(known) > len(controls) and ((switches < 0).any() or is_fixed.any()):  # the cases then stand for their unions
        return None
    settings = at(switches, cases)
    if (settings < 0).any() or (settings[is_fixed] * at(switched[is_fixed], cases)).any():
        return None
    is_open = held[:, slack].T @ settings[~is_fixed] == 0

    lo, hi = np.zeros((2, len(forms), cases.shape[1]))
    spares = 1 - at(indicators[is_square], cases)
    for row, (error, form) in enumerate(zip(errors, forms, strict=True)):
        rests = (sign * error - form for sign in (1, -1))
        fits = [not np.delete(rest[:-1], np.concatenate([controls, slack])).any() for rest in rests]
        if not any(fits):
            return None
        # Where the row is 0, `form = sign * (0 or spare) - rest`.
        sign = -1 if fits[1] else 1  # both fit a constant form, which only a maximum has, and it subtracts its forms
        rest = sign * error - form
        used = np.flatnonzero(rest[slack])
        steps = np.vstack([sign * spares[row], -rest[slack[used], None] * is_open[used]])
        if not _spell_a_range(np.abs(steps)):
            return None
        base = -at(rest[None], cases)[0]
        lo[row], hi[row] = base + np.minimum(steps, 0).sum(axis=0), base + np.maximum(steps, 0).sum(axis=0)
    return lo, hi, is_open


def _spell_a_range(weights: Array) -> bool:
    """Whether the sums of subsets of each column leave no gap."""
    rising = np.sort(weights, axis=0)
    return bool((2 * rising <= 1 + rising.cumsum(axis=0)).all())


def is_right_all_or_nothing(item: Item) -> bool:
    """For a penalty that counts the inputs which are not at one end of their form, times a bit or its negation."""
    source, is_gate = item.source, len(item.outputs) > 0
    windows = source.windows() if source and len(item.outputs) == source.steps <= 1 else None
    if windows is None or windows.lo.shape != (1, 1, 1 + is_gate) or len(item.left) != 1 or len(item.ancillas):
        return False
    lo, hi = (end[0, 0, -1] for end in windows)  # where the constraint holds, or the gate's bit is set
    switch, misses = (item.left, item.right) if is_gate else (item.right, item.left)
    signs, form = np.sign(misses[0, :-1]), item.inputs[0, :-1]
    is_top = bool((signs == -np.sign(form)).all())
    if not (is_top or (signs == np.sign(form)).all()) or not form.any() or _extremes(misses)[0][0] != 0:
        return False
    end = _extremes(item.inputs)[is_top][0]
    nearest = end + np.abs(form[form != 0]).min() * (-1 if is_top else 1)  # every other state lies at or past this
    if not is_gate:
        is_alone = nearest < lo if is_top else nearest > hi
        is_on = switch[0, -1] >= 1 and not switch[0, :-1].any() and not item.gadget.is_graded
        return bool(is_on and is_alone and lo <= end <= hi)
    bit = np.arange(len(item.bits) + 1) == item.outputs[0]
    is_on = (switch[0] == (bit if is_top else np.append(0 * form, 1) - bit)).all()
    is_harmless = not item.polarities[item.outputs[0]] & (FALSE_ZERO if is_top else FALSE_ONE)
    return bool(is_on and is_harmless and min(end, nearest) < lo <= max(end, nearest))
