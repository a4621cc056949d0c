"""The rounds of a run on a chip, and the choice between copies and parts."""

import time

import numpy as np

from isingc.artifact import Artifact
from isingc.hardware import Embedding
from isingc.limits import MAX_SAMPLED_BITS
from isingc.sampling.chips.copies import Copies
from isingc.sampling.chips.machine import Chip, Coins
from isingc.sampling.chips.plan import Plan
from isingc.sampling.chips.record import Record
from isingc.sampling.runs import Control, Drawn, Share, as_sampleset, count_breaks

_MOST_READS = 100_000  # of all copies together; more would take longer to decode than they are worth
_TRIAL = 0.16  # of the rounds, in which copies have to show that the chip resolves them
_LEAST_HITS, _LEAST_HIT_SHARE = 5, 0.05  # a best read that comes this often is no fluke, and is likely the optimum


class RunOnChip:
    """There is a read for each copy in each anneal, or with parts, one for each anneal."""

    def __init__(
        self, artifact: Artifact, plan: Plan, chip: Chip, shares: list[Share], rng: np.random.Generator
    ) -> None:
        self._artifact, self._plan, self._chip, self._shares, self._rng = artifact, plan, chip, shares, rng
        self._record, self._tossed = Record(artifact), Record(artifact)
        self._copies, self._parts, self._tossing_seconds = 0, 0, 0.0

    def sample(self) -> None:
        if self._plan.embedding:
            self._sample_copies(self._plan.embedding, sum(share.anneals for share in self._shares))
        self._sample_parts()

    @property
    def _may_go_on(self) -> bool:
        return bool(self._shares) and not self._chip.has_failed

    def _sample_copies(self, embedding: Embedding, anneals: int) -> None:
        """To the end, unless they are on trial and fail it."""
        artifact, plan = self._artifact, self._plan
        room = min(_MOST_READS, MAX_SAMPLED_BITS // len(artifact.labels)) // anneals
        tuner = Copies.make_tuner(artifact, plan.rounds, self._rng, self._record) if plan.adapts_weights else None
        copies = Copies(artifact, embedding, plan.target, 1 if plan.placement == "single" else room, tuner, self._rng)
        self._copies, trial = len(copies.tiles), max(1, round(_TRIAL * plan.rounds))
        while self._may_go_on:
            copies.run_round(self._chip, self._shares.pop(0), self._record)
            if plan.placement == "auto" and len(self._record.rounds) == trial and not _is_resolved(self._record):
                return

    def _sample_parts(self) -> None:
        """In the rounds that are left. Each is repeated on coin tosses, for the control."""
        if not self._may_go_on:
            return
        from isingc.sampling.chips.parts import Parts  # it imports numba
        from isingc.sampling.chips.relaxation import Relaxation

        plan, rng = self._plan, self._rng
        relaxation = (Relaxation.of_gadgets if plan.adapts_weights else Relaxation.of_bqm)(self._artifact)
        parts, control = Parts(relaxation, plan.target, rng, self._record.best), Parts(relaxation, plan.target, rng)
        self._parts = len(parts.tiles)
        while self._may_go_on:
            share = self._shares.pop(0)
            if anneals := parts.run_round(self._chip, share, self._record):
                started = time.perf_counter()
                control.run_round(Coins(rng), Share(anneals, 0), self._tossed)
                self._tossing_seconds += time.perf_counter() - started

    def conclude(self) -> Drawn | None:
        artifact, chip, record, tossed = self._artifact, self._chip, self._record, self._tossed.bits
        if not record.bits:
            return None
        facts = {"qubits": chip.qubits, "copies": self._copies, "parts": self._parts, "rounds": list(record.rounds)}
        return Drawn(
            as_sampleset(np.concatenate(record.bits, axis=1).T.view(np.int8), artifact.labels),
            facts | count_breaks(np.concatenate([each.ravel() for each in chip.breaks])),
            Control(artifact.readout.levels(np.concatenate(tossed, axis=1)), self._tossing_seconds) if tossed else None,
        )


def _is_resolved(record: Record) -> bool:
    energies = np.concatenate(record.energies)
    hits = np.isclose(energies[np.isfinite(energies)], record.lowest, rtol=1e-12, atol=0).sum()
    return bool(hits >= max(_LEAST_HITS, _LEAST_HIT_SHARE * len(energies)))
