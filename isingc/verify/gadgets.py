"""Proves that each gadget keeps the contract of `Gadget`, or finds a state of its bits in which it does not."""

import copy
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, repeat

import numpy as np

from isingc.circuit.gates import Constraint, Gate
from isingc.circuit.polarity import polarities
from isingc.circuit.reach import Reach, distinct_columns
from isingc.ir.numbers import Array
from isingc.penalties.unweighted import UnweightedModel
from isingc.verify import algebra
from isingc.verify.items import Item, Items, at
from isingc.verify.result import Counterexample, RefutedError

_MOST_ENUMERATED_BITS = 16
_MOST_VALID_STATES = 2**17
_MOST_CELLS = 2**26  # of one item's dense forms, or of its states
_PROBES = 8_192


@dataclass
class Tally:
    proved: Counter[str] = field(default_factory=Counter)  # by kind
    unproved: list[str] = field(default_factory=list)  # by name


def check_gadgets(unweighted: UnweightedModel, rng: np.random.Generator) -> Tally:
    """Raises RefutedError for a faulty one."""
    circuit, tally, proved = unweighted.circuit, Tally(), set()
    needs, reach = polarities(circuit), copy.copy(circuit.reach)  # a question would change the report's largest table
    for gadget, start in zip(unweighted.gadgets, unweighted.starts.tolist(), strict=False):
        items, doubted = Items(circuit, gadget, needs), len(tally.unproved)
        for number, key in enumerate(items.keys()):
            if key in proved:
                continue
            if items.cells(number) > _MOST_CELLS:
                tally.unproved.append(unweighted.item_name(start + number))
                continue
            item = items[number]
            listed = _list_open_states(item)
            states, is_proof = _probes(item, rng) if listed is None else listed, listed is not None
            if not states.shape[1] or not _fault(item, states):
                proved.update([key] if is_proof else [])
            elif fault := _fault(item, states, _can_occur(item, states, reach)):
                raise RefutedError(_counterexample(unweighted, start + number, item, *fault))
            if not is_proof:
                tally.unproved.append(unweighted.item_name(start + number))
        tally.proved[gadget.kind] += gadget.count - (len(tally.unproved) - doubted)
    return tally


def unguarded(unweighted: UnweightedModel) -> list[str]:
    """The encodings, gates and constraints that need a gadget and have none."""
    circuit, pool = unweighted.circuit, unweighted.circuit.pool
    is_open, enforced = pool.width[: pool.count] > 1, set[object]()
    is_open &= pool.are_declared(np.arange(pool.count))
    for gate in circuit.gates:
        is_open[gate.bits] = True
    for gadget in unweighted.gadgets:
        if isinstance(gadget.source, Constraint):
            enforced.update(_meanings(gadget.source))
        elif (bits := gadget.source.bits if isinstance(gadget.source, Gate) else gadget.bits) is not None:
            is_open[bits] = False
    names = [unweighted.labels[place] for place in np.flatnonzero(is_open[unweighted.bits])]
    for each in circuit.constraints:
        least, most = each.inputs.extremes()
        can_fail = (each.lo > least) | (each.hi < most) | each.excludes
        names += [each.name for meaning in compress(_meanings(each), can_fail) if meaning not in enforced]
    return list(dict.fromkeys(names))


def _meanings(constraint: Constraint) -> Iterator[tuple[bytes, int, int, bool]]:
    const = constraint.inputs.const.data
    ends = (constraint.lo - const).tolist(), (constraint.hi - const).tolist()
    return zip(constraint.inputs.keys(), *ends, repeat(constraint.excludes))


def list_costly_inputs(item: Item) -> Array | None:
    """The valid states of the bits that a proved item reads in which its true state costs something.

    None if its proof is by algebra, which shows it to be free throughout its needed windows.
    """
    states = _list_open_states(item)
    assert states is not None
    if not states.shape[1] or (len(item.outputs) and not isinstance(item.source, Gate)):
        return None
    sizes = [spellings.shape[1] for _, spellings in item.groups]
    states = _spelt(item, np.indices(sizes).reshape(len(sizes), math.prod(sizes)))
    if isinstance(item.source, Gate):
        states[item.outputs] = item.source.outputs(item.values(states))
    return np.asarray(states[item.free][:, item.penalty(item.filled(states)) != 0])


