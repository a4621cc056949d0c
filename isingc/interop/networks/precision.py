"""Where a folded layer meets something that is not linear, and becomes an expression: the only place that rounds."""

from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from isingc.interop.networks import weights
from isingc.interop.networks.affine import Affine, Tensor, tidy
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds, check_shape
from isingc.model.arithmetic import gather
from isingc.model.builtins import const
from isingc.model.context import here
from isingc.model.expr import Expr

_DENSE_SHARE = 0.25  # of weights that are not zero, from which a matrix product beats picking the inputs
_SHORT_DENOMINATOR = 10**9


@dataclass
class Precision:
    """Of one pass through a network."""

    weight_bits: int | None = None
    levels: int | None = None
    ceilings: dict[str, Fraction] = field(default_factory=dict)  # by node, the top level of a Relu

    relus: dict[str, list[Expr]] = field(default_factory=dict)  # by node, the results of those with no ceiling
    layers: list[Op] = field(default_factory=list)  # the ops that the pass made from folded layers

    def expression(self, x: Tensor) -> Expr:
        """The tensor's value. With `weight_bits`, all its weights and biases are multiples of one step."""
        if not isinstance(x, Affine):
            return const(x)
        columns, row_weights = _padded_rows(x)
        if self.weight_bits and columns.shape[1] > 1:
            step = weights.best_step(row_weights, self.weight_bits)
            sums = self._sums(x, columns, weights.rounded(row_weights, float(step), self.weight_bits))
            return (sums + np.rint(x.offset / float(step))) * step
        scales, units = weights.factored(row_weights)
        sums = self._sums(x, columns, units)
        scaled = sums if (scales == 1).all() else sums * tidy(scales).reshape(x.shape)
        return scaled + x.offset if x.offset.any() else scaled

    def rank(self, x: Affine, cuts: Array, strict: Array | bool = False) -> Expr:
        """How many of the rising cuts each element reaches, or exceeds where `strict`.

        Each neuron's scale and bias move into its cuts, so neither is rounded, whatever its digits.
        """
        columns, row_weights = _padded_rows(x)
        if self.weight_bits:
            scales = weights.best_scales(row_weights, self.weight_bits)
            units = weights.rounded(row_weights, scales[:, None], self.weight_bits)
        else:
            scales, units = weights.factored(row_weights)
        sums = self._sums(x, columns, units)
        check_shape((*x.shape, len(cuts)))
        own_cuts = (cuts - x.offset[..., None]) / scales.reshape(*x.shape, 1)
        if sums.op.is_curved:
            flags = enumerate(np.broadcast_to(strict, cuts.shape))
            return const([(sums.__gt__ if flag else sums.__ge__)(tidy(own_cuts[..., k])) for k, flag in flags]).sum(0)
        least = _least_passing(own_cuts, strict, bounds(sums.op).den)
        if (least.data == least.data[..., :1]).all():  # as for a Sign that no sum can bring to 0
            return (sums >= const(least[..., 0])) * len(cuts)
        return Expr(ops.Rank((sums.op,), x.shape, here(), least))

    def largest(self, x: Affine, windows: Array) -> Affine:
        """The maximum over each row of flat positions.

        A scale and bias that a window shares come out of the maximum, so that a later threshold still absorbs them.
        """
        columns, row_weights = _padded_rows(x)
        scales, units = weights.factored(row_weights)
        gains, offsets = scales[windows], x.offset.ravel()[windows]
        if self.weight_bits or (gains != gains[..., :1]).any() or (offsets != offsets[..., :1]).any():
            return Affine.of(self.expression(x).flatten()[windows].max(-1))
        return Affine.of(self._sums(x, columns, units).flatten()[windows].max(-1)) * gains[..., 0] + offsets[..., 0]

    def staircase(self, x: Affine, cuts: Array, lo: Fraction, hi: Fraction) -> Expr:
        """From `lo` to `hi`, one even step up at each cut."""
        return self.rank(x, cuts) * ((hi - lo) / len(cuts)) + lo

    def midpoints(self, lo: Fraction, hi: Fraction) -> list[Fraction]:
        """Between the `levels` evenly spaced values from `lo` to `hi`."""
        assert self.levels
        return [lo + (hi - lo) * Fraction(2 * k + 1, 2 * self.levels - 2) for k in range(self.levels - 1)]

    def _sums(self, x: Affine, columns: Array, units: Array) -> Expr:
        used, where = np.unique(columns[units != 0], return_inverse=True)
        if not len(used):
            return const(np.zeros(x.shape, int))
        columns = np.where(units != 0, columns, used[0])
        if columns.shape[1] == 1:
            sums = _picked(x.sources, columns.reshape(x.shape))
            sums = sums if (units == 1).all() else sums * units.reshape(x.shape)
        elif len(where) >= _DENSE_SHARE * len(units) * len(used):
            matrix = np.zeros((len(units), len(used)))
            matrix[np.nonzero(units)[0], where] = units[units != 0]
            sums = (const(matrix) @ _picked(x.sources, used)).reshape(x.shape)
        else:
            sums = (_picked(x.sources, columns) * units).sum(-1).reshape(x.shape)
        self.layers.append(sums.op)
        return sums


def _padded_rows(x: Affine) -> tuple[Array, Array]:
    """Each row's columns and weights, padded with zeros to one length."""
    matrix = x.matrix.copy()
    matrix.eliminate_zeros()
    matrix.sort_indices()
    lengths = np.diff(matrix.indptr)
    shape = len(lengths), int(lengths.max(initial=1))
    check_shape(shape)
    filled = np.arange(shape[1]) < lengths[:, None]
    columns, row_weights = np.zeros(shape, np.int64), np.zeros(shape)
    columns[filled], row_weights[filled] = matrix.indices, matrix.data
    return columns, row_weights


def _picked(sources: tuple[Op, ...], columns: Array) -> Expr:
    """These columns, from only the sources that hold one."""
    sizes = np.array([source.size for source in sources])
    owners = np.searchsorted(np.cumsum(sizes), columns, side="right")
    needed = np.isin(np.arange(len(sources)), owners)
    dropped = np.cumsum(np.where(needed, 0, sizes))
    return Expr(gather(tuple(sources[k] for k in np.flatnonzero(needed)), columns - dropped[owners]))


def _least_passing(cuts: Array, strict: Array | bool, den: int) -> Numbers:
    """The least multiple of 1/den that passes each cut."""
    early = den if den < _SHORT_DENOMINATOR else 1  # scaled before it is tidied, a cut such as 1/3 lands on the grid
    scaled = Numbers.of(tidy(cuts * early)) * Numbers.of(den // early)
    above, reached = scaled.floor() + Numbers.of(1), scaled.ceiling_on(1)
    return Numbers(np.where(strict, above.data, reached.data), den)
