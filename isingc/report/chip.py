"""The report on an embedded program: can the chip resolve it, and if not, which line is to blame?"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from isingc.artifact import Artifact
from isingc.errors import Location
from isingc.hardware import Embedding, EmbeddingReport
from isingc.ir.numbers import Array
from isingc.report import text
from isingc.report.costs import costs_by_line
from isingc.report.forecast import Forecast, simulate_forecast
from isingc.report.ledger import Account
from isingc.report.summary import Report

_LINES_SHOWN = 5
_ENOUGH_CLEAN = 0.05  # 100 anneals then hold a clean read more than 99 times in 100


@dataclass(frozen=True)
class ChipReport(EmbeddingReport):
    """An embedding's report, with its forecast and its source lines.

    Scaled figures are in the chip's units, as `temperature` is. They are None where the model has no such thing.
    """

    scaled_gap: float | None  # the least that breaking a gadget costs
    scaled_step: float | None  # of the objective
    cause: Account | None  # of the largest share of the bias that sets the scale
    qubits_by_line: dict[Location | None, int]  # the most first
    simulate: Callable[[], Forecast] = field(repr=False, compare=False)

    @cached_property
    def forecast(self) -> Forecast:
        """What one plain job would return. It is simulated when it is first asked for."""
        return self.simulate()

    @property
    def is_resolved(self) -> bool:
        """Whether, by the forecast, a plain job of 100 anneals is all but sure to hold a clean read."""
        return self.forecast.clean >= _ENOUGH_CLEAN

    @property
    def verdict(self) -> str:
        """The forecast's meaning, and what `solve` does about a poor one."""
        if self.is_resolved and self.scaled_step is not None and self.scaled_step < self.temperature:
            return (
                "a plain job returns clean reads, but the objective's step is below the temperature, so near-optima "
                "look alike; `solve` will weaken the weights in rounds to bring it out"
            )
        if self.is_resolved:
            return "a plain job returns clean reads"
        return (
            "too fine for one plain job; `solve` will adapt the weights and the chain strengths in rounds, "
            "and sample the model in parts if that is not enough"
        )

    def rows(self) -> list[tuple[str, str]]:
        """The printed table, as (name, text) pairs."""
        lines = [f"{qubits:,} for {text.place(loc)}" for loc, qubits in self.qubits_by_line.items()]
        rows = super().rows()
        if lines:
            rows.insert(2, ("qubits by line", ", ".join(lines[:_LINES_SHOWN] + ["..."] * (len(lines) > _LINES_SHOWN))))
        for name, size in (("scaled gap", self.scaled_gap), ("scaled step", self.scaled_step)):
            if size is not None:
                warmth = f", {size / self.temperature:.2g} x the temperature" if self.temperature else ""
                rows.append((name, f"{size:.3g}{warmth}"))
        rows += [("forecast", str(self.forecast)), ("resolution", self.verdict)]
        if self.cause and not self.is_resolved:
            kind, loc = self.cause
            rows.append(("cause", f"the biases of {text.place(loc)} ({kind}) set the scale: {text.excerpt(loc)}"))
        return rows

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`, with the `forecast`."""
        return super().to_dict() | {
            "cause": self.cause and text.place_fields(self.cause.loc) | {"gadget": self.cause.kind},
            "qubits_by_line": [text.place_fields(loc) | {"qubits": n} for loc, n in self.qubits_by_line.items()],
            "forecast": self.forecast._asdict(),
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
        simulate=partial(simulate_forecast, artifact, embedding),
        qubits_by_line={
            loc: cost.qubits for loc, cost in sorted(lines.items(), key=lambda line: -line[1].qubits) if cost.qubits
        },
    )
