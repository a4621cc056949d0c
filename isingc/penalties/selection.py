"""Which gadget each gate and constraint gets."""

from collections.abc import Iterator

import numpy as np

from isingc.circuit.affine import alike
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Conjunction, Constraint, Digits, Gate, Maximum, Staircase
from isingc.circuit.grids import narrow_rows
from isingc.circuit.polarity import BOTH, FALSE_ONE, FALSE_ZERO, polarities
from isingc.ir.numbers import Array
from isingc.limits import MAX_TABLE_ROWS, MAX_TERMS
from isingc.penalties import logic, windows
from isingc.penalties.gadget import Gadget
from isingc.penalties.synthesis import Synthesiser


def choose_gadgets(circuit: Circuit, search_work: int) -> list[Gadget]:
    """Encodings first, then the gates in the order in which they run, then the constraints. Ancillas join the pool."""
    needs = polarities(circuit)
    synthesiser = Synthesiser(circuit, needs, search_work)
    gadgets = [gadget for gadget in map(logic.encoding_gadget, circuit.encoded) if gadget]
    if circuit.walk:
        gadgets.append(logic.flow_gadget(circuit.walk))
    for gate in circuit.gates:
        gadgets += _for_gates(circuit, gate, needs[gate.bits[:, 0]], synthesiser)
    for constraint in circuit.constraints:
        gadgets += _for_constraints(circuit, constraint, synthesiser)
    return gadgets


def _for_gates(circuit: Circuit, gate: Gate, needs: Array, synthesiser: Synthesiser) -> Iterator[Gadget]:
    if isinstance(gate, Conjunction):
        yield from (logic.conjunction_gadget(gate.take(items), polarity) for polarity, items in alike(needs))
    elif isinstance(gate, Digits):
        yield windows.digits_gadget(circuit.pool, gate)
    elif isinstance(gate, Maximum):
        yield windows.maximum_gadget(circuit.pool, gate)
    elif isinstance(gate, Staircase):
        is_all = (needs == FALSE_ONE) & logic.is_all_or_nothing(gate.inputs, gate.cuts[:, 0], at_top=True)
        is_none = (needs == FALSE_ZERO) & logic.is_all_or_nothing(gate.inputs, gate.cuts[:, 0] - 1, at_top=False)
        for polarity, items in alike(np.where(is_all | is_none, needs, BOTH)):
            if polarity != BOTH:
                yield logic.implication_gadget(gate.take(items), polarity)
                continue
            found, rest = synthesiser.gadgets(gate.take(items))
            yield from found
            if isinstance(rest, Staircase):
                yield windows.staircase_gadget(circuit.pool, rest)


def _for_constraints(circuit: Circuit, constraint: Constraint, synthesiser: Synthesiser) -> Iterator[Gadget]:
    # A cap on a count needs no gadget if the count's own digits cannot pass it.
    least, most = constraint.inputs.extremes()
    pool, is_left = circuit.pool, (constraint.lo > least) | (constraint.hi < most) | constraint.excludes
    is_category = np.zeros(len(constraint), bool)  # an exclusion can ask for its one bit, where a pin clears the others
    narrow = list(narrow_rows(pool, constraint.inputs, len(constraint), 2))
    for rows, groups in narrow:
        is_category[rows] = groups.shape[1] == 1 and pool.is_one_hot[groups[0, 0]]
    for at_top, bound, end in (
        () if constraint.excludes else ((True, constraint.lo, most), (False, constraint.hi, least))
    ):
        is_pinned = logic.is_all_or_nothing(constraint.inputs, bound, at_top) & constraint.holds(end[:, None])[:, 0]
        items = np.flatnonzero(is_left & is_pinned & ~is_category)
        if len(items):
            is_left[items] = False
            yield logic.pin_gadget(constraint.take(items), at_top)
    for rows, groups in narrow:
        size = pool.levels(groups[0]).prod()
        if groups.shape[1] and is_left[rows].any() and size <= min(MAX_TABLE_ROWS, MAX_TERMS // len(rows)):
            yield logic.exclusion_gadget(pool, constraint.take(rows[is_left[rows]]), groups[is_left[rows]])
            is_left[rows] = False
    if is_left.any():
        found, rest = synthesiser.gadgets(constraint.take(np.flatnonzero(is_left)))
        yield from found
        if isinstance(rest, Constraint):
            yield (windows.either_side_gadget if rest.excludes else windows.range_gadget)(pool, rest)
