"""A whole circuit, as plain data."""

import math
from dataclasses import dataclass

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import Bits
from isingc.circuit.encodings import Encoded
from isingc.circuit.gates import Constraint, Gate
from isingc.circuit.reach import Reach
from isingc.circuit.state_machine import StateMachine
from isingc.context import Context
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.ir.program import Program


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
    machine: StateMachine | None = None  # an encoding of all the variables together, in place of `encoded`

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
        if self.machine:
            self.machine.write(levels, state)
        for gate in self.gates:
            gate.run(state)
        return state
