"""What `prove` returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

from isingc.ir.solution import Solution
from isingc.notebook import html_table

Status = Literal["optimal", "infeasible", "feasible", "unknown"]

_NAMES_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Proof:
    """What is known for certain about a program's optimum.

    Attributes:
        status: `optimal` if no assignment beats `best` by more than `tolerance`, `infeasible` if no assignment meets
            the requirements, `feasible` if `best` is not proved optimal, and `unknown` if no feasible assignment was
            found and none was ruled out.
        best: The best feasible assignment that was found, as the program itself judges it, or None.
        bound: No feasible assignment has a better objective than this. None if there is no such bound to give.
        tolerance: For `optimal`, how much better than `best` an assignment could be. It is 0 unless the objective had
            to be rounded.
        conflict: For `infeasible`, the names of some requirements that cannot all hold.
        conflict_elements: The same, narrowed to single elements of array requirements, such as `capacity[2]`.
        is_minimal: Whether dropping any one name of `conflict` makes the rest feasible. It is False only if the time
            ran out before that was settled.
        method: What gave the proof or the bound.
        seconds: The wall time.
        notes: What a claim about this program must mention, such as a grid of inputs or rounded weights.
    """

    status: Status
    best: Solution | None = None
    bound: float | None = None
    tolerance: float = 0.0
    conflict: list[str] = field(default_factory=list)
    conflict_elements: list[str] = field(default_factory=list)
    is_minimal: bool = True
    method: str = ""
    seconds: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def is_proof(self) -> bool:
        """Whether the question is settled: the status is `optimal` or `infeasible`."""
        return self.status in ("optimal", "infeasible")

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`."""
        return vars(self) | {"best": self.best and self.best.to_dict(), "notes": list(self.notes)}

    def _rows(self) -> list[tuple[str, str]]:
        within = f" to within {self.tolerance:.2g}, since the objective was rounded" if self.tolerance else ""
        meaning = {
            "optimal": f"proved{within}",
            "infeasible": "it is proved that no assignment meets all the requirements",
            "feasible": "not proved to be the best",
            "unknown": "no assignment was found, but one may still exist",
        }
        rows = [("status", f"{self.status}: {meaning[self.status]}")]
        if self.best is not None:
            rows.append(("objective", f"{self.best.objective:.12g}"))
        if self.bound is not None:
            rows.append(("bound", f"{self.bound:.12g}"))
        if self.conflict:
            rows.append(("conflict", _list(self.conflict) + ("" if self.is_minimal else " (perhaps not all of them)")))
        if self.conflict_elements != self.conflict:
            rows.append(("elements", _list(self.conflict_elements)))
        rows += [("method", self.method)] if self.method else []
        return [*rows, ("time", f"{self.seconds:.2f} s"), *(("note", note) for note in self.notes)]

    def __str__(self) -> str:
        from tabulate import tabulate

        return tabulate(self._rows(), tablefmt="plain", disable_numparse=True)

    def _repr_html_(self) -> str:
        return html_table(self._rows()) + (html_table(self.best.values.items(), ("name", "value")) if self.best else "")


def _list(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
