"""A compiled model that was read from a file, and so does not know its gadgets."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from isingc.compiled import Compiled
from isingc.context import Options
from isingc.errors import InputError
from isingc.formats.vectors import vectors
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.pipeline import optimise

if TYPE_CHECKING:
    from isingc.verify import Verification

_ROUNDING = 1e-13  # of the sum of the biases' sizes: some hundreds of float64 roundings
_OUTPUT_TOLERANCE = 1e-9  # for unrounded outputs, which the readout adds up in another order than the interpreter


class Loaded(Compiled):
    """It tells what a sample breaks by its effects: on a variable, on an output, or on the energy."""

    @cached_property
    def _energy_noise(self) -> float:
        if self.is_tuned:  # its energies only approximate the objective, so they tell nothing
            return np.inf
        parts = vectors(self.bqm, self.labels)
        return _ROUNDING * float(np.abs(parts.linear).sum() + np.abs(parts.quadratic).sum() + abs(parts.offset))

    def verify(self, *, method: str | None = None, seed: int = 0) -> "Verification":
        """Compiles the saved program again to learn the gadgets, and verifies the file's own BQM and decoding."""
        lowering = optimise(self.program, self.options or Options(self.goal))
        if (bqm := lowering.bqm()) != self.bqm or list(bqm.variables) != self.labels:
            raise InputError(
                "this saved model cannot be verified: its program now compiles to another BQM",
                hint="its weights may have been set by hand or tuned, or another release wrote it; verify the program",
            )
        rebuilt = Compiled(self.program, self.bqm, self.readout, self.goal, self.notes, lowering, self.options)
        return rebuilt.verify(method=method, seed=seed)

    def broken(self, bits: Array) -> Array:
        """A row for the encoding of each variable, then one for each output, then one for all other gadgets."""
        program, batch = self.program, bits.shape[1]
        levels = self.readout.levels(bits)
        outcome, is_whole = run(program, np.maximum(levels, 0)), (levels >= 0).all(axis=0)
        rows = [(levels[span] < 0).any(axis=0) for span in program.spans.values()]
        read = self.readout.outputs(bits)
        for name, op in program.outputs.items():
            ours, true = read[name].reshape(op.size, batch), outcome.outputs[name].reshape(op.size, batch)
            slack = _OUTPUT_TOLERANCE * np.abs(true).max(initial=1) if op.is_curved else 0
            rows.append(np.asarray(np.abs(ours - true) > slack, bool).any(axis=0) & is_whole)
        has_penalty = np.abs(self.energies(bits) - self.scale * outcome.energy) > self._energy_noise
        is_explained = np.reshape(rows, (len(rows), batch)).any(axis=0) | ~outcome.feasible
        return np.array([*rows, has_penalty & ~is_explained])

    def gadget_name(self, item: int) -> str:
        variables, outputs = self.program.variables, list(self.program.outputs)
        if item < len(variables):
            return f"the encoding of {variables[item].name}"
        item -= len(variables)
        return f"a gadget of the output {outputs[item]}" if item < len(outputs) else "a gadget"
