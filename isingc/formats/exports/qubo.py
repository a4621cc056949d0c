"""The BQM in other tools' formats. Each keeps the offset, the labels and every digit; positions follow `labels`."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dimod
import numpy as np

from isingc.artifact import Artifact
from isingc.formats.vectors import vectors
from isingc.ir.numbers import Array

# Gurobi takes a bare constant for a variable's name, so the offset multiplies this variable, which is fixed at 1.
LP_ONE = "_constant"

# What every LP reader takes for a name: nothing that could begin a number, and no keyword.
_LP_NAME = re.compile(r"(?!e|inf|nan)[a-z][a-z0-9_.,\[\]]{0,200}", re.I | re.A)
_LP_KEYWORD = re.compile(
    r"m(in|ax)(imi[sz]e|imum)?|s\.?t\.?|subject|such|bounds?|bin(ary|aries)?|gen(erals?)?|int(egers?)?|semis?|sos|free",
    re.I,
)


def write_bqm(artifact: Artifact, path: Path) -> None:
    with artifact.bqm.to_file() as source, path.open("wb") as file:
        shutil.copyfileobj(source, file)


def _write_json(bqm: Any, labels: Sequence[str], path: Path) -> None:
    """dimod's own schema. Its writer would sort the labels, and so give rows of samples a second order."""
    parts = vectors(bqm, labels)
    document = dimod.BinaryQuadraticModel(bqm.vartype).to_serializable() | {
        "num_variables": len(labels),
        "num_interactions": len(parts.quadratic),
        "variable_labels": list(labels),
        "offset": parts.offset,
        "linear_biases": parts.linear.tolist(),
        "quadratic_head": parts.rows.tolist(),
        "quadratic_tail": parts.columns.tolist(),
        "quadratic_biases": parts.quadratic.tolist(),
    }
    path.write_text(json.dumps(document) + "\n", encoding="utf-8")


def write_ising_json(artifact: Artifact, path: Path) -> None:
    _write_json(artifact.bqm.change_vartype(dimod.SPIN, inplace=False), artifact.labels, path)


def write_qubo_json(artifact: Artifact, path: Path) -> None:
    _write_json(artifact.bqm, artifact.labels, path)


def write_qbsolv(artifact: Artifact, path: Path) -> None:
    labels = artifact.labels
    parts, count = vectors(artifact.bqm, labels), len(labels)
    couplers = zip(parts.rows.tolist(), parts.columns.tolist(), _positional(parts.quadratic), strict=True)
    with path.open("w", encoding="utf-8") as file:
        file.write(f"c offset {parts.offset!r}\n")
        file.writelines(f"c label {k} {json.dumps(label)}\n" for k, label in enumerate(labels))
        file.write(f"p qubo 0 {count} {count} {len(parts.quadratic)}\n")
        file.writelines(f"{k} {k} {bias}\n" for k, bias in enumerate(_positional(parts.linear)))
        file.writelines(f"{row} {column} {bias}\n" for row, column, bias in couplers)


def _positional(biases: Array) -> list[str]:
    """Without exponents, which dimod's reader skips in silence."""
    distinct, which = np.unique(biases, return_inverse=True)
    texts = [
        np.format_float_positional(bias, trim="0") if "e" in (text := repr(bias)) else text
        for bias in distinct.tolist()
    ]
    return list(np.array(texts, object)[which])


def lp_names(labels: Sequence[str]) -> list[str]:
    """`x[1,2]` becomes `x(1,2)`. A label that LP files cannot hold becomes `_` and its position."""
    return [
        label.replace("[", "(").replace("]", ")")
        if _LP_NAME.fullmatch(label) and not _LP_KEYWORD.fullmatch(label)
        else f"_{k}"
        for k, label in enumerate(labels)
    ]


def write_lp(artifact: Artifact, path: Path) -> None:
    labels = artifact.labels
    parts, names = vectors(artifact.bqm, labels), lp_names(labels)
    couplers = zip(parts.rows.tolist(), parts.columns.tolist(), (2 * parts.quadratic).tolist(), strict=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"\\ label {name} {json.dumps(label)}\n" for name, label in zip(names, labels, strict=True))
        file.write("Minimize\n energy:\n")
        file.writelines(f" {bias:+} {name}\n" for bias, name in zip(parts.linear.tolist(), names, strict=True))
        if parts.offset:
            file.write(f" {parts.offset:+} {LP_ONE}\n")
        if len(parts.quadratic):
            file.write(" + [\n")
            file.writelines(f" {bias:+} {names[row]} * {names[column]}\n" for row, column, bias in couplers)
            file.write(" ] / 2\n")
        fixed = f"Bounds\n {LP_ONE} = 1\nGeneral\n {LP_ONE}\n" if parts.offset else ""
        file.write(f"Subject To\n{fixed}Binary\n")
        file.writelines(f" {name}\n" for name in names)
        file.write("End\n")


def write_npz(artifact: Artifact, path: Path) -> None:
    """The upper triangle of Q as SciPy saves a sparse matrix, with `labels` and `offset` beside it."""
    labels = artifact.labels
    parts, diagonal = vectors(artifact.bqm, labels), np.arange(len(labels), dtype=np.int32)
    with path.open("wb") as file:
        np.savez(
            file,
            format=b"coo",
            shape=(len(labels), len(labels)),
            row=np.concatenate([diagonal, parts.rows]),
            col=np.concatenate([diagonal, parts.columns]),
            data=np.concatenate([parts.linear, parts.quadratic]),
            labels=np.array(labels, str),
            offset=parts.offset,
        )
