"""A circuit with its gadgets and weights: everything that the optimiser decided."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from isingc.errors import PrecisionError
from isingc.ir.numbers import Array
from isingc.penalties.assembly import as_bqm
from isingc.penalties.draft import Draft
from isingc.penalties.precision import check_precision
from isingc.penalties.weights import stakes

_MARGIN = 1 / 32  # of a stake, or of the median coefficient if that is more: how far above its stake a weight lies
_LEAST_STEP = 2**-30  # of the largest coefficient, so that rounding cannot swallow a margin


class Scales(NamedTuple):
    step: float  # the finest difference in the objective that matters
    lightest: float  # the least that a broken gadget costs; 0 if there are none
    heaviest: float


@dataclass(frozen=True, eq=False)
class Lowered:
    """Stakes, weights and the step are in units of `1 / draft.den`."""

    draft: Draft
    stakes: Array  # for each item; any weight above it is proved
    weights: Array
    step: float  # 0 if the objective is constant
    overridden: tuple[str, ...] = ()  # the constraints whose weights the user set

    @property
    def is_proved(self) -> bool:
        return bool((self.weights > self.stakes).all()) and (
            self.step > 0 or bool((self.weights >= self.draft.den).all())
        )

    @property
    def scales(self) -> Scales:
        den, weights = self.draft.den, self.weights if len(self.weights) else np.zeros(1)
        return Scales((self.step or den) / den, float(weights.min()) / den, float(weights.max()) / den)

    def bqm(self) -> Any:
        draft = self.draft
        return as_bqm(draft.quadratic(self.weights), draft.bits, draft.labels, draft.den)


def weighted(draft: Draft) -> Lowered:
    """With the smallest weights that the rules prove, or PrecisionError if float64 cannot hold the result."""
    objective, sizes = draft.objective, draft.sizes
    at_stake = stakes(draft.circuit, draft.gadgets, draft.penalty, objective)
    if not len(sizes):
        lowered = Lowered(draft, at_stake, at_stake + draft.den, 0)
    elif draft.is_on_grid:
        step = float(np.gcd.reduce(sizes.astype(np.int64)))
        margins = np.maximum(1, np.floor(np.maximum(at_stake, np.median(sizes[:10_000])) * _MARGIN / step))
        lowered = Lowered(draft, at_stake, step * (np.floor(at_stake / step) + margins), step)
    else:
        # Eight significant bits, so that a weight times a penalty stays exact.
        step = float(max(np.median(sizes[:10_000]) * _MARGIN, sizes.max() * _LEAST_STEP))
        mantissa, exponent = np.frexp(at_stake * (1 + _MARGIN) + step)
        lowered = Lowered(draft, at_stake, np.ldexp(np.ceil(mantissa * 256) / 256, exponent), step)
    check_precision(draft, lowered.weights, at_stake)
    return lowered


def with_firm_pins(lowered: Lowered) -> Lowered:
    """Doubles each pin's weight until it outweighs what mending one of its bits can cost, if float64 can hold that.

    A proved weight keeps only ground states right. A sudoku's clue would cost less to break than any other move, and
    annealers would settle in full grids that ignore the clues.
    """
    draft = lowered.draft
    is_pin = np.repeat(np.array([gadget.is_pin for gadget in draft.gadgets], bool), np.diff(draft.starts))
    if not is_pin.any():
        return lowered
    least, most = draft.quadratic(np.where(is_pin, 0, lowered.weights)).flip_costs()
    rows = np.flatnonzero(is_pin[draft.penalty.owners] & (draft.penalty.right.lengths == 0))
    misses, mending = draft.penalty.left[rows], lowered.weights / 2
    costs = np.where(misses.coef.data > 0, -least[misses.cols], most[misses.cols])
    np.maximum.at(mending, draft.penalty.owners[rows][misses.rows], costs)
    weights = np.ldexp(lowered.weights, np.frexp(mending / lowered.weights)[1])
    try:
        check_precision(draft, weights, lowered.stakes)
    except PrecisionError:
        return lowered
    return replace(lowered, weights=weights)
