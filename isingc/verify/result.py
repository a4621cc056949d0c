"""What verification found."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from isingc.errors import Location
from isingc.ir.solution import Solution
from isingc.notebook import html_table

_ENTRIES_SHOWN, _VALUE_WIDTH = 24, 400


@dataclass(frozen=True, eq=False)
class Counterexample:
    reason: str
    sample: dict[str, int]  # a state of the BQM; for a faulty gadget, of just that gadget's bits
    solution: Solution | None = None  # what the state decodes to
    expected: Solution | None = None  # what the interpreter offers instead
    loc: Location | None = None

    def __str__(self) -> str:
        lines = [f"{self.loc}: {self.reason}{self.loc.excerpt()}" if self.loc else self.reason]
        for title, solution in (("the state decodes to", self.solution), ("the interpreter has", self.expected)):
            if solution:
                lines += [f"{title}:", *(f"    {line}" for line in _described(solution))]
        if self.solution is None:
            lines.append(f"set bits: {listed(label for label, bit in self.sample.items() if bit) or 'none'}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        return {
            "reason": self.reason,
            "sample": self.sample,
            "solution": self.solution and self.solution.to_dict(),
            "expected": self.expected and self.expected.to_dict(),
            "file": self.loc and self.loc.file,
            "line": self.loc and self.loc.line,
        }


class RefutedError(Exception):
    """Ends a check at its first counterexample. It never leaves this package."""

    def __init__(self, counterexample: Counterexample) -> None:
        self.counterexample = counterexample


@dataclass(frozen=True, eq=False)
class Verification:
    """What `verify` found. It is true if `ok` is.

    Attributes:
        method: How the model was checked.
        proved: The claims that were proved.
        sampled: Those that were only tried on some cases.
        unproved: Those that the method had to prove, and could not.
        counterexample: A state that shows the model to be wrong, if one was found.
    """

    method: str
    proved: tuple[str, ...] = ()
    sampled: tuple[str, ...] = ()
    unproved: tuple[str, ...] = ()
    counterexample: Counterexample | None = None

    @property
    def ok(self) -> bool:
        """Whether no counterexample was found, and nothing was left unproved."""
        return self.counterexample is None and not self.unproved

    @property
    def is_proof(self) -> bool:
        """Whether it is `ok`, and no claim rests on sampled cases."""
        return self.ok and not self.sampled

    def __bool__(self) -> bool:
        """So that `assert compiled.verify()` can fail."""
        return self.ok

    @property
    def verdict(self) -> str:
        """The outcome, in a few words."""
        if self.ok:
            return "ok: proved" if self.is_proof else "ok: the lowering is proved, and the passes are sampled"
        return "FAILED" if self.counterexample else "NOT PROVED, though no counterexample was found"

    def _rows(self) -> list[tuple[str, str]]:
        claims = [(kind, claim) for kind in ("proved", "sampled", "unproved") for claim in getattr(self, kind)]
        return [("verdict", self.verdict), ("method", self.method), *claims]

    def _repr_html_(self) -> str:
        return html_table([*self._rows(), *([("counterexample", self.counterexample)] if self.counterexample else [])])

    def __str__(self) -> str:
        from tabulate import tabulate

        table = tabulate(self._rows(), tablefmt="plain", disable_numparse=True)
        return f"{table}\n\ncounterexample: {self.counterexample}" if self.counterexample else table

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`."""
        return {
            "ok": self.ok,
            "method": self.method,
            "is_proof": self.is_proof,
            "verdict": self.verdict,
            **{kind: list(getattr(self, kind)) for kind in ("proved", "sampled", "unproved")},
            "counterexample": self.counterexample and self.counterexample.to_dict(),
        }


def listed(names: Iterable[str], most: int = _ENTRIES_SHOWN) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _described(solution: Solution) -> list[str]:
    data = solution.to_dict()
    values = [f"{name} = {json.dumps(value)}" for name, value in data["values"].items()]
    lines = [line if len(line) <= _VALUE_WIDTH else f"{line[:_VALUE_WIDTH]}..." for line in values[:_ENTRIES_SHOWN]]
    lines += ["..."] * (len(values) > _ENTRIES_SHOWN)
    lines += [f"{name}: {data[name]:.15g}" for name in ("objective", "energy") if data[name] is not None]
    return lines + [f"{kind}: {listed(data[kind])}" for kind in ("violated", "broken") if data[kind]]