def _list_open_states(item: Item) -> Array | None:
    """The states that algebra leaves to be tried; None if they are too many."""
    count, is_bounded = len(item.bits), algebra.is_never_negative(item)
    if is_bounded and (algebra.has_right_windows(item) or algebra.is_right_all_or_nothing(item)):
        return np.zeros((count, 0), np.uint8)
    if count <= _MOST_ENUMERATED_BITS:
        return ((np.arange(2**count) >> np.arange(count)[:, None]) & 1).astype(np.uint8)
    if is_bounded and item.source is None:
        return 1 - np.tri(count, count + 1, dtype=np.uint8)
    sizes = [spellings.shape[1] for _, spellings in item.groups]
    if is_bounded and len(item.free) == count and math.prod(sizes) <= min(_MOST_VALID_STATES, _MOST_CELLS // count):
        return _spelt(item, np.indices(sizes).reshape(len(sizes), -1))
    return None


def _spelt(item: Item, levels: Array) -> Array:
    """A valid state for each column of the groups' levels, with the item's own bits unset."""
    states = np.zeros((len(item.bits), levels.shape[1]), np.uint8)
    for (places, spellings), level in zip(item.groups, levels, strict=True):
        states[places] = spellings[:, level]
    return states


def _probes(item: Item, rng: np.random.Generator) -> Array:
    """Inputs from all over their range, with outputs that are right or nearly so; then with some bits flipped."""
    count = min(_PROBES, _MOST_CELLS // (8 * max(len(item.bits), len(item.left))))
    tilt, blur, levels = rng.uniform(-0.1, 1.1, count), rng.random(count) ** 4, []
    for places, spellings in item.groups:
        adds = item.inputs[0, places] @ spellings
        level = np.where(rng.random(count) < tilt, adds.argmax(), adds.argmin())
        levels.append(np.where(rng.random(count) < blur, rng.integers(len(adds), size=count), level))
    states = _spelt(item, np.array(levels, np.int64).reshape(len(levels), count))
    if isinstance(item.source, Gate):
        values = item.values(states)
        shifts = np.rint(rng.normal(size=values.shape) * (1 + np.ptp(values)) ** rng.uniform(-0.5, 1, count))
        states[item.outputs] = item.source.outputs(values + shifts.astype(np.int64))
    elif len(item.outputs):
        states[item.outputs] = np.arange(len(item.outputs))[:, None] < rng.integers(len(item.outputs) + 1, size=count)
    states = item.filled(states)
    rates = float(len(item.bits)) ** -rng.random(count)
    return np.hstack([states, states ^ (rng.random(states.shape) < rates), np.eye(len(states), 64, dtype=np.uint8)])


def _can_occur(item: Item, states: Array, reach: Reach) -> Array | bool:
    """By the tables that the passes made. Only a gadget that leans on them needs this."""
    inputs = item.bits[item.free]
    known = reach.states(inputs) if len(inputs) and item.gadget.source else None
    if known is None:
        return True
    kinds = distinct_columns(np.hstack([known.of(inputs), states[item.free]]))[1]
    return np.isin(kinds[known.size :], kinds[: known.size])


def _fault(item: Item, states: Array, can_occur: Array | bool = True) -> tuple[str, Array] | None:
    (least, is_true), penalties = item.demands(states, can_occur), item.penalty(states)
    for column in np.flatnonzero(penalties < least)[:1]:
        where = "in a wrong state, which must cost" if least[column] else "but a penalty must be"
        return f"costs {penalties[column]:g} {where} at least {least[column]:d}", states[:, column]
    true_states = item.filled(states[:, is_true])
    penalties = item.penalty(true_states)
    for column in np.flatnonzero(penalties)[:1]:
        return f"costs {penalties[column]:g} in a right state, which must cost 0", true_states[:, column]
    return None


def _counterexample(unweighted: UnweightedModel, number: int, item: Item, reason: str, state: Array) -> Counterexample:
    is_used = np.isin(item.bits, unweighted.bits)
    labels = [unweighted.labels[place] for place in np.searchsorted(unweighted.bits, item.bits[is_used])]
    values = ", ".join(f"{value:.0f}" for value in at(item.inputs, state[:, None])[:, 0])
    reason = f"the {item.gadget.kind} gadget `{unweighted.item_name(number)}` {reason}"
    sample = dict(zip(labels, state[is_used].tolist(), strict=True))
    return Counterexample(f"{reason}; its input is {values}" if values else reason, sample, loc=item.gadget.loc)
