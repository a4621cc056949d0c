"""Tables of numbers, as spreadsheets, NumPy and pandas write them.

No row is dropped, added or shifted by a guess. Where a file can be read in two ways, the error names the option of
`load` that settles it.
"""

import re
import unicodedata
from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

from isingc.errors import InputError
from isingc.formats.data.sheet import HASH, Row, Sheet, is_number
from isingc.formats.data.totals import find_named_total, find_summed_total
from isingc.ir.numbers import Array

_MISSING = {"na", "n/a", "nan", "null", "none", "inf", "infinity"}
_YEAR = re.compile("(19|20)[0-9]{2}")
_CHOICES: dict[str, tuple[Any, ...]] = {
    "sep": (",", ";", "\t", " ", "|"),
    "decimal": (".", ","),
    "thousands": (",", ".", " ", "'"),
    "ndim": (1, 2),
}


@dataclass(frozen=True)
class Options:
    """Those of `load`. None leaves the matter to the file, where the file leaves no doubt."""

    header: bool | None = None  # the first row names the columns
    index: bool | None = None  # the first column names the rows
    skip: int | None = None  # lines above the table
    footer: int | None = None  # lines beneath it
    gaps: bool | None = None  # blank rows between the numbers are only spacing
    comments: bool | None = None  # every line that begins with `#` is a comment
    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    ndim: int | None = None


def read_table(path: Path, key: str | None, **given: Any) -> Array:
    """The table, or its column named `key`."""
    options = _check_options(given)
    table = _Table(path, key, options)
    values = table.read_values(key)
    is_vector = values.shape[1] == 1 or (len(values) == 1 and (not table.header or options.ndim == 1))
    if options.ndim == 1 and not is_vector:
        raise InputError(f"{path} holds a table of shape {list(values.shape)}, so it cannot have `ndim=1`")
    return values.ravel() if is_vector and options.ndim != 2 else values


def _check_options(given: dict[str, Any]) -> Options:
    names = [each.name for each in fields(Options)]
    given = given | ({"sep": "\t"} if given.get("sep") in ("tab", r"\t") else {})
    for name, value in given.items():
        if name not in names:
            raise InputError(f"`load` has no option `{name}`", hint=f"its options are: {', '.join(names)}")
        choices = _CHOICES.get(name, (True, False))
        if name in ("skip", "footer"):
            if not isinstance(value, int) or value < 0:
                raise InputError(f"`{name}` must be a number of lines")
        elif not isinstance(value, int | str) or value not in choices:
            raise InputError(f"`{name}` must be {' or '.join(map(repr, choices))}")
    if "decimal" in given and given["decimal"] == given.get("thousands"):
        raise InputError("`decimal` and `thousands` must be different marks")
    return Options(**given)


