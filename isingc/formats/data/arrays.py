"""Constants from data files. Nothing here unpickles."""

import re
import zipfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO, Any

import numpy as np

from isingc.errors import InputError, IsingcError
from isingc.files import PathLike, decoding, note_input, read_json
from isingc.formats.data.table import read_table
from isingc.ir.numbers import Array
from isingc.ir.op import check_shape
from isingc.model.context import uncollected
from isingc.model.expr import Expr, as_op


def load_array(path: PathLike, key: str | None = None, **options: Any) -> Expr:
    """The array in a file. `key` names one of several arrays, or a column of a table, and `options` its layout."""
    file = Path(path)
    reader = _READERS.get(file.suffix.lower())
    if reader is None:
        raise InputError(f"cannot load {file}: unknown kind of file", hint=f"save it as one of {', '.join(_READERS)}")
    if options and reader is not read_table:
        raise InputError(f"`{next(iter(options))}` is an option for tables, and {file.name} is not one")
    note_input(file)
    with uncollected():
        data = reader(file, key, **options)
    try:
        array = Expr(as_op(data))
    except IsingcError as error:
        error.message = f"cannot load {file}: {error.message}"
        raise
    except RecursionError:
        raise InputError(f"cannot load {file}: its lists are nested too deeply") from None
    if not array.size:
        raise InputError(f"cannot load {file}: the array is empty")
    return array


def _chosen(path: Path, key: str | None, names: Collection[str]) -> str:
    if key is None and len(names) == 1:
        return next(iter(names))
    if key is None or key not in names:
        problem = f"holds {len(names)} arrays, so `load` needs a key" if key is None else f"has no array {key!r}"
        raise InputError(f"{path} {problem}", hint=f"its keys are: {', '.join(list(names)[:20])}" if names else None)
    return key


def _from_stream(stream: IO[bytes], path: Path) -> Array:
    """The header is checked first, so that an oversized array is never unpacked."""
    is_first_version = np.lib.format.read_magic(stream) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    check_shape(shape)
    if dtype.kind not in "biuf":
        raise InputError(f"{path} holds values of type {dtype}", hint="save an array of integers or real floats")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False).astype(dtype.newbyteorder("="), copy=False)


def _read_npy(path: Path, key: str | None) -> Array:
    if key is not None:
        raise InputError(f"{path} holds one array, so it has no key {key!r}")
    with decoding(path), path.open("rb") as stream:
        return _from_stream(stream, path)


def _read_npz(path: Path, key: str | None) -> Array:
    with decoding(path), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        with archive.open(members[_chosen(path, key, members)]) as stream:
            return _from_stream(stream, path)


def _read_safetensors(path: Path, key: str | None) -> Any:
    from safetensors import safe_open

    # Opened here too, so that a missing file is reported as for every other format.
    with decoding(path), path.open("rb"), safe_open(path, framework="numpy") as tensors:
        name = _chosen(path, key, tensors.keys())
        header = tensors.get_slice(name)
        check_shape(tuple(header.get_shape()))
        if not re.fullmatch(r"BOOL|[IU]\d+|F16|F32|F64", header.get_dtype()):
            hint = "convert it with `.float()` before saving"
            raise InputError(f"{name!r} in {path} has type {header.get_dtype()}, which cannot be loaded", hint=hint)
        return tensors.get_tensor(name)


def _read_json_array(path: Path, key: str | None) -> Any:
    data = read_json(path)
    if isinstance(data, dict):
        return data[_chosen(path, key, data)]
    if isinstance(data, list) and data and all(isinstance(record, dict) for record in data):
        return [record[_chosen(path, key or _chosen(path, key, data[0]), record)] for record in data]
    if key is not None:
        raise InputError(f"{path} holds one array, so it has no key {key!r}")
    return data


_READERS: dict[str, Callable[..., Any]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".safetensors": _read_safetensors,
    ".json": _read_json_array,
    ".csv": read_table,
    ".tsv": read_table,
    ".txt": read_table,
}
