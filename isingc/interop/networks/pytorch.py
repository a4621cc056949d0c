"""PyTorch modules, by way of PyTorch's own ONNX exporter."""

import copy
import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import onnx
import torch

from isingc.errors import InputError
from isingc.interop.networks.graph import Graph, graph_of
from isingc.ir.op import Shape

_UNTRACED = {"__array__", "__bool__", "__float__", "__index__", "__int__", "data", "item", "numpy", "tolist"}


class _Watched(torch.Tensor):  # type: ignore[misc]
    """The input and all that follows from it. A trace would silently freeze a value that leaves PyTorch's sight."""

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = (function.__self__ if function.__name__ in ("__get__", "__set__") else function).__name__
        if name in _UNTRACED:
            raise InputError(
                f"this module uses `{name}` on a value that depends on its input, which a trace cannot follow",
                hint="use `torch.where` in place of a branch, and `detach()` in place of `.data`",
            )
        return super().__torch_function__(function, types, args, kwargs)


class Tracer:
    """A module as it was when it was imported, in evaluation mode, traced once for each shape of call."""

    def __init__(self, module: Any) -> None:
        self.name = type(module).__name__
        self._module = copy.deepcopy(module).cpu().eval()
        self._graphs: dict[tuple[Shape, ...], Graph] = {}

    def __call__(self, shapes: tuple[Shape, ...]) -> Graph:
        if shapes not in self._graphs:
            self._graphs[shapes] = self._traced(self._example(shapes))
        return self._graphs[shapes]

    def _example(self, shapes: Sequence[Shape]) -> tuple[Any, ...]:
        errors = []
        for example in self._examples(shapes):
            try:
                with torch.no_grad():
                    self._module(*(each.as_subclass(_Watched) for each in example))
                return example
            except InputError:
                raise
            except Exception as error:  # the module is the user's code, and may refuse its input in any way
                errors.append(error)
        listed = ", ".join(str(list(shape)) for shape in shapes)
        raise InputError(f"{self.name} does not run on inputs of shape {listed}: {errors[0]}") from errors[0]

    def _examples(self, shapes: Sequence[Shape]) -> Iterator[tuple[Any, ...]]:
        """The shapes as given come first, so that a call means what it means in PyTorch. Embeddings need integers."""
        real = next((each.dtype for each in self._module.parameters() if each.is_floating_point()), torch.float32)
        for batch in ((), (1,)):
            for types in itertools.product((real, torch.int64), repeat=len(shapes)):
                yield tuple(
                    torch.zeros((*batch, *shape), dtype=kind) for shape, kind in zip(shapes, types, strict=True)
                )

    def _traced(self, example: tuple[Any, ...]) -> Graph:
        names, file = [f"input{number}" for number in range(len(example))], io.BytesIO()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of shapes that the trace fixes; `_Watched` has ruled out data
            try:
                # Folding would round in float32, and leave weights such as 0.99999994 in a binarized layer.
                torch.onnx.export(
                    self._module, example, file, input_names=names, dynamo=False, do_constant_folding=False
                )
            except Exception as error:
                raise InputError(f"PyTorch cannot export {self.name} to ONNX: {error}") from error
        graph = graph_of(onnx.load_model_from_string(file.getvalue()), self.name)
        # The exporter drops an input that the module does not use.
        return replace(graph, inputs={name: tuple(each.shape) for name, each in zip(names, example, strict=True)})
