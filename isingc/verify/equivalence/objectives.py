"""The difference between the model's objective and the program's, with like terms cancelled.

A solver cannot see that two long sums of products are one sum in another order. So the program's terms are first
written as products of forms over the bits wherever that is plain, and only what does not cancel is left to the solver.
"""

from collections.abc import Mapping

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.encodings import group_indicators
from isingc.circuit.gates import UNBOUNDED
from isingc.exact.fixed_point import Fixed
from isingc.flat import Kind, Sums
from isingc.flat.evaluation import apply
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.verify.equivalence.miter import Claim, Miter

_MOST_CELLS = 2**24  # of the dense forms of all nodes, and of the matrix of all pairs of bits
_MOST_TABLE_ROWS = 2**14  # two categories of 128 values
_FLOAT_SHARE = 1e-12  # of the sizes of the terms: what two float sums of them may differ by, with room to spare


class _Expansion:
    """Forms here are dense rows over the bits, with the constant last."""

    def __init__(self, miter: Miter, equal: Mapping[int, Affine]) -> None:
        self.graph, self.pool = graph, pool = miter.graph, miter.unweighted.circuit.pool
        self.forms, self.is_known = np.zeros((len(graph), pool.count + 1)), np.arange(len(graph)) < graph.entries
        levels = miter.artifact.readout.level_forms
        self.forms[: graph.entries] = self._make_dense(levels.moved(miter.unweighted.bits[levels.cols]))
        for node in range(graph.entries, len(graph)):
            if node in equal:
                self.forms[node], self.is_known[node] = self._make_dense(equal[node])[0], True
            elif (arguments := self._read_arguments(node)) is not None and (pair := self._tabulate(node, arguments, 1)):
                self.forms[node], self.is_known[node] = pair[1].sum(axis=0), True

    def factorise(self, node: int) -> tuple[Array, Array] | None:
        """Two lists of forms whose products add up to the node, if it is that simple."""
        one = np.eye(1, self.pool.count + 1, self.pool.count)
        if self.is_known[node]:
            return one, self.forms[[node]]
        arguments, kind = self._read_arguments(node), self.graph.kinds[node]
        if arguments is None:
            return None
        if kind == Kind.PRODUCT:
            return arguments[:1], arguments[1:]
        if kind == Kind.SELECT and len(groups := self._find_groups(arguments[:1])) == 1:
            picks = self._evaluate(arguments[:1], groups)[0].astype(np.int64).clip(0, len(arguments) - 2)
            return self._make_dense(group_indicators(self.pool, groups)), arguments[1:][picks]
        return self._tabulate(node, arguments, 2)

    def _tabulate(self, node: int, arguments: Array, count: int) -> tuple[Array, Array] | None:
        """For a node that depends on `count` groups of bits, which is one or two."""
        groups = self._find_groups(arguments)
        if len(groups) != count or self.pool.levels(groups).prod() > _MOST_TABLE_ROWS:
            return None
        with np.errstate(all="ignore"):
            table = apply(self.graph, np.array([node]), self._evaluate(arguments, groups))[0].astype(np.float64)
        if not np.isfinite(table).all() or not self._is_decided(node):
            return None
        *first, last = (self._make_dense(group_indicators(self.pool, groups[[place]])) for place in range(count))
        return first[0] if first else np.zeros(0), table.reshape(-1, len(last)) @ last

    def _is_decided(self, node: int) -> bool:
        """Floats cannot be trusted to decide a comparison or a rounding."""
        rows = self.graph.argument_rows(np.array([node]))
        return bool(self.graph.arguments.is_exact[rows].all() or not self.graph.is_whole[node])

    def _read_arguments(self, node: int) -> Array | None:
        sums: Sums = self.graph.arguments[self.graph.argument_rows(np.array([node]))]
        if not self.is_known[sums.forms.cols].all():
            return None
        forms: Array = sums.forms.matrix(len(self.forms)) @ self.forms
        forms[:, -1] += sums.const
        return forms

    def _find_groups(self, forms: Array) -> Array:
        return self.pool.groups_of(np.flatnonzero(forms[:, :-1].any(axis=0)))

    def _evaluate(self, forms: Array, groups: Array) -> Array:
        return np.asarray(forms[:, self.pool.members(groups)] @ self.pool.grid(groups) + forms[:, -1:])

    def _make_dense(self, forms: Affine) -> Array:
        return np.column_stack([forms.matrix(self.pool.count).toarray(), forms.const.floats()])


