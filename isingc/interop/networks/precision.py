"""Where a folded layer meets something that is not linear, and becomes an expression: the only place that rounds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from isingc.interop.networks import weights
from isingc.interop.networks.affine import FOLDING_ERROR, Affine, Tensor, tidy
from isingc.interop.networks.rows import Rows
from isingc.interop.networks.staircases import count_cuts
from isingc.ir.floats import is_fixed_point
from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers, short_decimals
from isingc.ir.op import Op, bounds, check_shape
from isingc.model import ordering
from isingc.model.builtins import const, quantize
from isingc.model.expr import Expr

_LONG_DENOMINATOR = 2**40  # on a finer grid than this, float64 cannot place a cut
_LARGEST_ERROR = 1e-6  # of a cut, in steps of its grid; among 65,535 cuts, some come nearly this close by chance


class Clipped(NamedTuple):
    """`clip(x, lo, hi)`, with one limit for each element."""

    x: Affine
    lo: Array
    hi: Array

    @staticmethod
    def of(x: Affine, lo: Array | float = -np.inf, hi: Array | float = np.inf) -> "Clipped":
        return Clipped(x, np.broadcast_to(lo, x.shape), np.broadcast_to(hi, x.shape))


class Neurons(NamedTuple):
    """`clip(scales * sums + offsets, lo, hi)`, for scales above 0. Only the sums are in the model."""

    sums: Expr
    scales: Array
    offsets: Array
    lo: Array
    hi: Array


@dataclass
class Precision:
    """Of one pass through a network."""

    weight_bits: int | None = None
    levels: int | None = None
    step: Fraction | None = None
    ceilings: Mapping[str, Fraction] = field(default_factory=dict)  # by node, the top level of a Relu

    relus: dict[str, list[Affine]] = field(default_factory=dict)  # by node, the results of those with no ceiling
    layers: list[Op] = field(default_factory=list)  # the ops that the pass made from folded layers
    grids: dict[Op, int] = field(default_factory=dict)  # the denominators of what `levels` has rounded
    clips: dict[Op, tuple[Clipped, Array]] = field(default_factory=dict)  # each op is a clip, over its scales
    quantisers: dict[Op, tuple[Neurons, str]] = field(default_factory=dict)  # each op rounds neurons, in this mode
    softmaxes: dict[Op, tuple[Expr, Expr]] = field(default_factory=dict)  # each op is the ratio of these two

    def expression(self, x: Tensor) -> Expr:
        """The tensor's value. With `weight_bits`, all its weights and biases are multiples of one short fraction."""
        if not isinstance(x, Affine):
            return const(x)
        rows = Rows.of(x, self.grids)
        if self.weight_bits and not rows.is_elementwise:
            sums, scales, unit = self._round_to_unit(rows, self.weight_bits)
            multiples = np.rint(scales / float(unit)).reshape(x.shape)
            return (_times(sums, multiples) + np.rint(x.offset / float(unit))) * unit
        sums, scales = self._factor(rows)
        scaled = _times(sums, tidy(scales))
        return scaled + x.offset if x.offset.any() else scaled

    def split(self, x: Affine) -> tuple[Expr, Array]:
        """The tensor as an expression times scales above 0, which stay out of a product or a Relu with their digits."""
        rows = Rows.of(x, self.grids)
        if not self.weight_bits or rows.is_elementwise:
            sums, scales = self._factor(rows)
            biases = tidy(x.offset / scales)
            if (short := short_decimals(biases)) is not None:
                den = 0 if rows.in_table.any() else math.lcm(rows.den, short.den)
                return self._on_grid(sums + biases if biases.any() else sums, den), scales
        elif self._has_coarse_inputs(rows):
            sums, scales, _ = self._round_to_unit(rows, self.weight_bits)
            scales = scales.reshape(x.shape)
            biased = sums + const(np.rint(x.offset / scales * rows.den)) / rows.den
            return self._on_grid(biased, 0 if rows.in_table.any() else rows.den), scales
        return self.expression(x), np.ones(x.shape)

    def neurons(self, x: Affine) -> Neurons:
        """For what only compares the tensor with cuts. Neither a scale nor a bias is rounded, whatever its digits."""
        x, lo, hi = self.unclip(x)
        rows = Rows.of(x, self.grids)
        if not self.weight_bits:
            return Neurons(*self._factor(rows), x.offset, lo, hi)
        scales = rows.choose_scales(self.weight_bits)
        return Neurons(
            self._note(rows.round_weights(scales, self.weight_bits)), scales.reshape(x.shape), x.offset, lo, hi
        )

    def unclip(self, x: Affine) -> Clipped:
        """With a Relu or a Clip that gave the tensor taken off, so that a quantiser after it reads the layer's sums."""
        found = elementwise(x)
        if found is None or found.source not in self.clips:
            return Clipped.of(x)
        (inner, lo, hi), scales = self.clips[found.source]
        gains = found.gains / scales.ravel()[found.places]
        lo, hi = (tidy(limit.ravel()[found.places] * gains + x.offset) for limit in (lo, hi))
        return Clipped(inner.take(found.places) * gains + x.offset, lo, hi)

    def rank(self, x: Affine, cuts: Array, strict: Array | bool = False) -> Expr:
        """How many of the rising cuts each element reaches, or exceeds where `strict`."""
        return rank_neurons(self.neurons(x), cuts, strict)

    def largest(self, x: Affine, windows: Array) -> Affine:
        """The maximum over each row of flat positions.

        A scale and bias that a window shares come out of the maximum, so that a later threshold still absorbs them.
        """
        rows = Rows.of(x, self.grids)
        sums, scales = self._factor(rows)
        gains, offsets = scales.ravel()[windows], x.offset.ravel()[windows]
        is_rounded = self.weight_bits and not rows.is_elementwise
        if is_rounded or (gains != gains[..., :1]).any() or (offsets != offsets[..., :1]).any():
            return Affine.of(self.expression(x).flatten()[windows].max(-1))
        return Affine.of(sums.flatten()[windows].max(-1)) * gains[..., 0] + offsets[..., 0]

    def staircase(self, x: Affine, cuts: Array, lo: Fraction, hi: Fraction) -> Expr:
        """From `lo` to `hi`, one even step up at each cut."""
        rise = (hi - lo) / len(cuts)
        return self._on_grid(self.rank(x, cuts) * rise + lo, math.lcm(rise.denominator, lo.denominator))

    def midpoints(self, lo: Fraction, hi: Fraction) -> list[Fraction]:
        """Between the `levels` evenly spaced values from `lo` to `hi`."""
        assert self.levels
        return [lo + (hi - lo) * Fraction(2 * k + 1, 2 * self.levels - 2) for k in range(self.levels - 1)]

    def round_state(self, state: Expr) -> Expr:
        """To half the spacing of a gate's levels. Each product of gates would otherwise make a state's grid finer."""
        if not self.levels:
            return state
        den = 2 * (self.levels - 1)
        return self._on_grid(quantize(state, Fraction(1, den)), den)

    def multiply(self, a: Affine, b: Affine) -> Affine:
        """Element by element. A gate times a state is rounded as a state, for cells that a file spells out."""
        left, left_scales = self.split(a)
        right, right_scales = (left, left_scales) if a is b else self.split(b)
        product, scales = left * right, tidy(left_scales * right_scales)
        dens = [self.grids.get(each.op, 0) for each in (left, right)]
        if self.levels and any(dens) and (scales == 1).all() and not 0 < math.prod(dens) <= 2 * (self.levels - 1):
            return Affine.of(self.round_state(product))
        return Affine.of(self._on_grid(product, math.prod(dens))) * scales

    def _on_grid(self, value: Expr, den: int) -> Expr:
        self.grids[value.op] = den
        return value

    def _has_coarse_inputs(self, rows: Rows) -> bool:
        """Rounded activations give the digits back, so that a scale for each neuron does not pile up over layers."""
        return bool(self.levels and rows.den and rows.dense.any())

    def _round_to_unit(self, rows: Rows, bits: int) -> tuple[Expr, Array, Fraction]:
        """The sums, each neuron's scale, and a short fraction that divides the scales."""
        if self._has_coarse_inputs(rows):
            scales, unit = weights.best_multiples(rows.dense, bits)
        else:
            unit = weights.best_step(rows.dense if rows.dense.any() else rows.weights, bits)
            scales = np.full(len(rows.weights), float(unit))
        return self._note(rows.round_weights(scales, bits)), scales, unit

    def _factor(self, rows: Rows) -> tuple[Expr, Array]:
        scales, units = weights.factored(rows.weights)
        return self._note(rows.add_up(units)), scales.reshape(rows.shape)

    def _note(self, sums: Expr) -> Expr:
        self.layers.append(sums.op)
        return sums


