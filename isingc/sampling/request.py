"""What `solve` is asked to do, checked before any work begins."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

from isingc.artifact import Artifact
from isingc.errors import InputError
from isingc.hardware import Embedding
from isingc.ir.ops import Variable
from isingc.ir.program import Program
from isingc.limits import MAX_POLISH_EFFORT, MAX_READS
from isingc.sampling.checks import checked_amount, checked_count
from isingc.sampling.samplers import Sampler


class Subject(NamedTuple):
    """A program, and the way to the model that a sampler is given, which may be slow or may fail."""

    program: Program
    prepare: Callable[[Sampler], tuple[Artifact, Embedding | None]]
    needs_reads: bool = False  # a search alone would not be what was asked for


@dataclass(frozen=True)
class Request:
    """The arguments of `Solvable.solve`, which describes them."""

    seed: int = 0
    time_limit: float | None = None
    start: Any = None
    judge: Any = None
    reference: Any = None
    sampler: Any = "sa"
    reads: int = 100
    rounds: int | None = None
    raw: bool = False
    polish: float = 1
    embedding: Embedding | None = None
    target: Any = None
    placement: str = "auto"
    noise: float = 0
    temperature: float | None = None
    gauges: int = 0
    params: Mapping[str, Any] = field(default_factory=dict)
    executor: Executor | None = None
    progress: bool = False

    def checked(self) -> "Request":
        """With Python's own types for the numbers."""
        if self.time_limit is not None and not (_is_number(self.time_limit) and self.time_limit > 0):
            raise InputError(f"the time limit must be a number of seconds above 0, not {self.time_limit!r}")
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise InputError(f"`executor` must be a concurrent.futures.Executor, not {self.executor!r:.60}")
        reads = checked_count("reads", self.reads, 1, MAX_READS)
        request = replace(
            self,
            reads=reads,
            seed=checked_count("the seed", self.seed, 0, 2**64 - 1),
            gauges=checked_count("gauges", self.gauges, 0, reads),
            polish=checked_amount("polish", self.polish, MAX_POLISH_EFFORT),
        )
        if request.sampler is None and (request.sampler_settings or not request.searches):
            raise InputError(f"`{next(iter(request.sampler_settings), 'polish=0')}` needs a sampler")
        return request

    @property
    def searches(self) -> bool:
        return not self.raw and self.polish > 0

    @property
    def sampler_settings(self) -> list[str]:
        """The options in use that mean nothing without a sampler."""
        names = "raw", "rounds", "embedding", "target", "noise", "temperature", "gauges"
        placement = ["placement"] if self.placement != "auto" else []
        return [*(name for name in names if getattr(self, name) not in (None, 0)), *placement, *self.params]

    def judging_program(self, program: Program) -> Program:
        """The program that has the last word, with its variables in the same order as `program`'s."""
        if self.judge is None:
            return program
        judge = getattr(self.judge, "program", None)
        if not isinstance(judge, Program):
            raise InputError(f"a judge must be a model, not {self.judge!r:.60}")
        theirs = {variable.name: variable for variable in judge.variables}
        for name in sorted(theirs.keys() ^ program.spans.keys())[:1]:
            raise InputError(f"`{name}` is a variable of {'the judge' if name in theirs else 'the model'} alone")
        for ours in program.variables:
            if _grid_of(ours) != _grid_of(theirs[ours.name]):
                raise InputError(f"`{ours.name}` has another shape or other values in the judge", theirs[ours.name].loc)
        for name in judge.held.keys() & program.held.keys():
            if (judge.held[name] != program.held[name]).any():
                raise InputError(f"`{name}` is held at another value in the judge")
        for name in sorted(judge.held.keys() - program.held.keys())[:1]:
            raise InputError(f"`{name}` is held in the judge alone", hint="hold it in the model, and the judge follows")
        return replace(judge, variables=tuple(theirs[each.name] for each in program.variables), held=program.held)

    def reference_objective(self) -> float | None:
        reference = self.reference
        if hasattr(reference, "status"):
            if reference.status != "optimal":
                is_open = reference.status != "infeasible"
                raise InputError(
                    f"this proof is no reference: its status is `{reference.status}`, not `optimal`",
                    hint="give `prove` more time, or give an objective as the reference" if is_open else None,
                )
            reference = reference.best.objective
        if reference is not None and not _is_number(reference):
            raise InputError(f"the reference must be an objective, or the result of `prove`, not {reference!r:.60}")
        return None if reference is None else float(reference)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _grid_of(variable: Variable) -> tuple[object, ...]:
    return variable.shape, variable.lo, variable.step, variable.count
