"""Sums of products of forms, multiplied out as sparse matrices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from isingc.circuit.affine import Affine, first_of_runs, offsets, runs
from isingc.errors import LimitError
from isingc.ir.numbers import Array
from isingc.limits import MAX_BITS, MAX_COUPLERS

_LEAST_DENSE_BITS, _MOST_DENSE_BITS = 100, 3_000
_LEAST_DENSE_SHARE = 1 / 3  # of a square matrix; with fewer couplers, reading its zeros takes back what it saves
_PLACE_BITS, _BIT_NUMBER_BITS = 15, MAX_BITS.bit_length()
_MOST_SORTED_PRODUCTS = 2**_PLACE_BITS  # up to about here, setting up SciPy's products costs more than sorting


@dataclass(frozen=True, eq=False)
class Quadratic:
    """`offset + linear @ x + x @ upper @ x`, where `upper` is sparse and strictly upper triangular, with no zeros."""

    offset: float
    linear: Array
    upper: Any

    def __add__(self, other: "Quadratic") -> "Quadratic":
        upper = self.upper + other.upper if self.upper.nnz and other.upper.nnz else max(self, other, key=_size).upper
        return Quadratic(self.offset + other.offset, self.linear + other.linear, upper)

    @cached_property
    def sizes(self) -> Array:
        """Of the biases that are not zero."""
        return np.asarray(np.abs(np.concatenate([self.linear[self.linear != 0], self.upper.data])))

    @cached_property
    def span(self) -> float:
        """The sum of the sizes of the biases. No two energies differ by more."""
        return float(self.sizes.sum())

    @property
    def peak(self) -> float:
        """The size of the largest bias, or of the offset."""
        return float(self.sizes.max(initial=abs(self.offset)))

    @cached_property
    def heads(self) -> Array:
        """The first bit of each coupler. `upper.indices` has the second."""
        return np.repeat(np.arange(len(self.linear), dtype=np.int32), np.diff(self.upper.indptr))

    @cached_property
    def symmetric(self) -> Any:
        """The couplers on both sides of the diagonal."""
        return (self.upper + self.upper.T).tocsr()

    def over_couplers(self, values: Array) -> Array:
        """For each bit, the sum of a value for each of its couplers."""
        count = len(self.linear)
        return np.asarray(np.bincount(self.heads, values, count) + np.bincount(self.upper.indices, values, count))

    @cached_property
    def flip_costs(self) -> tuple[Array, Array]:
        """The least and the most that setting each bit can add, whatever the others are."""
        total, size = self.over_couplers(self.upper.data), self.over_couplers(np.abs(self.upper.data))
        return self.linear + (total - size) / 2, self.linear + (total + size) / 2

    @property
    def lower_slopes(self) -> Array:
        """The coefficients of a linear function that is nowhere above the energy without the offset.

        A negative coupler is at least a share of its two linear terms: ab <= (a + b) / 2. A positive one is at least 0.
        """
        return np.asarray(self.linear + self.over_couplers(np.minimum(self.upper.data, 0)) / 2)

    def shares(self, state: Array) -> Array:
        """The energy of one state without the offset, shared out among its bits."""
        return np.asarray(state * (self.linear + self.upper @ state))


def _size(quadratic: Quadratic) -> int:
    return int(quadratic.upper.nnz)


def find_components(first: Array, second: Array, count: int) -> Array:
    """A number for each of `count` nodes, which is the same for nodes that the given edges connect."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return np.asarray(connected_components(edges, directed=False)[1], np.int64)


def multiplied_out(left: Affine, right: Affine, weights: Array, width: int) -> Quadratic:
    """The weighted sum of `left * right` over the rows, for `width` bits."""
    from scipy.sparse import csr_array

    if not len(left):
        return Quadratic(0, np.zeros(width), csr_array((width, width)))
    left_const, right_const = left.const.floats(), right.const.floats()
    left_coef, right_coef = left.coef.floats() * weights.repeat(left.lengths), right.coef.floats()
    linear = np.zeros(width)
    for side, coef, factors in ((left, left_coef, right_const), (right, right_coef, weights * left_const)):
        if factors.any():
            linear += np.bincount(side.cols, coef * factors.repeat(side.lengths), width)
    offset, products = float(weights * left_const @ right_const), int(left.lengths @ right.lengths)
    if products > 2 * MAX_COUPLERS:
        # A bit that many rows read, as a layer's input is, still has no more neighbours than there are bits.
        ends = int(np.bincount(left.cols, right.lengths.repeat(left.lengths)).clip(max=width).sum())
        if ends > 2 * MAX_COUPLERS:
            raise LimitError(f"a model may have at most {MAX_COUPLERS:,} couplers, and this may need {ends // 2:,}")
    if products <= _MOST_SORTED_PRODUCTS:
        diagonal, upper = _sort_products(left, left_coef, right, right_coef, width)
        return Quadratic(offset, linear + diagonal, upper)
    a, b = left.matrix(width, left_coef), right.matrix(width, right_coef)
    if width <= _MOST_DENSE_BITS and len(left) * width < min(products, 2**24) and products > width * width // 8:
        sides = a.toarray(), b.toarray()  # few and wide rows: BLAS gives the product plus its transpose at once
        square = np.vstack(sides).T @ np.vstack(sides[::-1])
        diagonal, places = square.diagonal() / 2, np.arange(width, dtype=np.int32)
        is_upper = (square != 0) & (places[:, None] < places)
        indptr = offsets(np.count_nonzero(is_upper, axis=1)).astype(np.int32)
        upper = csr_array((square[is_upper], np.broadcast_to(places, square.shape)[is_upper], indptr), square.shape)
    elif _have_same_terms(left, right):  # squares: the product is its own transpose, so half of it is enough
        square = b.T.tocsr() @ a
        diagonal, upper = square.diagonal(), _keep_triangle(square, np.less).tocsc().T
        upper.data *= 2
    else:
        # Converting to the other layout sorts the indexes, in linear time.
        square = (b.T.tocsr() @ a).tocsc()
        diagonal, upper = square.diagonal(), _keep_triangle(square.T + square.tocsr(), np.greater)
    return Quadratic(offset, linear + diagonal, upper)


