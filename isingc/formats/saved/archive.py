"""The saved model's container: a ZIP file of one JSON document and two flat arrays that it points into."""

import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from isingc.errors import LimitError
from isingc.files import PathLike
from isingc.ir.numbers import Array, Numbers
from isingc.limits import MAX_SAVED_BYTES

Json = Any

_DOCUMENT = "model.json"
_POOLS = {"integers": "<i8", "floats": "<f8"}


class Writer:
    """Thousands of small arrays share two members, since each member of a ZIP file costs time and space."""

    def __init__(self) -> None:
        self._parts: dict[str, list[Array]] = {pool: [] for pool in _POOLS}
        self._sizes = dict.fromkeys(_POOLS, 0)

    def array(self, data: Array) -> Json:
        if data.dtype == object:
            return {"shape": data.shape, "hex": [hex(each) for each in data.flat]}
        pool = "floats" if data.dtype.kind == "f" else "integers"
        start = self._sizes[pool]
        self._parts[pool].append(data.ravel())
        self._sizes[pool] += data.size
        return {"shape": data.shape, pool: start}

    def numbers(self, value: Numbers) -> Json:
        if value.is_exact:
            return self.array(value.data) | {"over": hex(value.den)}
        if value.data.itemsize > 8:
            return self.numbers(Numbers.of(value.data))
        return self.array(value.data) | {"precision": 8 * value.data.itemsize}

    def write(self, document: Json, path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            with archive.open(_DOCUMENT, "w", force_zip64=True) as member:
                member.write(json.dumps(document, separators=(",", ":"), allow_nan=False).encode())
            for pool, kind in _POOLS.items():
                with archive.open(f"{pool}.bin", "w", force_zip64=True) as member:
                    member.write(np.concatenate([np.zeros(0, kind), *self._parts[pool]], dtype=kind).tobytes())
            _check_size(archive)


class Reader:
    """A damaged file raises what `zipfile`, `json` and NumPy raise."""

    def __init__(self, path: PathLike) -> None:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive)
            self.document: Json = json.loads(archive.read(_DOCUMENT))
            # A later version may have other members, and must get as far as the check of its number.
            present = {pool: kind for pool, kind in _POOLS.items() if f"{pool}.bin" in archive.namelist()}
            self._pools = {pool: np.frombuffer(archive.read(f"{pool}.bin"), kind) for pool, kind in present.items()}

    def array(self, entry: Json) -> Array:
        if "hex" in entry:
            return np.array([int(each, 16) for each in entry["hex"]], object).reshape(entry["shape"])
        pool = "floats" if "floats" in entry else "integers"
        return self._pools[pool][entry[pool] : entry[pool] + math.prod(entry["shape"])].reshape(entry["shape"])

    def integers(self, entry: Json) -> Array:
        return self.array(entry).astype(np.int64, casting="equiv", copy=False)

    def numbers(self, entry: Json) -> Numbers:
        if "precision" in entry:
            return Numbers(self.array(entry).astype(f"float{entry['precision']}"))
        if (den := int(entry["over"], 16)) < 1 or "floats" in entry:
            raise ValueError("its exact numbers are not fractions")
        return Numbers(self.array(entry), den)


def _check_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_SAVED_BYTES:
        raise LimitError(f"a saved model may hold at most {MAX_SAVED_BYTES:,} bytes")
