"""A circuit under construction, and the finished one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import Bits, Origin
from isingc.circuit.gates import Constraint, Gate
from isingc.circuit.reach import Reach, States
from isingc.errors import Location
from isingc.ir.numbers import Array

MAX_FORM_PEAK = 2**40  # past this, a gate's form has no chance in float64, and sums of such could overflow int64
WIDE_PEAK = 2**20  # past this, its square is at risk, so smaller weights are sought at any price
_RECORDED_INPUT_TERMS = 4096


class TooWideError(Exception):
    """A form needs more digits than a gate can hold. The lowering then tries a table."""


@dataclass(frozen=True)
class Options:
    encodings: Mapping[str, str] = field(default_factory=dict)  # by variable; the default is binary
    table_rows: int = 4096  # of the tables that serve only to optimise
    search_work: int = 0  # roughly, the cells of the linear programs that may be solved
    for_size: bool = False  # splits and shares sums wherever that saves couplers, though it slows annealing


class Builder:
    """What the lowering functions share.

    A product that only the objective reads needs no bit. It stands in forms as a negative column.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        self.pool = Bits()
        self.reach = Reach(self.pool, options.table_rows)
        self.gates: list[Gate] = []
        self.constraints: list[Constraint] = []
        self.factors: list[tuple[Affine, Affine]] = []  # of the products, in batches
        self.product_count = 0
        self.conjunctions: dict[int, int] = {}  # the bit for each pair of bits
        self.thresholds: dict[tuple[bytes, int], int] = {}  # the bit for each form and cut
        self.counts: dict[bytes, Affine] = {}  # the binary number for each plain sum of bits
        self.loc: Location | None = None  # of the op that is being lowered
        self._work = options.search_work
        self._tables_left = 2_000 if options.table_rows else 0

    def new_bits(self, kind: str, count: int, width: int, group: str | None = None) -> Array:
        return self.pool.new(Origin(kind, self.loc), count, width, group)

    def add(self, gate: Gate) -> None:
        if not gate.bits.size:
            return
        self.gates.append(gate)
        states = self.states_of(gate.inputs) if gate.bits.size <= _RECORDED_INPUT_TERMS else None
        if states is not None:
            self.reach.record_gate(states, gate)

    def states_of(self, forms: Affine) -> States | None:
        """What the forms' bits can reach, if that is cheap to list."""
        if self._tables_left <= 0 or len(forms.cols) > _RECORDED_INPUT_TERMS:
            return None
        self._tables_left -= 1
        return self.reach.states(forms.cols)

    def can_afford(self, work: int) -> bool:
        """Whether a search of this size may run; if so, it is paid for."""
        if work > self._work:
            return False
        self._work -= work
        return True


def narrow_enough(forms: Affine) -> Affine:
    """The forms in int64, or TooWideError."""
    coef, const = forms.coef.narrowed(), forms.const.narrowed()
    if max(int(np.abs(part.data).max(initial=0)) for part in (coef, const)) > MAX_FORM_PEAK:
        raise TooWideError
    return Affine(forms.indptr, forms.cols, coef, const)
