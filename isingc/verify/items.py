"""One item of a gadget, cut out of the model with its own small numbering of bits, and what it must do."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from isingc.circuit.affine import Affine, first_of_runs, offsets
from isingc.circuit.bits import Bits
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Batch, Constraint, Gate
from isingc.circuit.polarity import BOTH, FALSE_ONE, FALSE_ZERO
from isingc.ir.numbers import Array
from isingc.penalties.gadget import Gadget

_SECTIONS = 5  # left, right, inputs, outputs, ancillas


@dataclass(frozen=True, eq=False)
class Item:
    """Forms are dense rows with the constant last. Their numbers are whole or halves, and so exact in float64.

    `states` is (bits, batch) throughout. An encoding's bits count as its outputs.
    """

    gadget: Gadget
    number: int
    source: Batch | None  # of this item alone; None for a domain wall
    pool: Bits
    bits: Array  # of the pool, rising
    polarities: Array
    left: Array
    right: Array
    inputs: Array
    outputs: Array  # places in `bits`
    ancillas: Array

    @cached_property
    def free(self) -> Array:
        """The places of the bits that the item reads, and does not own."""
        return np.setdiff1d(np.arange(len(self.bits)), np.concatenate([self.outputs, self.ancillas]))

    @cached_property
    def groups(self) -> list[tuple[Array, Array]]:
        """For each group that it reads: the places of those bits, and their valid states."""
        firsts, result = self.pool.first[self.bits[self.free]], []
        for places in np.split(self.free, first_of_runs(firsts))[1:]:
            count, bit = len(places), self.bits[places[0]]
            if self.pool.is_one_hot[bit]:
                result.append((places, np.eye(count, count + (count < self.pool.width[bit]), dtype=np.uint8)))
            else:
                result.append((places, 1 - np.tri(count, count + 1, dtype=np.uint8)))
        return result

    @property
    def wall(self) -> Array:
        """The places of its own bits that must form a wall."""
        return self.outputs[: self.source.steps] if self.source else self.outputs

    def values(self, states: Array) -> Array:
        return at(self.inputs, states).astype(np.int64)

    def penalty(self, states: Array) -> Array:
        if len(self.left) <= len(self.bits):
            return np.asarray((at(self.left, states) * at(self.right, states)).sum(axis=0))
        pulls = at(self.left.T @ self.right, states)
        return np.asarray((pulls[:-1] * states).sum(axis=0) + pulls[-1])

    def filled(self, states: Array) -> Array:
        """With the ancillas as `encode` sets them."""
        states = states.copy()
        for witness in self.gadget.witnesses:
            share = len(witness) // self.gadget.count
            own = witness.take(np.arange(share) + share * self.number)
            states[np.searchsorted(self.bits, own.bits.ravel())] = own.outputs(own.inputs.on(self.bits, states).data)
        return states

    def demands(self, states: Array, can_occur: Array | bool = True) -> tuple[Array, Array]:
        """The least that each state must cost, and whether it is a true state, which must cost 0 once it is filled."""
        source, values, outputs = self.source, self.values(states), states[self.outputs].astype(np.int64)
        if source is None:
            breaks = (outputs[1:] > outputs[:-1]).sum(axis=0)
            return breaks, breaks == 0
        if len(self.outputs) and isinstance(source, Constraint):  # one-hot: the weights count on the whole square
            return (values[0] - 1) ** 2, values[0] == 1
        is_valid = np.ones(states.shape[1], bool)
        for places, spellings in self.groups:
            if self.pool.is_one_hot[self.bits[places[0]]]:
                is_valid &= np.isin(states[places].sum(axis=0), spellings.sum(axis=0))
            else:
                is_valid &= (states[places[1:]] <= states[places[:-1]]).all(axis=0)
        occurs = is_valid & can_occur & source.can_meet(values[None])[0]
        # A one-sided gate may be wrong at no cost, so whatever reads one can meet any valid state.
        is_judged = occurs if (self.polarities[self.free] == BOTH).all() else is_valid
        if isinstance(source, Constraint):
            return is_judged * self._violation(source, values[0]), occurs & source.holds(values)[0]
        assert isinstance(source, Gate)
        truth = source.outputs(values)
        is_wrong = self._is_wrong(source, values, outputs, truth)
        return is_judged * is_wrong, occurs & ~is_wrong & (outputs == truth).all(axis=0)

    def _violation(self, constraint: Constraint, values: Array) -> Array:
        if constraint.excludes:
            return np.asarray(~constraint.holds(values[None])[0])
        below = (constraint.lo - values) * (constraint.lo > constraint.least)
        above = (values - constraint.hi) * (constraint.hi < constraint.most)
        return np.asarray(np.maximum(below, above).clip(0, None if self.gadget.is_graded else 1))

    def _is_wrong(self, gate: Gate, values: Array, outputs: Array, truth: Array) -> Array:
        """A one-sided gate has only one error that matters."""
        errors = FALSE_ONE * (outputs > truth) + FALSE_ZERO * (outputs < truth)
        is_harmless = errors.any(axis=0) & ~(errors & self.polarities[self.outputs, None]).any(axis=0)
        return np.asarray(~gate.accepts(values[None], outputs[None])[0] & ~is_harmless)


def at(forms: Array, states: Array) -> Array:
    return np.asarray(forms[:, :-1] @ states + forms[:, -1:])


class Items:
    """The items of one gadget. Those with equal keys differ only in which bits of the model they lie on."""

    def __init__(self, circuit: Circuit, gadget: Gadget, polarities: Array) -> None:
        self.gadget, self.pool, self.polarities = gadget, circuit.pool, polarities
        self.source = source = gadget.source or _implied_constraint(gadget)
        outputs = source.bits if isinstance(source, Gate) else gadget.bits
        even = [(2, source.inputs)] if source else []
        even += [(3, Affine.of_bits(outputs))] if outputs is not None else []
        even += [(4, Affine.of_bits(witness.bits)) for witness in gadget.witnesses]
        penalty, count = gadget.penalty, gadget.count
        tags = [penalty.owners * _SECTIONS, penalty.owners * _SECTIONS + 1]
        tags += [np.repeat(np.arange(count), len(forms) // count) * _SECTIONS + section for section, forms in even]
        order = np.argsort(tagged := np.concatenate(tags), kind="stable")
        parts = [penalty.left, penalty.right, *(forms for _, forms in even)]
        self._forms = Affine.concatenate([forms.in_floats() for forms in parts])[order]
        self._tags = tagged[order]
        self._sections = offsets(np.bincount(tagged, minlength=count * _SECTIONS))
        owners = np.repeat(self._tags // _SECTIONS, self._forms.lengths)
        copies, places = np.unique(owners * self.pool.count + self._forms.cols, return_inverse=True)
        self._bit_starts = np.searchsorted(copies, np.arange(count + 1) * self.pool.count)
        self._bits, self._places = copies % self.pool.count, places - self._bit_starts[owners]

    def keys(self) -> Iterator[tuple[object, ...]]:
        forms, pool, bits, count = self._forms, self.pool, self._bits, self.gadget.count
        rows, joins = self._sections[::_SECTIONS], np.diff(pool.first[bits], prepend=-1) == 0
        joins[self._bit_starts[:-1].clip(max=len(bits) - 1) if len(bits) else []] = False
        parts = [getattr(self.source, each.name) for each in fields(self.source)] if self.source else []
        skipped = [getattr(self.source, name, None) for name in ("bits", "elements")]
        settings = [
            p.reshape(count, -1) for p in parts if isinstance(p, np.ndarray) and all(p is not s for s in skipped)
        ]
        tables = [
            ([self._places, forms.coef.data], forms.indptr[rows]),
            ([self._tags % _SECTIONS, forms.lengths, forms.const.data], rows),
            ([joins, pool.width[bits], pool.is_one_hot[bits], self.polarities[bits]], self._bit_starts),
            ([np.zeros(count), *settings], np.arange(count + 1)),
        ]
        kind = type(self.source), getattr(self.source, "excludes", False), self.gadget.is_graded
        return zip([kind] * count, *(_packed(columns, starts) for columns, starts in tables), strict=True)

    def cells(self, number: int) -> int:
        """Of the item's dense forms."""
        rows = self._sections[(number + 1) * _SECTIONS - 2] - self._sections[number * _SECTIONS]
        return int(rows * (self._bit_starts[number + 1] - self._bit_starts[number]))

    def __getitem__(self, number: int) -> Item:
        forms, rows = self._forms, self._sections[number * _SECTIONS : (number + 1) * _SECTIONS + 1]
        bits, terms = self._bits[self._bit_starts[number] : self._bit_starts[number + 1]], forms.indptr[rows]
        run, dense = slice(terms[0], terms[3]), np.zeros((rows[3] - rows[0], len(bits) + 1))
        lengths = np.diff(forms.indptr[rows[0] : rows[3] + 1])
        dense[np.repeat(np.arange(len(dense)), lengths), self._places[run]] = forms.coef.data[run]
        dense[:, -1] = forms.const.data[rows[0] : rows[3]]
        left, right, inputs = np.split(dense, rows[1:3] - rows[0])
        outputs, ancillas = self._places[terms[3] : terms[4]], self._places[terms[4] : terms[5]]
        source = self.source.take(np.array([number])) if self.source else None
        polarities = self.polarities[bits]
        return Item(self.gadget, number, source, self.pool, bits, polarities, left, right, inputs, outputs, ancillas)


def _packed(columns: list[Array], starts: Array) -> Iterator[bytes]:
    table = np.column_stack(columns).astype(np.float64)
    data, stops = table.tobytes(), (starts * 8 * table.shape[1]).tolist()
    return map(data.__getitem__, map(slice, stops, stops[1:]))


def _implied_constraint(gadget: Gadget) -> Constraint | None:
    """A one-hot group has one bit set."""
    if gadget.kind != "one-hot" or gadget.bits is None:
        return None
    forms, ones = Affine.weighted(gadget.bits), np.ones(gadget.count, np.int64)
    return Constraint(forms, gadget.loc, gadget.kind, np.arange(gadget.count), 0, ones, ones, *forms.extremes())
