"""A model with its weights: everything that the compiler decided."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from isingc.errors import PrecisionError
from isingc.ir.numbers import Array
from isingc.penalties.assembly import as_bqm
from isingc.penalties.centring import centre_objective
from isingc.penalties.integers import find_scale
from isingc.penalties.precision import check_precision
from isingc.penalties.swamping import check_objective
from isingc.penalties.unweighted import UnweightedModel
from isingc.penalties.weight_rules import Bounds, bound_weights
from isingc.penalties.weight_rules.lagrangian import bound_by_lagrangian

_MARGIN = 1 / 32  # of a bound, or of the median coefficient if that is more: how far above its bound a weight lies
_LEAST_STEP = 2**-30  # of the largest coefficient, so that rounding cannot swallow a margin
_MEDIAN_OF = 10_000  # coefficients, which is plenty


class Scales(NamedTuple):
    """In the units of the BQM's energies."""

    step: float  # the finest difference in the objective that matters
    lightest: float  # the least that a broken gadget costs; 0 if there are none
    heaviest: float


@dataclass(frozen=True, eq=False)
class WeightedModel:
    """Bounds, weights and the step are in units of `1 / unweighted.den`. The weights may be any, proved or not."""

    unweighted: UnweightedModel
    weight_bounds: Array  # for each item; any weight above it is proved
    weights: Array
    step: float  # 0 if the objective is constant
    overridden: tuple[str, ...] = ()  # the constraints whose weights the user set
    bias_bits: int | None = None  # the width of the signed integers that the biases must be
    scale: Fraction = Fraction(1)  # energies are the objective times this
    rules: dict[str, int] = field(default_factory=dict)  # by weight rule, the items whose bound it set
    weight_scale: float = 1  # what the user multiplied the other weights by
    is_tuned: bool = False  # the BQM also has multipliers, so these weights alone do not give it

    @property
    def den(self) -> int:
        """What a weight, or a term of `unweighted.objective`, is divided by in the BQM."""
        return int(self.unweighted.den / self.scale)

    @property
    def is_reweighted(self) -> bool:
        return bool(self.overridden) or self.weight_scale != 1 or self.is_tuned

    @property
    def is_proved(self) -> bool:
        return (
            not self.is_tuned
            and bool((self.weights > self.weight_bounds).all())
            and (self.step > 0 or bool((self.weights >= self.unweighted.den).all()))
        )

    @property
    def scales(self) -> Scales:
        den, weights = self.den, self.weights if len(self.weights) else np.zeros(1)
        return Scales((self.step or self.unweighted.den) / den, float(weights.min()) / den, float(weights.max()) / den)

    def bqm(self) -> Any:
        model = self.unweighted
        return as_bqm(model.quadratic(self.weights), model.bits, model.labels, self.den)


def choose_weights(model: UnweightedModel, bias_bits: int | None = None) -> WeightedModel:
    """With the smallest weights that the rules prove.

    Raises:
        PrecisionError: If float64, or signed integers of `bias_bits` bits, cannot hold the biases.
    """
    check_objective(model)
    model, bounds = centre_and_bound(model)
    try:
        return _weigh_above(model, bounds, bias_bits)
    except PrecisionError:
        # This rule takes a linear program, so it is kept for integers that are too narrow without it.
        if not (bias_bits and model.gadgets and model.is_on_grid):
            raise
        priced = bound_by_lagrangian(model)
        if priced.max() >= bounds.values.max():
            raise
    return _weigh_above(model, Bounds(priced, {"Lagrangian": len(priced)}), bias_bits)


def _weigh_above(model: UnweightedModel, proved: Bounds, bias_bits: int | None) -> WeightedModel:
    bounds, rules = proved
    sizes = model.objective.sizes if model.objective.span else model.written.sizes
    typical = float(np.median(sizes[:_MEDIAN_OF])) if len(sizes) else 0
    if not len(sizes):
        step, weights = 0.0, bounds + model.den
    elif model.is_on_grid:
        step = model.step
        # Whole steps keep the biases' common factor, which narrow integers need. Otherwise half a step will do.
        unit = step if bias_bits or step % (2 * model.grain) else step / 2
        margins = 0 if bias_bits else np.floor(np.maximum(bounds, typical) * _MARGIN / unit)
        weights = unit * (np.floor(bounds / unit) + np.maximum(margins, 1))
    else:
        step = max(typical * _MARGIN, float(sizes.max()) * _LEAST_STEP)
        mantissas, exponents = np.frexp(bounds * (1 + _MARGIN) + step)
        weights = np.ldexp(np.ceil(mantissas * 256) / 256, exponents)  # so short that its products stay exact
    return _check_and_scale(WeightedModel(model, bounds, weights, step, bias_bits=bias_bits, rules=rules))


def centre_and_bound(model: UnweightedModel) -> tuple[UnweightedModel, Bounds]:
    """With the objective centred, unless it gives lower bounds as it was written."""
    centred = centre_objective(model) if model.gadgets and not model.centred else None
    candidates = [(each, bound_weights(each)) for each in (centred, model) if each]
    return min(candidates, key=lambda candidate: candidate[1].values.sum())


def _check_and_scale(weighted: WeightedModel) -> WeightedModel:
    model, weights = weighted.unweighted, weighted.weights
    scale = find_scale(model, weights, weighted.bias_bits) if weighted.bias_bits else weighted.scale
    check_precision(model, weights, weighted.weight_bounds)
    return replace(weighted, scale=scale)


def with_firm_pins(weighted: WeightedModel) -> WeightedModel:
    """Doubles each pin's weight until it outweighs what mending one of its bits can cost, if the biases allow.

    A proved weight keeps only ground states right. A sudoku's clue would cost less to break than any other move, and
    annealers would settle in full grids that ignore the clues.
    """
    model = weighted.unweighted
    is_pin = np.repeat(np.array([gadget.is_pin for gadget in model.gadgets], bool), np.diff(model.starts))
    if not is_pin.any():
        return weighted
    least, most = model.quadratic(np.where(is_pin, 0, weighted.weights)).flip_costs
    rows = np.flatnonzero(is_pin[model.penalty.owners] & (model.penalty.right.lengths == 0))
    misses, mending = model.penalty.left[rows], weighted.weights / 2
    costs = np.where(misses.coef.data > 0, -least[misses.cols], most[misses.cols])
    np.maximum.at(mending, model.penalty.owners[rows][misses.rows], costs)
    weights = np.ldexp(weighted.weights, np.frexp(mending / weighted.weights)[1])
    try:
        return _check_and_scale(replace(weighted, weights=weights))
    except PrecisionError:
        return weighted


def with_own_weights(weighted: WeightedModel, weights: Array, names: tuple[str, ...]) -> WeightedModel:
    """With weights that the user chose for the named constraints.

    Raises:
        PrecisionError: If they round the objective away, or give biases that are not integers of the width asked for.
    """
    model, bits = weighted.unweighted, weighted.bias_bits
    try:
        if (weights > weighted.weights).any():
            proved = choose_weights(model, bits).weights if weighted.is_reweighted else weighted.weights
            check_precision(model, np.maximum(weights, proved), weighted.weight_bounds)
        if bits:
            find_scale(model, weights, bits, weighted.scale)
    except PrecisionError as error:
        raise PrecisionError(error.message, error.loc, f"use a smaller{', whole' * bool(bits)} weight") from None
    return replace(weighted, weights=weights, overridden=(*weighted.overridden, *names))
