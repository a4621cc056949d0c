"""A folded layer, neuron by neuron: the inputs that each one reads, and its weights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isingc.errors import ModelError
from isingc.interop.networks import weights as scaling
from isingc.interop.networks.affine import Affine
from isingc.ir import ops
from isingc.ir.numbers import Array
from isingc.ir.op import Op, Shape, check_shape
from isingc.model.arithmetic import gather
from isingc.model.builtins import const
from isingc.model.expr import Expr

_DENSE_SHARE = 0.25  # of weights that are not zero, from which a matrix product beats picking the inputs
_EXTRA_TABLE_BITS = 3  # only one entry of an embedding counts at a time, so these digits hardly widen a sum
_LARGEST_TABLE_ENTRY = 2**20  # in units of a neuron's scale


@dataclass(frozen=True, eq=False)
class Rows:
    """`columns` and `weights` have a row for each neuron, padded with zeros to one length."""

    sources: tuple[Op, ...]
    shape: Shape
    columns: Array
    weights: Array
    grids: Mapping[Op, int]  # for the sources that the pass has rounded, the denominator of their values

    @staticmethod
    def of(x: Affine, grids: Mapping[Op, int]) -> "Rows":
        matrix = x.matrix.copy()
        matrix.eliminate_zeros()
        matrix.sort_indices()
        lengths = np.diff(matrix.indptr)
        shape = len(lengths), int(lengths.max(initial=1))
        check_shape(shape)
        filled = np.arange(shape[1]) < lengths[:, None]
        columns, weights = np.zeros(shape, np.int64), np.zeros(shape)
        columns[filled], weights[filled] = matrix.indices, matrix.data
        if not np.isfinite(weights).all() or not np.isfinite(x.offset).all():
            raise ModelError("its weights hold NaN or infinity")
        return Rows(x.sources, x.shape, columns, weights, grids)

    @property
    def is_elementwise(self) -> bool:
        return bool(self.columns.shape[1] == 1)

    @cached_property
    def _owners(self) -> Array:
        return np.searchsorted(np.cumsum([source.size for source in self.sources]), self.columns, side="right")

    @cached_property
    def in_table(self) -> Array:
        """Which weights are on one-hot inputs. They are the entries of an embedding, and act as a token's own bias."""
        return np.asarray(np.array([*map(_is_one_hot, self.sources), False])[self._owners] & (self.weights != 0))

    @cached_property
    def dense(self) -> Array:
        """The other weights."""
        return np.where(self.in_table, 0, self.weights)

    @cached_property
    def den(self) -> int:
        """Every input under a dense weight is a multiple of 1 / den; 0 if the network alone does not settle that."""
        return math.lcm(*(self.grids.get(self.sources[k], 0) for k in np.unique(self._owners[self.dense != 0])))

    def choose_scales(self, bits: int) -> Array:
        """Each neuron's best scale. One with an embedding alone takes the scale that its embedding needs."""
        peaks = self._table_peaks
        scales = np.maximum(scaling.best_scales(self.dense, bits), peaks / _LARGEST_TABLE_ENTRY)
        return np.where(self.dense.any(1) | (peaks == 0), scales, peaks / 2 ** (bits + _EXTRA_TABLE_BITS - 1))

    @cached_property
    def _table_peaks(self) -> Array:
        return np.asarray(np.abs(self.weights - self.dense).max(1))

    def round_weights(self, scales: Array, bits: int) -> Expr:
        """The sums, in units of each neuron's scale.

        An embedding is often many times larger than the weights beside it. It has no say in their scale, or they would
        all round to 0, and goes on the grid of their sum, which is halved until the entries keep their digits.
        """
        sums = self.add_up(scaling.rounded(self.dense, scales[:, None], bits))
        if not self.in_table.any():
            return sums
        table = (self.weights - self.dense) / scales[:, None]
        grid = self.den or 1
        wanted = 2 ** (bits + _EXTRA_TABLE_BITS - 1) / (grid * np.abs(table).max(1, keepdims=True).clip(min=1))
        finer = 2 ** np.rint(np.log2(wanted)).clip(min=0)
        return sums + self.add_up(np.rint(table * grid * finer) * (finer.max() / finer)) / int(grid * finer.max())

    def add_up(self, units: Array) -> Expr:
        """Each neuron's inputs, times these in place of its weights."""
        used, where = np.unique(self.columns[units != 0], return_inverse=True)
        if not len(used):
            return const(np.zeros(self.shape, int))
        if (repeated := self._add_up_repeated(units)) is not None:
            return repeated
        columns = np.where(units != 0, self.columns, used[0])
        counts = np.count_nonzero(units, axis=1)
        if counts.max() < units.shape[1]:
            kept = np.argsort(units == 0, axis=1, kind="stable")[:, : counts.max()]
            columns, units = (np.take_along_axis(each, kept, 1) for each in (columns, units))
        if units.shape[1] == 1:
            picked = self._pick(columns.reshape(self.shape))
            return picked if (units == 1).all() else picked * units.reshape(self.shape)
        if len(where) < _DENSE_SHARE * len(units) * len(used):
            return (self._pick(columns) * units).sum(-1).reshape(self.shape)
        matrix = np.zeros((len(units), len(used)))
        matrix[np.nonzero(units)[0], where] = units[units != 0]
        return (const(matrix) @ self._pick(used)).reshape(self.shape)

    def _add_up_repeated(self, units: Array) -> Expr | None:
        """As one matrix product, if the same dense layer is applied at each step of a sequence, or row of a batch."""
        if len(self.shape) < 2 or not 1 < self.shape[-1] < len(units):
            return None
        columns, matrices = (each.reshape(-1, self.shape[-1], units.shape[1]) for each in (self.columns, units))
        if (columns != columns[:, :1]).any() or (matrices != matrices[:1]).any():
            return None
        kept = matrices[0].any(0)
        product: Expr = self._pick(columns[:, 0, kept]) @ matrices[0][:, kept].T
        return product.reshape(self.shape)

    def _pick(self, columns: Array) -> Expr:
        """These columns, from only the sources that hold one."""
        sizes = np.array([source.size for source in self.sources])
        owners = np.searchsorted(np.cumsum(sizes), columns, side="right")
        needed = np.isin(np.arange(len(self.sources)), owners)
        dropped = np.cumsum(np.where(needed, 0, sizes))
        return Expr(gather(tuple(self.sources[k] for k in np.flatnonzero(needed)), columns - dropped[owners]))


def _is_one_hot(op: Op) -> bool:
    while isinstance(op, ops.Gather) and len(op.operands) == 1:
        op = op.operands[0]
    return isinstance(op, ops.OneHot)
