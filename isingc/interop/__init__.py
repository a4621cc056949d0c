"""Trained networks, as cells."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from isingc.errors import InputError
from isingc.files import PathLike, note_input, recording_inputs
from isingc.model.context import located
from isingc.model.expr import as_op
from isingc.model.model import Model
from isingc.model.softmax import read_step

if TYPE_CHECKING:
    from isingc.interop.networks.network import Network

__all__ = ["load_property", "network"]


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


@located
def load_property(path: PathLike, source: Any, *, step: Any = None, **rounding: Any) -> Model:
    """The search for a counterexample to a VNN-LIB property. If there is none, the property holds on its grid.

    Args:
        path: The property's file.
        source: What `network` takes, or what it returns.
        step: The spacing of the grid. Each input goes from its lower bound to its upper in these steps.
        **rounding: `weight_bits` and `levels`, as for `network`.
    """
    if step is None:
        hint = "state its spacing, as in `step=0.05` or `--const step=1/255`"
        raise InputError(f"the inputs of {path} are continuous, so they need a grid", hint=hint)
    if unknown := sorted(rounding.keys() - {"weight_bits", "levels"}):
        raise InputError(f"a property has no option `{unknown[0]}`", hint="it has `step`, `weight_bits` and `levels`")
    with recording_inputs() as inputs:
        note_input(path)
        is_imported = hasattr(source, "input_shapes") and not rounding
        net = source if is_imported else network(source, **rounding)
        from isingc.interop.networks.properties import build_property

        model = build_property(path, net, read_step(as_op(step)))
    model.origin = replace(model.origin, files=frozenset(inputs))
    return model
