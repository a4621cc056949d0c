"""`Network`: a trained network as a function of expressions."""

import os
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from isingc.errors import InputError, LimitError
from isingc.interop.networks.agreement import Batch, compared, drawn, evaluated, stand_in
from isingc.interop.networks.calling import call
from isingc.interop.networks.graph import Graph, read_graph
from isingc.interop.networks.precision import Precision
from isingc.interop.networks.probing import check_import, choose_probes
from isingc.ir.notes import Agreement
from isingc.ir.op import Shape
from isingc.limits import MAX_LEVELS, MAX_WEIGHT_BITS
from isingc.model.builtins import const
from isingc.model.context import cell, located
from isingc.model.expr import Expr, as_op, whole_number
from isingc.model.roundings import is_rounding
from isingc.model.softmax import read_step

if TYPE_CHECKING:
    from isingc.interop.networks.pytorch import Module


class Network:
    """Call it with one argument for each input. It gives an expression, or a tuple of them for several outputs."""

    def __init__(self, source: Any, weight_bits: Any, levels: Any, step: Any, samples: Any) -> None:
        self.weight_bits = _option("weight_bits", weight_bits, 1, MAX_WEIGHT_BITS)
        self.levels = _option("levels", levels, 2, MAX_LEVELS)
        self.step = None if step is None else read_step(as_op(step))
        self.name, self._source = _open(source)
        self._probed: set[tuple[Any, ...]] = set()
        self._samples = None if samples is None else _stand_ins(samples)
        self._ceilings = self._calibrated(*self._samples) if self._samples and self.levels else {}

    @located
    def __call__(self, *inputs: Any) -> Any:
        def run() -> list[Expr]:
            return self._call(arguments, precision)

        arguments, precision = [const(each) for each in inputs], self._precision() if is_rounding.get() else Precision()
        run.__name__ = self.name
        outputs = cell(run)()
        self._probe(arguments)
        if (precision.weight_bits or precision.levels or precision.step) and not outputs[0].is_constant:
            note = self._agreement_on_samples or self._compared("random", arguments, drawn(arguments), outputs)
            for layer in precision.layers:
                layer.note = note
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    @property
    def input_shapes(self) -> list[Shape] | None:
        """As an ONNX file declares them, with 1 for each open length. A module declares none."""
        if not isinstance(self._source, Graph):
            return None
        return [tuple(1 if isinstance(n, str) else n for n in shape) for shape in self._source.inputs.values()]

    def _probe(self, arguments: Sequence[Expr]) -> None:
        """Checks a module once for each shape and range of its arguments, so that a loop of calls stays quick."""
        if isinstance(self._source, Graph):
            return
        probes = choose_probes(arguments)
        key = tuple((each.shape, np.floor(each.min(initial=0)), np.ceil(each.max(initial=0))) for each in probes)
        if key not in self._probed or probes[0].shape[-1] == 1:
            check_import(self._source, probes)
            self._probed.add(key)

    @located
    def agreement(self, samples: Any) -> Agreement:
        """Of the first output with the original's, on an array with one input a row, or a tuple of such arrays."""
        arguments, given = _stand_ins(samples)
        agreement = self._compared("sample", arguments, given)
        self._probe(arguments)
        return agreement

    @cached_property
    def _agreement_on_samples(self) -> Agreement | None:
        return self._compared("sample", *self._samples) if self._samples else None

    def _compared(
        self, inputs: str, arguments: Sequence[Expr], given: Batch, outputs: list[Expr] | None = None
    ) -> Agreement:
        rounded, original = outputs or self._call(arguments, self._precision()), self._call(arguments, Precision())
        return compared(repr(self), inputs, rounded[0], original[0], given)

    def _precision(self) -> Precision:
        return Precision(self.weight_bits, self.levels, self.step, self._ceilings)

    def _call(self, arguments: Sequence[Expr], precision: Precision) -> list[Expr]:
        source, shapes = self._source, tuple(argument.shape for argument in arguments)
        return call(source if isinstance(source, Graph) else source.graph_for(shapes), arguments, precision)

    def _calibrated(self, arguments: Sequence[Expr], given: Batch) -> dict[str, Fraction]:
        """For each Relu, about the largest value that the samples bring it to."""
        original = Precision()
        self._call(arguments, original)
        values = iter(
            evaluated([original.expression(x) for uses in original.relus.values() for x in uses], given, True)
        )
        tops = {name: max(next(values).floats().max() for _ in uses) for name, uses in original.relus.items()}
        return {name: Fraction(f"{top:.2g}") for name, top in tops.items()}

    def __repr__(self) -> str:
        options = {"weight_bits": self.weight_bits, "levels": self.levels, "step": self.step}
        return f"network({', '.join([self.name, *(f'{name}={value}' for name, value in options.items() if value)])})"


def _option(name: str, value: Any, least: int, most: int) -> int | None:
    if value is None:
        return None
    number = whole_number(value, f"`{name}`")
    if not least <= number <= most:
        raise (InputError if number < least else LimitError)(f"`{name}` must be from {least} to {most:,}, not {number}")
    return number


def _open(source: Any) -> tuple[str, "Graph | Module"]:
    if isinstance(source, str | os.PathLike):
        return Path(source).name, read_graph(source)
    if not hasattr(source, "named_modules"):
        raise InputError(f"a network is the path of an ONNX file or a PyTorch module, not {type(source).__name__}")
    from isingc.interop.networks.pytorch import Module

    module = Module(source)
    return module.name, module


def _stand_ins(samples: Any) -> tuple[list[Expr], Batch]:
    arrays = [_rows(each) for each in (samples if isinstance(samples, tuple) else (samples,))]
    if len({len(array) for array in arrays}) != 1:
        raise InputError("the samples must have the same number of rows for each input")
    pairs = [stand_in(array) for array in arrays]
    return [unknown for unknown, _ in pairs], {unknown.op: values for unknown, values in pairs}


def _rows(samples: Any) -> Any:
    try:
        array = np.asarray(samples.value if isinstance(samples, Expr) else samples, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the samples must be an array of numbers: {error}") from None
    if not array.ndim or not array.size or not np.isfinite(array).all():
        raise InputError("the samples must be an array of finite numbers, with one input in each row")
    return array
