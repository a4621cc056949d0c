"""A circuit under construction, and the finished one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import Bits, Origin
from isingc.circuit.encodings import Encoded
from isingc.circuit.gates import Constraint, Gate
from isingc.circuit.reach import Reach, States
from isingc.errors import Location
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.ir.program import Program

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


@dataclass(frozen=True, eq=False)
class Walk:
    """A state machine whose bit i is edge i. Node 0 is the start, and the node after the last is the end."""

    entries: Array  # for each step, the entry of the assignment that it reads
    step: Array  # of each edge, rising
    level: Array
    tail: Array  # rising too
    head: Array
    loc: Location | None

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
