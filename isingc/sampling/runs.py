"""What the ways of sampling a model have in common, and the plainest of them."""

from typing import Any, NamedTuple, Protocol

import dimod
import numpy as np

from isingc.hardware import Embedding
from isingc.ir.numbers import Array
from isingc.sampling.jobs import Session, split_evenly
from isingc.sampling.problem import Problem


class Share(NamedTuple):
    """What one round may spend."""

    anneals: int
    gauges: int


class Control(NamedTuple):
    """What the same parts and the same merging came to on coin tosses."""

    levels: Array  # a column for each read, with -1 where its bits spell no value
    seconds: float


class Drawn(NamedTuple):
    sampleset: Any  # BINARY, of the logical model, with one row for each read
    facts: dict[str, Any]  # the fields of `Stats` that only this way of sampling knows
    control: Control | None = None


class Run(Protocol):
    def sample(self) -> None:
        """Sends the jobs. It may be cut short at any line, by Ctrl-C or a time limit."""

    def conclude(self) -> Drawn | None:
        """The reads so far, if there are any."""


class PlainRun:
    """One model, sampled as it is."""

    def __init__(self, session: Session, problem: Problem, embedding: Embedding | None, share: Share) -> None:
        self._session, self._problem, self._embedding, self._share = session, problem, embedding, share
        self._rows: list[Array] = []

    def sample(self) -> None:
        self._session.sample(self._problem, *self._share, kept=self._rows)

    def conclude(self) -> Drawn | None:
        if not self._rows:
            return None
        labels, embedding = list(self._problem.bqm.variables), self._embedding
        sampleset = as_sampleset(np.concatenate(self._rows), labels)
        if embedding is None:
            return Drawn(sampleset, {})
        facts = {"qubits": embedding.report.qubits, "copies": 1}
        if not labels:
            return Drawn(sampleset, facts)
        sampleset = embedding.unembed(sampleset)
        return Drawn(sampleset, facts | count_breaks(sampleset.record.chain_break_fraction))


def share_out(whole: Share, rounds: int) -> list[Share]:
    """If there are gauges, each round has at least one."""
    pairs = zip(split_evenly(whole.anneals, rounds), split_evenly(whole.gauges, rounds), strict=True)
    return [Share(anneals, min(max(gauges, 1), anneals) if whole.gauges else 0) for anneals, gauges in pairs]


def as_sampleset(rows: Array, labels: list[Any]) -> Any:
    return dimod.SampleSet.from_samples((rows, labels), "BINARY", 0.0, sort_labels=False)


def count_breaks(shares: Array) -> dict[str, Any]:
    """From the share of the chains that broke in each read."""
    return {"chain_breaks": float(shares.mean()), "reads_with_chain_breaks": float((shares > 0).mean())}
