"""Samples in files, as solvers and people save them."""

import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dimod
import numpy as np

from isingc.errors import InputError, Location
from isingc.files import read_json
from isingc.formats.data.arrays import load_array
from isingc.formats.data.sheet import Row, Sheet, is_number
from isingc.formats.exports.qubo import lp_names
from isingc.ir.numbers import Array

# A MIP solver gives its bits as floats, within its tolerance for integers.
_TOLERANCE = 1e-5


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

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether a row names the first bit. Names that are numbers tell only if they cannot be a sample's values."""
        names = set(map(_plain, cells))
        words = {spelling[0] for spelling in self._spellings if spelling} - {"0", "1", "-1"}
        return bool(words & names) or {"0", "1", "2"} <= names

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
    sheet, names = Sheet(path), _Names(labels)
    rows = [row for row in sheet.rows if any(row.cells)]
    for k, row in enumerate(rows):
        if names.is_header(row.cells):
            columns = names.columns(row.cells, sheet.place(row))
            for sample in rows[k + 1 :]:
                if not max(columns) < len(sample.cells) <= len(row.cells):
                    problem = f"this row has {len(sample.cells):,} cells, and the row of names has {len(row.cells):,}"
                    raise sheet.error(sample, problem)
            return sheet.read_numbers(rows[k + 1 :], columns)
        if len(row.cells) >= len(labels) and all(map(is_number, row.cells)):  # a sample, so no header follows
            break
    bare = [Row(row.line, [*filter(None, row.cells)]) for row in rows]
    if len(labels) > 1 and all(len(cells) == 1 and cells[0].isascii() and cells[0].isdigit() for _, cells in bare):
        for row in bare:
            _check_width(sheet, row, len(row.cells[0]), len(labels))
        return [np.frombuffer(row.cells[0].encode(), np.int8) - ord("0") for row in bare]
    for row in bare:
        _check_width(sheet, row, len(row.cells), len(labels))
    return sheet.read_numbers(bare, range(len(labels)))


def _check_width(sheet: Sheet, row: Row, count: int, bits: int) -> None:
    if count != bits:
        raise sheet.error(row, f"this row has {count:,} values, and the model has {bits:,} bits")


_READERS: dict[str, Callable[[str, Sequence[str]], Any]] = {
    ".json": _from_json,
    ".csv": _from_text,
    ".tsv": _from_text,
    ".txt": _from_text,
    ".npy": lambda path, labels: load_array(path).value,
}
