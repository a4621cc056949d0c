"""A constrained quadratic model as its source states it, before it is a Model."""

from dataclasses import dataclass, field
from fractions import Fraction

from isingc.errors import Location

Number = int | Fraction | float  # a float stands for its shortest decimal
Bound = int | Fraction | None  # None: there is none


def exact(number: Number) -> int | Fraction:
    if not isinstance(number, float):
        return number
    return int(number) if number.is_integer() and abs(number) <= 2**53 else Fraction(repr(number))


@dataclass(slots=True)
class Column:
    name: str
    line: int
    kind: str = "continuous"  # or integer, or spin
    lo: Bound = 0
    hi: Bound = None


@dataclass(slots=True)
class Row:
    """`lo <= sum(coefficients * columns) + sum(products) + constant <= hi`, or an objective."""

    name: str
    line: int
    columns: list[int] = field(default_factory=list)
    coefficients: list[Number] = field(default_factory=list)
    products: list[tuple[int, int, Number]] = field(default_factory=list)
    constant: int | Fraction = 0
    lo: Bound = None
    hi: Bound = None
    weight: float | None = None  # of a soft row, which costs `weight * violation ** power`
    power: int = 1


@dataclass(frozen=True)
class Problem:
    file: str
    columns: list[Column]
    objective: Row
    maximize: bool
    rows: list[Row]

    def place(self, part: Column | Row) -> Location:
        return Location(self.file, part.line)
