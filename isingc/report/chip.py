"""The report on an embedded program: can the chip resolve it, and if not, which line is to blame?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from isingc.artifact import Artifact
from isingc.errors import Location
from isingc.hardware import Embedding, EmbeddingReport
from isingc.ir.numbers import Array
from isingc.report import text
from isingc.report.costs import costs_by_line
from isingc.report.ledger import Account
from isingc.report.summary import Report

_LINES_SHOWN = 5


@dataclass(frozen=True)
class ChipReport(EmbeddingReport):
    """Scaled figures are in the chip's units, as `noise` is. They are None where the model has no such thing."""

    scaled_gap: float | None  # the least that breaking a gadget costs
    scaled_step: float | None  # of the objective
    cause: Account | None  # of the largest share of the bias that sets the scale
    qubits_by_line: dict[Location | None, int]  # the most first

    @property
    def is_resolved(self) -> bool:
        return all(size is None or size >= self.noise for size in (self.scaled_gap, self.scaled_step))

    @property
    def verdict(self) -> str:
        if self.is_resolved:
            return "nothing that matters is below the noise on one bias"
        if self.scaled_gap is not None and self.scaled_gap < self.noise:
            return "hardware cannot resolve this model: noise outweighs a penalty, so expect broken samples"
        return "hardware cannot resolve this model's objective: noise outweighs its step, so near-optima look alike"

    def rows(self) -> list[tuple[str, str]]:
        lines = [f"{qubits:,} for {text.place(loc)}" for loc, qubits in self.qubits_by_line.items()]
        rows = super().rows()
        if lines:
            rows.insert(2, ("qubits by line", ", ".join(lines[:_LINES_SHOWN] + ["..."] * (len(lines) > _LINES_SHOWN))))
        for name, size in (("scaled gap", self.scaled_gap), ("scaled step", self.scaled_step)):
            if size is not None:
                rows.append((name, f"{size:.3g}" + (f", {size / self.noise:.2g} x the noise" if self.noise else "")))
        rows.append(("resolution", self.verdict))
        if self.cause and not self.is_resolved:
            kind, loc = self.cause
            rows.append(("cause", f"the biases of {text.place(loc)} ({kind}) set the scale: {text.excerpt(loc)}"))
        return rows

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "cause": self.cause and text.place_fields(self.cause.loc) | {"gadget": self.cause.kind},
            "qubits_by_line": [text.place_fields(loc) | {"qubits": n} for loc, n in self.qubits_by_line.items()],
            "is_resolved": self.is_resolved,
            "verdict": self.verdict,
        }


def chain_lengths(embedding: Embedding) -> Array:
    """In the order of the logical model's variables."""
    return np.array([len(embedding.chains[label]) for label in embedding.logical.variables], np.int64)


def build_chip_report(artifact: Artifact, report: Report, embedding: Embedding) -> ChipReport:
    plain, ledger = embedding.report, report.ledger
    gap = report.weight_range[0] if report.weight_range else None
    step = report.objective_step if ledger else artifact.scales.step  # a saved model offers only its smallest bias
    cause, lines = None, {}
    if ledger:
        lines = costs_by_line(ledger, chain_lengths(embedding))
        if plain.scale_variable is not None:
            cause = ledger.heaviest_on(artifact.bqm.variables.index(plain.scale_variable))
    return ChipReport(
        **vars(plain),
        scaled_gap=gap and gap * plain.scale,
        scaled_step=step and step * plain.scale,
        cause=cause,
        qubits_by_line={
            loc: cost.qubits for loc, cost in sorted(lines.items(), key=lambda line: -line[1].qubits) if cost.qubits
        },
    )