class _Table:
    """Which rows of a sheet are its titles, its header and its items, and which column names the items."""

    def __init__(self, path: Path, key: str | None, options: Options) -> None:
        self._options = options
        self._sheet = Sheet(
            path,
            sep=options.sep,
            decimal=options.decimal,
            thousands=options.thousands,
            comments=options.comments,
            skip=options.skip or 0,
            footer=options.footer or 0,
        )
        filled = _without_margins([row for row in self._sheet.rows if any(row.cells)])
        self.header, self.items = self._split_header(self._without_remarks(filled), key)
        self._width = len(self.items[0].cells)
        self._check_widths()
        self._names = next((k for k in range(self._width) if self._holds_names(k)), None)
        has_index = (self._names == 0 and (self.header or options.header is not None)) or (
            self.header and not self.header.cells[0]
        )
        self._columns = range(bool(has_index if options.index is None else options.index), self._width)
        self._check_gaps()
        self._check_separator()

    def _without_remarks(self, rows: list[Row]) -> list[Row]:
        """The sheet keeps a `# ` line that holds a number. It is an item only in a table whose rows have names."""
        plain = [row for row in rows if not HASH.match(self._sheet.lines[row.line - 1])]
        if self._options.comments is not None or len(plain) == len(rows) or not plain:
            return rows
        first, last, kept = plain[0], plain[-1], {row.line for row in plain}
        width = 0 if is_number(last.cells[0]) else len(last.cells)
        is_headed = _is_words(first) or self._options.header
        return [r for r in rows if r.line in kept or (len(r.cells) == width and (r.line > first.line or not is_headed))]

    def _split_header(self, rows: list[Row], key: str | None) -> tuple[Row | None, list[Row]]:
        stated = self._options.header
        start, width = 0, len(rows[-1].cells) if rows else 0
        while width > 1 and start < len(rows) - 1 and stated != 0 and _is_title(rows[start]):
            start += 1
        # One word over `1,5` may be a title over two columns, or the name of one column with decimal commas.
        if start and width == 2 and self._sheet.sep == "," and not self._options.sep:
            start -= len(rows[start - 1].cells) == 1 and not _is_words(rows[start])
        rows = rows[start:]
        has_header = bool(rows) and (self._is_header(rows, key) if stated is None else stated)
        header, items = (rows[0], rows[1:]) if has_header else (None, rows)
        if not items:
            raise InputError(f"cannot load {self._sheet.path}: it holds no numbers")
        if header and stated is None and _is_words(items[0]):
            hint = "keep one row of column names, or leave out the first lines with `skip=1`"
            raise self._sheet.error(items[0], "this row holds no number: it is a second row of words", hint)
        return header, items

    def _is_header(self, rows: list[Row], key: str | None) -> bool:
        first, *others = rows[0].cells
        is_annotated = not others and re.search(r"\s[0-9]+[.,][0-9]+$", first)  # `about 1.5`, atop a column
        if (_is_words(rows[0]) and not is_annotated) or (
            key is not None and _folded(key) in map(_folded, rows[0].cells)
        ):
            return True
        if len(rows) == 1:
            return False
        if not first and (_count_up(others) or all(_is_word(row.cells[0]) for row in rows[1:])):
            return True  # pandas leaves the corner above its index empty
        if _count_up(rows[0].cells):
            problem = "this row is ambiguous: it may be data, or the column numbers that pandas writes as a header"
        elif _are_years(rows[0].cells) and not all(map(_YEAR.fullmatch, rows[1].cells)):
            problem = "this row is ambiguous: it may be data, or years that name the columns"
        elif any(map(_is_word, rows[0].cells)):
            problem = "this row is ambiguous: it holds both words and numbers, so it may be a header or an item"
        else:
            return False
        hint = "give `load` the option `header=True` or `header=False`; `skip=1` leaves out a line"
        raise self._sheet.error(rows[0], problem, hint)

    def _check_widths(self) -> None:
        for row in filter(None, (self.header, *self.items)):
            if len(row.cells) != self._width:
                problem = f"this row has {len(row.cells)} cells, but the first row of numbers has {self._width}"
                hint = (
                    'for decimal commas, give `load` the option `decimal=","`, and for grouped digits `thousands=","`;'
                    " `skip=1` and `footer=1` leave out a line above or beneath the table"
                )
                raise self._sheet.error(row, problem, hint)

    def _holds_names(self, column: int) -> bool:
        has_numbers = any(is_number(row.cells[column]) for row in self.items)
        return not has_numbers and any(_is_word(row.cells[column]) for row in self.items)

    def _check_gaps(self) -> None:
        """A writer gives a row of missing values all its cells. Among named items, it would have its name too."""
        if self._options.gaps or self._names is not None:
            return
        sheet, top = self._sheet, self.header or self.items[0]
        blanks = [row for row in sheet.rows if not any(row.cells)]
        missing = [row for row in blanks if sheet.lines[row.line - 1].strip() == '""']  # pandas, for one column
        after = [row for row in blanks if row.line == self.items[-1].line + 1]
        missing += [row for row in after if len(row.cells) >= self._width > 1]  # pandas, for a last row of several
        inner = {row.line: row for row in blanks if top.line < row.line < self.items[-1].line}
        if inner:
            ends = pairwise(row.line for row in sheet.rows if row.line >= top.line and any(row.cells))
            gaps = [[inner[k] for k in range(above + 1, below) if k in inner] for above, below in ends]
            is_double_spaced = len(gaps) > 1 and all(gaps)
            for gap in () if is_double_spaced else filter(None, gaps):
                missing += gap[:1] if all(len(row.cells) >= self._width for row in gap) else []
        if missing:
            problem = "this row is empty: if values are missing here, the table would lose a row"
            raise sheet.error(min(missing), problem, "fill it in or, if it is only spacing, give `load` `gaps=True`")

    def _check_separator(self) -> None:
        """With no header to count the columns, `1,200` may be one number or two."""
        sheet = self._sheet
        if self.header or self._options.sep or self._width == 1 or sheet.sep not in ", ":
            return
        grouped = re.compile(rf"[+-]?[1-9][0-9]{{0,2}}({sheet.sep}[0-9]{{3}})+(\.[0-9]+)?")
        lines = [sheet.lines[row.line - 1].strip() for row in self.items]
        if all(map(grouped.fullmatch, lines)):
            option = f'`thousands="{sheet.sep}"`'
        elif all(re.fullmatch(r"[+-]?[0-9]+,[0-9]+", line) for line in lines) and re.search(",0[0-9]", " ".join(lines)):
            option = '`decimal=","`'
        else:
            return
        problem = f"this row is ambiguous: it may be {self._width} cells, or one number"
        raise sheet.error(self.items[0], problem, f'give `load` the option `sep="{sheet.sep}"` or {option}')

    def _find_column(self, name: str) -> int:
        cells = self.header.cells if self.header else []
        names = list(map(_folded, cells))
        if names.count(_folded(name)) != 1:
            hint = f"its columns are: {', '.join(cells[:20])}" if cells else "it has no row of names"
            amount = "more than one" if _folded(name) in names else "no"
            raise InputError(f"{self._sheet.path} has {amount} column {name!r}", hint=hint)
        return names.index(_folded(name))

    def read_values(self, key: str | None) -> Array:
        columns = self._columns if key is None else [self._find_column(key)]
        self._refuse_total(find_named_total(self.items, self._names) if self._options.footer != 0 else None)
        try:
            values = self._sheet.read_numbers(self.items, columns)
        except InputError as error:
            if key is None and (self._names not in (None, 0) or error.message.startswith("column 1 holds")):
                error.hint = error.hint or '`load(path, "name")` reads one column; `index=True` leaves out the first'
            raise
        if self._options.footer is None:
            every = values if key is None else self._read_all_numbers(values)
            self._refuse_total(find_summed_total(self.items, every, self._names is not None))
        return values

    def _read_all_numbers(self, loaded: Array) -> Array:
        """So that every column of one file gets the same verdict on its last row."""
        ends = self.items[0].cells, self.items[-1].cells
        columns = [k for k in self._columns if all(is_number(cells[k]) for cells in ends)]
        try:
            return self._sheet.read_numbers(self.items, columns) if columns else loaded
        except InputError:
            return loaded

    def _refuse_total(self, found: tuple[Row, str] | None) -> None:
        if found:
            row, reason = found
            remedy = "give `load` the option `footer=1` to leave it out" if row is self.items[-1] else "delete the row"
            problem = f"this looks like a row of totals, which would be read as one more item: {reason}"
            raise self._sheet.error(row, problem, f"{remedy}; if it is an item, give `footer=0`")


