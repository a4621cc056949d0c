"""What a gadget is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Batch, Gate
from isingc.errors import Location
from isingc.ir.numbers import Array, Numbers

HALF = Numbers(1, 2)


@dataclass(frozen=True, eq=False)
class Penalty:
    """A quadratic for each of some items: item i adds up `left * right` over the rows that it owns."""

    left: Affine
    right: Affine
    owners: Array

    @staticmethod
    def total(parts: Sequence["Penalty"]) -> "Penalty":
        return Penalty(
            Affine.concatenate([part.left for part in parts]),
            Affine.concatenate([part.right for part in parts]),
            np.concatenate([np.zeros(0, np.int64), *(part.owners for part in parts)]),
        )

    def __add__(self, other: "Penalty") -> "Penalty":
        return Penalty.total([self, other])

    def at(self, state: Array, count: int) -> Array:
        """Each of `count` items' penalty, for each column of `state`."""
        from scipy.sparse import csr_array

        products = (self.left.at(state) * self.right.at(state)).floats()
        rows = np.arange(len(self.owners))
        return np.asarray(csr_array((np.ones(len(rows)), (self.owners, rows)), (count, len(rows))) @ products)


def product(left: Affine, right: Affine, per_item: int = 1) -> Penalty:
    return Penalty(left, right, np.arange(len(left)) // max(per_item, 1))


def linear(forms: Affine, per_item: int = 1) -> Penalty:
    return product(forms, Affine.constants(np.ones(len(forms), np.int64)), per_item)


def zero_only(forms: Affine) -> Penalty:
    """0 where a whole number is 0; elsewhere at least its distance from 0."""
    return product(forms, forms)


def zero_or_one(forms: Affine) -> Penalty:
    """0 where a whole number is 0 or 1; elsewhere at least its distance from them. This is a slack bit for free."""
    return product(forms, (forms - 1) * HALF)


def walls_hold(walls: Array, strength: Array | int = 1) -> Penalty:
    """`strength` for each set bit that follows an unset one. A level's indicator is -1 at just those places."""
    steps = max(walls.shape[1] - 1, 0)
    later = Affine.of_bits(walls[:, 1:]) * np.repeat(np.broadcast_to(strength, len(walls)), steps)
    return product(later, -Affine.of_bits(walls[:, :-1]) + 1, steps)


@dataclass(frozen=True, eq=False)
class Gadget:
    """The penalties of a batch of like items. For each item:

    - the penalty is never negative, in any state of the bits;
    - it is 0 in the true state of a feasible assignment, once `witnesses` have set the gadget's own ancillas;
    - it is at least 1, whatever those ancillas are, if the item is wrong on inputs that can occur.
    """

    kind: str
    penalty: Penalty
    count: int
    loc: Location | None
    source: Batch | None = None  # the gates or constraints that it enforces; None for an encoding or a state machine
    witnesses: tuple[Gate, ...] = ()
    name: str = ""  # of the variable, for an encoding
    bits: Array | None = None  # its bits, for an encoding
    is_graded: bool = False  # the penalty is at least a constraint's distance from its range, or a sum's error
    is_pin: bool = False  # a constraint that fixes bits, or rules out values of one category


class Site(NamedTuple):
    """What a kind of gadget may know when it is offered a batch."""

    circuit: Circuit
    polarities: Array  # for each bit, the errors that matter


Offers = Iterator[tuple[Array, Gadget]]  # some items of the batch, and the gadget that enforces just those
