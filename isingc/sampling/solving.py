"""`solve`: sample, repair, polish and search, and count what each of them did."""

import math
import time
from dataclasses import replace

import numpy as np

from isingc.artifact import Artifact
from isingc.clock import Clock
from isingc.errors import LimitError, ModelError, PrecisionError
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.ir.program import Program
from isingc.ir.solution import Solution, solutions, start_levels
from isingc.sampling.deadline import OutOfTime, call_within
from isingc.sampling.improving import Stages, distinct
from isingc.sampling.reading import Reading, Reads
from isingc.sampling.request import Request, Subject
from isingc.sampling.result import JudgedSolution, Result
from isingc.sampling.samplers import opened
from isingc.sampling.scoring import Assignments
from isingc.sampling.stats import Stage, Stats

# Shares of a time limit. If a search follows, no job is sent after the first, and whatever still compiles or samples
# is abandoned at the second. Otherwise jobs are sent until the third, and the rest is for decoding.
_LAST_JOB, _ABANDONING, _LAST_RAW_JOB = 0.25, 0.45, 0.85
_LAST_RUN = 0.97
_SECONDS_PER_COUPLER = 2e-6  # that the simulated annealer takes, at least, to load a model and return one job


def solve(subject: Subject, request: Request, began: float | None = None) -> Result:
    """A time limit counts from `began`, in epoch seconds, or else from now."""
    request, began = request.checked(), began or time.time()
    program, reference = request.judging_program(subject.program), request.reference_objective()
    start = None if request.start is None else start_levels(program, request.start)[:, None]

    def clock_at(share: float) -> Clock:
        return Clock(began + share * (request.time_limit or math.inf))

    clock, sampling_clock = clock_at(_LAST_RUN), clock_at(_LAST_JOB if request.searches else _LAST_RAW_JOB)
    stages = Stages(program, request, np.random.default_rng(request.seed).spawn(2)[1], clock)
    if start is not None:
        stages.add_start(start)
    reads, not_sampled = None, None
    try:
        if not request.raw:
            stages.set_up_search()
        reads, not_sampled = _sample(subject, request, sampling_clock, clock_at(_ABANDONING))
        clock.cancelled = sampling_clock.cancelled
        if reads:
            stages.add_raw(reads)
        if not request.raw:
            stages.improve(reads)
    except KeyboardInterrupt:
        if reads and "raw" not in stages.batches:
            stages.add_raw(reads)
        if not stages.batches:
            raise
        clock.cancelled = True

    found = stages.answers()
    answer, searcher = found.take(slice(1)), stages.searcher
    goal = None if reference is None else -reference if program.maximize else reference
    # The reads of later rounds depend on earlier ones, and a search cannot be cut short by taking fewer starts.
    in_rounds = bool(reads and reads.facts.get("rounds"))
    wholes = {"polished", "random, polished", "searched", *(("raw", "repaired") if in_rounds else ())}
    stats = Stats(
        **(reads.facts if reads else {}),
        seed=request.seed,
        not_sampled=None if reads else not_sampled or "interrupted",
        method=searcher.method if searcher and "searched" in stages.batches else None,
        stopped="Ctrl-C" if clock.cancelled else None if clock.left else "the time limit",
        reference=reference,
        is_judged=request.judge is not None,
        found_by=next((name for name, (each, _) in stages.batches.items() if each.hits(answer).any()), None),
        stages={
            name: Stage.of(each, answer, seconds, program.maximize, name in wholes, goal)
            for name, (each, seconds) in (stages.batches | stages.onlookers).items()
        },
    )
    if reads and request.raw and request.judge is None:
        listed = _decoded(reads, stages)
    else:
        listed = _rerun(program, subject.program, found, reads.artifact if reads else None)
    energies = {name: np.where(each.miss == 0, each.energy, np.nan) for name, (each, _) in stages.batches.items()}
    return Result(listed, stats, reads.sampleset if reads else None, energies, program.objective is not None)


def _sample(subject: Subject, request: Request, clock: Clock, last_moment: Clock) -> tuple[Reads | None, str | None]:
    """The reads, or else why there are none."""
    if request.sampler is None:
        return None, "no sampler was asked for"
    # Whoever names a sampler or sets it up wants its reads, and not a search in their place.
    is_default = getattr(request.sampler, "name", request.sampler) == "sa" and not request.sampler_settings
    may_skip = is_default and request.searches and not subject.needs_reads
    with opened(request.sampler) as source:
        reading = Reading(source, request, clock)

        def sample() -> str | None:
            try:
                artifact, embedding = subject.prepare(source)
            except (LimitError, ModelError, PrecisionError) as error:
                if not may_skip:
                    raise
                return f"the program does not compile: {f'{error.loc}: ' if error.loc else ''}{error.message}"
            couplers = artifact.bqm.num_interactions
            if may_skip and couplers * _SECONDS_PER_COUPLER > last_moment.left:
                return f"the time limit is too short to sample {couplers:,} couplers"
            reading.draw(artifact, request.embedding or embedding)
            return None

        may_abandon = clock.is_limited and request.searches and not source.service  # a paid job is waited for
        try:
            reason = call_within(last_moment.left, sample) if may_abandon else sample()
            return reading.collect(), reason
        except OutOfTime:
            reason = f"compiling and the first job took more than {_ABANDONING:.0%} of the time limit"
            return reading.collect("its share of the time limit was overrun"), reason
        except KeyboardInterrupt:
            clock.cancelled = True
            if reads := reading.collect("Ctrl-C"):
                return reads, None
            raise


def _rerun(program: Program, own: Program, found: Assignments, artifact: Artifact | None) -> list[Solution]:
    """A feasible assignment has a state of the bits that breaks nothing, and whose energy is its own.

    That does not hold in a tuned model, so there it is given no energy.
    """
    listed, outcome = solutions(program, found.levels), None if program is own else run(own, found.levels)
    if outcome:
        scores = zip(listed, outcome.objective.tolist(), outcome.feasible.tolist(), strict=True)
        listed = [JudgedSolution(**vars(each), own_objective=score, own_feasible=ok) for each, score, ok in scores]
    if artifact is None or artifact.is_tuned:
        return listed
    energies: Array = (
        np.where(outcome.feasible, outcome.energy, np.nan) if outcome else np.where(found.miss, np.nan, found.energy)
    )
    pairs = zip(listed, (artifact.scale * energies).tolist(), strict=True)
    return [each if math.isnan(energy) else replace(each, energy=energy) for each, energy in pairs]


def _decoded(reads: Reads, stages: Stages) -> list[Solution]:
    """Of the reads that spell one assignment, the lowest stands for all. A start is listed only if it beats them.

    Weak weights leave gadgets broken even in the best reads, so the outputs are the program's, and not the bits'.
    """
    artifact, found = reads.artifact, stages.batches["raw"].found
    kept = distinct(reads.levels, np.lexsort([reads.sampleset.record.energy, found.energy, found.miss]))
    reruns = solutions(artifact.program, reads.levels[:, kept])
    pairs = zip(artifact.decode_bits(reads.bits[:, kept]), reruns, strict=True)
    listed = [each if math.isnan(each.objective) else replace(each, values=rerun.values) for each, rerun in pairs]
    if "start" in stages.batches:
        start = stages.batches["start"].found
        if Assignments.joined([found.first(), start]).ranking()[0]:
            return [*_rerun(artifact.program, artifact.program, start, artifact), *listed]
    return listed
