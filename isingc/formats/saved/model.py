"""A compiled model in a file: all that is needed to sample it and to decode samples, on any machine."""

import zipfile
import zlib
from pathlib import Path
from typing import TypeVar

import dimod
import numpy as np

from isingc import __version__
from isingc.artifact import Artifact
from isingc.circuit.affine import Affine
from isingc.errors import InputError, ModelError
from isingc.files import PathLike
from isingc.formats.saved.archive import Json, Reader, Writer
from isingc.formats.saved.program import read_program, write_program
from isingc.formats.vectors import vectors
from isingc.ir.numbers import Array
from isingc.penalties.readout import Readout

A = TypeVar("A", bound=Artifact)

FORMAT = "isingc-model"
VERSION = 1

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, ModelError),
)


def write_model(artifact: Artifact, path: Path) -> None:
    writer, readout, parts = Writer(), artifact.readout, vectors(artifact.bqm, artifact.labels)

    def forms(each: Affine) -> Json:
        return {
            "starts": writer.array(each.indptr),
            "bits": writer.array(each.cols),
            "coefficients": writer.numbers(each.coef),
            "constants": writer.numbers(each.const),
        }

    document = {
        "format": FORMAT,
        "version": VERSION,
        "written by": f"isingc {__version__}",
        "goal": artifact.goal,
        "notes": artifact.notes,
        "qubo": {
            "labels": artifact.labels,
            "offset": parts.offset,
            "linear": writer.array(parts.linear),
            "rows": writer.array(parts.rows),
            "columns": writer.array(parts.columns),
            "quadratic": writer.array(parts.quadratic),
        },
        "program": write_program(artifact.program, writer),
        "decoding": {
            "encodings": readout.encodings,
            "levels": forms(readout.level_forms),
            "indicators": forms(readout.indicators),
            "indicated": writer.array(readout.indicator_entries),
            "outputs": {name: forms(each) for name, (each, _) in readout.output_forms.items()},
        },
    }
    writer.write(document, path)


def read_model(path: PathLike, kind: type[A]) -> A:
    try:
        reader = Reader(path)
        if reader.document["format"] != FORMAT:
            raise ValueError("it has another format")
        if (version := reader.document["version"]) != VERSION:
            raise InputError(
                f"{path} has format version {version}, and this isingc reads version {VERSION}", hint="upgrade isingc"
            )
        artifact = _version_1(reader, kind)
        artifact.decode_bits(np.zeros((len(artifact.labels), 1), np.uint8))  # fails now if the parts do not fit
        return artifact
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        hint = "write one with `isingc compile FILE -o model.isingc`"
        raise InputError(f"{path} is damaged, or is not a saved model ({error})", hint=hint) from None


def _version_1(reader: Reader, kind: type[A]) -> A:
    document = reader.document
    qubo, decoding, program = document["qubo"], document["decoding"], read_program(document["program"], reader)
    labels = list(map(str, qubo["labels"]))

    def bits(entry: Json) -> Array:
        positions = reader.array(entry)
        if ((positions < 0) | (positions >= len(labels))).any():  # compiled code would not check them
            raise ValueError("it names a bit that it does not have")
        return positions

    def forms(entry: Json) -> Affine:
        starts, columns = reader.array(entry["starts"]), bits(entry["bits"])
        if starts[0] or (np.diff(starts) < 0).any() or starts[-1] != len(columns):
            raise ValueError("the rows of a matrix overlap")
        return Affine(starts, columns, reader.numbers(entry["coefficients"]), reader.numbers(entry["constants"]))

    couplers = bits(qubo["rows"]), bits(qubo["columns"]), reader.array(qubo["quadratic"])
    bqm = dimod.BinaryQuadraticModel.from_numpy_vectors(
        reader.array(qubo["linear"]), couplers, qubo["offset"], dimod.BINARY, variable_order=labels
    )
    readout = Readout(
        encodings=decoding["encodings"],
        level_forms=forms(decoding["levels"]),
        indicators=forms(decoding["indicators"]),
        indicator_entries=reader.array(decoding["indicated"]),
        output_forms={name: (forms(each), program.outputs[name].shape) for name, each in decoding["outputs"].items()},
    )
    return kind(program=program, bqm=bqm, readout=readout, goal=document["goal"], notes=tuple(document["notes"]))
