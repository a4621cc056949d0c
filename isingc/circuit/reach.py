"""The enumerator: which states a set of bits can reach together."""

import math
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import runs
from isingc.circuit.bits import Bits
from isingc.circuit.gates import Gate, spelt
from isingc.ir.numbers import Array

_MAX_TABLE_BITS = 512  # with 4,096 states, such a table takes 2 MB


class States(NamedTuple):
    """Some rising bits, and their values in each of several states (bits, states)."""

    bits: Array
    values: Array

    @property
    def size(self) -> int:
        return int(self.values.shape[1])

    def of(self, bits: Array) -> Array:
        return np.asarray(self.values[self.bits.searchsorted(bits)])

    def projected(self, bits: Array) -> "States":
        if len(bits) == len(self.bits):
            return self
        values = self.of(bits)
        return States(bits, values[:, distinct_columns(values)[0]])

    def extended(self, gate: Gate) -> "States":
        """With the outputs of a gate that reads these bits."""
        outputs = gate.outputs(gate.inputs.on(self.bits, self.values).data).astype(np.uint8)
        order = np.argsort(gate.bits, axis=None)
        bits = np.concatenate([self.bits, gate.bits.ravel()[order]])
        return States(bits, np.concatenate([self.values, outputs[order]]))


def distinct_columns(values: Array) -> tuple[Array, Array]:
    """The position of one column of each kind, and the kind of every column."""
    if not len(values):
        return np.zeros(min(1, values.shape[1]), np.int64), np.zeros(values.shape[1], np.int64)
    rows = np.ascontiguousarray((np.packbits(values, axis=0) if values.dtype == np.uint8 else values).T)
    _, first, kind = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return first, kind


class Reach:
    """Each gate's outputs are kept in a table with its inputs, and a question joins the tables that it touches.

    Bits with no table count as free, so an answer may hold states that cannot occur, but never lacks one that can.
    """

    def __init__(self, pool: Bits, max_rows: int) -> None:
        self.pool = pool
        self.max_rows = max_rows
        self.largest = 0  # rows in the largest table that was enumerated
        self._tables: list[States] = []
        self._home: dict[int, int] = {}  # by group

    def record(self, states: States, outputs: Array) -> None:
        self._home.update(dict.fromkeys(self.pool.groups_of(outputs).tolist(), len(self._tables)))
        self._tables.append(states)

    def record_gate(self, inputs: States, gate: Gate) -> None:
        """A gadget accepts either spelling of a number, so later gates must be ready for both."""
        states = inputs.extended(gate)
        for bits, weights in gate.numbers():
            rows = np.searchsorted(states.bits, bits)
            rest = weights @ states.values[rows] - weights[-1]
            columns = np.flatnonzero((rest >= 0) & (states.values[rows[-1]] == 0))
            others = states.values[:, columns]
            others[rows[:-1]], others[rows[-1]] = spelt(rest[None, columns], weights[None, :-1])[0], 1
            states = States(states.bits, np.hstack([states.values, others]))
            if states.size > self.max_rows:
                return
        self.record(states, gate.bits.ravel())

    def states(self, bits: Array, max_rows: int | None = None) -> States | None:
        """The states of the whole groups of these bits, or None if they are too many."""
        max_rows = self.max_rows if max_rows is None else max_rows
        groups = self.pool.groups_of(bits)
        if self.pool.width[groups].sum() > max(_MAX_TABLE_BITS, max_rows * (len(groups) == 1)):
            return None
        wanted = missing = self.pool.members(groups)
        tables = []
        for home in sorted({self._home[g] for g in groups.tolist() if g in self._home}, reverse=True):
            still_missing = missing[~_are_among(missing, self._tables[home].bits)]
            if len(still_missing) < len(missing):
                missing = still_missing
                tables.append(self._tables[home])
        free = self.pool.groups_of(missing)
        if math.prod(self.pool.levels(free).tolist()) > max_rows:
            return None
        joined: States | None = States(np.zeros(0, np.int64), np.zeros((0, 1), np.uint8))
        for place, table in enumerate([*tables, States(missing, self.pool.grid(free))]):
            assert joined is not None
            ahead = np.concatenate([wanted, *(later.bits for later in tables[place + 1 :])])
            table = table.projected(table.bits[_are_among(table.bits, np.concatenate([ahead, joined.bits]))])
            joined = _join(joined, table, max_rows)
            if joined is None:
                return None
            self.largest = max(self.largest, joined.size)
            joined = joined.projected(joined.bits[_are_among(joined.bits, ahead)])
        return joined


def _are_among(bits: Array, others: Array) -> Array:
    """`np.isin`, which takes ten times as long on the few bits of a table."""
    rising = np.sort(others)
    return np.asarray(rising.searchsorted(bits) < rising.searchsorted(bits, "right"))


def _join(left: States, right: States, max_rows: int) -> States | None:
    """Each pair of states that agree on the bits that both have."""
    if not len(left.bits):
        return right if right.size <= max_rows else None
    shared = left.bits[_are_among(left.bits, right.bits)]
    kinds = distinct_columns(np.concatenate([left.of(shared), right.of(shared)], axis=1))[1]
    order = np.argsort(kinds[left.size :], kind="stable")
    starts, stops = (np.searchsorted(kinds[left.size :][order], kinds[: left.size], side) for side in ("left", "right"))
    if (stops - starts).sum() > max_rows:
        return None
    values = [np.repeat(left.values, stops - starts, axis=1), right.values[:, order[runs(starts, stops - starts)]]]
    bits, rows = np.unique(np.concatenate([left.bits, right.bits]), return_index=True)
    return States(bits, np.concatenate(values)[rows])