class Elementwise(NamedTuple):
    """`source.flat[places] * gains`, for gains above 0."""

    source: Op
    places: Array
    gains: Array


def elementwise(x: Affine) -> Elementwise | None:
    """The tensor without its offset, if each element rises with one element of one source."""
    if len(x.sources) != 1 or (np.diff(x.matrix.indptr) != 1).any() or not (x.matrix.data > 0).all():
        return None
    return Elementwise(x.sources[0], x.matrix.indices.reshape(x.shape), x.matrix.data.reshape(x.shape))


def rank_neurons(neurons: Neurons, cuts: Array, strict: Array | bool) -> Expr:
    """As `Precision.rank`. Each neuron's scale, bias and limits move into its own cuts."""
    sums = neurons.sums
    kinds, which = np.unique(np.column_stack([part.ravel() for part in neurons[1:]]), axis=0, return_inverse=True)
    check_shape((len(kinds), len(cuts)))
    scales, offsets, lo, hi = kinds.T[..., None]
    always, never = np.where(strict, lo > cuts, lo >= cuts), np.where(strict, hi <= cuts, hi < cuts)
    own, which = (cuts - offsets) / scales, which.reshape(sums.shape)
    if sums.op.is_curved:
        return _rank_curved(sums, np.where(always, -np.inf, np.where(never, np.inf, tidy(own))), which, strict)
    limits = bounds(sums.op)
    least = _least_passing(own, FOLDING_ERROR * (np.abs(cuts) + np.abs(offsets)) / scales, strict, limits.den)
    beyond = limits.narrowed().peak + 1
    data = np.where(always, -1, never) * Numbers.of(beyond).data[None] + np.where(always | never, 0, least.data)
    return count_cuts(sums, Numbers(data, limits.den), which)


