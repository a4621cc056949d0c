"""Importers: trained networks, LP files, dimod's constrained models and saved models."""

from typing import TYPE_CHECKING, Any

from isingc.errors import InputError
from isingc.files import PathLike
from isingc.interop.constrained.building import Steps, model_of
from isingc.interop.constrained.cqm import read_cqm
from isingc.interop.constrained.lp import read_lp
from isingc.model.context import located
from isingc.model.model import Model

if TYPE_CHECKING:
    from isingc.compiled import Compiled
    from isingc.interop.networks.network import Network

__all__ = ["from_cqm", "load_compiled", "load_lp", "network"]


def load_compiled(path: PathLike) -> "Compiled":
    """A model that `save` wrote to an `.isingc` file. It can be embedded, solved, exported and decoded from."""
    from isingc.compiled import Compiled
    from isingc.exports import read_model

    return read_model(path, Compiled)


def load_lp(path: PathLike, *, step: Steps = None) -> Model:
    """The model in an LP file, with the file's names and sense.

    Args:
        step: The spacing of the continuous variables' values: one number, or one for each by name.
    """
    return model_of(read_lp(path), step)


@located
def from_cqm(cqm: Any, *, step: Steps = None) -> Model:
    """The model in a dimod CQM. Labels become names through `str`; `step` is as in `load_lp`."""
    return model_of(read_cqm(cqm), step)


@located
def network(source: Any, *, weight_bits: Any = None, levels: Any = None, samples: Any = None) -> "Network":
    """A trained network as a cell. With no option, nothing is rounded.

    Args:
        source: The path of an ONNX file, or a PyTorch module.
        weight_bits: Rounds each layer's weights to a scale times signed integers of this many bits.
        levels: Rounds each bounded activation to this many evenly spaced values.
        samples: Typical inputs, one a row. The report's agreement is measured on them, in place of random inputs,
            and they give each Relu the range that `levels` needs.
    """
    try:
        from isingc.interop.networks.network import Network
    except ModuleNotFoundError as error:
        raise InputError(f"importing a network needs `{error.name}`", hint="pip install 'isingc[onnx]'") from None
    return Network(source, weight_bits, levels, samples)
