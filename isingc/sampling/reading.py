"""From a compiled model to its reads: embed if need be, sample, and account for the run."""

import time
from typing import Any, NamedTuple

import numpy as np

from isingc.artifact import Artifact
from isingc.errors import InputError, LimitError
from isingc.hardware import Embedding
from isingc.hardware.physics import simulated_physics
from isingc.hardware.search.problem import Clock
from isingc.ir.numbers import Array
from isingc.limits import MAX_SAMPLED_BITS
from isingc.sampling.chips import Control, find_target, make_plan, sample_on_chip
from isingc.sampling.jobs import Session, draw
from isingc.sampling.problem import Problem
from isingc.sampling.request import Request
from isingc.sampling.rounds import count_rounds, sample_in_rounds
from isingc.sampling.samplers import Sampler

_MOST_BROKEN = 5


class Reads(NamedTuple):
    artifact: Artifact
    sampleset: Any
    bits: Array  # one column for each read
    levels: Array  # with -1 where the bits spell no value
    seconds: float
    facts: dict[str, Any]  # the fields of `Stats` that describe the sampling
    control: Control | None = None  # if the model was sampled in parts


def read(artifact: Artifact, embedding: Embedding | None, source: Sampler, request: Request, clock: Clock) -> Reads:
    """Once the clock has run out, no further job is sent."""
    reads, gauges, given = request.reads, request.gauges, request.params
    sampling_rng, _, tuning_rng = np.random.default_rng(request.seed).spawn(3)
    target = find_target(artifact, source, request.target, embedding)
    if target is None and request.placement != "auto":
        raise InputError("a placement needs a chip", hint="give a `target`, or a structured sampler")
    physics = simulated_physics(request.noise, request.temperature, target.physics if target else None)
    if request.time_limit and source.takes("time_limit"):
        given = {"time_limit": request.time_limit, **given}
    source.check(given, is_simulated=physics is not None, gauges=gauges)
    plan = target and make_plan(artifact, source, target, embedding, request, is_simulated=physics is not None)
    _check_size(reads, plan.embedding.report.qubits if plan and plan.embedding else len(artifact.labels))
    facts: dict[str, Any] = {}
    control, started = None, time.perf_counter()
    with Session(source, given, sampling_rng, reads, request.progress, clock) as session:
        if plan:
            sampleset, facts, control = sample_on_chip(artifact, session, plan, reads, gauges, physics, tuning_rng)
        elif (count := count_rounds(request.rounds, artifact, source, reads, given)) > 1:
            sampleset, facts["rounds"] = sample_in_rounds(artifact, session, reads, count, tuning_rng, physics, gauges)
        else:
            sampleset = draw(session, Problem.of(artifact, None, physics), None, reads, gauges)
    seconds = time.perf_counter() - started - (control.seconds if control else 0)

    bits = artifact.bits(sampleset)
    sampleset.record.energy = artifact.bqm.energies(sampleset)
    facts |= session.account() | {
        "sampler": source.name,
        "goal": artifact.goal,
        "reads": len(sampleset),
        "variables": len(artifact.labels),
        "noise": request.noise,
        "temperature": physics and physics.temperature,
        "gauges": gauges,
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
