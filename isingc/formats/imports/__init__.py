"""Other tools' models, and saved ones."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from isingc.files import PathLike, note_input
from isingc.formats.imports.building import Steps, model_of
from isingc.formats.imports.cqm import read_cqm
from isingc.formats.imports.lp import read_lp
from isingc.model.context import located
from isingc.model.model import Model

if TYPE_CHECKING:
    from isingc.compiled import Compiled

__all__ = ["from_cqm", "load_compiled", "load_lp"]


def load_compiled(path: PathLike) -> "Compiled":
    """A model that `save` wrote to an `.isingc` file. It can be embedded, solved, exported and decoded from."""
    from isingc.formats.imports.loaded import Loaded
    from isingc.formats.saved.model import read_model

    return read_model(path, Loaded)


def load_lp(path: PathLike, *, step: Steps = None) -> Model:
    """The model in an LP file, with the file's names and sense.

    Args:
        step: The spacing of the continuous variables' values: one number, or one for each by name.
    """
    note_input(path)
    model = model_of(read_lp(path), step)
    model.origin = replace(model.origin, files=frozenset([os.path.abspath(path)]))
    return model


@located
def from_cqm(cqm: Any, *, step: Steps = None) -> Model:
    """The model in a dimod CQM. Labels become names through `str`; `step` is as in `load_lp`."""
    return model_of(read_cqm(cqm), step)
