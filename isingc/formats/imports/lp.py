"""The LP file format, as CPLEX, Gurobi, HiGHS, SCIP and dimod write it.

The readers in dimod and HiGHS lose the sense or the quadratic rows, take junk for an empty model, and give no line.
"""

import re
from collections.abc import Callable

from isingc.files import PathLike, read_text
from isingc.formats.imports.lp_scanner import NAME, NUMBER, Scanner
from isingc.formats.imports.problem import Column, Problem, Row

_SECTIONS = {
    "objective": r"m(?:in|ax)(?:imi[sz]e|imum)?",
    "rows": r"subject[^\S\n]+to|such[^\S\n]+that|s\.t\.|st\.?|lazy[^\S\n]+constraints",
    "unsupported": r"semi-continuous|semis?|sos[12]?|general[^\S\n]+constraints|gencons|pwlobj|user[^\S\n]+cuts",
    "bounds": r"bounds?",
    "integers": r"generals?|gen|integers?",
    "binaries": r"binary|binaries|bin",
    "end": r"end",
}
_KEYWORDS = "|".join(f"(?P<{section}>{words})" for section, words in _SECTIONS.items())
# A keyword opens its line. Before a relation or a colon, it is the name of a variable or a row.
_HEADING = re.compile(rf"^[^\S\n]*(?:{_KEYWORDS})(?!\S)(?![^\S\n]*[:<>=])", re.I | re.M)

_LABEL = re.compile(r"\s*([^\s:<>=]+)[^\S\n]*:")
_SIGNS = r"\s*+([-+][-+\s]*+)?+"
_FACTOR = rf"(?:({NUMBER})\s*+\*?+\s*+)?+"
_TERM = re.compile(rf"{_SIGNS}(?:{_FACTOR}({NAME})(?![^\S\n]*:)|({NUMBER}))")
_BRACKET = re.compile(rf"{_SIGNS}\[")
_PRODUCT = re.compile(rf"{_SIGNS}{_FACTOR}({NAME})\s*(?:\^\s*2(?![\d.])|\*\s*({NAME}))")
_CLOSE = re.compile(rf"\s*\](?:\s*/\s*({NUMBER}))?")
_RELATION = re.compile(r"\s*(<=|>=|=<|=>|==|<|>|=)")
_VALUE = re.compile(rf"{_SIGNS}({NUMBER}|(?i:inf(?:inity)?)(?![^\s<>=]))")
_LEADING_VALUE = re.compile(_VALUE.pattern + _RELATION.pattern)
_NAME = re.compile(rf"\s*({NAME})")
_FREE = re.compile(r"[^\S\n]+free(?!\S)", re.I)
_ARROW = re.compile(r"\s*(?=->)")
_ROW_END = re.compile(rf"[^\S\n]*$|(?={_LABEL.pattern})", re.M)
_INFINITE = 10**20


def read_lp(path: PathLike) -> Problem:
    return _Reader(Scanner(read_text(path), str(path))).problem()


