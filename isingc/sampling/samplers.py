"""The samplers by name, and any other dimod sampler, behind one description."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from isingc.errors import InputError
from isingc.sampling import leap, schedules
from isingc.sampling.problem import Problem
from isingc.sampling.schedules import Options

Tuning = Callable[[Problem, Mapping[str, Any]], Options]

_OWN_OPTIONS = {"num_reads": "reads", "seed": "seed"}


@dataclass(frozen=True)
class _Local:
    module: str
    class_name: str
    tuning: Tuning | None = None
    accepted: tuple[str, ...] | None = None  # in place of the sampler's own list


_LOCAL = {
    "sa": _Local("dwave.samplers", "SimulatedAnnealingSampler", schedules.annealing),
    "tabu": _Local("dwave.samplers", "TabuSampler", schedules.tabu),
    "sqa": _Local(
        "dwave.samplers",
        "PathIntegralAnnealingSampler",
        schedules.path_integral,
        ("beta_range", "num_sweeps", "transverse_field"),
    ),
    "exact": _Local("isingc.sampling.exact", "LowestStatesSampler"),
    "qaoa": _Local("isingc.gate_model", "QAOASampler"),
}


@dataclass(frozen=True, eq=False)
class Sampler:
    name: str
    dimod: Any
    accepted: frozenset[str]  # the options that a user may pass
    tuning: Tuning | None = None

    @staticmethod
    def wrapping(sampler: Any, name: str | None = None) -> "Sampler":
        if isinstance(sampler, type) or not (hasattr(sampler, "sample") and hasattr(sampler, "parameters")):
            raise InputError(f"the sampler must be a name or an instance of a dimod sampler, not {sampler!r:.80}")
        return Sampler(name or type(sampler).__name__, sampler, frozenset(sampler.parameters))

    @property
    def is_threaded(self) -> bool:
        """The tuned samplers keep no state, and release the interpreter's lock."""
        return self.tuning is not None

    @property
    def is_chip(self) -> bool:
        return hasattr(self.dimod, "nodelist") and hasattr(self.dimod, "edgelist")

    def takes(self, option: str) -> bool:
        return option in self.dimod.parameters

    def check(self, given: Mapping[str, Any]) -> None:
        """Most samplers pass over a misspelt option in silence."""
        for option in given:
            if option in _OWN_OPTIONS:
                raise InputError(f"`{option}` is set by solve itself", hint=f"use `{_OWN_OPTIONS[option]}`")
            if option not in self.accepted:
                known = ", ".join(sorted(self.accepted - _OWN_OPTIONS.keys())) or "none"
                raise InputError(f"the sampler `{self.name}` has no option `{option}`", hint=f"its options: {known}")

    def options(self, problem: Problem, given: Mapping[str, Any]) -> Options:
        if self.tuning:
            return self.tuning(problem, given)
        # An embedded model is scaled already, and its report is true only if the chip leaves it so.
        is_scaled = problem.embedding and not problem.noise and self.takes("auto_scale")
        return {**({"auto_scale": False} if is_scaled else {}), **given}


@contextmanager
def opened(sampler: Any) -> Iterator[Sampler]:
    """The sampler for a name or a dimod sampler. Only the names of services open a connection."""
    if isinstance(sampler, Sampler):
        yield sampler
    elif not isinstance(sampler, str):
        yield Sampler.wrapping(sampler)
    elif sampler in leap.SERVICES:
        with leap.connected(sampler) as service:
            yield Sampler.wrapping(service, sampler)
    elif sampler in _LOCAL:
        local = _LOCAL[sampler]
        instance = getattr(import_module(local.module), local.class_name)()
        yield Sampler(sampler, instance, frozenset(local.accepted or instance.parameters), local.tuning)
    else:
        names = ", ".join([*_LOCAL, *leap.SERVICES])
        raise InputError(f"there is no sampler `{sampler}`", hint=f"the samplers: {names}")
