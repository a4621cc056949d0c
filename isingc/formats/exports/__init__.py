"""Writers: the BQM in other tools' formats, and the whole compiled model in isingc's own."""

from collections.abc import Callable
from pathlib import Path

from isingc.artifact import Artifact
from isingc.errors import InputError
from isingc.files import PathLike, check_not_input, replacing
from isingc.formats.exports import qubo
from isingc.formats.saved.model import write_model

__all__ = ["save", "writer_for"]

# The first ending that fits is taken.
_WRITERS: dict[str, Callable[[Artifact, Path], None]] = {
    ".isingc": write_model,
    ".bqm": qubo.write_bqm,
    ".ising.json": qubo.write_ising_json,
    ".qubo.json": qubo.write_qubo_json,
    ".json": qubo.write_qubo_json,
    ".qubo": qubo.write_qbsolv,
    ".lp": qubo.write_lp,
    ".npz": qubo.write_npz,
}


def writer_for(path: PathLike) -> Callable[[Artifact, Path], None]:
    name = f".{Path(path).name.lower()}"  # so that `ising.json` is Ising too
    for ending, writer in _WRITERS.items():
        if name.endswith(ending) and Path(path).suffix:
            return writer
    raise InputError(f"cannot write {path}: unknown kind of file", hint=f"end its name with {', '.join(_WRITERS)}")


def save(artifact: Artifact, path: PathLike) -> None:
    """Writes the format that the extension names. A file that is there already stays whole until the new one is."""
    write = writer_for(path)
    check_not_input(path, artifact.program.origin.files)
    with replacing(path) as scratch:
        write(artifact, scratch)
