"""Other tools' models, and saved ones. A new format is one reader, and one line of `READERS`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isingc.errors import Location
from isingc.files import PathLike, note_input
from isingc.formats.imports.bqm import read_bqm, read_bqm_json, read_qubo
from isingc.formats.imports.building import build_model
from isingc.formats.imports.continuous import Steps
from isingc.formats.imports.cqm import read_cqm, read_cqm_file
from isingc.formats.imports.lp import read_lp
from isingc.formats.imports.mps import read_mps
from isingc.formats.imports.problem import Problem
from isingc.model.context import here, located, uncollected
from isingc.model.model import Model

if TYPE_CHECKING:
    from isingc.compiled import Compiled

__all__ = ["READERS", "from_cqm", "import_model", "load_compiled", "load_lp"]

READERS: dict[str, Callable[[PathLike], Problem]] = {
    ".lp": read_lp,
    ".mps": read_mps,
    ".cqm": read_cqm_file,
    ".bqm": read_bqm,
    ".qubo": read_qubo,
    ".json": read_bqm_json,
}


def import_model(path: PathLike, suffix: str, step: Steps = None) -> Model:
    """The model in a file, read in the format that `suffix` names."""
    note_input(path)
    with uncollected():
        return build_model(READERS[suffix](path), step, frozenset([os.path.abspath(path)]))


def load_lp(path: PathLike, *, step: Steps = None) -> Model:
    """The model in an LP file, or in an `.mps` file, with the file's names and sense.

    Args:
        path: The file.
        step: The spacing of the continuous variables' values: one number, or one for each by name.
    """
    return import_model(path, ".mps" if Path(path).suffix.lower() == ".mps" else ".lp", step)


@located
def from_cqm(cqm: Any, *, step: Steps = None) -> Model:
    """The model in a dimod `ConstrainedQuadraticModel`. Its solutions have the CQM's own labels.

    Args:
        cqm: The model. Soft constraints keep their weights.
        step: As in `load_lp`.
    """
    with uncollected():
        return build_model(read_cqm(cqm, here() or Location("<cqm>", 1)), step)


def load_compiled(path: PathLike) -> "Compiled":
    """A model that `save` wrote to an `.isingc` file. It can be embedded, solved, exported and decoded from."""
    from isingc.formats.imports.loaded import Loaded
    from isingc.formats.saved.model import read_model

    return read_model(path, Loaded)
