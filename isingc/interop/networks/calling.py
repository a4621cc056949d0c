"""Fitting a call's arguments to a graph's inputs, with or without the batch axis."""

from collections.abc import Sequence

from isingc.errors import ModelError
from isingc.interop.networks.graph import Dimension, Graph
from isingc.interop.networks.precision import Precision
from isingc.ir.op import Shape
from isingc.model.expr import Expr


def call(graph: Graph, arguments: Sequence[Expr], precision: Precision) -> list[Expr]:
    """The outputs have a batch axis if the first argument has one."""
    if len(arguments) != len(graph.inputs):
        names = ", ".join(map(str, graph.inputs))
        raise ModelError(f"{graph.name} takes {len(graph.inputs)} input(s) ({names}), not {len(arguments)}")
    fitted = [_fitted(graph, name, argument) for name, argument in zip(graph.inputs, arguments, strict=True)]
    outputs = graph.run(fitted, precision)
    added = fitted[0].ndim - arguments[0].ndim if arguments else 0
    if added < 0:
        return [output[None] for output in outputs]
    return [_without_batch(output) for output in outputs] if added else outputs


def _fitted(graph: Graph, name: str, x: Expr) -> Expr:
    declared = graph.inputs[name]
    if _matches(x.shape, declared):
        return x
    options = [(*x.shape[:axis], 1, *x.shape[axis:]) for axis in _batch_axes(graph, name)]
    for shape in [*options, x.shape[1:]] if x.shape[:1] == (1,) else options:
        if _matches(shape, declared):
            return x.reshape(shape)
    wanted = ", ".join(str(length or "?") for length in declared)
    raise ModelError(
        f"the input `{name}` of {graph.name} has shape [{wanted}], but this has shape {list(x.shape)}",
        hint="only a batch axis of length 1 may be left out; use `reshape`",
    )


def _matches(shape: Shape, declared: tuple[Dimension, ...]) -> bool:
    pairs = zip(shape, declared, strict=False)
    return len(shape) == len(declared) and all(isinstance(wanted, str) or n == wanted for n, wanted in pairs)


def _batch_axes(graph: Graph, name: str) -> list[int]:
    """The axes that can be the batch, the likeliest first."""
    declared = graph.inputs[name]
    is_time_first = any(
        node.operator in ("RNN", "GRU", "LSTM") and name in node.inputs and not node.attributes.get("layout")
        for node in graph.nodes
    )

    def doubt(axis: int) -> tuple[bool, bool]:
        length = declared[axis]
        return length != 1 and "batch" not in str(length).lower(), axis != int(is_time_first)

    return sorted(range(len(declared)), key=doubt)


def _without_batch(x: Expr) -> Expr:
    if 1 not in x.shape:
        return x
    axis = x.shape.index(1)
    return x.reshape((*x.shape[:axis], *x.shape[axis + 1 :]))
