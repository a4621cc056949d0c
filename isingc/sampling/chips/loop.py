"""The rounds of a run on a chip, and the choice between copies and parts."""

import time
from typing import Any, NamedTuple

import dimod
import numpy as np

from isingc.artifact import Artifact
from isingc.hardware.physics import Physics
from isingc.ir.numbers import Array
from isingc.limits import MAX_SAMPLED_BITS
from isingc.sampling.chips.copies import Copies
from isingc.sampling.chips.machine import Chip, Coins, Machine, Share
from isingc.sampling.chips.plan import Plan
from isingc.sampling.chips.record import Record
from isingc.sampling.jobs import Session, draw, split_evenly
from isingc.sampling.problem import Problem

_MOST_READS = 100_000  # of all copies together; more would take longer to decode than they are worth
_TRIAL = 0.16  # of the rounds, in which copies have to show that the chip resolves them
_LEAST_HITS, _LEAST_HIT_SHARE = 5, 0.01  # a best read that comes this often is no fluke, and is likely the optimum


class Control(NamedTuple):
    """What the same parts and the same merging came to on coin tosses."""

    levels: Array  # a column for each read, with -1 where its bits spell no value
    seconds: float


class ChipRun(NamedTuple):
    sampleset: Any  # BINARY, of the logical model: a read for each copy in each anneal, or with parts, one an anneal
    facts: dict[str, Any]  # the fields of `Stats` that say how the chip was used
    control: Control | None = None


def sample_on_chip(
    artifact: Artifact,
    session: Session,
    plan: Plan,
    reads: int,
    gauges: int,
    physics: Physics | None,
    rng: np.random.Generator,
) -> ChipRun:
    """`reads` counts anneals of the whole chip."""
    if plan.is_plain:
        return _sample_plainly(artifact, session, plan, reads, gauges, physics)
    pairs = zip(split_evenly(reads, plan.rounds), split_evenly(gauges, plan.rounds), strict=True)
    shares = [Share(anneals, min(max(turns, 1), anneals) if gauges else 0) for anneals, turns in pairs]
    chip, record, copies, parts, control = Chip(session, physics), Record(artifact), 0, 0, None
    if plan.embedding:
        most = 1 if plan.placement == "single" else min(_MOST_READS, MAX_SAMPLED_BITS // len(artifact.labels)) // reads
        tuner = Copies.make_tuner(artifact, plan.rounds, rng) if plan.adapts_weights else None
        whole = Copies(artifact, plan.embedding, plan.target, max(most, 1), tuner, rng)
        copies, trial = len(whole.tiles), max(1, round(_TRIAL * plan.rounds))
        while shares and not chip.has_failed:
            whole.run_round(chip, shares.pop(0), record)
            if plan.placement == "auto" and len(record.rounds) == trial and not _is_resolved(record):
                break
    if shares and not chip.has_failed:
        parts, control = _sample_in_parts(artifact, plan, chip, shares, record, rng)

    samples = np.concatenate(record.bits, axis=1).T.view(np.int8), artifact.labels
    sampleset = dimod.SampleSet.from_samples(samples, "BINARY", 0.0, sort_labels=False)
    breaks = np.concatenate([each.ravel() for each in chip.breaks])
    facts = {"qubits": chip.qubits, "copies": copies, "parts": parts, "rounds": record.rounds}
    return ChipRun(sampleset, facts | _count_breaks(breaks), control)


def _sample_plainly(
    artifact: Artifact, session: Session, plan: Plan, reads: int, gauges: int, physics: Physics | None
) -> ChipRun:
    assert plan.embedding is not None
    sampleset = draw(session, Problem.of(artifact, plan.embedding, physics), plan.embedding, reads, gauges)
    breaks = _count_breaks(sampleset.record.chain_break_fraction) if artifact.labels else {}
    return ChipRun(sampleset, {"qubits": plan.embedding.report.qubits, "copies": 1} | breaks)


def _count_breaks(shares: Array) -> dict[str, Any]:
    return {"chain_breaks": float(shares.mean()), "reads_with_chain_breaks": float((shares > 0).mean())}


def _is_resolved(record: Record) -> bool:
    energies = np.concatenate(record.energies)
    hits = np.isclose(energies[np.isfinite(energies)], record.lowest, rtol=1e-12, atol=0).sum()
    return bool(hits >= max(_LEAST_HITS, _LEAST_HIT_SHARE * len(energies)))


def _sample_in_parts(
    artifact: Artifact, plan: Plan, chip: Chip, shares: list[Share], record: Record, rng: np.random.Generator
) -> tuple[int, Control | None]:
    """The number of parts in a job, and the control."""
    from isingc.sampling.chips.parts import Parts  # it imports numba
    from isingc.sampling.chips.relaxation import Relaxation

    relaxation = (Relaxation.of_gadgets if plan.adapts_weights else Relaxation.of_bqm)(artifact)

    def run(machine: Machine, shares: list[Share], record: Record) -> int:
        parts = Parts(relaxation, plan.target, rng)
        for share in shares:
            if machine is chip and chip.has_failed:
                break
            parts.run_round(machine, share, record)
        return len(parts.tiles)

    before, tossed = len(record.rounds), Record(artifact)
    count = run(chip, shares, record)
    started = time.perf_counter()
    run(Coins(rng), [Share(each.reads, 0) for each in record.rounds[before:]], tossed)
    if not tossed.bits:
        return 0, None
    return count, Control(artifact.readout.levels(np.concatenate(tossed.bits, axis=1)), time.perf_counter() - started)