def _sort_products(left: Affine, left_coef: Array, right: Affine, right_coef: Array, width: int) -> tuple[Array, Any]:
    """The diagonal and the upper triangle, by listing every product of two terms."""
    from scipy.sparse import csr_array

    repeats = right.lengths.repeat(left.lengths)
    partners = runs(right.indptr[:-1].repeat(left.lengths), repeats)
    first, second, values = left.cols.repeat(repeats), right.cols[partners], left_coef.repeat(repeats)
    values *= right_coef[partners]
    # With its place in the low bits, each key sorts as a plain number, which is far faster than an argsort.
    pairs = np.minimum(first, second) << _BIT_NUMBER_BITS | np.maximum(first, second)
    keys = np.sort(pairs << _PLACE_BITS | np.arange(len(pairs)))
    pairs = keys >> _PLACE_BITS
    firsts = first_of_runs(pairs)
    sums = np.add.reduceat(values[keys & (2**_PLACE_BITS - 1)], firsts) if len(keys) else values
    pairs = pairs[firsts]
    rows, cols = pairs >> _BIT_NUMBER_BITS, pairs & (2**_BIT_NUMBER_BITS - 1)
    on_diagonal, kept = np.flatnonzero(rows == cols), np.flatnonzero((rows < cols) & (sums != 0))
    indptr = offsets(np.bincount(rows[kept], minlength=width)).astype(np.int32)
    upper = csr_array((sums[kept], cols[kept].astype(np.int32), indptr), (width, width))
    return np.bincount(rows[on_diagonal], sums[on_diagonal], width), upper


def _have_same_terms(left: Affine, right: Affine) -> bool:
    pairs = (left.indptr, right.indptr), (left.cols, right.cols), (left.coef.data, right.coef.data)
    return left.coef.den == right.coef.den and all(np.array_equal(*pair) for pair in pairs)


def _keep_triangle(matrix: Any, side: np.ufunc) -> Any:
    """The entries of a CSR matrix for which `side(column, row)` holds. The others are cleared in place."""
    rows = np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))
    matrix.data[~side(matrix.indices, rows)] = 0
    matrix.eliminate_zeros()
    return matrix


def as_bqm(quadratic: Quadratic, bits: Array, labels: list[str], den: int) -> Any:
    """The quadratic over `den`, on the rising `bits`, which are all that it uses."""
    import dimod
    from scipy.sparse import csr_array

    upper, width, count = quadratic.upper, len(quadratic.linear), len(bits)
    place = np.zeros(width, np.int32)
    place[bits] = np.arange(count)
    tails = upper.indices.astype(np.int32, copy=False) if count == width else place[upper.indices]
    lengths, biases = np.diff(upper.indptr), upper.data if den == 1 else upper.data / den
    is_dense = _LEAST_DENSE_BITS <= count <= _MOST_DENSE_BITS and upper.nnz > _LEAST_DENSE_SHARE * count**2
    couplers = ((), (), ()) if is_dense else (place.repeat(lengths), tails, biases)
    bqm = dimod.BinaryQuadraticModel.from_numpy_vectors(
        quadratic.linear[bits] / den, couplers, quadratic.offset / den, "BINARY"
    )
    if is_dense:  # dimod appends the couplers of a matrix, but searches for the place of each one in a list
        indptr = offsets(lengths[bits]).astype(np.int32)
        bqm.add_quadratic_from_dense(csr_array((biases, tails, indptr), (count, count)).toarray())
    # dimod offers these two to the classes that own a `Variables`. Relabelling would take twice as long.
    bqm.variables._clear()
    bqm.variables._extend(labels)
    return bqm
