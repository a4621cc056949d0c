"""The model in the form that parts are cut from: without slack bits, and with its weights left open.

A squared row with slack says that a sum lies in a range. A part that had to carry the slack would spend most of its
variables, and all of the chip's precision, on spelling a number. So the slack is minimised out, which leaves the
squared distance from the range. With a multiplier, that is the augmented Lagrangian of Rockafellar (1973).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack, vstack

from isingc.artifact import Artifact
from isingc.ir.numbers import Array
from isingc.sampling.rounds.lagrangian import Lagrangian


@dataclass(frozen=True, eq=False)
class Products:
    """The penalties that are no squares, such as a domain wall's. Item i adds up `left * right` over its rows."""

    left: Any  # a sparse matrix, whose last column is the constant
    right: Any
    owners: Array

    @property
    def items(self) -> int:
        return int(self.owners.max(initial=-1)) + 1

    def multiply_out(self, weights: Array) -> tuple[Array, Any]:
        """The linear biases, and the couplers as a symmetric matrix."""
        terms = self.left.T @ diags_array(weights[self.owners]) @ self.right
        both, squares = csr_array(terms + terms.T), terms.diagonal()[:-1]
        return squares + both[[-1]].toarray()[0, :-1], both[:-1, :-1] - diags_array(2 * squares)

    def find_broken(self, state: Array) -> Array:
        state = np.append(state, 1)
        return np.bincount(self.owners, (self.left @ state) * (self.right @ state), self.items) > 0.5


@dataclass(frozen=True, eq=False)
class Relaxation:
    """Minimise `linear @ x + x @ couplers @ x / 2`, with `lo <= rows @ x <= hi` and no product broken.

    The objective's largest bias is 1, and so is a typical coefficient of each row.
    """

    artifact: Artifact
    kept: Array  # the bits of the BQM that x holds
    linear: Array
    couplers: Any
    rows: Any
    lo: Array
    hi: Array
    products: Products
    proved: float  # a typical proved weight, in these units
    lagrangian: Lagrangian | None = None

    @staticmethod
    def of_bqm(artifact: Artifact) -> "Relaxation":
        """With the weights as they were compiled: the whole BQM is the objective."""
        linear, (first, second, biases), _ = artifact.bqm.to_numpy_vectors(artifact.labels)
        size, unit = len(linear), max(np.abs(linear).max(), np.abs(biases).max(initial=0)) or 1
        upper, none = csr_array((biases / unit, (first, second)), (size, size)), np.zeros(0)
        products = Products(csr_array((0, size + 1)), csr_array((0, size + 1)), np.zeros(0, np.int64))
        couplers, rows = csr_array(upper + upper.T), csr_array((0, size))
        return Relaxation(artifact, np.arange(size), linear / unit, couplers, rows, none, none, products, 0.0)

    @staticmethod
    def of_gadgets(artifact: Artifact) -> "Relaxation":
        lagrangian = Lagrangian.of(artifact)
        squares, (matrix, const, width) = lagrangian.squares, lagrangian.equations[:3]
        others = np.setdiff1d(np.arange(len(lagrangian.owners)), squares)
        left, right = (
            csr_array(_with_constants(side[others], lagrangian.size)) for side in (lagrangian.left, lagrangian.right)
        )
        is_shared = np.bincount(matrix.indices, minlength=lagrangian.size + 1) != 1
        objective = lagrangian.objective
        is_shared[:-1] |= (objective.linear != 0) | (abs(objective.upper + objective.upper.T).sum(axis=1) > 0)
        is_shared[left.indices] = is_shared[right.indices] = True
        is_slack = _find_gapless(matrix, width, lagrangian.is_slack & ~is_shared[:-1])
        slack, kept = matrix[:, np.flatnonzero(is_slack)], np.flatnonzero(~is_slack)
        lo = np.minimum(width, 0) - slack.maximum(0).sum(axis=1) - const
        hi = np.maximum(width, 0) - slack.minimum(0).sum(axis=1) - const
        units = np.sqrt(lagrangian.stiffness[squares] / lagrangian.curvatures[squares])
        rows, lo, hi = diags_array(1 / units) @ matrix[:, kept], lo / units, hi / units
        if "state machine" in artifact.readout.encodings.values():
            # Its flow rows imply one edge at each step. Saying so keeps a broken path readable as a sequence.
            steps, const = lagrangian.spellings[:2]
            rows, lo, hi = vstack([rows, steps[:, kept]]), np.append(lo, -const), np.append(hi, -const)

        columns = np.append(kept, lagrangian.size)
        unit = float(objective.sizes.max(initial=0)) or 1.0
        upper = objective.upper[kept][:, kept] / unit
        owners = np.unique(lagrangian.owners[others], return_inverse=True)[1]
        products = Products(left[:, columns], right[:, columns], owners)
        proved = float(np.median(lagrangian.proved * lagrangian.stiffness)) / unit
        linear, couplers = objective.linear[kept] / unit, csr_array(upper + upper.T)
        return Relaxation(artifact, kept, linear, couplers, csr_array(rows), lo, hi, products, proved, lagrangian)

    @cached_property
    def columns(self) -> Any:
        return csr_array(self.rows.T)

    def draw_state(self, rng: np.random.Generator) -> Array:
        """That of a random assignment, in which at least the gates are right."""
        artifact = self.artifact
        if artifact.lowering is None:
            return rng.integers(2, size=len(self.kept), dtype=np.int8)
        return np.asarray(artifact.encode_levels(artifact.program.random_levels(rng, 1))[self.kept, 0], np.int8)

    def widen(self, states: Array) -> Array:
        """The BQM's bits for each column of `states`, with every slack at 0."""
        bits = np.zeros((len(self.artifact.labels), states.shape[1]), np.uint8)
        bits[self.kept] = states
        return bits

    def fill_slack(self, bits: Array) -> Array:
        """The same reads, with each slack that was left out at its best value."""
        if self.lagrangian is None:
            return bits
        filled = self.lagrangian.with_best_slack(bits)
        filled[self.kept] = bits[self.kept]
        return filled


def _with_constants(forms: Any, size: int) -> Any:
    return hstack([forms.matrix(size), csr_array(forms.const.floats()[:, None])])


def _find_gapless(matrix: Any, width: Array, is_slack: Array) -> Array:
    """The slack bits of the rows where they can make up every difference. Those of a parity skip the odd ones."""
    is_gapless = is_slack.copy()
    for row in np.flatnonzero(abs(matrix) @ is_slack).tolist():
        span = slice(matrix.indptr[row], matrix.indptr[row + 1])
        bits, sizes = matrix.indices[span], np.abs(matrix.data[span])
        step = np.gcd.reduce(np.round(sizes[~is_slack[bits]]).astype(np.int64))
        coins = np.sort(np.append(sizes[is_slack[bits]], abs(width[row])))
        if (coins > max(step, 1) + np.cumsum(coins) - coins).any():
            is_gapless[bits] = False
    return is_gapless
