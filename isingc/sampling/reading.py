"""From a compiled model to its reads: embed if need be, sample, and account for the run."""

import time
from typing import Any, NamedTuple

import numpy as np

from isingc.artifact import Artifact
from isingc.clock import Clock
from isingc.errors import InputError, LimitError
from isingc.hardware import Embedding
from isingc.hardware.physics import Physics, simulated_physics
from isingc.ir.numbers import Array
from isingc.limits import MAX_SAMPLED_BITS
from isingc.sampling.chips import Chip, RunOnChip, find_target, make_plan
from isingc.sampling.jobs import Session
from isingc.sampling.problem import Problem
from isingc.sampling.request import Request
from isingc.sampling.rounds import RunInRounds, count_rounds
from isingc.sampling.runs import Control, PlainRun, Run, Share, share_out
from isingc.sampling.samplers import Sampler

_MOST_BROKEN = 5
_LEAST_JOB_SECONDS = 1e-3  # samplers refuse a time limit of 0


class Reads(NamedTuple):
    artifact: Artifact
    sampleset: Any
    bits: Array  # one column for each read
    levels: Array  # with -1 where the bits spell no value
    seconds: float
    facts: dict[str, Any]  # the fields of `Stats` that describe the sampling
    control: Control | None = None  # if the model was sampled in parts


class _Begun(NamedTuple):
    artifact: Artifact
    session: Session
    run: Run
    physics: Physics | None
    started: float


class Reading:
    """`draw` may be cut short anywhere, even from another thread. `collect` still has the finished jobs' reads."""

    def __init__(self, source: Sampler, request: Request, clock: Clock) -> None:
        self._source, self._request, self._clock = source, request, clock
        self._begun: _Begun | None = None

    def draw(self, artifact: Artifact, embedding: Embedding | None) -> None:
        """Once the clock has run out, no further job is sent."""
        source, request = self._source, self._request
        whole, given = Share(request.reads, request.gauges), request.params
        sampling_rng, _, tuning_rng = np.random.default_rng(request.seed).spawn(3)
        target = find_target(artifact, source, request.target, embedding)
        if target is None and request.placement != "auto":
            raise InputError("a placement needs a chip", hint="give a `target`, or a structured sampler")
        physics = simulated_physics(request.noise, request.temperature, target.physics if target else None)
        source.check(given, is_simulated=physics is not None, gauges=whole.gauges)
        plan = target and make_plan(artifact, source, target, embedding, request, physics is not None, self._clock)
        embedding = plan.embedding if plan else None
        _check_size(request.reads, embedding.report.qubits if embedding else len(artifact.labels))
        rounds = plan.rounds if plan else count_rounds(request.rounds, artifact, source, request.reads, given)
        if request.time_limit and source.takes("time_limit"):
            each = max(self._clock.left / max(rounds, whole.gauges), _LEAST_JOB_SECONDS)
            given = {"time_limit": request.time_limit if source.service else each, **given}
        started, shares = time.perf_counter(), share_out(whole, rounds)
        with Session(source, given, sampling_rng, request.reads, request.progress, self._clock) as session:
            if plan and not plan.is_plain:
                run: Run = RunOnChip(artifact, plan, Chip(session, physics), shares, tuning_rng)
            elif rounds > 1:
                run = RunInRounds(artifact, session, shares, tuning_rng, physics)
            else:
                run = PlainRun(session, Problem.of(artifact, embedding, physics), embedding, whole)
            self._begun = _Begun(artifact, session, run, physics, started)
            run.sample()

    def collect(self, ended_by: str | None = None) -> Reads | None:
        """None if no job has finished. `ended_by` is what cut `draw` short, if anything did."""
        if self._begun is None or (drawn := self._begun.run.conclude()) is None:
            return None
        (artifact, session, _, physics, started), (sampleset, facts, control) = self._begun, drawn
        seconds = time.perf_counter() - started - (control.seconds if control else 0)
        if ended_by:
            session.stop(ended_by)
        bits = artifact.bits(sampleset)
        sampleset.record.energy = artifact.bqm.energies(sampleset)
        facts |= session.account() | {
            "sampler": self._source.name,
            "goal": artifact.goal,
            "reads": len(sampleset),
            "variables": len(artifact.labels),
            "noise": self._request.noise,
            "temperature": physics and physics.temperature,
            "broken": _most_broken(artifact, bits),
        }
        return Reads(artifact, sampleset, bits, artifact.readout.levels(bits), seconds, facts, control)


def _most_broken(artifact: Artifact, bits: Array) -> dict[str, float]:
    shares = artifact.broken(bits).mean(1)
    rows = np.argsort(-shares, kind="stable")[:_MOST_BROKEN].tolist()
    most: dict[str, float] = {}
    for row in rows:
        if shares[row]:
            most.setdefault(artifact.gadget_name(row), float(shares[row]))
    return most


def _check_size(reads: int, variables: int) -> None:
    if reads * variables > MAX_SAMPLED_BITS:
        raise LimitError(
            f"{reads:,} reads of {variables:,} variables are more than {MAX_SAMPLED_BITS:,} bits",
            hint="ask for fewer reads",
        )
