"""Penalties for relations on a few bits, found by linear programming and then checked exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import cube
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint, Gate, Staircase
from isingc.circuit.polarity import BOTH, FALSE_ONE, FALSE_ZERO
from isingc.highs import minimise
from isingc.ir.numbers import Array
from isingc.penalties.gadget import Gadget, Penalty
from isingc.penalties.windows import slack_origin

_MOST_BITS = 10  # inputs, outputs and ancillas
_MOST_ITEMS = 64
_MOST_GUESSES = 6  # at what an ancilla should compute


@dataclass(frozen=True, eq=False)
class Recall(Gate):
    """An ancilla's value, looked up by the number that the relation's bits spell."""

    table: Array  # (items, 2**bits)

    def compute(self, values: Array) -> Array:
        return np.take_along_axis(self.table, values[:, 0], axis=1)[:, None]


@lru_cache(maxsize=_MOST_BITS + 1)
def _monomials(width: int) -> Array:
    """For each state: 1, then each product of two bits. A bit times itself is that bit."""
    first, second = np.triu_indices(width)
    return np.column_stack([np.ones(2**width, np.int64), cube(width)[:, first] * cube(width)[:, second]])


@lru_cache(maxsize=1024)
def _quadratic(width: int, inputs: int, free: tuple[int, ...], costly: tuple[int, ...]) -> Array | None:
    """Whole coefficients of a sparse quadratic: 0 on the `free` states, at least 1 on the `costly`, never negative."""
    monomials, (first, second) = _monomials(width), np.triu_indices(width)
    # A costly state whose monomials are a combination of the free states' would cost 0 too.
    _, sizes, directions = np.linalg.svd(monomials[list(free)].astype(float))
    leeway = monomials[list(costly)] @ directions[np.count_nonzero(sizes > 1e-9) :].T
    if costly and (np.abs(leeway).sum(axis=1) < 1e-7).any():
        return None
    lo, hi = np.zeros(len(monomials)), np.full(len(monomials), np.inf)
    lo[list(costly)], hi[list(free)] = 1, 0
    # Couplers among the inputs are cheap, since other gadgets tend to need them too.
    price = np.concatenate([[0], np.where(first == second, 0.01, np.where(second < inputs, 0.4, 1))])
    price *= 1 + np.arange(len(price)) / (16 * len(price))
    found = minimise(np.tile(price, 2), np.hstack([monomials, -monomials]), lo, hi, np.zeros(2 * len(price)))
    if found is None:
        return None
    for scale in range(1, 13):
        coefficients: Array = np.rint(scale * (found[: len(price)] - found[len(price) :])).astype(np.int64)
        values = monomials @ coefficients
        if ((lo <= values) & (values <= hi)).all():
            return coefficients
    return None


class Synthesiser:
    """Tries to beat the squared-sum gadget: first with no ancilla, then with one."""

    def __init__(self, circuit: Circuit, polarities: Array, work: int) -> None:
        self.circuit = circuit
        self.polarities = polarities
        self._work = work

    def gadgets(self, batch: Staircase | Constraint) -> tuple[list[Gadget], Staircase | Constraint | None]:
        """Gadgets for some of the items, and the items that are left."""
        if self._work <= 0 or len(batch) > _MOST_ITEMS or batch.inputs.lengths.min() > _MOST_BITS:
            return [], batch
        found = [self._gadget(batch.take(np.array([item]))) for item in range(len(batch))]
        rest = np.flatnonzero([gadget is None for gadget in found])
        return [gadget for gadget in found if gadget], batch.take(rest) if len(rest) else None

    def _gadget(self, single: Staircase | Constraint) -> Gadget | None:
        inputs = single.inputs.cols
        bits = np.concatenate([inputs, single.bits[0]]) if isinstance(single, Staircase) else inputs
        slack = _slack_bits(single)
        if len(bits) > _MOST_BITS or (isinstance(single, Constraint) and not slack):
            return None
        free, costly, values = self._relation(single)
        guesses = _ancilla_guesses(single, free, values, len(bits)) if slack and len(bits) < _MOST_BITS else []
        for guess, _ in zip([None, *guesses], range(1 + _MOST_GUESSES), strict=False):
            width, top = len(bits) + (guess is not None), 2 ** len(bits)
            self._work -= 500 + 2**width * width // 2
            if self._work < 0:
                break
            states = (free, costly) if guess is None else (free + top * guess, np.concatenate([costly, costly + top]))
            coefficients = _quadratic(width, len(inputs), *(tuple(part.tolist()) for part in states))
            if coefficients is not None:
                return self._built(single, bits, coefficients, free, guess)
        return None

    def _relation(self, single: Staircase | Constraint) -> tuple[Array, Array, Array]:
        """The states that must be free, those that must cost, and the form's value in each free state."""
        inputs = single.inputs.cols
        every, places = cube(len(inputs)), 1 << np.arange(len(inputs))
        values = single.inputs.on(inputs, every.T.astype(np.uint8)).data[0]
        states = self.circuit.reach.states(inputs)
        can_occur = np.arange(len(every)) if states is None else np.unique(places @ states.of(inputs))
        lo, hi = single.least.min(), single.most.max()
        can_occur = can_occur[(lo <= values[can_occur]) & (values[can_occur] <= hi)]
        # A one-sided input may be wrong at no cost, so then any input can be met, and must be judged rightly.
        is_exact = (self.polarities[inputs] == BOTH).all()
        judged = can_occur if is_exact else np.arange(len(every))
        if isinstance(single, Constraint):
            holds = single.holds(values[None])[0]
            if not (is_exact or single.excludes):
                holds |= ((values > hi) & (single.hi == hi)) | ((values < lo) & (single.lo == lo))
            free = can_occur[holds[can_occur]]
            return free, judged[~holds[judged]], values[free]
        steps = single.bits.shape[1]
        right = (1 << np.arange(steps)) @ single.compute(values[None, None])[0]
        guess, state = np.nonzero(np.arange(2**steps)[:, None] != right[judged])
        polarity = self.polarities[single.bits[0, 0]]
        matters = {FALSE_ONE: guess == 1, FALSE_ZERO: guess == 0, BOTH: guess >= 0}[polarity]
        costly = (judged[state] + len(every) * guess)[matters]
        return can_occur + len(every) * right[can_occur], costly, values[can_occur]

    def _built(
        self, single: Staircase | Constraint, bits: Array, coefficients: Array, free: Array, guess: Array | None
    ) -> Gadget:
        witnesses: tuple[Gate, ...] = ()
        if guess is not None:
            ancilla = self.circuit.pool.new(slack_origin(single), 1, 1)
            table = np.zeros((1, 2 ** len(bits)), np.uint8)
            table[0, free] = guess
            witnesses = (Recall(Affine.weighted(bits[None], 1 << np.arange(len(bits))), single.loc, ancilla, table),)
            bits = np.append(bits, ancilla)
        first, second = np.triu_indices(len(bits))
        left = Affine.concatenate([Affine.of_bits(bits), Affine.constants(np.array([1]))])
        right = Affine.from_terms(first, bits[second], coefficients[1:], len(bits) + 1)
        right += np.append(np.zeros(len(bits), np.int64), coefficients[0])
        return Gadget(
            "synthesised", Penalty(left, right, np.zeros(len(left), np.int64)), 1, single.loc, single, witnesses
        )


def _slack_bits(single: Staircase | Constraint) -> int:
    """About what the squared-sum gadget would need."""
    if isinstance(single, Staircase):
        return max(int((single.most - single.least).max()).bit_length() - 1, 0)
    return 2 if single.excludes else max(int((single.hi - single.lo)[0]).bit_length() - 1, 0)


def _ancilla_guesses(single: Staircase | Constraint, free: Array, values: Array, width: int) -> Iterator[Array]:
    """Values for one ancilla in the free states: whether the form is in the upper half of its level, and the like."""
    level = free >> len(single.inputs.cols)
    least = np.array([values[level == each].min() for each in level])
    most = np.array([values[level == each].max() for each in level])
    yield (2 * values > least + most) + 0
    yield (values - least >= 2) + 0
    yield (most - values < 2) + 0
    for cut in sorted(np.unique(values)[1:], key=lambda cut: abs(np.mean(values >= cut) - 0.5)):
        yield (values >= cut) + 0
