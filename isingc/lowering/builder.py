"""A circuit under construction."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import SupportsInt

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import Bits, Origin
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint, Digits, Gate
from isingc.circuit.reach import Reach, States
from isingc.context import Context
from isingc.errors import Location
from isingc.ir.numbers import Array, Numbers

MAX_FORM_PEAK = 2**40  # past this, a gate's form has no chance in float64, and sums of such could overflow int64
WIDE_PEAK = 2**20  # past this, its square is at risk, so smaller weights are sought at any price
_RECORDED_INPUT_TERMS = 4096  # a batch that reads more hardly ever has few enough states to list


class TooWideError(Exception):
    """A form needs more digits than a gate can hold. The lowering then tries a table, and after that carries."""


class BitsByKey:
    """A dict that is read and written in batches. Each waits for the next question, so the last costs nothing."""

    def __init__(self) -> None:
        self._known: dict[int, int] = {}
        self._waiting: list[tuple[Array, Array]] = []

    def __len__(self) -> int:
        return len(self._known) + sum(len(keys) for keys, _ in self._waiting)

    def add(self, keys: Array, bits: Array) -> None:
        """The keys must be new and distinct."""
        self._waiting.append((keys, bits))

    def find(self, keys: Array) -> Array:
        """The bit for each key, or -1."""
        known = self._known
        while self._waiting:
            new, bits = self._waiting.pop()
            known.update(zip(new.tolist(), bits.tolist(), strict=True))
        return np.array([known.get(key, -1) for key in keys.tolist()], np.int64) if known else np.full(len(keys), -1)


class Builder:
    """What the lowering functions share.

    A product that only the objective reads needs no bit. It stands in forms as a negative column.
    """

    def __init__(self, context: Context, pool: Bits, reach: Reach) -> None:
        self.context, self.options, self.budget = context, context.options, context.budget
        self.pool, self.reach = pool, reach
        self.gates: list[Gate] = []
        self.constraints: list[Constraint] = []
        self.factors: list[tuple[Affine, Affine]] = []  # of the products, in batches
        self.product_count = 0
        self.conjunctions = BitsByKey()  # the bit for each pair of bits
        self.thresholds: dict[tuple[bytes, int], int] = {}  # the bit for each form and cut
        self.counts: dict[bytes, Affine] = {}  # the binary number for each plain sum of bits
        self.accepts_wide = False
        self.loc: Location | None = None  # of the op that is being lowered

    @staticmethod
    def resume(circuit: Circuit) -> "Builder":
        """For a pass that adds gates after those of a circuit. The pool only ever grows, so the two can share it."""
        builder = Builder(circuit.context, circuit.pool, circuit.reach)
        builder.gates = list(circuit.gates)
        for gate in circuit.gates:
            if isinstance(gate, Digits) and circuit.pool.origin(gate.bits[0, 0]).kind == "count":
                builder.counts[gate.inputs.keys()[0]] = Affine.weighted(gate.bits, gate.weights)
        return builder

    def note(self, rule: str, count: SupportsInt = 1) -> None:
        self.context.log.note(rule, count, self.loc)

    def new_bits(self, kind: str, count: int, width: int, group: str | None = None) -> Array:
        return self.pool.new(Origin(kind, self.loc), count, width, group)

    def add(self, gate: Gate) -> None:
        if not gate.bits.size:
            return
        self.gates.append(gate)
        states = self.states_of(gate.inputs) if gate.bits.size <= _RECORDED_INPUT_TERMS else None
        if states is not None:
            self.reach.record_gate(states, gate)

    @contextmanager
    def accepting_wide(self) -> Iterator[None]:
        """Where no table can serve, forms of any width may become gates: they get carries."""
        self.accepts_wide = True
        try:
            yield
        finally:
            self.accepts_wide = False

    def admit(self, forms: Affine) -> Affine:
        """As `narrow_enough`, unless wide forms are accepted: those come back in Python integers."""
        if not (self.accepts_wide and is_too_wide(forms)):
            return narrow_enough(forms)
        coef, const = (Numbers(part.data.astype(object)) for part in (forms.coef, forms.const))
        return Affine(forms.indptr, forms.cols, coef, const)

    def states_of(self, forms: Affine) -> States | None:
        """What the forms' bits can reach, if that is cheap to list."""
        is_cheap = len(forms.cols) <= _RECORDED_INPUT_TERMS and self.budget.spend("enumeration")
        return self.reach.states(forms.cols) if is_cheap else None


def is_too_wide(forms: Affine) -> bool:
    return max(int(np.abs(part.data).max(initial=0)) for part in (forms.coef, forms.const)) > MAX_FORM_PEAK


def narrow_enough(forms: Affine) -> Affine:
    """The forms in int64, or TooWideError."""
    if is_too_wide(forms):
        raise TooWideError
    return Affine(forms.indptr, forms.cols, forms.coef.narrowed(), forms.const.narrowed())
