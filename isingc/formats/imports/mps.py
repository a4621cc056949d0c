"""The MPS file format, free or fixed, with the extensions of CPLEX, Gurobi and SCIP.

HiGHS reads MPS too, but not quadratic rows, indicators or ordered sets, and it gives no line for an error.
"""

import math
import re
from collections.abc import Callable

import numpy as np

from isingc.errors import LimitError, Location, ParseError
from isingc.files import PathLike, read_text
from isingc.formats.imports.problem import (
    FUNCTIONS,
    INFINITE,
    LOST_NUMBER,
    NO_COLUMN,
    OBJECTIVE,
    Columns,
    Definition,
    OrderedSet,
    Problem,
    Rows,
    Terms,
    is_lost_in_float64,
)

_VALUE = object()  # stands for the number on the line
# For each type of bound: the lower bound and the upper bound that it sets, if any.
_BOUNDS: dict[str, tuple[object, object]] = {
    **dict.fromkeys(["LO", "LI"], (_VALUE, None)),
    **dict.fromkeys(["UP", "UI", "SC", "SI"], (None, _VALUE)),
    "FX": (_VALUE, _VALUE),
    "FR": (-math.inf, math.inf),
    "MI": (-math.inf, None),
    "PL": (None, math.inf),
    "BV": (0.0, 1.0),
}
_FIELD = re.compile(r"\S+(?: \S+)*")  # in the fixed format a name may hold a space, and two or more part the fields


def read_mps(path: PathLike) -> Problem:
    return _Reader(read_text(path).split("\n"), str(path)).read()


def _split_fixed(text: str) -> list[str]:
    """A type such as `UP` stands in the second and third columns, with one space after it."""
    return [*text[:3].split(), *_FIELD.findall(text, 3)] if text[3:4] == " " else _FIELD.findall(text)


