"""The report on a logical model."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from isingc.artifact import Artifact
from isingc.errors import Location
from isingc.notebook import html_table
from isingc.report import text
from isingc.report.costs import Cost, GadgetUse, cell_of, costs_by, costs_by_line, gadget_uses
from isingc.report.ledger import Ledger, open_ledger

_NAMES_SHOWN = 6
_FIGURES = ("declared", "ancillas", "couplers", "largest bias")
_GADGET_HEADERS = ("gadget", "count", "ancillas", "weights")
_SAVED = "a saved model does not keep its gadgets or its lines"


@dataclass(frozen=True, eq=False)
class Report:
    """For a model that was loaded from a file, what only the optimiser knew is None or empty."""

    goal: str
    variables: int
    declared: int
    ancillas: int
    couplers: int
    max_degree: int
    linear_range: tuple[float, float] | None  # of the sizes of the nonzero biases
    coupler_range: tuple[float, float] | None
    encodings: dict[str, str]
    notes: tuple[str, ...]
    scale: float = 1  # energies are the objective times this
    bits: int | None = None  # of each bias, if they are integers of a given width
    gadgets: dict[str, GadgetUse] = field(default_factory=dict)
    objective_step: float | None = None
    largest_table: int | None = None  # in rows
    machine_edges: int | None = None
    is_proved: bool | None = None
    overridden: tuple[str, ...] = ()  # the constraints whose weights the user set
    weight_scale: float = 1
    is_tuned: bool = False
    ledger: Ledger | None = field(default=None, repr=False)

    @cached_property
    def lines(self) -> dict[Location | None, Cost]:
        """The cost of each line of the program."""
        return costs_by_line(self.ledger) if self.ledger else {}

    @cached_property
    def cells(self) -> dict[str, Cost]:
        """By the innermost cell; the empty name holds what is outside all cells."""
        return costs_by(self.ledger, cell_of) if self.ledger else {}

    @cached_property
    def rules(self) -> dict[str, Counter[Location | None]]:
        """How often each of the compiler's rules fired, on each line."""
        return self.ledger.lowering.unweighted.circuit.context.log.rules if self.ledger else {}

    @property
    def weight_range(self) -> tuple[float, float] | None:
        """The least and the greatest weight of a gadget; None if there is no gadget."""
        uses = self.gadgets.values()
        return (min(use.least_weight for use in uses), max(use.most_weight for use in uses)) if uses else None

    @property
    def soundness(self) -> str:
        """In words, whether the weights are proved to make every ground state right."""
        if self.is_tuned:
            return "not proved: the weights are tuned, so a ground state may be wrong"
        if self.is_proved is None:
            return f"unknown: {_SAVED}"
        changes = [f"your weight for {_some(list(self.overridden))}"] if self.overridden else []
        yours = " or ".join(changes + [f"your scale of {self.weight_scale:g}"] * (self.weight_scale != 1))
        if self.is_proved:
            return f"proved, with {yours}" if yours else "proved"
        return f"no longer proved: {yours} is below the bound, so a ground state may be wrong"

    def rows(self) -> list[tuple[str, str]]:
        """The summary, as pairs of a heading and its text."""
        by_encoding = defaultdict(list)
        for name, kind in self.encodings.items():
            by_encoding[kind].append(name)
        ranges = {"linear": self.linear_range, "couplers": self.coupler_range}
        tables = [text.counted(self.largest_table, "row")] if self.largest_table else []
        tables += [f"a state machine of {text.counted(self.machine_edges, 'edge')}"] if self.machine_edges else []
        rows = [
            ("goal", self.goal),
            ("variables", f"{self.variables:,}: {self.declared:,} declared, {text.counted(self.ancillas, 'ancilla')}"),
            ("couplers", f"{self.couplers:,}" + (f", at most {self.max_degree:,} on a bit" if self.couplers else "")),
            ("coefficients", "; ".join(f"{name} {text.span(*ends)}" for name, ends in ranges.items() if ends)),
            ("biases", f"signed integers of {self.bits} bits" if self.bits else ""),
            ("scale", f"energies are the objective times {self.scale:.15g}" if self.bits or self.scale != 1 else ""),
            ("weights", text.span(*self.weight_range) if self.weight_range else ""),
            ("objective step", text.number(self.objective_step) if self.objective_step else ""),
            ("encodings", "; ".join(f"{kind}: {_some(names)}" for kind, names in by_encoding.items())),
            ("largest table", "; ".join(tables) or ("none" if self.ledger else "")),
            ("soundness", self.soundness),
            *(("note", note) for note in self.notes),
        ]
        return [row for row in rows if row[1]]

    def gadget_rows(self) -> list[tuple[str, ...]]:
        """For each kind of gadget, as text: its name, its count, its ancillas and its weights."""
        return [
            (kind, f"{use.count:,}", f"{use.ancillas:,}", text.span(use.least_weight, use.most_weight))
            for kind, use in self.gadgets.items()
        ]

    def __str__(self) -> str:
        gadgets = [text.table(self.gadget_rows(), _GADGET_HEADERS, 3)] if self.gadgets else []
        return "\n\n".join([text.table(self.rows()), *gadgets])

    def _repr_html_(self) -> str:
        return html_table(self.rows()) + (html_table(self.gadget_rows(), _GADGET_HEADERS) if self.gadgets else "")

    def explain(self) -> str:
        """The cost of each line, with the gadgets that it got, and of each cell; then the rules that fired."""
        if not self.lines:
            return "no line adds to the model" if self.ledger else _SAVED
        lines = [(text.place(loc), *_figures(cost), text.excerpt(loc)) for loc, cost in self.lines.items()]
        tables = [text.table(lines, ("line", *_FIGURES, "gadgets", "source"), len(_FIGURES))]
        if any(self.cells):
            cells = [(name or text.NO_CELL, *_figures(cost)) for name, cost in self.cells.items()]
            tables.append(text.table(cells, ("cell", *_FIGURES, "gadgets"), len(_FIGURES)))
        if self.rules:
            rules = [(rule, f"{counts.total():,}", _some(_places(counts))) for rule, counts in self.rules.items()]
            tables.append(text.table(rules, ("rule", "times", "lines"), 1))
        return "\n\n".join(tables)

    def costliest_lines(self, count: int = 5) -> str:
        """Where to start, when a model has to shrink."""
        ranked = sorted(self.lines.items(), key=lambda line: -line[1].size)[:count]
        rows = [
            (text.place(loc), text.counted(cost.bits, "bit"), text.counted(cost.couplers, "coupler"), text.excerpt(loc))
            for loc, cost in ranked
        ]
        if not rows:
            return self.explain()
        return "\n    ".join(["the costliest lines are:", *text.table(rows, figures=2).splitlines()])

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`, and the same after a round trip."""
        data = {name: getattr(self, name) for name in (*self.__dataclass_fields__, "weight_range") if name != "ledger"}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in data.items()} | {
            "gadgets": {kind: asdict(use) for kind, use in self.gadgets.items()},
            "lines": [text.place_fields(loc) | cost.to_dict() for loc, cost in self.lines.items()],
            "cells": {name: cost.to_dict() for name, cost in self.cells.items() if name},
            "rules": {rule: counts.total() for rule, counts in self.rules.items()},
        }


def build_report(artifact: Artifact) -> Report:
    bqm, lowering = artifact.bqm, artifact.lowering
    linear, (rows, cols, couplers), _ = bqm.to_numpy_vectors(sort_labels=False)
    details: dict[str, Any] = {}
    if lowering is None:
        declared = sum(not label.startswith("#") for label in artifact.labels)
    else:
        ledger, circuit = open_ledger(lowering, bqm), lowering.unweighted.circuit
        declared = int(ledger.is_declared.sum())
        details = {
            "gadgets": gadget_uses(ledger),
            "objective_step": lowering.scales.step if lowering.step else None,
            "largest_table": int(circuit.reach.largest),
            "machine_edges": len(circuit.machine.step) if circuit.machine else 0,
            "bits": lowering.bias_bits,
            "is_proved": lowering.is_proved,
            "weight_scale": lowering.weight_scale,
            "overridden": tuple(dict.fromkeys(lowering.overridden)),
            "ledger": ledger,
        }
    return Report(
        goal=artifact.goal,
        variables=len(linear),
        declared=declared,
        ancillas=len(linear) - declared,
        couplers=len(couplers),
        max_degree=int(np.bincount(np.concatenate([rows, cols])).max(initial=0)),
        linear_range=_size_range(linear),
        coupler_range=_size_range(couplers),
        encodings=dict(artifact.readout.encodings),
        notes=artifact.notes,
        scale=artifact.scale,
        is_tuned=artifact.is_tuned,
        **details,
    )


def _size_range(biases: Any) -> tuple[float, float] | None:
    sizes = np.abs(biases[biases != 0])
    return (float(sizes.min()), float(sizes.max())) if len(sizes) else None


def _figures(cost: Cost) -> tuple[str, ...]:
    counts = (f"{count:,}" for count in (cost.declared, cost.ancillas, cost.couplers))
    return *counts, text.number(cost.largest_bias), cost.gadget_list


def _places(locs: Iterable[Location | None]) -> list[str]:
    return list(dict.fromkeys(text.place(loc) for loc in sorted(filter(None, locs), key=lambda loc: loc[:2])))


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
