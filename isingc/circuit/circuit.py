"""A whole circuit, as plain data."""

import math
from dataclasses import dataclass

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import Bits
from isingc.circuit.encodings import Encoded
from isingc.circuit.gates import Constraint, Gate
from isingc.circuit.reach import Reach
from isingc.context import Context
from isingc.errors import Location
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.ir.program import Program


@dataclass(frozen=True, eq=False)
class Walk:
    """A state machine whose bit i is edge i. Node 0 is the start, and the node after the last is the end."""

    entries: Array  # for each step, the entry of the assignment that it reads
    step: Array  # of each edge, rising
    level: Array
    tail: Array  # rising too
    head: Array
    loc: Location | None

    @property
    def bits(self) -> Array:
        return np.arange(len(self.step))

    def write(self, levels: Array, state: Array) -> None:
        """Sets the edges of each assignment's path. An infeasible one stops where it has no edge."""
        end, samples = int(self.head.max()), np.arange(levels.shape[1])
        edge_at = np.full((end + 1, max(self.level.max(), levels[self.entries].max()) + 1), -1)
        edge_at[self.tail, self.level] = np.arange(len(self.tail))
        node = np.zeros(len(samples), np.int64)
        for entry in self.entries:
            edge = edge_at[node, levels[entry]]
            state[edge[edge >= 0], samples[edge >= 0]] = 1
            node = np.where(edge >= 0, self.head[edge], end)


@dataclass(frozen=True, eq=False)
class Circuit:
    """The objective is `linear + sum(left * right)`, to be minimised. Gates stand in the order in which they run."""

    program: Program
    context: Context
    pool: Bits
    reach: Reach
    encoded: tuple[Encoded, ...]
    levels: Affine  # one row per entry of an assignment
    gates: tuple[Gate, ...]
    constraints: tuple[Constraint, ...]
    linear: Affine
    left: Affine
    right: Affine
    outputs: dict[str, Affine]
    walk: Walk | None = None  # in place of the encodings, in a state machine

    @property
    def objective_den(self) -> int | None:
        """The objective is a multiple of one over this; None if it is in floats."""
        if not all(forms.coef.is_exact for forms in (self.linear, self.left, self.right)):
            return None
        den = math.lcm(self.linear.den, self.left.den * self.right.den)
        return den if den < FLOAT64_EXACT else None

    def objective_numerators(self) -> tuple[Affine, Affine, Affine]:
        """`linear`, `left` and `right` in floats, scaled up by `objective_den` so that sums of them stay exact."""
        den = self.objective_den
        scales = (den, den // self.right.den, self.right.den) if den else (1, 1, 1)
        linear, left, right = (
            forms.in_floats(scale) for forms, scale in zip((self.linear, self.left, self.right), scales, strict=True)
        )
        return linear, left, right

    def run(self, levels: Array) -> Array:
        """The state of every bit, for each column of `levels`."""
        state = np.zeros((self.pool.count, levels.shape[1]), np.uint8)
        for each in self.encoded:
            state[each.bits] = each.spell(levels[self.program.spans[each.variable.name]])
        if self.walk:
            self.walk.write(levels, state)
        for gate in self.gates:
            gate.run(state)
        return state
