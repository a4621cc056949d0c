"""PyTorch modules, by way of PyTorch's own ONNX exporter."""

import copy
import itertools
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace
from io import StringIO
from typing import Any

import numpy as np
import torch

from isingc.errors import InputError
from isingc.interop.networks.graph import Graph, graph_of
from isingc.ir.numbers import Array
from isingc.ir.op import Shape

_UNTRACED = {"__array__", "__bool__", "__float__", "__index__", "__int__", "data", "item", "numpy", "tolist"}
_UNTRACED |= {"allclose", "equal", "is_nonzero"}  # these give a Python bool
_BRANCH_HINT = "use `torch.where` in place of a branch, and `detach()` in place of `.data`"
_NUDGE = 1e-5  # relative: a hundred times float32's precision, so that it outweighs the rounding of a long sum


def _name_of(function: Any) -> str:
    name = getattr(function, "__name__", "")
    return str(function.__self__.__name__ if name in ("__get__", "__set__") else name)


class _Watched(torch.Tensor):  # type: ignore[misc]
    """The input and all that follows from it. An export could freeze a value that leaves PyTorch's sight."""

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (name := _name_of(function)) in _UNTRACED:
            raise InputError(
                f"this module uses `{name}` on a value that depends on its input, which an export cannot follow",
                hint=_BRANCH_HINT,
            )
        return super().__torch_function__(function, types, args, kwargs)


class _Respelling(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Spells two common idioms in a way that the exporter can follow. The probes show if that changes the function."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        if _name_of(function) == "data":
            # BinaryNet's layers binarize their own weights through `.data`, which crashes the exporter. The module has
            # run once by now, so an assignment has had its effect.
            return None if name == "__set__" else args[0].detach()
        is_masked = name == "__setitem__" and getattr(args[1], "dtype", None) == torch.bool
        if is_masked and args[1].shape == args[0].shape and isinstance(args[2], int | float):
            return args[0].masked_fill_(*args[1:])  # `y[mask] = 1` would have a shape that depends on the input
        return function(*args, **(kwargs or {}))


class _Exported(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, module: Any) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Any) -> list[Any]:
        with _Respelling():
            return _tensors(self.module(*inputs))


class Module:
    """A module as it was when it was imported, in evaluation mode, exported once for each shape of call."""

    def __init__(self, module: Any) -> None:
        self.name = type(module).__name__
        self._module = copy.deepcopy(module).cpu().eval()
        is_double = any(each.dtype == torch.float64 for each in self._module.state_dict().values())
        self._real = torch.float64 if is_double else torch.float32
        self._module.to(self._real)  # half precision would bury a wrong export in its own rounding
        self._examples: dict[tuple[Shape, ...], tuple[Any, ...]] = {}
        self._graphs: dict[tuple[Shape, ...], Graph] = {}

    def graph_for(self, shapes: tuple[Shape, ...]) -> Graph:
        if shapes not in self._graphs:
            self._examples[shapes] = self._find_example(shapes)
            self._graphs[shapes] = self._export(self._examples[shapes])
        return self._graphs[shapes]

    def run(self, batches: Sequence[Array], nudge_seed: int | None = None) -> list[Array]:
        """PyTorch's own outputs, each flat, for the inputs along the last axis. They keep that axis.

        With a seed, every float among the weights and the inputs is first moved by a trifle.
        """
        module, examples = copy.deepcopy(self._module), self._examples[tuple(batch.shape[:-1] for batch in batches)]
        columns = [torch.tensor(batch).to(example.dtype) for batch, example in zip(batches, examples, strict=True)]
        if nudge_seed is not None:
            generator = torch.Generator().manual_seed(nudge_seed)
            for each in (*module.state_dict().values(), *columns):
                if each.is_floating_point():
                    each.mul_(1 + _NUDGE * torch.randn(each.shape, generator=generator))
        results = []
        for k in range(batches[0].shape[-1]):
            inputs = [
                each[..., k].reshape(example.shape).clone() for each, example in zip(columns, examples, strict=True)
            ]
            try:
                with torch.no_grad():
                    results.append([each.double().numpy().ravel().copy() for each in _tensors(module(*inputs))])
            except Exception as error:  # the module is the user's code, and may fail in any way
                raise InputError(f"{self.name} fails on an input that this call can give it: {error}") from error
        return [np.stack(each, -1) for each in zip(*results, strict=True)]

    def _find_example(self, shapes: Sequence[Shape]) -> tuple[Any, ...]:
        errors = []
        for example in self._list_examples(shapes):
            try:
                with torch.no_grad():
                    copy.deepcopy(self._module)(*(each.clone().as_subclass(_Watched) for each in example))
                return example
            except InputError:
                raise
            except Exception as error:
                errors.append(error)
        listed = ", ".join(str(list(shape)) for shape in shapes)
        raise InputError(f"{self.name} does not run on inputs of shape {listed}: {errors[0]}") from errors[0]

    def _list_examples(self, shapes: Sequence[Shape]) -> Iterator[tuple[Any, ...]]:
        """The shapes as given come first, so that a call means what it means in PyTorch. Embeddings need integers."""
        for batch in ((), (1,)):
            for types in itertools.product((self._real, torch.int64), repeat=len(shapes)):
                yield tuple(
                    torch.zeros((*batch, *shape), dtype=kind) for shape, kind in zip(shapes, types, strict=True)
                )

    def _export(self, example: tuple[Any, ...]) -> Graph:
        module, inputs = copy.deepcopy(self._module), tuple(each.clone() for each in example)
        try:
            with _quietly(), torch.no_grad():
                module(*(each.clone() for each in example))
                # The optimiser folds in float32, and leaves weights such as 0.99999994 in a binarized layer.
                program = torch.onnx.export(
                    _Exported(module).eval(), inputs, dynamo=True, optimize=False, verbose=False
                )
        except ModuleNotFoundError as error:
            raise InputError(f"importing a module needs `{error.name}`", hint="pip install 'isingc[torch]'") from None
        except Exception as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise InputError(f"PyTorch cannot export {self.name} to ONNX: {cause}", hint=_BRANCH_HINT) from error
        graph = graph_of(program.model_proto, self.name)
        return replace(
            graph, inputs={name: tuple(each.shape) for name, each in zip(graph.inputs, example, strict=True)}
        )


def _tensors(result: Any) -> list[Any]:
    """Those in a result of any nesting, in order."""
    return [torch.as_tensor(leaf) for leaf in torch.utils._pytree.tree_leaves(result) if leaf is not None]


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter logs each optional package that it misses, and prints a graph when it fails."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(before)
