"""Samples in files, as solvers and people save them."""

import csv
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dimod
import numpy as np

from isingc.errors import InputError, Location
from isingc.files import read_json, read_text
from isingc.formats.data.arrays import load_array
from isingc.formats.exports.qubo import lp_names
from isingc.ir.numbers import Array

# A MIP solver gives its bits as floats, within its tolerance for integers.
_TOLERANCE = 1e-5
_WORDS = {"true": "1", "false": "0"}


def read_samples(path: str, labels: Sequence[str]) -> Any:
    """A SampleSet with the rows in the file's order."""
    reader = _READERS.get(Path(path).suffix.lower())
    if reader is None:
        raise InputError(f"cannot read {path}: unknown kind of file", hint=f"save samples as {', '.join(_READERS)}")
    try:
        rows = np.atleast_2d(np.asarray(reader(path, labels), float))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} does not hold samples: {error}") from None
    if rows.ndim > 2 or rows.shape[1] != len(labels) or not len(rows):
        raise InputError(
            f"{path} holds an array of shape {list(rows.shape)}, not rows of the model's {len(labels):,} bits",
            hint="were the samples drawn from this model, and unembedded?",
        )
    for vartype, off in ((dimod.BINARY, 0), (dimod.SPIN, -1)):
        if (_near(rows, off) | _near(rows, 1)).all():
            bits = np.rint(rows).astype(np.int8)
            return dimod.SampleSet.from_samples((bits, labels), vartype, np.zeros(len(rows)), sort_labels=False)
    raise InputError(f"the values in {path} must be 0 and 1, or -1 and +1")


def _near(values: Array, target: int) -> Array:
    return np.asarray(np.abs(values - target) <= _TOLERANCE)


class _Names:
    """A bit goes by its label, by its name in the LP file, or by its position."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._spellings = [list(map(_plain, labels)), lp_names(labels), list(map(str, range(len(labels))))]

    def is_label(self, cell: str) -> bool:
        return bool(self._labels) and _plain(cell) in (self._spellings[0][0], self._spellings[1][0])

    def columns(self, given: Sequence[Any], place: Location) -> list[int]:
        names = list(map(_plain, given))
        where = {name: column for column, name in enumerate(names)}
        spelling = max(self._spellings, key=lambda each: sum(name in where for name in each))
        for label, name in zip(self._labels, spelling, strict=True):
            if name not in where:
                hint = "were the samples drawn from this model, and unembedded?"
                raise InputError(f"the samples have no value for `{label}`", place, hint)
        wanted = set(spelling)
        if sum(name in wanted for name in names) > len(wanted):
            raise InputError("the samples name a bit twice", place)
        if spelling is self._spellings[2] and str(len(spelling)) in where:
            raise InputError(f"the samples number more bits than the model's {len(spelling):,}", place)
        return [where[name] for name in spelling]


def _plain(name: Any) -> str:
    return unicodedata.normalize("NFC", str(name).strip())


def _from_json(path: str, labels: Sequence[str]) -> Any:
    data, names, place = read_json(path), _Names(labels), Location(path, 1, text="")
    if isinstance(data, dict) and data.get("type") == "SampleSet":
        samples = dimod.SampleSet.from_serializable(data)
        return samples.record.sample[:, names.columns(samples.variables, place)]
    records = [data] if isinstance(data, dict) else data
    if not all(isinstance(record, dict) for record in records):
        return records
    orders = {keys: names.columns(keys, place) for keys in set(map(tuple, records))}
    return [np.array(list(record.values()), object)[orders[tuple(record)]] for record in records]


def _from_text(path: str, labels: Sequence[str]) -> Any:
    """A table with a row of names, below any titles; or bare rows, whose bits need nothing between them."""
    lines, names = read_text(path).split("\n"), _Names(labels)

    def place(number: int) -> Location:
        return Location(path, number + 1, text=lines[number])

    def table(delimiter: str, start: int = 0) -> list[tuple[int, list[str]]]:
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        try:
            return [(start + reader.line_num - 1, cells) for cells in reader if "".join(cells).strip()]
        except csv.Error as error:
            raise InputError(f"this is not a table: {error}", place(start + reader.line_num - 1)) from None

    def values(number: int, cells: Sequence[str]) -> Array:
        if len(cells) != len(labels):
            raise InputError(
                f"this row has {len(cells):,} values, and the model has {len(labels):,} bits", place(number)
            )
        try:
            if isinstance(cells, str) and cells.isascii() and cells.isdigit():
                return np.frombuffer(cells.encode(), np.int8) - ord("0")
            return np.fromiter(map(_value, cells), float)
        except ValueError as error:
            raise InputError(f"a value here is not a number ({error})", place(number)) from None

    last = next((line for line in reversed(lines) if re.search("[01]", line)), "")
    rows = table(next((mark for mark in ";\t," if mark in last.strip()), " "))
    for k, (number, header) in enumerate(rows):
        if any(map(names.is_label, header)) and not all(_plain(cell) in ("0", "1", "-1") for cell in header):
            columns = names.columns(header, place(number))
            return [values(at, [cells[c] for c in columns if c < len(cells)]) for at, cells in rows[k + 1 :]]
    bare = [(number, [cell for cell in cells if cell.strip()]) for number, cells in rows]
    return [values(at, cells[0].strip() if len(cells) == 1 < len(labels) else cells) for at, cells in bare]


def _value(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return float(_WORDS.get(cell.strip().lower(), cell.replace("\N{MINUS SIGN}", "-")))


_READERS: dict[str, Callable[[str, Sequence[str]], Any]] = {
    ".json": _from_json,
    ".csv": _from_text,
    ".tsv": _from_text,
    ".txt": _from_text,
    ".npy": lambda path, labels: load_array(path).value,
}
