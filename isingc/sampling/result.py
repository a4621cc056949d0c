"""What `solve` returns."""

import sys
import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tabulate import tabulate

from isingc.files import PathLike, replacing
from isingc.ir.numbers import Array
from isingc.ir.solution import Solution
from isingc.notebook import html_table
from isingc.sampling.stats import Stats

_MOST_NAMES_ACROSS = 12  # about what a terminal's line holds


@dataclass(frozen=True, eq=False)
class JudgedSolution(Solution):
    """A solution whose outputs, objective and verdict are those of a judge.

    Attributes:
        own_objective: Its objective in the model that was solved.
        own_feasible: Whether it meets that model's requirements.
    """

    own_objective: float = 0
    own_feasible: bool = False


@dataclass(frozen=True, eq=False)
class Result:
    """The answers of `solve`. Printed, it shows the best few and the statistics.

    Attributes:
        solutions: Distinct; the feasible ones first, from best to worst.
        stats: Which stage found what, and at what cost.
        sampleset: The raw reads, as a BINARY SampleSet of the logical model; None if the program was only searched.
        energies: By stage, the objective of each read, negated for `maximize`; NaN where it is infeasible.
    """

    solutions: list[Solution] = field(repr=False)
    stats: Stats = field(repr=False)
    sampleset: Any = field(repr=False)
    energies: dict[str, Array] = field(repr=False)
    has_objective: bool = field(repr=False)

    @property
    def best(self) -> Solution:
        """If nothing feasible was found, the nearest miss: see its `feasible`."""
        return self.solutions[0]

    def to_dict(self, top: int = 10) -> dict[str, Any]:
        """The best solutions and the statistics, ready for `json.dumps`."""
        solutions = [solution.to_dict() for solution in self.solutions[:top]]
        return {"best": self.best.to_dict(), "solutions": solutions, "stats": self.stats.to_dict()}

    def table(self, top: int = 5) -> str:
        """The best solutions. Infeasible ones are listed only if there is no other kind.

        Each has a row or, if the model has many names, a column. Names that are 0 in every column are then left out.
        """
        headers, rows = self._cells(top)
        return "\n".join(filter(None, [tabulate(rows, headers, disable_numparse=True), self.best.note]))

    def _cells(self, top: int) -> tuple[list[str], list[tuple[str, ...]]]:
        shown = [solution for solution in self.solutions[:top] if solution.feasible == self.best.feasible]
        columns = [("objective", [_written(each.objective) for each in shown])] if self.has_objective else []
        judged = [each for each in shown if isinstance(each, JudgedSolution)]
        if judged and self.has_objective:
            columns.append(("own", [_written(each.own_objective) for each in judged]))
        if any(each.own_feasible != each.feasible for each in judged):
            columns.append(("own feasible", ["yes" if each.own_feasible else "no" for each in judged]))
        place = len(columns)
        for fault in "violated", "missed", "broken":
            if any(getattr(each, fault) for each in shown):
                columns.append((fault, [_listed(getattr(each, fault)) for each in shown]))
        verdict = [] if self.best.feasible else [("feasible", ["no"] * len(shown))]
        values = [(str(name), [_written(each[name]) for each in shown]) for name in self.best.values]
        if len(values) > _MOST_NAMES_ACROSS:
            kept = [(name, cells) for name, cells in values if set(cells) != {"0"}]
            rest = [(f"the other {len(values) - len(kept):,}", ["0"] * len(shown))] * (len(kept) < len(values))
            rows = [(name, *cells) for name, cells in verdict + columns + kept + rest]
            return ["solution", *map(str, range(1, len(shown) + 1))], rows
        columns = verdict + columns[:place] + values + columns[place:]
        return [header for header, _ in columns], list(zip(*(cells for _, cells in columns), strict=True))

    def plot(self, path: PathLike) -> None:
        """Writes the histogram of energies, in the format that the extension names."""
        from isingc.sampling.histogram import save_histogram

        with replacing(path) as scratch:
            sampled = None if self.sampleset is None else self.sampleset.record.energy
            save_histogram(sampled, self.energies, self.stats, scratch)

    def __str__(self) -> str:
        return f"{self.table()}\n\n{self.stats}"

    def _repr_html_(self) -> str:
        headers, rows = self._cells(5)
        return html_table(rows, headers) + self.stats._repr_html_()

    def __repr__(self) -> str:
        return f"Result(best={self.best!r})"


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return textwrap.fill(", ".join(f"{key}: {_written(each)}" for key, each in value.items()), 72)
    formats: Any = {"all": lambda number: f"{number:.10g}" if isinstance(number, np.floating) else str(number)}
    return np.array2string(np.asarray(value), 72, separator=",", formatter=formats, threshold=sys.maxsize)


def _listed(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
