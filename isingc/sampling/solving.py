"""`solve`: sample, repair, polish, and count what each of them did."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from isingc.artifact import Artifact
from isingc.errors import InputError, LimitError
from isingc.hardware import Embedding, embed, range_violations
from isingc.hardware.physics import simulated_physics
from isingc.ir.numbers import Array
from isingc.ir.solution import Solution, solutions
from isingc.limits import MAX_POLISH_EFFORT, MAX_READS, MAX_SAMPLED_BITS
from isingc.sampling import polish as polishing
from isingc.sampling.checks import checked_amount, checked_count
from isingc.sampling.jobs import Session, draw
from isingc.sampling.problem import Problem
from isingc.sampling.repair import repair
from isingc.sampling.result import Result
from isingc.sampling.rounds import Round, count_rounds, sample_in_rounds
from isingc.sampling.samplers import Sampler, opened
from isingc.sampling.scoring import Assignments, Scorer
from isingc.sampling.stats import Stage, Stats

_MOST_BROKEN = 5

Stages = dict[str, tuple[Assignments, float]]  # by name: what became of each read, and the seconds up to there


def solve(
    artifact: Artifact,
    *,
    reads: int = 100,
    rounds: int | None = None,
    seed: int = 0,
    sampler: Any = "sa",
    embedding: Embedding | None = None,
    raw: bool = False,
    polish: float = 1,
    noise: float = 0,
    temperature: float | None = None,
    gauges: int = 0,
    params: Mapping[str, Any] | None = None,
    progress: bool = False,
    **sampler_options: Any,
) -> Result:
    """Samples the model, and returns the best assignments that the reads lead to.

    Args:
        rounds: Shares the reads among this many jobs, and adapts the weights between them. By default there are up
            to 100. With 1, the compiled model is sampled as it is.
        seed: With the model and the other options, it fixes the result of any sampler that takes a seed.
        sampler: `sa`, `tabu`, `sqa`, `exact`, `qaoa`, `qpu`, `hybrid`, or any dimod sampler. A model is embedded on a
            structured sampler's graph, unless `embedding` is given.
        embedding: Samples this physical model, and unembeds the reads.
        raw: Reports the reads as they are, with no repair and no polish.
        polish: Multiplies the work of polishing; 0 only repairs.
        noise: The standard deviation of a simulated control error on each bias, in the chip's units. It
            makes the run a simulation of a chip, at the chip's temperature.
        temperature: That of the simulated chip, in the same units. At 0, only the control errors are simulated.
        gauges: Shares the reads among this many spin-reversal transforms, each with its own control errors.
        params: The sampler's own options, such as `num_sweeps`. They may also be given as keywords.
        progress: Shows bars on standard error, if that is a terminal.
    """
    reads, seed = checked_count("reads", reads, 1, MAX_READS), checked_count("the seed", seed, 0, 2**64 - 1)
    gauges = checked_count("gauges", gauges, 0, reads)
    polish = checked_amount("polish", polish, MAX_POLISH_EFFORT)
    physics = simulated_physics(noise, temperature, embedding.target.physics if embedding else None)
    given = {**(params or {}), **sampler_options}
    sampling_rng, search_rng, tuning_rng = np.random.default_rng(seed).spawn(3)
    with opened(sampler) as source:
        source.check(given, is_simulated=physics is not None, gauges=gauges)
        embedding = _embedding_for(source, artifact, embedding, seed)
        problem = Problem.of(artifact, embedding, physics)
        _check_size(reads, len(problem.spins.h))
        count, history = count_rounds(rounds, artifact, source, reads, given), list[Round]()
        started = time.perf_counter()
        with Session(source, given, sampling_rng, reads, progress) as session:
            if count > 1 and embedding is None:
                sampleset, history = sample_in_rounds(artifact, session, reads, count, tuning_rng, physics, gauges)
            else:
                sampleset = draw(session, problem, embedding, reads, gauges)
        seconds = time.perf_counter() - started

    bits = artifact.bits(sampleset)
    sampleset.record.energy = artifact.bqm.energies(sampleset)
    scorer, levels = Scorer(artifact.program), artifact.readout.levels(bits)
    as_read = scorer.assess(np.maximum(levels, 0))
    as_read.miss[(levels < 0).any(0)] = math.inf
    stages: Stages = {"raw": (as_read, seconds)}
    if not raw:
        stages |= _improved(artifact, scorer, bits, seconds, polish, search_rng, progress)

    everything = Assignments.joined([found for name, (found, _) in stages.items() if raw or name != "raw"])
    answer = everything.first()
    breaks = sampleset.record.chain_break_fraction if embedding and artifact.labels else None
    stats = Stats(
        sampler=source.name,
        goal=artifact.goal,
        reads=len(sampleset),
        seed=seed,
        variables=len(artifact.labels),
        qubits=embedding.report.qubits if embedding else None,
        noise=noise,
        temperature=physics and physics.temperature,
        gauges=gauges,
        found_by=next((name for name, (found, _) in stages.items() if found.hits(answer).any()), None),
        stages={
            name: Stage.of(found, answer, spent, artifact.program.maximize, is_whole=name.endswith("polished"))
            for name, (found, spent) in stages.items()
        },
        chain_breaks=None if breaks is None else float(breaks.mean()),
        reads_with_chain_breaks=None if breaks is None else float((breaks > 0).mean()),
        broken=_most_broken(artifact, bits),
        rounds=history,
        **session.account(),
    )
    listed = _decoded(artifact, bits, as_read, sampleset.record.energy) if raw else _rerun(artifact, everything)
    energies = {name: np.where(found.miss == 0, found.energy, np.nan) for name, (found, _) in stages.items()}
    return Result(listed, stats, sampleset, energies, artifact.program.objective is not None)


def _improved(
    artifact: Artifact,
    scorer: Scorer,
    bits: Array,
    seconds: float,
    effort: float,
    rng: np.random.Generator,
    progress: bool,
) -> Stages:
    """The reads after repair and after polish; then, as a control, as many random bits after the same two."""
    stages: Stages = {}
    guesses = rng.integers(2, size=bits.shape, dtype=np.uint8)
    for name, start, before in ("repaired", bits, seconds), ("random, repaired", guesses, 0):
        started = time.perf_counter()
        repaired = repair(scorer, artifact.readout.levels(start), artifact.readout.candidates(start), rng)
        stages[name] = repaired, before + time.perf_counter() - started
    if not effort:
        return stages
    started = time.perf_counter()
    starts = Assignments.joined([found for found, _ in stages.values()])
    polished = polishing.polish(scorer, starts, rng, teams=2, effort=effort, progress=progress)
    each, count = (time.perf_counter() - started) / 2, bits.shape[1]
    ours, control = stages.values()
    return {
        "repaired": ours,
        "polished": (polished.take(slice(count)), ours[1] + each),
        "random, repaired": control,
        "random, polished": (polished.take(slice(count, None)), control[1] + each),
    }


def _rerun(artifact: Artifact, found: Assignments) -> list[Solution]:
    """A feasible assignment has a state of the bits that breaks nothing, and whose energy is its own."""
    distinct = found.take(_first_of_each(found.levels, found.ranking()[0]))
    listed = solutions(artifact.program, distinct.levels, energies=distinct.energy)
    return [solution if solution.feasible else replace(solution, energy=None) for solution in listed]


def _decoded(artifact: Artifact, bits: Array, found: Assignments, energies: Array) -> list[Solution]:
    """Of the reads that spell one assignment, the lowest stands for all.

    Weak weights leave gadgets broken even in the best reads, so the outputs are the program's, and not the bits'.
    """
    order = np.lexsort([energies, found.energy, found.miss])
    levels = artifact.readout.levels(bits)
    distinct = _first_of_each(levels, order)
    pairs = zip(artifact.decode_bits(bits[:, distinct]), solutions(artifact.program, levels[:, distinct]), strict=True)
    return [read if math.isnan(read.objective) else replace(read, values=rerun.values) for read, rerun in pairs]


def _first_of_each(levels: Array, order: Array) -> Array:
    return np.asarray(order[np.sort(np.unique(levels[:, order], axis=1, return_index=True)[1])])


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
