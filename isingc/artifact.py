"""A compiled program: its BQM, and the ways between samples and assignments."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from isingc.context import Options
from isingc.errors import InputError
from isingc.ir.numbers import Array
from isingc.ir.program import Program
from isingc.ir.solution import Solution, names_by_sample, solutions
from isingc.penalties.readout import Readout
from isingc.penalties.weighted import Scales, WeightedModel

_CELLS_PER_PASS = 2**23


@dataclass(frozen=True, eq=False)
class Artifact:
    """Throughout, `bits` is a uint8 array with a row for each label and a column for each sample."""

    program: Program = field(repr=False)
    bqm: Any = field(repr=False)
    readout: Readout = field(repr=False)
    goal: str
    notes: tuple[str, ...] = ()
    lowering: WeightedModel | None = field(default=None, repr=False)  # None in a model that was loaded from a file
    options: Options | None = field(default=None, repr=False)  # as the user gave them; None in a file of version 1
    saved_scale: float = field(default=1.0, repr=False)  # `scale`, in a model that was loaded from a file
    saved_is_tuned: bool = field(default=False, repr=False)  # `is_tuned`, likewise

    def __getstate__(self) -> dict[str, Any]:
        # dimod's own pickle sorts the labels, and the decoding matrices go by their order.
        with self.bqm.to_file() as file:
            return {each.name: getattr(self, each.name) for each in fields(self)} | {"bqm": file.read()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        import dimod

        vars(self).update(state, bqm=dimod.BinaryQuadraticModel.from_file(state["bqm"]))

    @cached_property
    def labels(self) -> list[str]:
        """The BQM's variables, in the order that exports and bare rows of samples follow."""
        return list(self.bqm.variables)

    @property
    def internals(self) -> WeightedModel:
        """The weighted gadgets behind the BQM. A model that was loaded from a file has none."""
        if self.lowering is None:
            raise InputError("a saved model can only be sampled and decoded", hint="compile its program again")
        return self.lowering

    @property
    def scale(self) -> float:
        """A feasible state's energy is its objective times this. It is 1 unless the model was compiled with `bits`."""
        return self.saved_scale if self.lowering is None else float(self.lowering.scale)

    @property
    def is_tuned(self) -> bool:
        """Whether its weights were learnt, so that nothing is proved, and an energy only approximates the objective."""
        return self.saved_is_tuned if self.lowering is None else self.lowering.is_tuned

    @property
    def scales(self) -> Scales:
        """The sizes of the model's energies, from which annealing schedules are set."""
        if self.lowering is not None:
            return self.lowering.scales
        linear, (_, _, couplers), _ = self.bqm.to_numpy_vectors()
        sizes = np.abs(np.concatenate([linear, couplers]))
        sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
        return Scales(float(sizes.min()), float(sizes.min()), float(sizes.max()))

    def encode_levels(self, levels: Array) -> Array:
        """`encode` for a batch: from a column of levels for each assignment, to a column of bits."""
        unweighted = self.internals.unweighted
        return np.asarray(unweighted.state(unweighted.circuit.program.from_source(levels))[unweighted.bits])

    def encode(self, values: Mapping[str, Any]) -> dict[str, int]:
        """The state of an assignment. For a feasible one, its energy is the objective, negated for `maximize`.

        Raises:
            InputError: The assignment is infeasible, and has a value for which presolve left no bits.
        """
        levels = self.program.levels(values)[:, None]
        bits = self.encode_levels(levels)
        if self.internals.unweighted.circuit.program.postsolve:
            self._insist(bits, levels)
        return dict(zip(self.labels, bits[:, 0].tolist(), strict=True))

    def _insist(self, bits: Array, levels: Array) -> None:
        """Makes the state of an infeasible assignment decode to it. A one-hot row of bits can hold any values."""
        forms, has_two_levels = self.readout.level_forms, self.program.level_ranges[1] == 2
        is_bit = has_two_levels & (forms.lengths == 1) & (forms.const.data == 0)
        wrong = np.flatnonzero(is_bit & (self.readout.levels(bits) != levels)[:, 0])
        bits[forms.cols[forms.indptr[wrong]]] = levels[wrong] > 0
        for entry in np.flatnonzero(self.readout.levels(bits) != levels)[:1]:
            violated = ", ".join(f"`{name}`" for name in solutions(self.program, levels)[0].violated[:3])
            raise InputError(
                f"this assignment breaks {violated}, and no state gives `{self.program.entry_name(entry)}` its value",
                hint="the model has no bits for values that the requirements rule out; `evaluate` takes any values",
            )

    def bits(self, samples: Any) -> Array:
        """Of one sample or a SampleSet, of either vartype."""
        if not isinstance(samples, Mapping) and not hasattr(samples, "record"):
            raise InputError(f"expected a sample or a SampleSet, not a {type(samples).__name__}")
        try:
            if isinstance(samples, Mapping):
                values = np.array([samples[label] for label in self.labels]).reshape(-1, 1)
            else:
                column = {label: number for number, label in enumerate(samples.variables)}
                values = samples.record.sample.T[[column[label] for label in self.labels]]
        except KeyError as error:
            raise InputError(f"the sample has no value for {error}", hint="was it drawn from this model?") from None
        is_set = values == 1
        if not ((is_set | (values == 0)).all() or (is_set | (values == -1)).all()):
            raise InputError("a sample's values must be 0 and 1, or -1 and +1")
        return np.ascontiguousarray(is_set, np.uint8)

    def decode(self, samples: Any) -> Any:
        """A Solution for a sample; for a SampleSet, a list in the order of its rows."""
        decoded = self.decode_bits(self.bits(samples))
        return decoded[0] if isinstance(samples, Mapping) else decoded

    def decode_bits(self, bits: Array) -> list[Solution]:
        """`decode` for a batch, which has a row for each label and a column for each sample."""
        step = max(64, _CELLS_PER_PASS // max(len(bits), 1))
        if bits.shape[1] > step:
            return [each for at in range(0, bits.shape[1], step) for each in self.decode_bits(bits[:, at : at + step])]
        energies = self.energies(bits)
        broken = names_by_sample(self.broken(bits), self.gadget_name)
        return solutions(self.program, self.readout.levels(bits), self.readout.outputs(bits), energies, broken)

    def energies(self, bits: Array) -> Array:
        """The energy of each column of bits."""
        from scipy.sparse import csr_array

        if bits.shape[1] < 16 or not len(bits):
            return np.asarray(self.bqm.energies((np.ascontiguousarray(bits.T).view(np.int8), self.labels)))
        linear, (first, second, biases), offset = self.bqm.to_numpy_vectors(self.labels)
        couplers = csr_array((biases, (first, second)), (len(linear), len(linear)))
        # Where few bits are set, as under one-hot constraints, only their couplers are visited.
        samples = csr_array(bits) if 16 * np.count_nonzero(bits) < bits.size else bits.astype(np.float64)
        return np.asarray(offset + linear @ samples + ((couplers @ samples) * samples).sum(axis=0))

    def broken(self, bits: Array) -> Array:
        """For each item of each gadget, the samples that break it. A saved model does not know its gadgets."""
        if self.lowering is None or not bits.shape[1]:
            return np.zeros((0, bits.shape[1]), bool)
        unweighted = self.lowering.unweighted
        width, parts = unweighted.circuit.pool.count, []
        step = max(1, _CELLS_PER_PASS // max(width, len(unweighted.penalty.owners), 1))
        for start in range(0, bits.shape[1], step):
            state = np.zeros((width, min(step, bits.shape[1] - start)), np.uint8)
            state[unweighted.bits] = bits[:, start : start + step]
            parts.append(unweighted.penalty.at(state, int(unweighted.starts[-1])) > 0)
        return np.concatenate(parts, axis=1)

    def gadget_name(self, item: int) -> str:
        """The name that a solution's `broken` gives to this row of `broken(bits)`."""
        return self.internals.unweighted.item_name(item)
