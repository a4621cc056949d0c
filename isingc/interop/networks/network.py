"""`Network`: a trained network as a function of expressions."""

import os
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from isingc.errors import InputError, LimitError
from isingc.interop.networks.agreement import Batch, compared, drawn, evaluated, stand_in
from isingc.interop.networks.calling import call
from isingc.interop.networks.graph import Graph, read_graph
from isingc.interop.networks.precision import Precision
from isingc.ir.notes import Agreement
from isingc.ir.op import Shape
from isingc.limits import MAX_LEVELS, MAX_WEIGHT_BITS
from isingc.model.builtins import const
from isingc.model.context import cell, located
from isingc.model.expr import Expr, whole_number


class Network:
    """Call it with one argument for each input. It gives an expression, or a tuple of them for several outputs."""

    def __init__(self, source: Any, weight_bits: Any, levels: Any, samples: Any) -> None:
        self.weight_bits = _option("weight_bits", weight_bits, 1, MAX_WEIGHT_BITS)
        self.levels = _option("levels", levels, 2, MAX_LEVELS)
        self.name, self._graph_for = _opened(source)
        self._samples = None if samples is None else _stand_ins(samples)
        self._ceilings = self._calibrated(*self._samples) if self._samples and self.levels else {}

    @located
    def __call__(self, *inputs: Any) -> Any:
        def run() -> list[Expr]:
            return self._call(arguments, precision)

        arguments, precision = [const(each) for each in inputs], self._precision()
        run.__name__ = self.name
        outputs = cell(run)()
        if (self.weight_bits or self.levels) and not outputs[0].is_constant:
            note = self._agreement_on_samples or self._compared("random", arguments, drawn(arguments), outputs)
            for layer in precision.layers:
                layer.note = note
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    @located
    def agreement(self, samples: Any) -> Agreement:
        """Of the first output with the original's, on an array with one input a row, or a tuple of such arrays."""
        return self._compared("sample", *_stand_ins(samples))

    @cached_property
    def _agreement_on_samples(self) -> Agreement | None:
        return self._compared("sample", *self._samples) if self._samples else None

    def _compared(
        self, inputs: str, arguments: Sequence[Expr], given: Batch, outputs: list[Expr] | None = None
    ) -> Agreement:
        rounded, original = outputs or self._call(arguments, self._precision()), self._call(arguments, Precision())
        return compared(repr(self), inputs, rounded[0], original[0], given)

    def _precision(self) -> Precision:
        return Precision(self.weight_bits, self.levels, self._ceilings)

    def _call(self, arguments: Sequence[Expr], precision: Precision) -> list[Expr]:
        return call(self._graph_for(tuple(argument.shape for argument in arguments)), arguments, precision)

    def _calibrated(self, arguments: Sequence[Expr], given: Batch) -> dict[str, Fraction]:
        """For each Relu, about the largest value that the samples bring it to."""
        original = Precision()
        self._call(arguments, original)
        values = iter(evaluated([each for uses in original.relus.values() for each in uses], given, True))
        tops = {name: max(next(values).floats().max() for _ in uses) for name, uses in original.relus.items()}
        return {name: Fraction(f"{top:.2g}") for name, top in tops.items()}

    def __repr__(self) -> str:
        options = {"weight_bits": self.weight_bits, "levels": self.levels}
        return f"network({', '.join([self.name, *(f'{name}={value}' for name, value in options.items() if value)])})"


def _option(name: str, value: Any, least: int, most: int) -> int | None:
    if value is None:
        return None
    number = whole_number(value, f"`{name}`")
    if not least <= number <= most:
        raise (InputError if number < least else LimitError)(f"`{name}` must be from {least} to {most:,}, not {number}")
    return number


def _opened(source: Any) -> tuple[str, Callable[[tuple[Shape, ...]], Graph]]:
    if isinstance(source, str | os.PathLike):
        graph = read_graph(source)
        return Path(source).name, lambda shapes: graph
    if not hasattr(source, "named_modules"):
        raise InputError(f"a network is the path of an ONNX file or a PyTorch module, not {type(source).__name__}")
    from isingc.interop.networks.pytorch import Tracer

    tracer = Tracer(source)
    return tracer.name, tracer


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
