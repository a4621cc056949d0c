"""Proves that each feasible assignment has a state which breaks no gadget.

The bits follow from the levels, as in `encode`. Nothing here may rule an assignment out: where a gate or an encoding
has no bits for a value, its bits are left free, and that this never happens is one of the claims.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from isingc.circuit.affine import alike
from isingc.circuit.gates import Gate, Windows
from isingc.circuit.state_machine import StateMachine
from isingc.exact.fixed_point import Fixed
from isingc.verify.equivalence.miter import Claim, Miter
from isingc.verify.gadgets import list_costly_inputs
from isingc.verify.items import Item


def encode_levels(miter: Miter) -> Iterator[Claim]:
    """Ties the declared bits to the program's levels. Yields the claims that presolve left bits for each level."""
    circuit, model = miter.unweighted.circuit, miter.model
    levels = [miter.new_number(first, first + count - 1) for first, count in np.transpose(circuit.program.level_ranges)]
    if postsolve := circuit.program.postsolve:
        for entry, level in enumerate(levels):
            if stride := int(postsolve.stride[entry]):
                steps = miter.weigh([miter.levels[postsolve.entries[entry]]], [1], -int(postsolve.first[entry]))
                yield miter.tie_level(level, steps, stride)
                continue
            options = slice(*postsolve.option_starts[entry : entry + 2])
            pairs = zip(postsolve.option_entries[options], postsolve.option_levels[options].tolist(), strict=True)
            are_taken = [miter.test(miter.levels[source], value, value) for source, value in pairs]
            model.add_max_equality(level.expr, [place * is_taken for place, is_taken in enumerate(are_taken)])
    else:
        levels = miter.levels
    if circuit.machine:
        _follow_path(miter, circuit.machine, levels)
        return
    for each in circuit.encoded:
        for row in each.bits.tolist():
            if each.kind == "one-hot":
                model.add_exactly_one(miter.bits[bit] for bit in row)
            for earlier, later in pairwise(row if each.kind == "domain-wall" else ()):
                model.add_implication(miter.bits[later], miter.bits[earlier])
    for level, value in zip(levels, miter.read_bits(circuit.levels), strict=True):
        model.add(level.expr == value.expr)


def _follow_path(miter: Miter, machine: StateMachine, levels: list[Fixed]) -> None:
    """An edge is set just if the path reaches its tail and its step has its level."""
    model, arrivals = miter.model, {0: miter.model.new_constant(1)}
    for node, edges in alike(machine.head):
        arrivals[node] = model.new_bool_var("")
        model.add(arrivals[node] == sum(miter.bits[edge] for edge in edges))
    for (step, level), edges in alike(np.column_stack([machine.step, machine.level])):
        is_taken = miter.test(levels[machine.entries[step]], level, level)
        for edge in edges.tolist():
            causes = is_taken, arrivals[int(machine.tail[edge])]
            model.add_bool_and(causes).only_enforce_if(miter.bits[edge])
            model.add_bool_or(*(~cause for cause in causes), miter.bits[edge])


def claim_decoding(miter: Miter) -> Iterator[Claim]:
    forms = miter.artifact.readout.level_forms
    for level, value in zip(miter.levels, miter.read_bits(forms, miter.unweighted.bits), strict=True):
        yield miter.claim_equal(value, forms.den, level, 1)


def compute_gate(miter: Miter, item: Item) -> Iterator[Claim]:
    """Ties a gate's outputs to its inputs. Yields the claim that its digits can spell its number."""
    gate, model = item.source, miter.model
    assert isinstance(gate, Gate)
    inputs, ((weights,), (unit,)) = miter.read_bits(gate.inputs), gate.number()
    number = miter.add_up(gate.bits[0, gate.steps :], weights)
    if len(weights) or gate.arity > 1:
        spelt, ends = number, [end // int(unit) for each in inputs for end in (each.lo, each.hi)]
        number = miter.new_number(min(*ends, 0) * bool(gate.steps), max(*ends, 0))
        model.add(spelt.expr == number.expr).only_enforce_if(miter.test(number, spelt.lo, spelt.hi))
        yield Claim(number, spelt.lo, spelt.hi)
        if not gate.steps and inputs[0].lo >= 0:  # the windows say as much, but the linear relaxation cannot see it
            miter.hold(Claim(miter.weigh([inputs[0], number], [1, -int(unit)]), 0, int(unit) - 1))
    for earlier, later in pairwise(gate.bits[0, : gate.steps].tolist()):
        model.add_implication(miter.bits[later], miter.bits[earlier])
    # The remainder of a carry is left open here, since that it is 0 is for the claims to show.
    lo, hi = gate.windows()
    for claim in _claim_windows(miter, gate, Windows(lo, hi if gate.steps else np.full_like(hi, unit - 1)), number):
        miter.hold(claim)


def claim_no_cost(miter: Miter, item: Item) -> Iterator[Claim]:
    """That the item's inputs lie where its gadget has been proved to be free."""
    source = item.source
    if source is None:  # a wall, which is whole as it is spelt
        return
    costly, needed = list_costly_inputs(item), source.needed_windows()
    if costly is not None:
        for state in costly.T:  # some bit differs
            yield Claim(miter.add_up(item.bits[item.free], 1 - 2 * state.astype(int), int(state.sum())), 1, len(state))
    elif isinstance(source, Gate):
        assert needed is not None
        yield from _claim_windows(
            miter, source, needed, miter.add_up(source.bits[0, source.steps :], source.number()[0][0])
        )
    else:
        assert needed is not None
        (value,), los, his = miter.read_bits(source.inputs), needed.lo[0, 0].tolist(), needed.hi[0, 0].tolist()
        yield Claim(value, los[0], his[-1])
        for below, above in zip(his, los[1:], strict=False):
            yield Claim(value, value.lo, below, [~miter.test(value, above, value.hi)])


def _claim_windows(miter: Miter, gate: Gate, windows: Windows, number: Fixed) -> Iterator[Claim]:
    """For a gate of one item."""
    wall: list[Any] = [miter.bits[bit] for bit in gate.bits[0, : gate.steps]] or [miter.test(number, 1, number.hi)]
    for form, value in enumerate(miter.read_bits(gate.inputs)):
        rest = miter.weigh([value, number], [1, -int(gate.number()[1][0])])
        for case, (lo, hi) in enumerate(zip(windows.lo[0, form].tolist(), windows.hi[0, form].tolist(), strict=True)):
            yield Claim(rest, lo, hi, [*wall[max(case - 1, 0) : case], *(~bit for bit in wall[case : case + 1])])
