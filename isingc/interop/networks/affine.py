"""Tensors as affine maps, so that everything linear between two activations folds into one matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from isingc.errors import LimitError
from isingc.ir.floats import is_fixed_point, round_to_digits
from isingc.ir.numbers import Array
from isingc.ir.op import Op, Shape, check_shape, positions
from isingc.limits import MAX_TERMS
from isingc.model.arithmetic import common_shape
from isingc.model.expr import Expr

FOLDING_ERROR = 1e-13  # relative: what float64 can lose in folding some layers together


@dataclass(frozen=True, eq=False)
class Affine:
    """`matrix @ sources + offset`, with the sources' elements laid end to end and one row per element of `offset`."""

    sources: tuple[Op, ...]
    matrix: sparse.csr_array
    offset: Array

    __array_ufunc__ = None

    @staticmethod
    def of(value: Expr) -> "Affine":
        return Affine((value.op,), sparse.eye_array(value.size, format="csr"), np.zeros(value.shape))

    @property
    def shape(self) -> Shape:
        return self.offset.shape

    @property
    def ndim(self) -> int:
        return self.offset.ndim

    def __getitem__(self, key: Any) -> "Tensor":
        return moved(lambda places: places[key], self)

    def __add__(self, other: "Tensor | float") -> "Affine":
        if not isinstance(other, Affine):
            wide = self._broadcast(np.shape(other))
            return Affine(wide.sources, wide.matrix, tidy(wide.offset + other))
        a, b = self._broadcast(other.shape), other._broadcast(self.shape)
        sources, (left, right) = _over_all_sources([a, b])
        return Affine(sources, left + right, tidy(a.offset + b.offset))

    def __mul__(self, factor: Array | float) -> "Affine":
        wide = self._broadcast(np.shape(factor))
        gains = np.broadcast_to(factor, wide.shape).ravel().astype(float)
        return Affine(wide.sources, sparse.diags_array(gains).tocsr() @ wide.matrix, np.asarray(wide.offset * factor))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Affine":
        return self * -1

    def __sub__(self, other: "Tensor | float") -> "Affine":
        return self + -other

    def __rsub__(self, other: Array | float) -> "Affine":
        return -self + other

    def _broadcast(self, other: Shape) -> "Affine":
        shape = common_shape(self.shape, other)
        return self if shape == self.shape else self.take(np.broadcast_to(positions(self.shape), shape))

    def take(self, index: Array) -> "Affine":
        """The elements at these flat positions."""
        _check_terms(int(np.diff(self.matrix.indptr)[index].sum()))
        return Affine(self.sources, self.matrix[index.ravel()], np.asarray(self.offset.ravel()[index]))


# An array is known when the file is read. Whatever follows from the network's inputs is an Affine, even where these
# are constants, so that a rounded network is one function whatever it is called on.
Tensor = Affine | Array


def tidy(values: Any) -> Array:
    """Without the noise that folding in float64 leaves on short decimals: 0.1 + 0.2 is 0.3 again."""
    values = np.asarray(values, float)
    with np.errstate(all="ignore"):
        short = round_to_digits(values, 10)
        is_noisy = (np.abs(short - values) <= FOLDING_ERROR * np.abs(values)) & (short != values)
    result: Array = values.copy()
    result[is_noisy] = np.where(is_fixed_point(values[is_noisy]), values[is_noisy], short[is_noisy])
    return result


def moved(arrange: Callable[..., Any], *parts: Tensor) -> Tensor:
    """What a NumPy function that only moves elements makes of the parts."""
    if not any(isinstance(part, Affine) for part in parts):
        return np.asarray(arrange(*parts))
    maps = [as_affine(part) for part in parts]
    starts = np.cumsum([0, *(each.offset.size for each in maps)])
    index = np.asarray(arrange(*(positions(each.shape) + start for each, start in zip(maps, starts, strict=False))))
    check_shape(index.shape)
    if len(maps) == 1:
        return maps[0].take(index)
    sources, matrices = _over_all_sources(maps)
    offset = np.concatenate([each.offset.ravel() for each in maps])
    return Affine(sources, sparse.vstack(matrices, format="csr"), offset).take(index)


def reshaped(x: Tensor, shape: Sequence[int]) -> Tensor:
    return Affine(x.sources, x.matrix, x.offset.reshape(shape)) if isinstance(x, Affine) else x.reshape(shape)


def weighted_sums(x: Tensor, index: Array, weights: Array) -> Tensor:
    """The sums of `x.flat[index] * weights` along the last axis. An index of -1 stands for zero."""
    shape = common_shape(index.shape, weights.shape)
    if not isinstance(x, Affine):
        return np.asarray((np.append(x, 0).astype(x.dtype)[index] * weights).sum(-1))
    index, weights = (np.broadcast_to(each, shape).reshape(-1, shape[-1]) for each in (index, weights))
    kept = (index >= 0) & (weights != 0)
    starts = np.append(0, np.cumsum(kept.sum(1)))
    layer = sparse.csr_array((weights[kept].astype(float), index[kept], starts), (len(index), x.offset.size))
    return Affine(x.sources, _multiply(layer, x.matrix), tidy(layer @ x.offset.ravel()).reshape(shape[:-1]))


def _multiply(layer: sparse.csr_array, matrix: sparse.csr_array) -> sparse.csr_array:
    """A few rows at a time if the result could pass the limit. Most products merge, as under an embedding."""
    pieces = 1 + int(np.diff(matrix.indptr)[layer.indices].sum()) // MAX_TERMS
    if pieces == 1:
        return layer @ matrix
    parts = []
    for rows in np.array_split(np.arange(layer.shape[0]), pieces):
        parts.append(layer[rows] @ matrix)
        _check_terms(sum(part.nnz for part in parts))
    return sparse.vstack(parts, format="csr")


def as_affine(x: Tensor) -> Affine:
    return x if isinstance(x, Affine) else Affine((), sparse.csr_array((x.size, 0)), x.astype(float))


def _over_all_sources(maps: Sequence[Affine]) -> tuple[tuple[Op, ...], list[sparse.csr_array]]:
    starts, width = dict[Op, int](), 0
    for source in dict.fromkeys(source for each in maps for source in each.sources):
        starts[source], width = width, width + source.size
    matrices = []
    for each in maps:
        sizes = [source.size for source in each.sources]
        shifts = np.array([starts[source] for source in each.sources], int) - np.cumsum([0, *sizes])[:-1]
        columns = each.matrix.indices + np.repeat(shifts, sizes)[each.matrix.indices]
        matrices.append(sparse.csr_array((each.matrix.data, columns, each.matrix.indptr), (each.offset.size, width)))
    return tuple(starts), matrices


def _check_terms(terms: int) -> None:
    if terms > MAX_TERMS:
        raise LimitError(f"a layer may have at most {MAX_TERMS:,} connections, and this one has {terms:,} or more")
