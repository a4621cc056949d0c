"""What `solve` returns."""

import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tabulate import tabulate

from isingc.files import PathLike, replacing
from isingc.ir.numbers import Array
from isingc.ir.solution import Solution
from isingc.sampling.stats import Stats


@dataclass(frozen=True, eq=False)
class Result:
    solutions: list[Solution] = field(repr=False)  # distinct; the feasible ones first, from best to worst
    stats: Stats = field(repr=False)
    sampleset: Any = field(repr=False)  # the raw reads, as a BINARY SampleSet of the logical model
    energies: dict[str, Array] = field(repr=False)  # by stage, of each read; NaN where it is infeasible
    has_objective: bool = field(repr=False)

    @property
    def best(self) -> Solution:
        """If nothing feasible was found, the nearest miss: see its `feasible`."""
        return self.solutions[0]

    def to_dict(self, top: int = 10) -> dict[str, Any]:
        solutions = [solution.to_dict() for solution in self.solutions[:top]]
        return {"best": self.best.to_dict(), "solutions": solutions, "stats": self.stats.to_dict()}

    def table(self, top: int = 5) -> str:
        """The best solutions. Infeasible ones are listed only if there is no other kind."""
        shown = [solution for solution in self.solutions[:top] if solution.feasible == self.best.feasible]
        columns = [("objective", [f"{each.objective:.10g}" for each in shown])] if self.has_objective else []
        columns += [(name, [_written(each[name]) for each in shown]) for name in self.best.values]
        for fault in "violated", "missed", "broken":
            if any(getattr(each, fault) for each in shown):
                columns.append((fault, [_listed(getattr(each, fault)) for each in shown]))
        if not self.best.feasible:
            columns.insert(0, ("feasible", ["no"] * len(shown)))
        rows = zip(*(cells for _, cells in columns), strict=True)
        return tabulate(rows, [header for header, _ in columns], disable_numparse=True)

    def plot(self, path: PathLike) -> None:
        """Writes the histogram of energies, in the format that the extension names."""
        from isingc.sampling.histogram import save_histogram

        with replacing(path) as scratch:
            save_histogram(self.sampleset.record.energy, self.energies, self.stats, scratch)

    def __str__(self) -> str:
        return f"{self.table()}\n\n{self.stats}"

    def __repr__(self) -> str:
        return f"Result(best={self.best!r})"


def _written(value: Any) -> str:
    formats: Any = {"all": lambda number: f"{number:.10g}" if isinstance(number, np.floating) else str(number)}
    return np.array2string(np.asarray(value), 72, separator=",", formatter=formats, threshold=sys.maxsize)


def _listed(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
