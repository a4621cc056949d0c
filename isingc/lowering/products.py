"""Products of forms: free where only the objective reads them, else through shared conjunctions."""

import numpy as np

from isingc.circuit.affine import Affine, runs
from isingc.circuit.gates import Conjunction
from isingc.ir.numbers import Array, Numbers
from isingc.lowering.builder import Builder
from isingc.lowering.sums import compress


def conjunctions(builder: Builder, a: Array, b: Array) -> Array:
    """A bit for each product of two bits."""
    if (a == b).any():
        bits, apart = a.copy(), a != b
        bits[apart] = conjunctions(builder, a[apart], b[apart])
        return bits
    keys, which = np.unique((np.minimum(a, b) << 32) + np.maximum(a, b), return_inverse=True)
    return np.asarray(_find_conjunctions(builder, keys)[which])


def _find_conjunctions(builder: Builder, keys: Array) -> Array:
    """The bit for each of these distinct pairs of different bits, made if it is new."""
    known = builder.conjunctions
    builder.pool.check_room(len(keys) - len(known), builder.loc)  # looking up millions of keys would take many seconds
    bits = known.find(keys)
    fresh = keys[bits < 0]
    made = builder.new_bits("and", len(fresh), 1)
    bits[bits < 0] = made[:, 0]
    known.add(fresh, made[:, 0])
    builder.add(Conjunction(Affine.weighted(np.column_stack([fresh >> 32, fresh & 0xFFFFFFFF])), builder.loc, made))
    return bits


def multiply(builder: Builder, left: Affine, right: Affine, owners: Array, count: int, in_objective: bool) -> Affine:
    """For each of `count` owners, the sum of its rows of `left * right`."""
    both = np.flatnonzero((left.lengths > 0) & (right.lengths > 0))
    rest = Affine.constants(np.zeros(count, np.int64))
    if len(both) < len(left):
        by_left, by_right = np.flatnonzero(left.lengths == 0), np.flatnonzero((left.lengths > 0) & (right.lengths == 0))
        scaled = Affine.concatenate([right[by_left] * left.const[by_left], left[by_right] * right.const[by_right]])
        rest = scaled.summed(owners[np.concatenate([by_left, by_right])], count)
        left, right, owners = left[both], right[both], owners[both]
    if not len(both):
        return rest
    if not in_objective:
        return rest + _expanded(builder, compress(builder, left), compress(builder, right), owners, count)
    builder.factors.append((left, right))
    builder.product_count += len(both)
    cols = np.arange(-builder.product_count, len(both) - builder.product_count)
    return rest + Affine.from_terms(owners, cols, np.ones(len(both), np.int64), count)


def factors_of(builder: Builder, cols: Array) -> tuple[Affine, Affine]:
    """The two sides of the products in these negative columns."""
    lefts, rights = (Affine.concatenate([pair[side] for pair in reversed(builder.factors)]) for side in (0, 1))
    rows = cols + builder.product_count
    return (lefts, rights) if len(rows) == len(lefts) else (lefts[rows], rights[rows])


def _expanded(builder: Builder, left: Affine, right: Affine, owners: Array, count: int) -> Affine:
    pool, rows = builder.pool, left.rows
    repeats = right.lengths[rows]
    j = runs(right.indptr[rows], repeats)
    i = np.repeat(np.arange(len(rows)), repeats)
    a, b, coef, owner = left.cols[i], right.cols[j], left.coef[i] * right.coef[j], owners[rows[i]]
    # Within a group no bit is needed: two bits of a wall are both set if the later one is, and of a one-hot never.
    together = pool.first[a] == pool.first[b]
    within = None
    if together.any():
        kept, apart = np.flatnonzero(together & ((a == b) | ~pool.is_one_hot[a])), np.flatnonzero(~together)
        within = Affine.from_terms(owner[kept], np.maximum(a, b)[kept], coef[kept], count)
        a, b, coef, owner = a[apart], b[apart], coef[apart], owner[apart]
    # Like pairs are added up first, since they may cancel.
    pairs, which = np.unique((np.minimum(a, b) << 32) + np.maximum(a, b), return_inverse=True)
    by_pair = Affine.from_terms(owner, which, coef, count)
    bits, used = np.zeros(len(pairs), np.int64), np.flatnonzero(np.bincount(by_pair.cols))
    bits[used] = _find_conjunctions(builder, pairs[used])
    across = by_pair.moved(bits[by_pair.cols])
    linear = left * right.const + (right - right.const) * left.const
    return (across if within is None else within + across) + linear.summed(owners, count)


def monomials(builder: Builder, factors: Array, coef: Numbers, owners: Array, count: int, in_objective: bool) -> Affine:
    """For each owner, the sum of its `coef * product(bits)`. A row of `factors` has one bit per group, or -1."""
    product, last = np.full(len(owners), -1), np.full(len(owners), -1)
    for bits in factors.T:
        moves = np.flatnonzero(bits >= 0)
        longer = moves[product[moves] >= 0]
        last[longer] = conjunctions(builder, product[longer], last[longer])
        product[moves], last[moves] = last[moves], bits[moves]

    def as_forms(bits: Array) -> Affine:
        return Affine.weighted(bits[:, None], (bits >= 0)[:, None] + 0) + ((bits < 0) + 0)

    return multiply(builder, as_forms(product) * coef, as_forms(last), owners, count, in_objective)