class _Reader:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner
        self.columns: list[Column] = []
        self.numbers: dict[str, int] = {}
        self.objective = Row("objective", 1)
        self.rows: list[Row] = []
        self.binaries: list[Column] = []

    def problem(self) -> Problem:
        scanner = self.scanner
        headings = list(_HEADING.finditer(scanner.text))
        if not headings or headings[0].lastgroup != "objective" or scanner.text[: headings[0].start()].strip():
            raise scanner.expected(
                "`Minimize` or `Maximize`", "an LP file begins with one of these, and no colon; `\\` begins a comment"
            )
        stops = [*(heading.start() for heading in headings[1:]), len(scanner.text)]
        for heading, stop in zip(headings, stops, strict=True):
            scanner.at, scanner.stop = heading.end(), stop
            self._section(heading, is_first=heading is headings[0], is_last=heading is headings[-1])
        for column in self.binaries:
            column.lo, column.hi = max(column.lo or 0, 0), 1 if column.hi is None else min(column.hi, 1)
        maximize = headings[0]["objective"].lower().startswith("max")
        return Problem(scanner.file, self.columns, self.objective, maximize, self.rows)

    def _section(self, heading: re.Match[str], is_first: bool, is_last: bool) -> None:
        scanner, section = self.scanner, str(heading.lastgroup)
        readers: dict[str, Callable[[], object]] = {
            "rows": self._row,
            "bounds": self._bound,
            "integers": self._integer,
            "binaries": lambda: self.binaries.append(self._integer()),
        }
        if is_first:
            self.objective = self._labelled("objective")
            self._terms(self.objective, is_objective=True)
            if scanner.has_more():
                raise scanner.expected("`+`, `-` or `Subject To`")
        elif section in readers:
            while scanner.has_more():
                readers[section]()
        elif section == "objective":
            raise scanner.error("there is already an objective", at=heading.start(section))
        elif section == "end" and (scanner.has_more() or not is_last):
            raise scanner.error("nothing may follow `End`")
        elif scanner.has_more():
            raise scanner.error(f"the section `{heading[section]}` is not supported", at=heading.start(section))
        if is_last and section != "end":
            raise scanner.error(
                "the file stops without `End`", "it may have been cut short", len(scanner.text.rstrip())
            )

    def _number_of(self, name: str, at: int) -> int:
        if name not in self.numbers:
            self.numbers[name] = len(self.columns)
            self.columns.append(Column(name, self.scanner.line(at)))
        return self.numbers[name]

    def _labelled(self, default: str) -> Row:
        self.scanner.has_more()
        line = self.scanner.line(self.scanner.at)
        label = self.scanner.take(_LABEL)
        return Row(label[1] if label else default, line)

    def _row(self) -> None:
        scanner = self.scanner
        row = self._labelled(f"R{len(self.rows) + 1}")
        if leading := scanner.take(_LEADING_VALUE):
            self._limit(row, leading, leading[3], is_mirrored=True)
        self._terms(row, is_objective=False)
        if relation := scanner.take(_RELATION):
            hint = "a row has its variables on the left, and one number on the right"
            self._limit(row, scanner.need(_VALUE, "a number", hint), relation[1])
        elif not leading:
            raise scanner.expected("`+`, `-`, `<=`, `>=` or `=`", "products go in brackets, as in `[ 2 x * y ]`")
        if scanner.take(_ARROW):
            raise scanner.error("indicator constraints are not supported")
        scanner.need(_ROW_END, "the end of the row", "a row ends with one number, and decimals take a point")
        self.rows.append(row)

    def _terms(self, row: Row, is_objective: bool) -> None:
        scanner, numbers = self.scanner, self.numbers
        start = scanner.at
        while True:
            match = _TERM.match(scanner.text, scanner.at, scanner.stop) or _BRACKET.match(
                scanner.text, scanner.at, scanner.stop
            )
            if not match or (not match[1] and scanner.at > start):
                return
            scanner.at = match.end()
            if match.re is _BRACKET:
                self._products(row, match[1], is_objective)
                continue
            signs, factor, name, constant = match.groups()
            if name:
                row.columns.append(numbers[name] if name in numbers else self._number_of(name, match.end()))
                row.coefficients.append(scanner.number(signs, factor))
            else:
                row.constant += scanner.number(signs, constant)

    def _products(self, row: Row, signs: str | None, is_objective: bool) -> None:
        scanner, found = self.scanner, list[re.Match[str]]()
        while not (close := scanner.take(_CLOSE)):
            found.append(scanner.need(_PRODUCT, "`]`, or a term such as `2 x * y` or `x ^ 2`"))
            if len(found) > 1 and not found[-1][1]:
                raise scanner.error("expected `+` or `-` before this term", at=found[-1].start(3))
        if is_objective and not close[1]:
            raise scanner.expected("`/ 2`", "in the objective, products are written `[ ... ] / 2`")
        divisor = scanner.number(signs, close[1])
        if not divisor:
            raise scanner.error("division by zero")
        for term in found:
            first, second = (self._number_of(name, term.end()) for name in (term[3], term[4] or term[3]))
            row.products.append((first, second, scanner.number(term[1], term[2], divisor)))

    def _bound(self) -> None:
        scanner = self.scanner
        leading = scanner.take(_LEADING_VALUE)
        column = self._column()
        if leading:
            self._limit(column, leading, leading[3], is_mirrored=True)
        if relation := scanner.take(_RELATION):
            self._limit(column, scanner.need(_VALUE, "a number"), relation[1])
        elif not leading:
            scanner.need(_FREE, "`<=`, `>=`, `=` or `free`")
            column.lo = column.hi = None

    def _limit(self, part: Row | Column, value: re.Match[str], relation: str, is_mirrored: bool = False) -> None:
        is_negative = (value[1] or "").count("-") % 2 == 1
        is_upper, is_lower = ((mark in relation) or not relation.strip("=") for mark in ("><" if is_mirrored else "<>"))
        limit = None if value[2][0] in "iI" else self.scanner.number(value[1], value[2])
        is_open = not (is_upper if is_negative else is_lower)
        if limit is None and not is_open:
            raise self.scanner.error("no value meets this infinite limit", at=value.start(2))
        if limit is not None and is_open and not -_INFINITE < limit < _INFINITE and isinstance(part, Column):
            limit = None
        if isinstance(part, Row) and ((is_upper and part.hi is not None) or (is_lower and part.lo is not None)):
            raise self.scanner.error("a range takes one lower limit and one upper", at=value.start(2))
        part.lo, part.hi = limit if is_lower else part.lo, limit if is_upper else part.hi

    def _column(self) -> Column:
        name = self.scanner.need(_NAME, "the name of a variable")
        return self.columns[self._number_of(name[1], name.end())]

    def _integer(self) -> Column:
        column = self._column()
        column.kind = "integer"
        return column
