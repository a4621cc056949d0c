"""The ledger, added up by gadget, by line and by cell."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from isingc.errors import Location
from isingc.ir.numbers import Array
from isingc.report.ledger import OBJECTIVE, Account, Ledger

K = TypeVar("K", bound=Hashable)


@dataclass
class Cost:
    """Of some accounts together."""

    declared: int = 0
    ancillas: int = 0
    couplers: int = 0
    qubits: int = 0  # on a chip
    largest_bias: float = 0
    gadgets: Counter[str] = field(default_factory=Counter)  # how many items of each kind; 0 where there is no penalty

    @property
    def bits(self) -> int:
        return self.declared + self.ancillas

    @property
    def size(self) -> int:
        """What lines are ranked by."""
        return self.bits + self.couplers

    @property
    def gadget_list(self) -> str:
        return ", ".join(f"{count:,} {kind}" if count else kind for kind, count in self.gadgets.items())

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "qubits"} | {"gadgets": dict(self.gadgets)}


def line_of(account: Account) -> Location | None:
    return account.loc and account.loc._replace(cell="")


def cell_of(account: Account) -> str:
    return account.loc.cell if account.loc else ""


def costs_by(ledger: Ledger, key: Callable[[Account], K], chain_lengths: Array | None = None) -> dict[K, Cost]:
    """Accounts that add nothing to the model are left out."""
    columns = (
        ledger.total(ledger.of_item),
        ledger.total(ledger.of_bit[ledger.is_declared]),
        ledger.total(ledger.of_bit[~ledger.is_declared]),
        ledger.couplers,
        ledger.total(ledger.of_bit, np.zeros(len(ledger.of_bit)) if chain_lengths is None else chain_lengths),
        ledger.largest_biases,
    )
    costs = defaultdict[K, Cost](Cost)
    for account, *row in zip(ledger.accounts, *(column.tolist() for column in columns), strict=True):
        if any(row):
            items, declared, ancillas, couplers, qubits, bias = row
            cost = costs[key(account)]
            cost.declared += declared
            cost.ancillas += ancillas
            cost.couplers += couplers
            cost.qubits += int(qubits)
            cost.largest_bias = max(cost.largest_bias, bias)
            cost.gadgets[account.kind] += items
    return dict(costs)


def costs_by_line(ledger: Ledger, chain_lengths: Array | None = None) -> dict[Location | None, Cost]:
    """In the order of the source."""
    costs = costs_by(ledger, line_of, chain_lengths)
    return {loc: costs[loc] for loc in sorted(costs, key=lambda loc: loc[:2] if loc else ("", 0))}


@dataclass(frozen=True)
class GadgetUse:
    """One kind of gadget, over the whole model."""

    count: int
    ancillas: int
    least_weight: float
    most_weight: float


def gadget_uses(ledger: Ledger) -> dict[str, GadgetUse]:
    """Those with the most ancillas first. Unlike the costs above, this multiplies nothing out."""
    kinds, kind_of = np.unique([account.kind for account in ledger.accounts], return_inverse=True)
    weights, of_item = ledger.lowering.weights / ledger.lowering.den, kind_of[ledger.of_item]
    ancillas = np.bincount(kind_of[ledger.of_bit[~ledger.is_declared]], minlength=len(kinds)).tolist()
    uses = {
        kind: GadgetUse(len(own), ancillas[number], float(own.min()), float(own.max()))
        for number, kind in enumerate(kinds.tolist())
        if kind != OBJECTIVE and len(own := weights[of_item == number])
    }
    return dict(sorted(uses.items(), key=lambda use: -use[1].ancillas))