def claim_objective(miter: Miter, equal: Mapping[int, Affine], may_exceed: bool) -> tuple[Claim, float]:
    """That the model's objective, before it is centred, is the program's; and to within how much.

    Args:
        miter: Its groups of bits must be valid, and its levels the ones that those spell.
        equal: Nodes that are known to equal a form over the bits.
        may_exceed: The model's objective may also be higher.
    """
    graph, model, written = miter.graph, miter.unweighted, miter.unweighted.written
    width, common = model.circuit.pool.count, int(np.gcd(model.den, graph.objective_den))
    ours, theirs = graph.objective_den // common, model.den // common
    kept = dict(zip(graph.objective.forms.cols.tolist(), (-theirs * graph.objective.coef).tolist(), strict=True))
    first, second = (np.concatenate([np.arange(width), ends]) for ends in (written.heads, written.upper.indices))
    biases = ours * np.concatenate([written.linear, written.upper.data])
    const = ours * written.offset - theirs * float(graph.objective.const[0])
    size = ours * (written.span + abs(written.offset))
    has_room = ours * (64 * written.span + 4 * abs(written.offset)) < FLOAT64_EXACT  # the constants only cancel
    is_exact = graph.objective.is_exact.all() and (model.is_on_grid or not written.span) and has_room
    if max(len(graph), width) * width <= _MOST_CELLS and miter.artifact.readout.level_forms.den == 1:
        square, expansion = np.zeros((width + 1, width + 1)), _Expansion(miter, equal)
        square[first, second], square[-1, -1] = biases, const
        for node in list(kept):
            if pair := expansion.factorise(node):
                left, right = (np.flatnonzero(side.any(axis=0)) for side in pair)
                square[np.ix_(left, right)] += kept.pop(node) * pair[0][:, left].T @ pair[1][:, right]
        square = _simplify(miter, square)
        (first, second), const = np.nonzero(square[:-1, :-1]), float(square[-1, -1])
        biases = square[first, second]
    dust = 0 if is_exact else _FLOAT_SHARE * size
    used = np.abs(biases) > dust / max(len(biases), 1)
    pairs = zip(first[used].tolist(), second[used].tolist(), strict=True)
    terms = [Fixed(miter.bits[a] if a == b else miter.multiply(a, b), 0, 1) for a, b in pairs]
    terms += [miter.translation.nodes[node] for node in kept]
    gap = miter.weigh(terms, [*biases[used].tolist(), *kept.values()], const if abs(const) > dust else 0)
    slop = gap.slop + int(dust * gap.scale)
    tolerance = (2 * slop / gap.scale + 2 * dust) / (ours * model.den)
    return Claim(gap, -slop, UNBOUNDED if may_exceed else slop), tolerance


def _simplify(miter: Miter, square: Array) -> Array:
    """The one upper triangular matrix that has the same value in valid states, and no first bit of a one-hot."""
    pool = miter.unweighted.circuit.pool
    groups = [pool.members(np.array([group])) for group in pool.groups_of(np.flatnonzero(pool.width[: pool.count] > 1))]
    for bits in groups:
        for side in (square, square.T) if pool.is_one_hot[bits[0]] else ():  # the first bit is 1 less the others
            side[-1] += side[bits[0]]
            side[bits[1:]] -= side[bits[0]]
            side[bits[0]] = 0
    square = np.triu(square + np.tril(square, -1).T)
    places = np.arange(pool.count)
    square[places, places] += square[:-1, -1]
    for bits in groups:  # two bits of a wall are both set if the later one is, and of a one-hot group never
        block = square[np.ix_(bits, bits)]
        square[np.ix_(bits, bits)] = np.diag(block.diagonal() if pool.is_one_hot[bits[0]] else block.sum(axis=0))
    return square
