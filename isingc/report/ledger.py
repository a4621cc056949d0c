"""Lays every bit and coupler of a model to an account: one kind of gadget, on one line, in one cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, first_of_runs
from isingc.circuit.gates import Constraint, Gate
from isingc.errors import Location
from isingc.ir.numbers import Array
from isingc.penalties.assembly import multiplied_out
from isingc.penalties.weighted import WeightedModel

OBJECTIVE = "objective"


class Account(NamedTuple):
    kind: str  # a gadget, an encoding or the objective
    loc: Location | None  # with no column


class Terms(NamedTuple):
    """What each account adds to the BQM. Bits are numbered in its order, and `first == second` in a linear term."""

    account: Array
    first: Array
    second: Array
    bias: Array


@dataclass(frozen=True, eq=False)
class Ledger:
    """Account 0 is the objective's."""

    lowering: WeightedModel
    bqm: Any
    accounts: list[Account]
    of_item: Array
    of_bit: Array  # in the BQM's order
    is_declared: Array

    def total(self, accounts: Array, amounts: Array | None = None) -> Array:
        """For each account, how often it occurs, or the sum of the amounts that stand beside it."""
        return np.bincount(accounts, amounts, len(self.accounts))

    @cached_property
    def terms(self) -> Terms:
        """Each account gets its own copy of the bits that it reads, so that one sparse product serves them all."""
        unweighted = self.lowering.unweighted
        penalty, objective, width = unweighted.penalty, unweighted.objective, unweighted.circuit.pool.count
        sides = penalty.left, penalty.right
        keys = np.concatenate([np.repeat(self.of_item[penalty.owners], s.lengths) * width + s.cols for s in sides])
        copies, cols = np.unique(keys, return_inverse=True)
        left, right = (
            Affine(side.indptr, part, side.coef, side.const)
            for side, part in zip(sides, np.split(cols, [len(penalty.left.cols)]), strict=True)
        )
        apart = multiplied_out(left, right, self.lowering.weights[penalty.owners], len(copies))
        parts = []
        for quadratic, names in ((objective, np.arange(width)), (apart, copies)):
            accounts, bits = np.divmod(names, max(width, 1))
            places, couplers = np.searchsorted(unweighted.bits, bits), quadratic.upper.tocoo()
            used = np.flatnonzero(quadratic.linear)
            parts.append((accounts[used], places[used], places[used], quadratic.linear[used]))
            parts.append((accounts[couplers.row], places[couplers.row], places[couplers.col], couplers.data))
        account, first, second, bias = map(np.concatenate, zip(*parts, strict=True))
        return Terms(account, first, second, bias / self.lowering.den)

    @cached_property
    def couplers(self) -> Array:
        """For each account, the couplers to which it adds more than any other does."""
        terms, count = self.terms, len(self.of_bit)
        keys = terms.first * count + terms.second
        order = np.argsort(keys, kind="stable")
        keys, sizes = keys[order], np.abs(terms.bias[order])
        if not len(keys):
            return self.total(keys)
        firsts = first_of_runs(keys)
        peaks = np.flatnonzero(
            sizes == np.repeat(np.maximum.reduceat(sizes, firsts), np.diff(firsts, append=len(keys)))
        )
        peaks = peaks[first_of_runs(keys[peaks])]
        rows, cols, _ = self.bqm.to_numpy_vectors(sort_labels=False).quadratic
        kept = np.sort(np.minimum(rows, cols).astype(np.int64) * count + np.maximum(rows, cols))  # some cancel
        return self.total(terms.account[order[peaks[np.searchsorted(keys[peaks], kept).clip(max=len(peaks) - 1)]]])

    @cached_property
    def largest_biases(self) -> Array:
        largest = np.zeros(len(self.accounts))
        np.maximum.at(largest, self.terms.account, np.abs(self.terms.bias))
        return largest

    def heaviest_on(self, bit: int) -> Account:
        """The account that puts the most bias on one bit and its couplers."""
        terms = self.terms
        touching = (terms.first == bit) | (terms.second == bit)
        return self.accounts[int(self.total(terms.account[touching], np.abs(terms.bias[touching])).argmax())]


def open_ledger(lowering: WeightedModel, bqm: Any) -> Ledger:
    unweighted, numbers = lowering.unweighted, dict[Account, int]()
    circuit, pool = unweighted.circuit, unweighted.circuit.pool
    program = circuit.program

    def number(kind: str, loc: Location | None) -> int:
        return numbers.setdefault(Account(kind, loc and loc._replace(column=0)), len(numbers))

    number(OBJECTIVE, program.objective.loc if program.objective else None)
    of_item, of_bit = np.zeros(unweighted.starts[-1], np.int64), np.full(pool.count, -1)
    for gadget, start in zip(unweighted.gadgets, unweighted.starts.tolist(), strict=False):
        source, items = gadget.source, of_item[start : start + gadget.count]
        if (isinstance(source, Constraint) and program.requirements[source.requirement].rows) or gadget.name:
            places = [condition.element_loc(element) for condition, element in unweighted.enforced_by(gadget)]
            items[:] = [number(gadget.kind, loc) for loc in places or [gadget.loc]]
        else:
            items[:] = number(gadget.kind, gadget.loc)
        for gate in (source, *gadget.witnesses):
            if isinstance(gate, Gate):
                of_bit[gate.bits.reshape(gadget.count, gate.bits.size // gadget.count)] = items[:, None]

    of_bit = of_bit[unweighted.bits]
    origins, which = np.unique(pool.origin_numbers(unweighted.bits[of_bit < 0]), return_inverse=True)
    kinds = [pool.origins[origin] for origin in origins.tolist()]
    owners = [number("state machine" if each.kind == "edge" else each.kind, each.loc) for each in kinds]
    of_bit[of_bit < 0] = np.array(owners, np.int64)[which]
    return Ledger(lowering, bqm, list(numbers), of_item, of_bit, pool.are_declared(unweighted.bits))
