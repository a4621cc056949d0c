"""The rounds of a run on a chip, and the choice between copies and parts."""

import time
from typing import Any, NamedTuple

import dimod
import numpy as np

from isingc.artifact import Artifact
from isingc.hardware import Embedding
from isingc.hardware.physics import Physics
from isingc.ir.numbers import Array
from isingc.limits import MAX_SAMPLED_BITS
from isingc.sampling.chips.copies import Copies
from isingc.sampling.chips.machine import Chip, Coins, Share
from isingc.sampling.chips.plan import Plan
from isingc.sampling.chips.record import Record
from isingc.sampling.jobs import Session, draw, split_evenly
from isingc.sampling.problem import Problem

_MOST_READS = 100_000  # of all copies together; more would take longer to decode than they are worth
_TRIAL = 0.16  # of the rounds, in which copies have to show that the chip resolves them
_LEAST_HITS, _LEAST_HIT_SHARE = 5, 0.05  # a best read that comes this often is no fluke, and is likely the optimum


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
    run = _Rounds(artifact, plan, Chip(session, physics), shares, rng)
    try:
        if plan.embedding:
            run.sample_copies(plan.embedding, reads)
        run.sample_parts()
    except KeyboardInterrupt:
        if not run.record.bits:
            raise
        session.note_interrupt()
    return run.conclude()


class _Rounds:
    def __init__(
        self, artifact: Artifact, plan: Plan, chip: Chip, shares: list[Share], rng: np.random.Generator
    ) -> None:
        self._artifact, self._plan, self._chip, self._shares, self._rng = artifact, plan, chip, shares, rng
        self.record, self._tossed = Record(artifact), Record(artifact)
        self._copies, self._parts, self._tossing_seconds = 0, 0, 0.0

    @property
    def _may_go_on(self) -> bool:
        return bool(self._shares) and not self._chip.has_failed

    def sample_copies(self, embedding: Embedding, anneals: int) -> None:
        """To the end, unless they are on trial and fail it."""
        artifact, plan = self._artifact, self._plan
        room = min(_MOST_READS, MAX_SAMPLED_BITS // len(artifact.labels)) // anneals
        tuner = Copies.make_tuner(artifact, plan.rounds, self._rng) if plan.adapts_weights else None
        copies = Copies(artifact, embedding, plan.target, 1 if plan.placement == "single" else room, tuner, self._rng)
        self._copies, trial = len(copies.tiles), max(1, round(_TRIAL * plan.rounds))
        while self._may_go_on:
            copies.run_round(self._chip, self._shares.pop(0), self.record)
            if plan.placement == "auto" and len(self.record.rounds) == trial and not _is_resolved(self.record):
                return

    def sample_parts(self) -> None:
        """In the rounds that are left. Each is repeated on coin tosses, for the control."""
        if not self._may_go_on:
            return
        from isingc.sampling.chips.parts import Parts  # it imports numba
        from isingc.sampling.chips.relaxation import Relaxation

        plan, rng = self._plan, self._rng
        relaxation = (Relaxation.of_gadgets if plan.adapts_weights else Relaxation.of_bqm)(self._artifact)
        parts, control = Parts(relaxation, plan.target, rng, self.record.best), Parts(relaxation, plan.target, rng)
        self._parts = len(parts.tiles)
        while self._may_go_on:
            share = self._shares.pop(0)
            if anneals := parts.run_round(self._chip, share, self.record):
                started = time.perf_counter()
                control.run_round(Coins(rng), Share(anneals, 0), self._tossed)
                self._tossing_seconds += time.perf_counter() - started

    def conclude(self) -> ChipRun:
        artifact, chip, tossed = self._artifact, self._chip, self._tossed.bits
        samples = np.concatenate(self.record.bits, axis=1).T.view(np.int8), artifact.labels
        facts = {"qubits": chip.qubits, "copies": self._copies, "parts": self._parts, "rounds": self.record.rounds}
        return ChipRun(
            dimod.SampleSet.from_samples(samples, "BINARY", 0.0, sort_labels=False),
            facts | _count_breaks(np.concatenate([each.ravel() for each in chip.breaks])),
            Control(artifact.readout.levels(np.concatenate(tossed, axis=1)), self._tossing_seconds) if tossed else None,
        )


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
