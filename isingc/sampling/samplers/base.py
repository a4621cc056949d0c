"""What isingc needs to know about a dimod sampler."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dimod

from isingc.errors import InputError
from isingc.hardware.targets import properties_of
from isingc.sampling.problem import Problem
from isingc.sampling.schedules import Options

Tuning = Callable[[Problem, Mapping[str, Any]], Options]

_OWN_OPTIONS = {"num_reads": "reads", "seed": "seed"}
_MODEL_ARGUMENTS = {"sample": 1, "sample_qubo": 1, "sample_ising": 2}


@dataclass(frozen=True, eq=False)
class Sampler:
    name: str
    dimod: Any
    accepted: frozenset[str]  # the names of its options
    tuning: Tuning | None = None  # turns the user's options into those of one problem
    service: str | None = None  # "qpu" or "hybrid", if its jobs are paid for
    is_exact: bool = False  # it lists the lowest states, so a second job would only repeat the first
    is_size_limited: bool = False  # it is better served by a small model than by one that anneals well

    @staticmethod
    def wrapping(sampler: Any, name: str | None = None, **facts: Any) -> "Sampler":
        """Describes a dimod sampler by what it shows of itself, and by any `facts`, which are fields of this class."""
        from dwave.samplers import TreeDecompositionSolver

        if isinstance(sampler, type) or not (hasattr(sampler, "sample") and hasattr(sampler, "parameters")):
            raise InputError(f"the sampler must be a name or an instance of a dimod sampler, not {sampler!r:.80}")
        category = properties_of(sampler).get("category")
        shown: dict[str, Any] = {
            "accepted": _option_names(sampler),
            "service": category if category in ("qpu", "hybrid") else None,
            "is_exact": isinstance(sampler, dimod.ExactSolver | TreeDecompositionSolver),
        }
        return Sampler(name or type(sampler).__name__, sampler, **(shown | facts))

    @property
    def is_threaded(self) -> bool:
        """The tuned samplers keep no state, and release the interpreter's lock."""
        return self.tuning is not None

    @property
    def is_chip(self) -> bool:
        return hasattr(self.dimod, "nodelist") and hasattr(self.dimod, "edgelist")

    @property
    def keeps_to_one_round(self) -> bool:
        """Whether it is exact or gives one read a job, so that rounds would teach nothing."""
        return self.is_exact or self.service == "hybrid" or not self.takes("num_reads")

    def takes(self, option: str) -> bool:
        return option in self.accepted

    def check(self, given: Mapping[str, Any], *, is_simulated: bool = False, gauges: int = 0) -> None:
        """Refuses what would waste a job. Most samplers pass over a misspelt option in silence."""
        for option in given:
            if option in _OWN_OPTIONS:
                raise InputError(f"`{option}` is set by solve itself", hint=f"use `{_OWN_OPTIONS[option]}`")
            if option not in self.accepted:
                known = ", ".join(sorted(self.accepted - _OWN_OPTIONS.keys())) or "none"
                raise InputError(f"the sampler `{self.name}` has no option `{option}`", hint=f"its options: {known}")
        if is_simulated and self.service:
            raise InputError(
                f"simulated noise would only spoil the reads of `{self.name}`, which are paid for",
                hint="leave out `noise` and `temperature`, or simulate the chip with the sampler `sa`",
            )
        if gauges and self.service == "hybrid":
            raise InputError(
                "gauges do nothing for the hybrid service, and each would be billed as a job", hint="leave them out"
            )

    def options(self, problem: Problem, given: Mapping[str, Any]) -> Options:
        if self.tuning:
            return self.tuning(problem, given)
        # An embedded model is scaled already, and its report is true only if the chip leaves it so.
        is_scaled = problem.site and not problem.physics and self.takes("auto_scale")
        return {**({"auto_scale": False} if is_scaled else {}), **given}


def _option_names(sampler: Any) -> frozenset[str]:
    """Some samplers, such as OpenJij's, name most of their options only in a signature, and not in `parameters`."""
    names = set(sampler.parameters)
    for method, skipped in _MODEL_ARGUMENTS.items():
        try:
            arguments = list(inspect.signature(getattr(sampler, method)).parameters.values())[skipped:]
        except (AttributeError, ValueError):
            continue
        names |= {each.name for each in arguments if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
        if all(each.kind is not each.VAR_KEYWORD for each in arguments):
            return frozenset(names)  # it hands nothing on, to its other methods or to a sampler that it wraps
    return frozenset(names.union(*map(_option_names, getattr(sampler, "children", ()))))
