"""A circuit with its gadgets and weights: everything that the optimiser decided."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from isingc.errors import PrecisionError
from isingc.ir.numbers import Array
from isingc.penalties.assembly import as_bqm
from isingc.penalties.precision import check_precision
from isingc.penalties.unweighted import UnweightedModel
from isingc.penalties.weights import weight_bounds

_MARGIN = 1 / 32  # of a bound, or of the median coefficient if that is more: how far above its bound a weight lies
_LEAST_STEP = 2**-30  # of the largest coefficient, so that rounding cannot swallow a margin


class Scales(NamedTuple):
    step: float  # the finest difference in the objective that matters
    lightest: float  # the least that a broken gadget costs; 0 if there are none
    heaviest: float


@dataclass(frozen=True, eq=False)
class WeightedModel:
    """Bounds, weights and the step are in units of `1 / unweighted.den`."""

    unweighted: UnweightedModel
    weight_bounds: Array  # for each item; any weight above it is proved
    weights: Array
    step: float  # 0 if the objective is constant
    overridden: tuple[str, ...] = ()  # the constraints whose weights the user set

    @property
    def is_proved(self) -> bool:
        return bool((self.weights > self.weight_bounds).all()) and (
            self.step > 0 or bool((self.weights >= self.unweighted.den).all())
        )

    @property
    def scales(self) -> Scales:
        den, weights = self.unweighted.den, self.weights if len(self.weights) else np.zeros(1)
        return Scales((self.step or den) / den, float(weights.min()) / den, float(weights.max()) / den)

    def bqm(self) -> Any:
        unweighted = self.unweighted
        return as_bqm(unweighted.quadratic(self.weights), unweighted.bits, unweighted.labels, unweighted.den)


def choose_weights(unweighted: UnweightedModel) -> WeightedModel:
    """With the smallest weights that the rules prove, or PrecisionError if float64 cannot hold the result."""
    objective, sizes = unweighted.objective, unweighted.sizes
    bounds = weight_bounds(unweighted.circuit, unweighted.gadgets, unweighted.penalty, objective)
    if not len(sizes):
        weighted = WeightedModel(unweighted, bounds, bounds + unweighted.den, 0)
    elif unweighted.is_on_grid:
        step = float(np.gcd.reduce(sizes.astype(np.int64)))
        margins = np.maximum(1, np.floor(np.maximum(bounds, np.median(sizes[:10_000])) * _MARGIN / step))
        weighted = WeightedModel(unweighted, bounds, step * (np.floor(bounds / step) + margins), step)
    else:
        # Eight significant bits, so that a weight times a penalty stays exact.
        step = float(max(np.median(sizes[:10_000]) * _MARGIN, sizes.max() * _LEAST_STEP))
        mantissa, exponent = np.frexp(bounds * (1 + _MARGIN) + step)
        weighted = WeightedModel(unweighted, bounds, np.ldexp(np.ceil(mantissa * 256) / 256, exponent), step)
    check_precision(unweighted, weighted.weights, bounds)
    return weighted


def with_firm_pins(weighted: WeightedModel) -> WeightedModel:
    """Doubles each pin's weight until it outweighs what mending one of its bits can cost, if float64 can hold that.

    A proved weight keeps only ground states right. A sudoku's clue would cost less to break than any other move, and
    annealers would settle in full grids that ignore the clues.
    """
    unweighted = weighted.unweighted
    is_pin = np.repeat(np.array([gadget.is_pin for gadget in unweighted.gadgets], bool), np.diff(unweighted.starts))
    if not is_pin.any():
        return weighted
    least, most = unweighted.quadratic(np.where(is_pin, 0, weighted.weights)).flip_costs()
    rows = np.flatnonzero(is_pin[unweighted.penalty.owners] & (unweighted.penalty.right.lengths == 0))
    misses, mending = unweighted.penalty.left[rows], weighted.weights / 2
    costs = np.where(misses.coef.data > 0, -least[misses.cols], most[misses.cols])
    np.maximum.at(mending, unweighted.penalty.owners[rows][misses.rows], costs)
    weights = np.ldexp(weighted.weights, np.frexp(mending / weighted.weights)[1])
    try:
        check_precision(unweighted, weights, weighted.weight_bounds)
    except PrecisionError:
        return weighted
    return replace(weighted, weights=weights)