def _without_margins(rows: list[Row]) -> list[Row]:
    """Without the empty columns at either edge."""
    width = max((len(row.cells) for row in rows), default=0)
    if any(len(row.cells) == width and row.cells[0] and row.cells[-1] for row in rows):
        return rows
    left = min((next(k for k, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    right = max((next(k for k in range(len(row.cells), 0, -1) if row.cells[k - 1]) for row in rows), default=0)
    return [Row(row.line, row.cells[left:right]) if left or len(row.cells) > right else row for row in rows]


def _count_up(cells: list[str]) -> bool:
    return bool(cells) and all(cell == str(k) for k, cell in enumerate(cells))


def _are_years(cells: list[str]) -> bool:
    """Evenly spaced ones. Of just two, only neighbours are telling."""
    steps = {int(b) - int(a) for a, b in pairwise(cells)} if all(map(_YEAR.fullmatch, cells)) else set()
    return len(steps) == 1 and 0 < abs(steps.pop()) <= (10 if len(cells) > 2 else 1)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _is_word(cell: str) -> bool:
    """Not a number, nor a missing, mistyped or formatted one, nor a spreadsheet's error such as `#DIV/0!`."""
    first = next((character for character in cell if character.isalnum()), "")
    is_error = re.fullmatch(r"#[A-Z/0]+[!?]?", cell)
    return first.isalpha() and not is_error and cell.lower() not in _MISSING and not is_number(cell)


def _is_words(row: Row) -> bool:
    return any(map(_is_word, row.cells)) and all(_is_word(cell) or cell in ("", "#", "%") for cell in row.cells)


def _is_title(row: Row) -> bool:
    return _is_word(row.cells[0]) and not any(row.cells[1:])
