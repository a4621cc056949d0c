"""Trained networks, as cells."""

from typing import TYPE_CHECKING, Any

from isingc.errors import InputError
from isingc.model.context import located

if TYPE_CHECKING:
    from isingc.interop.networks.network import Network

__all__ = ["network"]


@located
def network(
    source: Any, *, weight_bits: Any = None, levels: Any = None, step: Any = None, samples: Any = None
) -> "Network":
    """A trained network as a cell. With no option, nothing is rounded.

    Args:
        source: The path of an ONNX file, or a PyTorch module.
        weight_bits: Rounds each layer's weights to a scale times signed integers of this many bits.
        levels: Rounds each bounded activation to this many evenly spaced values.
        step: Approximates Softmax, LogSoftmax and the other smooth functions to within this much.
        samples: Typical inputs, one a row. The report's agreement is measured on them, in place of random inputs,
            and they give each Relu the range that `levels` needs.
    """
    try:
        from isingc.interop.networks.network import Network
    except ModuleNotFoundError as error:
        raise InputError(f"importing a network needs `{error.name}`", hint="pip install 'isingc[onnx]'") from None
    return Network(source, weight_bits, levels, step, samples)