def _rank_curved(values: Expr, cuts: Array, which: Array, strict: Array | bool) -> Expr:
    is_open, flags = np.isfinite(cuts), np.broadcast_to(strict, cuts.shape[1])
    passed = const((cuts == -np.inf).sum(1)[which])
    if len(cuts) == 1 and is_open.sum() > 2:
        # A curve meets a fraction only at a plain point, such as sigmoid(0), and comes this close nowhere else.
        exact = Numbers.of(cuts[is_open]).fractions() + flags[is_open[0]] * Fraction(1, 10**40)
        return passed + Expr(ordering.rank(values.op, exact))
    for k in np.flatnonzero(is_open.any(0)):
        test = values.__gt__ if flags[k] else values.__ge__
        passed = passed + _times(test(np.where(is_open[:, k], cuts[:, k], 0)[which]), is_open[which, k] + 0)
    return passed


def _least_passing(cuts: Array, errors: Array, strict: Array | bool, den: int) -> Numbers:
    """For each cut, the least n for which n / den passes it. One within its error of the grid is on it."""
    if den < _LONG_DENOMINATOR and (np.abs(scaled := cuts * den) < FLOAT64_EXACT).all():
        is_on_grid = (np.abs(scaled - np.rint(scaled)) <= np.minimum(errors * den, _LARGEST_ERROR)) & ~is_fixed_point(
            scaled
        )
        scaled = np.where(is_on_grid, np.rint(scaled), scaled)
        return Numbers(np.where(strict, np.floor(scaled) + 1, np.ceil(scaled)).astype(np.int64))
    exact = Numbers.of(tidy(cuts)) * Numbers.of(den)
    return Numbers(np.where(strict, (exact.floor() + Numbers.of(1)).data, exact.ceiling_on(1).data))


def _times(x: Expr, factors: Array) -> Expr:
    """The language sees the order of curved values through one common factor, but not through an array of them."""
    if (factors == 1).all():
        return x
    return x * (factors.flat[0].item() if x.op.is_curved and (factors == factors.flat[0]).all() else factors)
