"""A constrained quadratic model as its source states it. Every reader makes one, and `building` makes it a Model.

Numbers are float64, as in the tools that write such models, and a bound that is missing is infinite.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from isingc.errors import Location
from isingc.ir.numbers import FLOAT64_EXACT, Array

OBJECTIVE = 0  # the number of its row
NO_COLUMN = -1
INFINITE = 1e20  # solvers take a bound of this size for none


class Columns:
    """The variables. Each starts as continuous, from 0 up."""

    def __init__(self, names: list[str], lines: Any) -> None:
        self.names, self.lines = names, np.broadcast_to(lines, len(names))
        self.lo, self.hi = np.zeros(len(names)), np.full(len(names), np.inf)
        self.is_integer = np.zeros(len(names), bool)
        self.is_spin = np.zeros(len(names), bool)  # such a column is an integer too
        self.is_semi = np.zeros(len(names), bool)  # it is 0, or else within its bounds
        self.labels: dict[str, Hashable] = {}  # by name, where the source's own label is not a string

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @staticmethod
    def labelled(labels: Sequence[Hashable], line: int) -> "Columns":
        """A name is the label's text. A string that is empty, or reads like another label, keeps its quotes."""
        others = {str(label) for label in labels if not isinstance(label, str)} | {""}
        names = [repr(label) if isinstance(label, str) and label in others else str(label) for label in labels]
        columns = Columns(names, line)
        columns.labels = {
            name: label
            for name, label in zip(names, labels, strict=True)
            if not isinstance(label, str) or name != label
        }
        return columns


class Rows:
    """The objective, then the constraints: `lo <= terms + constant <= hi`."""

    def __init__(self, names: list[str], lines: Any) -> None:
        self.names, self.lines = names, np.broadcast_to(lines, len(names))
        self.lo, self.hi = np.full(len(names), -np.inf), np.full(len(names), np.inf)
        self.constant = np.zeros(len(names))
        self.weight = np.zeros(len(names))  # above 0 for a soft row, which costs `weight * violation ** power`
        self.power = np.ones(len(names), np.int64)
        self.indicator = np.full(len(names), NO_COLUMN)  # the row need hold only where this column has the value below
        self.indicator_value = np.zeros(len(names), np.int64)
        self.is_equivalence = np.zeros(len(names), bool)  # and elsewhere it must not hold

    @property
    def always_holds(self) -> Array:
        return np.asarray((self.weight == 0) & (self.indicator == NO_COLUMN))


class Terms(NamedTuple):
    """`coefficient * left * right` in a row. A linear term has NO_COLUMN on the right."""

    rows: Array
    left: Array
    right: Array
    coefficients: Array

    @staticmethod
    def listed(terms: Sequence[tuple[int, int, int, float]]) -> "Terms":
        table = np.array(terms, float).reshape(-1, 4)
        rows, left, right = table[:, :3].T.astype(np.int64)
        return Terms(rows, left, right, table[:, 3])

    def take(self, which: Array) -> "Terms":
        return Terms(*(part[which] for part in self))

    def find_starts(self, count: int) -> Array:
        """Where each row's terms begin, and the last row's end, if the terms are in the order of their rows."""
        return np.searchsorted(self.rows, np.arange(count + 1))


class OrderedSet(NamedTuple):
    """An SOS: at most `order` of the columns are not 0, and those are neighbours."""

    name: str
    line: int
    order: int
    columns: list[int]


class Definition(NamedTuple):
    """One of Gurobi's general constraints: `result = function(arguments, constants)`."""

    name: str
    line: int
    function: str
    result: int
    arguments: list[int]
    constants: list[float]


FUNCTIONS = "MAX", "MIN", "ABS", "AND", "OR"


@dataclass
class Problem:
    file: str
    kind: Literal["mip", "cqm", "bqm"]  # which tools it comes from, and so what its numbers mean
    columns: Columns
    rows: Rows
    terms: Terms
    maximize: bool = False
    sets: list[OrderedSet] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    is_text: bool = True  # so that an error can show a line of the file

    def place(self, line: Any) -> Location:
        return Location(self.file, int(line), text=None if self.is_text else "")


def is_lost_in_float64(text: str, value: float) -> bool:
    """Whether a number in a file is one that a solver would round to another whole number, or could not hold."""
    if abs(value) < FLOAT64_EXACT:
        return False
    is_whole = text.lstrip("+-").isdigit() and abs(value) < INFINITE
    return not np.isfinite(value) or (is_whole and Decimal(text) not in (Decimal(value), Decimal(repr(value))))


LOST_NUMBER = "this number is too long, or outside the range of float64"