class _Reader:
    def __init__(self, lines: list[str], file: str) -> None:
        self.lines, self.file, self.line = lines, file, 1
        self.heading = ["NAME"]
        self.maximize = "*SENSE:Maximize" in (line.strip() for line in lines[:1])  # PuLP's only way to say so
        self.rows: dict[str, int] = {}
        self.row_names, self.row_lines, self.senses = ["objective"], [1], ["N"]
        self.limits, self.ranges = dict[int, float](), dict[int, float]()
        self.indicators: list[tuple[int, int, int, bool]] = []
        self.columns: dict[str, int] = {}
        self.column_lines, self.is_marked = list[int](), False
        self.marked, self.integers, self.semis = set[int](), set[int](), set[int]()
        self.lo, self.hi = dict[int, float](), dict[int, float]()
        self.terms: list[tuple[int, int, int, float]] = []
        self.sets: list[tuple[OrderedSet, list[float]]] = []
        self.definitions: list[Definition] = []

    def read(self) -> Problem:
        readers: dict[str, Callable[[list[str]], None]] = {
            "NAME": lambda fields: self._need(False, "a section such as `ROWS`"),
            "OBJSENSE": self._read_sense,
            **dict.fromkeys(["ROWS", "LAZYCONS", "USERCUTS"], self._read_row),
            "COLUMNS": self._read_column,
            **dict.fromkeys(["RHS", "RANGES"], self._read_limits),
            "BOUNDS": self._read_bound,
            **dict.fromkeys(["QUADOBJ", "QMATRIX", "QSECTION", "QCMATRIX"], self._read_product),
            "SOS": self._read_member,
            "INDICATORS": self._read_indicator,
            "GENCONS": self._read_definition,
        }
        is_fixed, read = self._has_spaced_names(), readers["NAME"]
        for number, text in enumerate(self.lines, 1):
            self.line = number
            if not (fields := text.split()) or text[0] == "*":
                continue
            word = fields[0].upper()
            is_heading = word in readers or word == "ENDATA" or (len(fields) == 1 and word[:3] not in ("MAX", "MIN"))
            if text[0].isspace() or not is_heading:
                read(_split_fixed(text) if is_fixed else fields)
            elif word == "ENDATA":
                return self._build_problem()
            elif word in readers:
                self.heading, read = [word, " ".join(fields[1:])], readers[word]
                if word == "OBJSENSE" and fields[1:]:
                    read(fields[1:])
            else:
                raise self._error(f"`{fields[0]:.40}` is not a section of an MPS file that can be read")
        self.line = max((k for k, text in enumerate(self.lines, 1) if text.strip()), default=1)
        raise self._error("the file stops without `ENDATA`", "it may have been cut short")

    def _has_spaced_names(self) -> bool:
        section = ""
        for text in self.lines:
            if text[:1].isalpha():
                section = text.split()[0].upper()
            elif section in ("ROWS", "COLUMNS") and text[:1] == " " and " " in text[4:12].strip():
                counts = (2,) if section == "ROWS" else (3, 5)
                if len(_split_fixed(text)) in counts and len(text.split()) not in counts:
                    return True
        return False

    def _place(self) -> Location:
        return Location(self.file, self.line, text=self.lines[self.line - 1])

    def _error(self, message: str, hint: str | None = None) -> ParseError:
        return ParseError(message, self._place(), hint)

    def _need(self, is_right: object, what: str) -> None:
        if not is_right:
            raise self._error(f"expected {what}")

    def _number(self, text: str, is_bound: bool = False) -> float:
        try:
            value = math.nan if "_" in text else float(text)
        except ValueError:
            value = math.nan
        if math.isnan(value):
            raise self._error(f"expected a number, not `{text:.40}`")
        if not is_bound and is_lost_in_float64(text, value):
            raise LimitError(LOST_NUMBER, self._place())
        return value

    def _find(self, name: str, known: dict[str, int]) -> int:
        if name not in known:
            raise self._error(f"there is no {'row' if known is self.rows else 'column'} `{name:.40}`")
        return known[name]

    def _read_sense(self, fields: list[str]) -> None:
        self._need(fields[0].upper()[:3] in ("MAX", "MIN"), "`MAX` or `MIN`")
        self.maximize = fields[0].upper().startswith("MAX")

    def _read_row(self, fields: list[str]) -> None:
        self._need(len(fields) == 2 and fields[0].upper() in ("N", "L", "G", "E"), "`N`, `L`, `G` or `E`, and a name")
        sense, name = fields[0].upper(), fields[1]
        if name in self.rows:
            raise self._error(f"there is already a row `{name}`")
        if sense == "N" and len(self.rows) < len(self.senses):  # the first such row is the objective
            self.rows[name], self.row_names[OBJECTIVE], self.row_lines[OBJECTIVE] = OBJECTIVE, name, self.line
            return
        self.rows[name] = len(self.senses)
        self.row_names.append(name)
        self.row_lines.append(self.line)
        self.senses.append(sense)

    def _declare(self, name: str) -> int:
        column = self.columns.setdefault(name, len(self.columns))
        if column == len(self.column_lines):
            self.column_lines.append(self.line)
            self.marked.update([column] if self.is_marked else [])
        return column

    def _read_column(self, fields: list[str]) -> None:
        self._need(len(fields) in (3, 5), "a column, then one or two rows, each with a number")
        if fields[1] == "'MARKER'":
            self._need(fields[2] in ("'INTORG'", "'INTEND'"), "`'INTORG'` or `'INTEND'`")
            self.is_marked = fields[2] == "'INTORG'"
            return
        column = self._declare(fields[0])
        for at in range(1, len(fields), 2):
            self.terms.append((self._find(fields[at], self.rows), column, NO_COLUMN, self._number(fields[at + 1])))

    def _read_limits(self, fields: list[str]) -> None:
        self._need(2 <= len(fields) <= 5, "one or two rows, each with a number")
        for at in range(len(fields) % 2, len(fields), 2):  # the name of the set may be left out
            values = self.limits if self.heading[0] == "RHS" else self.ranges
            values[self._find(fields[at], self.rows)] = self._number(fields[at + 1])

    def _read_bound(self, fields: list[str]) -> None:
        kind = fields[0].upper()
        self._need(kind in _BOUNDS and 2 <= len(fields) <= 4, f"one of {', '.join(_BOUNDS)}, a column and a number")
        has_value = len(fields) == 4 or (_VALUE in _BOUNDS[kind] and (kind != "SC" or fields[-1] not in self.columns))
        self._need(len(fields) > 2 or not has_value, "a number after the column")
        column = self._declare(fields[-1 - has_value])  # Pyomo lists a column that is only in products nowhere else
        value = self._number(fields[-1], is_bound=True) if has_value else math.inf
        for ends, end in zip((self.lo, self.hi), _BOUNDS[kind], strict=True):
            if end is not None:
                ends[column] = end if isinstance(end, float) else value
        self._need(self.lo.get(column, 0) < math.inf and self.hi.get(column, 0) > -math.inf, "a bound that can be met")
        self.integers.update([column] if kind in ("BV", "LI", "UI", "SI") else [])
        self.semis.update([column] if kind in ("SC", "SI") else [])

    def _read_product(self, fields: list[str]) -> None:
        self._need(len(fields) == 3, "two columns and a number")
        section, name = self.heading
        row = self._find(name, self.rows) if name else OBJECTIVE
        left, right = (self._find(each, self.columns) for each in fields[:2])
        # A row is x'Qx and the objective half of that. QMATRIX and QCMATRIX list all of Q, and the others a triangle.
        share = 1 if section == "QCMATRIX" or (section != "QMATRIX" and left != right) else 0.5
        self.terms.append((row, left, right, share * self._number(fields[2])))

    def _read_member(self, fields: list[str]) -> None:
        if fields[0] in ("S1", "S2") and (fields[0] not in self.columns or self.lines[self.line - 1][1:2] == "S"):
            name = next((each for each in fields[1:] if each != "SOS"), f"SOS@{self.line}")
            self.sets.append((OrderedSet(name, self.line, int(fields[0][1]), []), []))
            return
        fields = fields if len(fields) > 1 else fields[0].rsplit(":", 1)
        self._need(self.sets and len(fields) > 1, "`S1` or `S2` and a name, then columns with their weights")
        self.sets[-1][0].columns.append(self._find(fields[-2], self.columns))
        self.sets[-1][1].append(self._number(fields[-1]))

    def _read_indicator(self, fields: list[str]) -> None:
        self._need(
            len(fields) == 4 and fields[0] in ("IF", "FF") and fields[3] in "01", "`IF`, a row, a column, and 0 or 1"
        )
        row, column = self._find(fields[1], self.rows), self._find(fields[2], self.columns)
        self.indicators.append((row, column, int(fields[3]), fields[0] == "FF"))

    def _read_definition(self, fields: list[str]) -> None:
        if len(fields) > 1 or not self.definitions:
            self._need(fields[0] in FUNCTIONS, f"a general constraint that can be read: {', '.join(FUNCTIONS)}")
            self.definitions.append(Definition(fields[-1], self.line, fields[0], NO_COLUMN, [], []))
        elif (last := self.definitions[-1]).result == NO_COLUMN:
            self.definitions[-1] = last._replace(result=self._find(fields[0], self.columns))
        elif fields[0] in self.columns:
            last.arguments.append(self.columns[fields[0]])
        else:
            last.constants.append(self._number(fields[0]))

    def _build_problem(self) -> Problem:
        for each in self.definitions:
            self.line = each.line
            self._need(each.arguments or each.constants, "a result and its arguments beneath this line")
        sets = [
            each._replace(columns=[each.columns[k] for k in np.argsort(weights, kind="stable")])
            for each, weights in self.sets
        ]
        parts = self._build_columns(), self._build_rows(), Terms.listed(self.terms)
        return Problem(self.file, "mip", *parts, self.maximize, sets, self.definitions)

    def _build_columns(self) -> Columns:
        """Two customs of the format: a marked column with no bound is a bit, and a negative upper bound alone leaves
        no lower one."""
        columns = Columns(list(self.columns), np.array(self.column_lines, np.int64))
        columns.is_integer[list(self.marked | self.integers)], columns.is_semi[list(self.semis)] = True, True
        columns.hi[list(self.marked.difference(self.lo, self.hi))] = 1
        columns.hi[list(self.hi)] = list(self.hi.values())
        columns.lo[columns.hi < 0] = -np.inf
        columns.lo[list(self.lo)] = list(self.lo.values())
        return columns

    def _build_rows(self) -> Rows:
        rows, senses = Rows(self.row_names, np.array(self.row_lines)), np.array(self.senses)
        limits = np.zeros(len(senses))
        limits[list(self.limits)] = list(self.limits.values())
        rows.constant[OBJECTIVE] = -limits[OBJECTIVE]
        rows.lo = np.where((senses == "E") | ((senses == "G") & (limits > -INFINITE)), limits, -np.inf)
        rows.hi = np.where((senses == "E") | ((senses == "L") & (limits < INFINITE)), limits, np.inf)
        for row, width in self.ranges.items():
            if senses[row] == "L" or (senses[row] == "E" and width < 0):
                rows.lo[row] = limits[row] - abs(width)
            elif senses[row] != "N":
                rows.hi[row] = limits[row] + abs(width)
        for row, column, value, is_equivalence in self.indicators:
            rows.indicator[row], rows.indicator_value[row], rows.is_equivalence[row] = column, value, is_equivalence
        return rows
