"""Holds assignments and states against the interpreter, and raises RefutedError at the first that is wrong."""

from collections.abc import Iterator
from functools import cached_property
from typing import NoReturn

import numpy as np

from isingc.artifact import Artifact
from isingc.circuit.affine import reduce_runs
from isingc.ir.interpreter import Outcome, outcome_of, trace
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import bounds
from isingc.ir.solution import solutions
from isingc.verify.landscape import Landscape, Lowest
from isingc.verify.result import Counterexample, RefutedError

_CELLS_PER_PASS = 2**22
_ROUNDING = 2.0**-48  # of the sizes of its terms: what a float64 sum may be off by
_OBJECTIVE_ROUNDING = 2.0**-40
_MOST_ROUNDING = 1e-7  # of the objective's span, however large the weights are


class Referee:
    """It remembers the best feasible assignment that it has been shown.

    No tolerance on optimality depends on the weights. `band` does, but a wider band only puts more states on trial.
    """

    def __init__(self, artifact: Artifact) -> None:
        self.artifact, self.program, self.lowering = artifact, artifact.program, artifact.internals
        self.landscape = Landscape.of(artifact.bqm)
        self.best: Array | None = None  # its levels
        self.feasible = 0
        self._best_cost = Numbers(0)

        unweighted, step = self.lowering.unweighted, self.lowering.step
        span = unweighted.written.span
        ends = float(np.abs(bounds(self.program.objective).floats()).max()) if self.program.objective else 0
        self.is_exact = not step or unweighted.is_on_grid  # then no two objectives tie unless they are equal
        self.scale = float(self.lowering.scale)
        cap = ((step or 1) / 8 if self.is_exact else _MOST_ROUNDING * span) / unweighted.den
        self.tie = min(cap, _OBJECTIVE_ROUNDING * span / unweighted.den + _ROUNDING * ends)  # between two objectives
        self.drift = min(cap, self.tie + _ROUNDING * self.landscape.magnitude / self.scale)  # of an energy
        self._finest = (step or 1) / 8 / unweighted.den  # centring can leave a step far below the size of the terms

    @property
    def band(self) -> float:
        """Every state this close to the ground must be right. With no objective, that is all that cost less than 1."""
        return self.scale * (min(self.drift, self._finest) if self.program.objective else 1 - 2.0**-20)

    @property
    def optimality(self) -> str:
        """What a state has been shown to be, if no assignment beats it."""
        if self.is_exact and self._best_cost.is_exact:
            return "optimal"
        return f"within {self._tolerance:.1g} of the optimum"

    @property
    def _tolerance(self) -> float:
        if self._best_cost.is_exact:
            return 0 if self.is_exact else self.tie
        return self.tie + 4 * float(np.spacing(np.abs(self._best_cost.data)).max())

    @cached_property
    def work(self) -> int:
        """Roughly, the array elements that checking one assignment touches."""
        unweighted = self.lowering.unweighted
        terms = sum(len(gate.inputs.cols) for gate in unweighted.circuit.gates) + int(self.landscape.lower.nnz)
        return (
            1
            + sum(op.size for op in self.program.ops if not op.is_constant)
            + unweighted.circuit.pool.count
            + terms // 8
        )

    def batches(self, count: int) -> Iterator[slice]:
        step = max(16, _CELLS_PER_PASS // self.work)
        return (slice(start, min(start + step, count)) for start in range(0, count, step))

    def check_assignments(self, levels: Array) -> Array:
        """Each feasible one's state decodes back to it, and its energy is the objective. Returns which are feasible."""
        outcome, costs = self._run(levels)
        is_feasible = outcome.feasible
        if not is_feasible.any():
            return is_feasible
        if not is_feasible.all():
            levels = levels[:, is_feasible]
            outcome, costs = self._run(levels)
        bits = self.artifact.encode_levels(levels)
        faults = {
            "decodes to another assignment": (self.artifact.readout.levels(bits) != levels).any(axis=0),
            "decodes to the wrong outputs": self._has_wrong_outputs(bits, outcome),
            "has an energy that is not its objective": np.abs(self._surplus(bits, outcome)) > 0,
        }
        for reason, is_wrong in faults.items():
            for column in np.flatnonzero(is_wrong)[:1]:
                self.refute(f"the state of a feasible assignment {reason}", bits[:, column], levels[:, column])
        self.feasible += levels.shape[1]
        best = int(costs.data.argmin())
        if self.best is None or (costs[[best]] - self._best_cost).data[0] < 0:
            self.best, self._best_cost = levels[:, best], costs[[best]]
        return is_feasible

    def check_states(self, bits: Array, subject: str, must_be_best: Array | bool = False) -> None:
        """Each decodes to a feasible assignment with the right outputs, and its energy is not below the objective."""
        levels = self.artifact.readout.levels(bits)
        outcome, costs = self._run(np.maximum(levels, 0))
        surplus = self._surplus(bits, outcome)
        faults = [
            ("spells no value for a variable", (levels < 0).any(axis=0), False),
            ("decodes to an infeasible assignment", ~outcome.feasible, False),
            ("decodes to the wrong outputs", self._has_wrong_outputs(bits, outcome), True),
            ("is not optimal", self._is_beaten(costs) & must_be_best, False),
            ("has an energy below its objective", surplus < 0, True),
            ("costs more than 0", (surplus > 0) & (self.program.objective is None), True),
        ]
        for reason, is_wrong, shows_itself in faults:
            for column in np.flatnonzero(is_wrong)[:1]:
                self.refute(f"{subject} {reason}", bits[:, column], levels[:, column] if shows_itself else self.best)

    def check_lowest(self, lowest: Lowest) -> None:
        """Call this once a feasible assignment is known."""
        corrections = [self.landscape.corrections(lowest.bits[:, each]) for each in self.batches(len(lowest.excess))]
        excess = lowest.excess + np.concatenate(corrections)
        is_ground, is_near = (excess <= excess.min() + band for band in (_ROUNDING * self.landscape.error, self.band))
        near = "a state that ties with the ground state" if self.program.objective else "a state that costs less than 1"
        for subject, bits, must_be_best in (
            ("a ground state", lowest.bits[:, is_ground], True),
            (near, lowest.bits[:, is_near & ~is_ground], False),
        ):
            for batch in self.batches(bits.shape[1]):
                self.check_states(np.ascontiguousarray(bits[:, batch]), subject, must_be_best)

    def refute(self, reason: str, bits: Array, expected: Array | None = None) -> NoReturn:
        sample = dict(zip(self.artifact.labels, bits.tolist(), strict=True))
        instead = None if expected is None else solutions(self.program, expected[:, None])[0]
        raise RefutedError(Counterexample(reason, sample, self.artifact.decode(sample), instead))

    def _run(self, levels: Array) -> tuple[Outcome, Numbers]:
        """The outcome, and its energies before they are rounded to floats."""
        program, batch = self.program, levels.shape[1]
        values = trace(program, levels, set(program.roots))
        costs = values[program.objective] if program.objective else Numbers(np.zeros(1, np.int64))
        costs = costs.moved(lambda data: np.broadcast_to(data, batch))
        return outcome_of(program, values, batch), -costs if program.maximize else costs

    def _is_beaten(self, costs: Numbers) -> Array:
        return np.asarray(((costs - self._best_cost).floats() > self._tolerance) & (self.best is not None))

    def _surplus(self, bits: Array, outcome: Outcome) -> Array:
        """The energy less the objective, or 0 where rounding explains it."""
        surplus = self.landscape.energies(bits) / self.scale - outcome.energy
        is_whole = outcome.objective.dtype.kind != "f" and self.is_exact and self.scale == 1
        allowed = self.drift + (0 if is_whole else 4 * np.spacing(np.abs(outcome.energy)))
        return np.where(np.abs(surplus) <= allowed, 0, surplus)

    def _has_wrong_outputs(self, bits: Array, outcome: Outcome) -> Array:
        is_wrong = np.zeros(bits.shape[1], bool)
        for name, values in self.artifact.readout.outputs(bits).items():
            forms = self.artifact.readout.output_forms[name][0]
            errors = np.abs(values - outcome.outputs[name]).reshape(len(forms), bits.shape[1])
            sizes = reduce_runs(np.add, np.abs(forms.coef.floats()), forms.indptr) + np.abs(forms.const.floats())
            allowed = _OBJECTIVE_ROUNDING * sizes[:, None] if errors.dtype.kind == "f" else 0
            is_wrong |= ~(errors <= allowed).all(axis=0)
        return is_wrong
