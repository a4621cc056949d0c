"""Tables of numbers, as spreadsheets, NumPy and pandas write them to `.csv`."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isingc.errors import InputError, Location
from isingc.files import read_text
from isingc.ir.op import check_shape

_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_MAYBE_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_MISSING = {"na", "n/a", "nan", "null", "none", "inf", "infinity"}
_TRUTHS = {"true": 1, "false": 0}
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_MAX_DIGITS = 4_000


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


class Sheet:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines = read_text(path).split("\n")
        # A comment keeps its line, so that line numbers stay true.
        kept = ["" if re.match(r"#(\s|$)", line) else line for line in self._lines]
        last = next((line for line in reversed(kept) if re.search("[0-9]", line)), "")
        unquoted = re.sub('"[^"]*"', "", last).strip()
        self._delimiter = ";" if ";" in unquoted else "\t" if re.search(r"[^,\s] *\t *[^,]", unquoted) else ","
        reader = csv.reader(io.StringIO("\n".join(kept)), delimiter=self._delimiter, skipinitialspace=True, strict=True)
        try:
            rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise self._error(reader.line_num, f"this is not CSV: {error}") from None
        self.rows = [row for row in rows if any(row.cells)]
        self._drop_empty_columns()
        self.header = self._take_header()
        for row in self.rows[1:]:
            if _TOTAL.fullmatch(row.cells[0]):
                problem = "this looks like a row of totals, which would be read as one more item"
                raise self._error(row.line, problem, "delete the row or, if it is an item, give it another name")

    def _error(self, line: int, problem: str, hint: str | None = None) -> InputError:
        return InputError(problem, Location(str(self._path), line, text=self._lines[line - 1]), hint)

    def _drop_empty_columns(self) -> None:
        """Those at the edges, which are the margins of the sheet."""
        left = min((next(i for i, cell in enumerate(row.cells) if cell) for row in self.rows), default=0)
        right = max((next(i for i in range(len(row.cells), 0, -1) if row.cells[i - 1]) for row in self.rows), default=0)
        for row in self.rows:
            row.cells[:] = row.cells[left:right]

    def _take_header(self) -> list[str] | None:
        """Removes the titles and the column names above the numbers."""
        start = 0
        while start < len(self.rows) and _is_words(self.rows[start]):
            start += 1
        if start == len(self.rows):
            raise InputError(f"cannot load {self._path}: it holds no numbers")
        above, self.rows = self.rows[:start], self.rows[start:]
        width = len(self.rows[0].cells)
        # One word over `1,5` may be a title over two columns, or the name of one column with decimal commas.
        is_ambiguous = self._delimiter == "," and width == 2 and bool(above) and len(above[-1].cells) == 1
        while len(above) > is_ambiguous and width > 1 and not any(above[0].cells[1:]):
            del above[0]
        if len(above) > 1:
            raise self._error(above[1].line, "this is a second row of words", "keep one row of column names")
        if not above and self.rows[0].cells == ["", *map(str, range(width - 1))]:  # pandas numbers its columns
            above, self.rows = self.rows[:1], self.rows[1:]
        for row in (*above, *self.rows):
            if len(row.cells) != width:
                problem = f"this row has {len(row.cells)} cells, but the first row of numbers has {width}"
                raise self._error(row.line, problem, "with decimal commas, put `;` between cells")
        return above[0].cells if above else None

    def column(self, name: str) -> int:
        names = [_folded(cell) for cell in self.header or []]
        if names.count(_folded(name)) != 1:
            hint = f"its columns are: {', '.join(self.header[:20])}" if self.header else "it has no row of names"
            amount = "more than one" if _folded(name) in names else "no"
            raise InputError(f"{self._path} has {amount} column {name!r}", hint=hint)
        return names.index(_folded(name))

    def number_columns(self) -> range:
        """All but a first column of row names."""
        if not self.header:
            return range(len(self.rows[0].cells))
        has_names = not self.header[0] or all(_is_word(row.cells[0]) for row in self.rows)
        return range(has_names, len(self.header))

    def numbers(self, columns: range) -> list[list[Any]]:
        check_shape((len(self.rows), len(columns)))
        marks = self._decimal_marks()
        return [[self._number(row, column, marks) for column in columns] for row in self.rows]

    def _decimal_marks(self) -> set[str]:
        """The marks that are seen where they cannot be grouping thousands."""
        if self._delimiter == ",":
            return {"."}
        cells = [cell for row in self.rows for cell in row.cells if _NUMBER.fullmatch(cell.replace(",", "."))]
        marks = {mark for cell in cells for mark in ".," if mark in cell and not _MAYBE_GROUPED.fullmatch(cell)}
        return marks or ({"."} if self._delimiter == "\t" else set())

    def _number(self, row: Row, column: int, marks: set[str]) -> int | float:
        cell = row.cells[column]
        text = cell.replace("\N{MINUS SIGN}", "-")
        if _MAYBE_GROUPED.fullmatch(text) and marks != {text[-4]}:
            problem = f"`{cell}` is ambiguous: its mark may set off decimals or thousands"
            raise self._error(row.line, problem, "save with commas between cells, and no thousands separators")
        if "," in marks:
            text = text.replace(",", ".")
        if _NUMBER.fullmatch(text) and len(text) < _MAX_DIGITS:
            return int(text) if text.lstrip("+-").isdigit() else float(text)
        if text.lower() in _TRUTHS:
            return _TRUTHS[text.lower()]
        problem = f"holds {cell[:40]!r}, which is not a number" if cell else "is empty"
        hint = 'write plain numbers, with `,` or `;` between them; `load(path, "name")` reads just one column'
        raise self._error(row.line, f"column {column + 1} {problem}", hint)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _is_word(cell: str) -> bool:
    """Not a number, nor a missing, mistyped or formatted one."""
    first = next((character for character in cell if character.isalnum()), "")
    return first.isalpha() and cell[0] != "#" and cell.lower() not in _MISSING and cell.lower() not in _TRUTHS


def _is_words(row: Row) -> bool:
    return any(map(_is_word, row.cells)) and all(_is_word(cell) or cell in ("", "#") for cell in row.cells)


def read_csv(path: Path, key: str | None) -> list[Any]:
    """The table, or its column named `key`. As with `numpy.loadtxt`, a single row or column is a vector."""
    sheet = Sheet(path)
    columns = sheet.number_columns() if key is None else range(first := sheet.column(key), first + 1)
    table = sheet.numbers(columns)
    return [row[0] for row in table] if len(columns) == 1 else table[0] if len(table) == 1 else table
