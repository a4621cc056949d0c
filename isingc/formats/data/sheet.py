"""Delimited text as rows of cells, and cells as numbers: the one reader behind tables of data and of samples."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from isingc.errors import InputError, Location
from isingc.files import PathLike, read_text
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.ir.op import check_shape

_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_MAYBE_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_PLAIN = re.compile(r"[-+.0-9eE]*+")
HASH = re.compile(r"#(\s|$)")
_TRUTHS = {"true": 1, "false": 0}
_MAX_DIGITS = 4_000  # Python refuses to convert many more
_LINES_SAMPLED = 25  # enough to outvote a few notes beneath a table


class Row(NamedTuple):
    line: int
    cells: list[str]


class Sheet:
    """`rows` has every line but the comments and those that `skip` and `footer` leave out, blank ones included."""

    def __init__(
        self,
        path: PathLike,
        *,
        sep: str | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        comments: bool | None = None,
        skip: int = 0,
        footer: int = 0,
    ) -> None:
        self.path, self.lines = path, read_text(path).split("\n")
        self._decimal, self._thousands = decimal or {",": ".", ".": ","}.get(thousands or ""), thousands
        filled = [k for k, line in enumerate(self.lines) if line.strip(" \t,;")] if footer else []
        stop = min(filled[-footer:], default=0) if footer else len(self.lines)
        numbered = list(enumerate(self.lines[skip:stop], skip + 1))
        if numbered and (stated := re.fullmatch(r"sep=(.)", numbered[0][1])):  # Excel's way to name the separator
            sep, numbered = sep or stated[1], numbered[1:]
        self.sep = sep or self._find_separator([line for _, line in numbered])
        self.rows = self._split(
            [(k, line) for k, line in numbered if line[:1] != "#" or not self._is_comment(line, comments)]
        )

    def error(self, row: Row, problem: str, hint: str | None = None) -> InputError:
        return InputError(problem, self.place(row), hint)

    def place(self, row: Row) -> Location:
        return Location(str(self.path), row.line, text=self.lines[row.line - 1])

    def _find_separator(self, lines: list[str]) -> str:
        """That of most of the last lines with a number in them."""

        def find_in(line: str) -> str:
            bare = re.sub('"[^"]*"', "x", line).strip()
            if ";" in bare:
                return ";"
            if re.search(r"[^,\s] *\t *[^,]", bare):
                return "\t"
            if "," in (self._decimal, self._thousands) and '"' not in line:
                return ";"
            is_spaced = " " in bare and self._thousands != " " and all(map(_NUMBER.fullmatch, bare.split()))
            return " " if is_spaced else ","

        last = (line for line in reversed(lines) if not HASH.match(line) and re.search("(?i)[0-9]|true|false", line))
        votes = Counter(map(find_in, islice(last, _LINES_SAMPLED)))
        return votes.most_common(1)[0][0] if votes else ","

    def _is_comment(self, line: str, comments: bool | None) -> bool:
        """Of a line that begins with `#`. Unless told, one such as `# 2 pencil,4` is kept, as it may be an item."""
        if comments is not None or not HASH.match(line):
            return bool(comments)
        first, *others = line.split(self.sep)
        return self.sep == " " or is_number(first[1:].strip()) or not any(is_number(c.strip(' "')) for c in others)

    def _split(self, numbered: list[tuple[int, str]]) -> list[Row]:
        if not any('"' in line for _, line in numbered):
            sep = None if self.sep == " " else self.sep
            return [Row(k, [*map(str.strip, line.split(sep))]) for k, line in numbered]
        lines = (f"{line.strip(' ')}\n" for _, line in numbered)
        reader = csv.reader(lines, delimiter=self.sep, skipinitialspace=True, strict=True)
        try:
            return [Row(numbered[reader.line_num - 1][0], [*map(str.strip, cells or [""])]) for cells in reader]
        except csv.Error as error:
            raise self.error(Row(numbered[reader.line_num - 1][0], []), f"this is not CSV: {error}") from None

    def read_numbers(self, rows: Sequence[Row], columns: Sequence[int]) -> Array:
        """A matrix: int64 if every cell is written as an integer, objects if one is too long for that, else floats."""
        check_shape(shape := (len(rows), len(columns)))
        cells = [row.cells[column] for row in rows for column in columns]
        joined = "".join(cells)
        if _PLAIN.fullmatch(joined) and ("." not in joined or self._decimal_marks == {"."}):
            try:
                values = np.array(cells, float).reshape(shape)
            except ValueError:
                pass
            else:
                if (np.abs(values) < FLOAT64_EXACT).all():
                    return values if re.search("[.eE]", joined) else values.astype(np.int64)
        return np.array([self._read_number(row, column) for row in rows for column in columns], object).reshape(shape)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that are seen where they cannot be grouping thousands."""
        if self._decimal or self.sep in ", ":
            return {self._decimal or "."}
        cells = {cell for row in self.rows for cell in row.cells if "." in cell or "," in cell}
        clear = [cell for cell in cells if is_number(cell) and not _MAYBE_GROUPED.fullmatch(_with_hyphen(cell))]
        return {mark for mark in ".," if any(mark in cell for cell in clear)} or ({"."} if self.sep == "\t" else set())

    def _read_number(self, row: Row, column: int) -> int | float:
        cell, marks = row.cells[column], self._decimal_marks
        text = _with_hyphen(cell)
        if mark := self._thousands:
            text = re.sub(r"\s", " ", text)  # spreadsheets group digits with several kinds of space
            if re.fullmatch(rf"[+-]?[1-9][0-9]{{0,2}}({re.escape(mark)}[0-9]{{3}})+([.,][0-9]+)?", text):
                text = text.replace(mark, "")
        if _MAYBE_GROUPED.fullmatch(text) and marks != {text[-4]}:
            problem = f"`{cell}` is ambiguous: its mark may set off decimals or thousands"
            raise self.error(row, problem, f'give `load` the option `decimal="{text[-4]}"` or `thousands="{text[-4]}"`')
        if "," in marks:
            text = text.replace(",", ".")
        if _NUMBER.fullmatch(text) and len(text) < _MAX_DIGITS:
            return int(text) if text.lstrip("+-").isdigit() else float(text)
        if text.lower() in _TRUTHS:
            return _TRUTHS[text.lower()]
        if not cell:
            raise self.error(row, f"column {column + 1} is empty: a value is missing")
        problem = f"column {column + 1} holds {cell[:40]!r}, which is not a number"
        hint = 'write plain numbers, or name their marks as in `load(path, decimal=",", thousands=".")`'
        raise self.error(row, problem, hint if re.fullmatch(r"[-+\d.,'\s]+", text) else None)


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return bool(_NUMBER.fullmatch(_with_hyphen(cell).replace(",", "."))) or cell.lower() in _TRUTHS


def _with_hyphen(cell: str) -> str:
    return cell.replace("\N{MINUS SIGN}", "-")
