"""Binary quadratic models, as dimod and qbsolv write them. The objective is the energy."""

import io
import json
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np

from isingc.errors import InputError, Location, ParseError
from isingc.files import PathLike, decoding, read_json, read_text
from isingc.formats.imports.problem import NO_COLUMN, OBJECTIVE, Columns, Problem, Rows, Terms
from isingc.formats.vectors import Vectors
from isingc.ir.numbers import Array

_IS_SPIN = {"SPIN": True, "BINARY": False}
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_ENTRY = re.compile(rf"\s*[0-9]{{1,15}}\s+[0-9]{{1,15}}\s+{_NUMBER}\s*")
_PROGRAM_LINE = re.compile(r"p\s+qubo\s+\S+\s+[0-9]+\s+([0-9]{1,15})\s+([0-9]{1,15})")
_OFFSET = re.compile(rf"c\s+offset\s+({_NUMBER})")
_LABEL = re.compile(r'c\s+label\s+([0-9]{1,15})\s+(".*")')


def read_bqm(path: PathLike) -> Problem:
    """The layout that `dimod.BQM.to_file` documents. dimod's own reader trusts the indices, and may crash on them."""
    from dimod.serialization.fileview import VariablesSection, read_header
    from dimod.variables import iter_deserialize_variables

    with decoding(path):
        file = io.BytesIO(Path(path).read_bytes())
        header, version = (read := read_header(file, b"DIMODBQM")).data, read.version
        if version >= (3, 0):
            raise InputError(f"{path} is in version {version[0]} of dimod's format, and isingc reads 1 and 2")

        def take(count: int, **kinds: str) -> Array:
            record = np.dtype([(field, header[kind]) for field, kind in kinds.items()])
            return np.frombuffer(file.read(count * record.itemsize), record).reshape(count)

        count, couplers = header["shape"]
        offset, nodes = take(1, bias="dtype"), take(count, start="ntype", bias="dtype")
        ends = take(2 * couplers, neighbour="itype", bias="dtype")
        degrees: Array = np.diff(nodes["start"].astype(np.int64), append=len(ends))
        if degrees.sum() != len(ends) or (degrees < 0).any():
            raise ValueError("its lists of neighbours overlap")
        owners, neighbours = np.repeat(np.arange(count), degrees), ends["neighbour"].astype(np.int64)
        forth = _select_couplers(owners, neighbours, ends["bias"])
        if len(forth[0]) != couplers or not all(
            map(np.array_equal, forth, _select_couplers(neighbours, owners, ends["bias"]))
        ):
            raise ValueError("the two ends of a coupler disagree")
        labels = header["variables"] or range(count)
        labels = VariablesSection.load(file) if labels is True else iter_deserialize_variables(labels)
        parts = Vectors(nodes["bias"], *forth, float(offset["bias"][0]))
        return _build_problem(path, list(labels), parts, _IS_SPIN[header["vartype"]])


def _select_couplers(heads: Array, tails: Array, biases: Array) -> tuple[Array, Array, Array]:
    """Those whose head comes before their tail, in order. NaN would differ from itself, so it becomes infinity."""
    kept = np.flatnonzero(heads < tails)
    kept = kept[np.argsort((heads[kept] << 32) + tails[kept], kind="stable")]
    return heads[kept], tails[kept], np.where(np.isnan(biases[kept]), np.inf, biases[kept])


def read_bqm_json(path: PathLike) -> Problem:
    """dimod's own reader does not check the indices, and may crash on them."""
    from dimod.variables import iter_deserialize_variables

    document = read_json(path)
    if not isinstance(document, dict) or document.get("type") != "BinaryQuadraticModel":
        raise InputError(f"{path} does not hold a dimod BQM", hint="a program reads data with `load(path)`")
    with decoding(path):
        linear, quadratic = (np.array(document[f"{kind}_biases"], float) for kind in ("linear", "quadratic"))
        heads, tails = (np.array(document[f"quadratic_{end}"], np.int64) for end in ("head", "tail"))
        labels = list(iter_deserialize_variables(document["variable_labels"]))
        parts = Vectors(linear, heads, tails, quadratic, float(document["offset"]))
        return _build_problem(path, labels, parts, _IS_SPIN[document["variable_type"]])


def read_qubo(path: PathLike) -> Problem:
    """qbsolv's format, or dimod's COO text, which has no `p` line. dimod's reader skips what it cannot parse."""
    lines = read_text(path).split("\n")
    entries, labels = list[str](), dict[int, Hashable]()
    offset, is_spin, stated = 0.0, False, None
    for number, line in enumerate(lines, 1):
        if _ENTRY.fullmatch(line):
            entries.append(line)
        elif match := _PROGRAM_LINE.fullmatch(line := line.strip()):
            stated = int(match[1]) + int(match[2]), Location(str(path), number, text=line)
        elif match := _OFFSET.fullmatch(line):
            offset = float(match[1])
        elif match := _LABEL.fullmatch(line):
            with decoding(path):
                labels[int(match[1])] = json.loads(match[2])
        elif line[:1] in "cC#" and not line.startswith("c offset"):
            is_spin |= bool(re.fullmatch(r"#\s*vartype\s*[:=]\s*SPIN", line))
        else:
            hint = "a line is `i j bias`, `p qubo 0 size nodes couplers`, or a comment that begins with `c`"
            raise ParseError("this is not a line of a .qubo file", Location(str(path), number, text=line), hint)
    if stated and stated[0] != len(entries):
        problem = f"this line announces {stated[0]:,} entries, but the file has {len(entries):,}"
        raise ParseError(problem, stated[1], "it may have been cut short")
    table = np.loadtxt(entries, ndmin=2) if entries else np.zeros((0, 3))
    nodes = np.union1d(table[:, :2], list(labels)).astype(np.int64)
    heads, tails, biases = *np.searchsorted(nodes, table[:, :2]).T, table[:, 2]
    is_pair = heads != tails
    linear = np.bincount(heads[~is_pair], biases[~is_pair], len(nodes))
    parts = Vectors(linear, heads[is_pair], tails[is_pair], biases[is_pair], offset)
    return _build_problem(path, [labels.get(node, node) for node in nodes.tolist()], parts, is_spin)


def _build_problem(path: PathLike, labels: list[Any], parts: Vectors, is_spin: bool) -> Problem:
    count = len(labels)
    left = np.concatenate([np.arange(count), parts.rows])
    right = np.concatenate([np.full(count, NO_COLUMN), parts.columns])
    biases = np.concatenate([parts.linear, parts.quadratic]).astype(float)
    factors = np.concatenate([parts.rows, parts.columns])
    if not left.shape == right.shape == biases.shape or ((factors < 0) | (factors >= count)).any():
        raise InputError(f"{path} is damaged: its biases do not fit its variables")
    if not np.isfinite(np.append(biases, parts.offset)).all():
        raise InputError(f"{path} holds NaN or infinity")
    columns, rows = Columns.labelled(labels, 1), Rows(["energy"], 1)
    columns.is_integer[:], columns.is_spin[:], columns.lo[:], columns.hi[:] = True, is_spin, -int(is_spin), 1
    rows.constant[OBJECTIVE] = parts.offset
    terms = Terms(np.full(len(left), OBJECTIVE), left, right, biases)
    return Problem(str(path), "bqm", columns, rows, terms, is_text=False)
