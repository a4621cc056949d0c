"""A compiled model taken apart, so that it can be put together again with any weights and multipliers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from isingc.artifact import Artifact
from isingc.circuit.affine import Affine, reduce_runs
from isingc.hardware.ising import Ising
from isingc.ir.numbers import Array
from isingc.penalties.assembly import Quadratic, multiplied_out


class Equations(NamedTuple):
    """In every valid state, each row of `matrix @ bits + const` is either 0 or its `width`."""

    matrix: Any
    const: Array
    width: Array

    def at(self, bits: Array) -> Array:
        return np.asarray(self.matrix @ bits + self.const[:, None])


@dataclass(frozen=True, eq=False)
class Lagrangian:
    """`objective + sum(weight * left * right) + sum(multiplier * equation)`, over the BQM's bits and in its units.

    A *row* is one product `left * right` of a gadget's penalty. A row that squares a form also gives an equation.
    """

    artifact: Artifact
    objective: Quadratic
    left: Affine
    right: Affine
    owners: Array  # the item of each row
    proved: Array  # the proved weight of each row
    is_slack: Array  # of each bit: whether a gadget added it for its own use

    @staticmethod
    def of(artifact: Artifact) -> "Lagrangian":
        weighted = artifact.internals
        model, den = weighted.unweighted, weighted.den
        bits, whole, penalty = model.bits, model.objective, model.penalty
        objective = Quadratic(whole.offset / den, whole.linear[bits] / den, whole.upper[bits][:, bits] / den)
        left, right = (
            Affine(side.indptr, np.searchsorted(bits, side.cols), side.coef, side.const).in_floats()
            for side in (penalty.left, penalty.right)
        )
        is_slack = np.zeros(model.circuit.pool.count, bool)
        for gadget in model.gadgets:
            for witness in gadget.witnesses:
                is_slack[witness.bits] = True
        proved = weighted.weights[penalty.owners] / den
        return Lagrangian(artifact, objective, left, right, penalty.owners, proved, is_slack[bits])

    @property
    def size(self) -> int:
        return len(self.is_slack)

    @property
    def items(self) -> int:
        return len(self.artifact.internals.weights)

    @cached_property
    def _sides(self) -> tuple[Any, Any]:
        return self.left.matrix(self.size), self.right.matrix(self.size)

    @cached_property
    def curvatures(self) -> Array:
        """For each row, the k for which it is `k * left * (left - width)`; 0 if it is no such square."""
        left, right = self._sides
        norms = (left * left).sum(axis=1)
        ratios = (left * right).sum(axis=1) / np.where(norms > 0, norms, 1)
        rest = abs(right - diags_array(ratios) @ left).sum(axis=1)
        # A bit times itself is just a linear term of some longer penalty, and need not vanish in a valid state.
        return np.where((ratios > 0) & (rest <= 1e-9 * np.sqrt(norms)) & (self.left.lengths > 1), ratios, 0)

    @cached_property
    def squares(self) -> Array:
        return np.flatnonzero(self.curvatures)

    @cached_property
    def equations(self) -> Equations:
        """One for each of the `squares`."""
        rows = self.squares
        const = self.left.const.data[rows]
        return Equations(self._sides[0][rows], const, const - self.right.const.data[rows] / self.curvatures[rows])

    @cached_property
    def spellings(self) -> Equations:
        """Each element of a variable takes one value. A state machine implies this, but has no penalty for it."""
        readout = self.artifact.readout
        entries, which = np.unique(readout.indicator_entries, return_inverse=True)
        sums = readout.indicators.summed(which, len(entries))
        sums = sums[np.flatnonzero(sums.lengths)]
        return Equations(sums.matrix(self.size), sums.const.floats() - 1, np.zeros(len(sums)))

    @cached_property
    def stiffness(self) -> Array:
        """For each row, about what one flip of an ordinary bit adds to it. Its weight is reckoned in these units."""
        is_wide = (self.curvatures > 0) | (np.minimum(self.left.lengths, self.right.lengths) > 1)
        return np.where(is_wide, self._median_sizes(self.left) * self._median_sizes(self.right), 1)

    def _median_sizes(self, forms: Affine) -> Array:
        """Of each form's coefficients, slack aside, whose sizes run from 1 to the whole range."""
        sizes, is_slack = np.abs(forms.coef.data), self.is_slack[forms.cols]
        ranked = np.append(sizes[np.lexsort([sizes, is_slack, forms.rows])], 1)
        counts = reduce_runs(np.add, (~is_slack).astype(np.int64), forms.indptr)
        return np.where(counts > 0, ranked[forms.indptr[:-1] + counts // 2], 1)

    @cached_property
    def is_tight(self) -> Array:
        """For each row, whether it has no slack, so that even its finest miss breaks it."""
        return np.asarray(np.bincount(self.left.rows, self.is_slack[self.left.cols], len(self.left)) == 0)

    @cached_property
    def pattern(self) -> tuple[Array, Array]:
        """The ends of every coupler that some weights give, sorted. Under equal weights, some of them cancel."""
        left, right = (Affine(x.indptr, x.cols, x.coef.moved(np.abs), x.const) for x in (self.left, self.right))
        upper = multiplied_out(left, right, np.ones(len(left)), self.size).upper + abs(self.objective.upper)
        return np.divmod(np.sort(_keys(upper)), self.size)

    @cached_property
    def _pattern_keys(self) -> Array:
        return np.asarray(self.pattern[0] * self.size + self.pattern[1])

    @cached_property
    def _objective_couplers(self) -> Array:
        return self._on_pattern(self.objective.upper)

    def _on_pattern(self, upper: Any) -> Array:
        keys, pattern = _keys(upper), self._pattern_keys
        if np.array_equal(keys, pattern):
            return np.asarray(upper.data)
        return np.bincount(np.searchsorted(pattern, keys), upper.data, len(pattern)).astype(np.float64)

    def assemble(self, weights: Array, linear: Array, offset: float) -> Ising:
        """The objective, the rows at these weights and a linear term in the bits, as spins on the `pattern`."""
        penalty = multiplied_out(self.left, self.right, weights, self.size)
        couplers = self._on_pattern(penalty.upper) + self._objective_couplers
        linear = linear + penalty.linear + self.objective.linear
        offset += penalty.offset + self.objective.offset + linear.sum() / 2 + couplers.sum() / 4
        spins = Ising(linear / 2, *self.pattern, couplers / 4, offset)
        return spins._replace(h=spins.h + spins.sum_at_spins(spins.j))

    def objective_at(self, bits: Array) -> Array:
        objective = self.objective
        return np.asarray(objective.offset + objective.linear @ bits + ((objective.upper @ bits) * bits).sum(axis=0))

    def rows_at(self, bits: Array) -> Array:
        left, right = self._sides
        return np.asarray(
            (left @ bits + self.left.const.data[:, None]) * (right @ bits + self.right.const.data[:, None])
        )

    def find_wrong(self, bits: Array) -> Array:
        """For each item, the reads that break it whatever its slack. A slack that merely lags does no harm."""
        return np.asarray(self._by_item @ self.rows_at(self.with_best_slack(bits).astype(np.float64)) > 0.5)

    def with_best_slack(self, bits: Array) -> Array:
        model = self.artifact.internals.unweighted
        state = np.zeros((model.circuit.pool.count, bits.shape[1]), np.uint8)
        state[model.bits] = bits
        for gadget in model.gadgets:
            for witness in gadget.witnesses:
                witness.run(state)
        return state[model.bits]

    @cached_property
    def _by_item(self) -> Any:
        rows = np.arange(len(self.owners))
        return csr_array((np.ones(len(rows)), (self.owners, rows)), (self.items, len(rows)))


def _keys(upper: Any) -> Array:
    return np.asarray(np.repeat(np.arange(upper.shape[0]) * upper.shape[0], np.diff(upper.indptr)) + upper.indices)
