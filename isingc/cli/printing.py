"""Results on standard output."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isingc.ir.solution import Solution

_NAMES_SHOWN = 20


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def format_values(solution: "Solution") -> str:
    """Each value as `--set` would take it."""
    return "".join(f"{name} = {json.dumps(value)}\n" for name, value in solution.to_dict()["values"].items())


def format_solution(solution: "Solution", has_objective: bool = True) -> str:
    """The values, then the program's verdict."""
    from tabulate import tabulate

    data = solution.to_dict()
    verdict = [("objective", f"{solution.objective:.12g}")] if has_objective else []
    verdict.append(("feasible", "yes" if solution.feasible else "no"))
    for kind in ("violated", "missed", "broken"):
        if names := data[kind]:
            more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
            verdict.append((kind, ", ".join(names[:_NAMES_SHOWN]) + more))
    verdict += [("note", solution.note)] if solution.note else []
    return f"{format_values(solution)}\n{tabulate(verdict, tablefmt='plain', disable_numparse=True)}".lstrip("\n")
