"""From a compiled model to its reads: embed if need be, sample, and account for the run."""

import time
from typing import Any, NamedTuple

import numpy as np

from isingc.artifact import Artifact
from isingc.errors import InputError, LimitError
from isingc.hardware import Embedding, embed, range_violations
from isingc.hardware.physics import simulated_physics
from isingc.hardware.search.problem import Clock
from isingc.ir.numbers import Array
from isingc.limits import MAX_SAMPLED_BITS
from isingc.sampling.jobs import Session, draw
from isingc.sampling.problem import Problem
from isingc.sampling.request import Request
from isingc.sampling.rounds import Round, count_rounds, sample_in_rounds
from isingc.sampling.samplers import Sampler

_MOST_BROKEN = 5


class Reads(NamedTuple):
    artifact: Artifact
    sampleset: Any
    bits: Array  # one column for each read
    levels: Array  # with -1 where the bits spell no value
    seconds: float
    facts: dict[str, Any]  # the fields of `Stats` that describe the sampling


def read(artifact: Artifact, embedding: Embedding | None, source: Sampler, request: Request, clock: Clock) -> Reads:
    """Once the clock has run out, no further job is sent."""
    reads, gauges, given = request.reads, request.gauges, request.params
    sampling_rng, _, tuning_rng = np.random.default_rng(request.seed).spawn(3)
    physics = simulated_physics(request.noise, request.temperature, embedding.target.physics if embedding else None)
    if request.time_limit and source.takes("time_limit"):
        given = {"time_limit": request.time_limit, **given}
    source.check(given, is_simulated=physics is not None, gauges=gauges)
    embedding = _embedding_for(source, artifact, embedding, request.seed)
    problem = Problem.of(artifact, embedding, physics)
    _check_size(reads, len(problem.spins.h))
    count, history = count_rounds(request.rounds, artifact, source, reads, given), list[Round]()
    started = time.perf_counter()
    with Session(source, given, sampling_rng, reads, request.progress, clock) as session:
        if count > 1 and embedding is None:
            sampleset, history = sample_in_rounds(artifact, session, reads, count, tuning_rng, physics, gauges)
        else:
            sampleset = draw(session, problem, embedding, reads, gauges)
    seconds = time.perf_counter() - started

    bits = artifact.bits(sampleset)
    sampleset.record.energy = artifact.bqm.energies(sampleset)
    breaks = sampleset.record.chain_break_fraction if embedding and artifact.labels else None
    facts = {
        "sampler": source.name,
        "goal": artifact.goal,
        "reads": len(sampleset),
        "variables": len(artifact.labels),
        "qubits": embedding.report.qubits if embedding else None,
        "noise": request.noise,
        "temperature": physics and physics.temperature,
        "gauges": gauges,
        "chain_breaks": None if breaks is None else float(breaks.mean()),
        "reads_with_chain_breaks": None if breaks is None else float((breaks > 0).mean()),
        "broken": _most_broken(artifact, bits),
        "rounds": history,
    }
    return Reads(artifact, sampleset, bits, artifact.readout.levels(bits), seconds, facts | session.account())


def _most_broken(artifact: Artifact, bits: Array) -> dict[str, float]:
    shares = artifact.broken(bits).mean(1)
    rows = np.argsort(-shares, kind="stable")[:_MOST_BROKEN].tolist()
    most: dict[str, float] = {}
    for row in rows:
        if shares[row]:
            most.setdefault(artifact.gadget_name(row), float(shares[row]))
    return most


def _embedding_for(sampler: Sampler, artifact: Artifact, embedding: Embedding | None, seed: int) -> Embedding | None:
    if embedding is None:
        return embed(artifact.bqm, sampler.dimod, seed=seed) if sampler.is_chip else None
    if not isinstance(embedding, Embedding) or embedding.logical != artifact.bqm:
        raise InputError("the embedding is not one of this model", hint="use `compiled.embed(target).solve()`")
    if sampler.is_chip and (faults := range_violations(embedding.bqm, sampler.dimod)):
        raise InputError(
            f"this embedding cannot run on the sampler `{sampler.name}`: {faults[0]}",
            hint="leave the target out, and the model is embedded on the sampler's own working graph",
        )
    return embedding


def _check_size(reads: int, variables: int) -> None:
    if reads * variables > MAX_SAMPLED_BITS:
        raise LimitError(
            f"{reads:,} reads of {variables:,} variables are more than {MAX_SAMPLED_BITS:,} bits",
            hint="ask for fewer reads",
        )
