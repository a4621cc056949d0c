"""A compiled model in a file: all that is needed to sample it and to decode samples, on any machine."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import dimod
import numpy as np

from isingc import __version__
from isingc.artifact import Artifact
from isingc.circuit.affine import Affine
from isingc.context import Options
from isingc.errors import InputError, ModelError, PrecisionError
from isingc.files import PathLike, note_input
from isingc.formats.saved.archive import Json, Reader, Writer
from isingc.formats.saved.checks import check_artifact, is_within, require
from isingc.formats.saved.codecs import (
    COUNT,
    FLAG,
    FLOAT,
    INTEGERS,
    NUMBERS,
    TEXT,
    Schema,
    by_name,
    each_of,
    read_fields,
    record,
    write_fields,
)
from isingc.formats.saved.program import read_program, write_program
from isingc.formats.saved.trimming import trim_program
from isingc.formats.vectors import vectors
from isingc.penalties.readout import Readout

A = TypeVar("A", bound=Artifact)

FORMAT = "isingc-model"
VERSION = 2  # which only adds keys and ops to version 1, so one reader serves both

_FORMS = record(
    Affine,
    {
        "starts": ("indptr", INTEGERS),
        "bits": ("cols", INTEGERS),
        "coefficients": ("coef", NUMBERS),
        "constants": ("const", NUMBERS),
    },
)
# The user's choices, with which `verify` compiles the program again.
OPTIONS: Schema = {
    "goal": ("goal", TEXT),
    "encodings": ("encodings", by_name(TEXT)),
    "tables": ("tables", FLAG),
    "presolve": ("presolve", FLAG),
    "bits": ("bias_bits", COUNT),
}
ARTIFACT: Schema = {
    "goal": ("goal", TEXT),
    "notes": ("notes", each_of(TEXT)),
    "options": ("options", record(Options, OPTIONS)),
    "scale": ("saved_scale", FLOAT),
    "tuned": ("saved_is_tuned", FLAG),
}
READOUT: Schema = {
    "encodings": ("encodings", by_name(TEXT)),
    "levels": ("level_forms", _FORMS),
    "indicators": ("indicators", _FORMS),
    "indicated": ("indicator_entries", INTEGERS),
    "indicated levels": ("indicator_levels", INTEGERS),
}

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, ModelError, PrecisionError),
)


def write_model(artifact: Artifact, path: Path) -> None:
    writer, readout, parts = Writer(), artifact.readout, vectors(artifact.bqm, artifact.labels)
    outputs = {name: forms for name, (forms, _) in readout.output_forms.items()}
    as_saved = replace(artifact, saved_scale=artifact.scale, saved_is_tuned=artifact.is_tuned)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written by": f"isingc {__version__}",
        **write_fields(ARTIFACT, as_saved, writer),
        "qubo": {
            "labels": artifact.labels,
            "offset": parts.offset,
            **{key: writer.array(getattr(parts, key)) for key in ("linear", "rows", "columns", "quadratic")},
        },
        "program": write_program(trim_program(artifact.program), writer),
        "decoding": write_fields(READOUT, readout, writer) | {"outputs": by_name(_FORMS).write(writer, outputs)},
    }
    writer.write(document, path)


def read_model(path: PathLike, kind: type[A]) -> A:
    note_input(path)
    try:
        reader = Reader(path)
        require(reader.document["format"] == FORMAT, "it has another format")
        if (version := reader.document["version"]) not in range(1, VERSION + 1):
            problem = f"{path} has format version {version}, and this isingc reads versions up to {VERSION}"
            raise InputError(problem, hint="upgrade isingc")
        artifact = _read_artifact(reader, kind)
        check_artifact(artifact)
        return artifact
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        hint = "write one with `isingc compile FILE -o model.isingc`"
        raise InputError(f"{path} is damaged, or is not a saved model ({error})", hint=hint) from None


def _read_artifact(reader: Reader, kind: type[A]) -> A:
    document = reader.document
    decoding, program = document["decoding"], read_program(document["program"], reader)
    outputs = by_name(_FORMS).read(reader, decoding["outputs"])
    readout = Readout(
        output_forms={name: (forms, program.outputs[name].shape) for name, forms in outputs.items()},
        level_ranges=program.level_ranges,
        **read_fields(READOUT, decoding, reader),
    )
    bqm = _read_bqm(document["qubo"], reader)
    return kind(program=program, bqm=bqm, readout=readout, **read_fields(ARTIFACT, document, reader))


def _read_bqm(entry: Json, reader: Reader) -> dimod.BinaryQuadraticModel:
    labels, offset = list(map(str, entry["labels"])), float(entry["offset"])
    linear, quadratic = reader.array(entry["linear"]), reader.array(entry["quadratic"])
    rows, columns = reader.integers(entry["rows"]), reader.integers(entry["columns"])
    require(len(set(labels)) == len(labels) and linear.shape == (len(labels),), "its labels are not one for each bit")
    require(is_within(rows, len(labels)) and is_within(columns, len(labels)), "it names a bit that it does not have")
    require(all(np.isfinite(each).all() for each in (linear, quadratic, offset)), "a bias is not a number")
    return dimod.BinaryQuadraticModel.from_numpy_vectors(
        linear, (rows, columns, quadratic), offset, dimod.BINARY, variable_order=labels
    )
