"""One assignment and the program's verdict on it, in the user's terms."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from isingc.errors import InputError
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.ir.program import Condition, Program
from isingc.notebook import html_table


@dataclass(frozen=True, eq=False)
class Solution:
    """One assignment, and the program's verdict on it. `solution[name]` reads one of its values.

    Attributes:
        values: Each variable and output by name: an array, a number for a scalar, or a dict for one that has keys.
        objective: NaN if the bits of a variable spell no value, and 0 if the program has no objective.
        feasible: Whether every requirement holds.
        violated: The elements of requirements that fail, such as `proper[17]`.
        missed: The same for preferences.
        energy: That of the sample which it was decoded from, if any.
        broken: The gadgets and encodings that the sample breaks.
        note: What to know about this answer, such as that it lies on a grid of continuous values.
    """

    values: dict[Any, Any]
    objective: float
    feasible: bool
    violated: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    energy: float | None = None
    broken: list[str] = field(default_factory=list)
    note: str = ""

    def __getitem__(self, name: Any) -> Any:
        return self.values[name]

    def _repr_html_(self) -> str:
        verdict = {
            name: value for name, value in vars(self).items() if name != "values" and value not in (None, [], "")
        }
        rows = [(name, ", ".join(value) if isinstance(value, list) else value) for name, value in verdict.items()]
        return html_table(self.values.items(), ("name", "value")) + html_table(rows)

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`; NaN becomes None."""
        return {name: value for name, value in vars(self).items() if name != "note" or value} | {
            "values": {str(name): _for_json(value) for name, value in self.values.items()},
            "objective": None if self.objective != self.objective else self.objective,
        }


def start_levels(program: Program, start: Any) -> Array:
    """The levels of the assignment that a user gave to go on from."""
    values = start.values if isinstance(start, Solution) else start
    if not isinstance(values, Mapping):
        raise InputError(f"`start` must give each variable a value, by name, not {values!r:.60}")
    return program.levels(values)


def _for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _for_json(each) for key, each in value.items()}
    array = np.asarray(value)
    return np.where(array != array, None, array).tolist()  # type: ignore[call-overload]


def solutions(
    program: Program,
    levels: Array,
    outputs: Mapping[str, Array] | None = None,
    energies: Array | None = None,
    broken: Sequence[list[str]] | None = None,
) -> list[Solution]:
    """A Solution for each column of `levels`, in which -1 marks an element that spells no value.

    `outputs`, as read from samples, take the place of the program's own.
    """
    batch, unspelt = levels.shape[1], levels < 0
    if not batch:
        return []
    whole = np.asarray(~unspelt.any(axis=0))
    outcome = run(program, np.maximum(levels, 0))
    columns: dict[str, list[Any]] = {}
    for variable in program.variables:
        span = program.spans[variable.name]
        values = variable.at(np.maximum(levels[span], 0)).plain()
        column = columns[variable.name] = _by_sample(values.reshape(*variable.shape, batch))
        damaged = np.flatnonzero(unspelt[span].any(axis=0))
        with_gaps = np.where(unspelt[span][:, damaged], math.nan, values[:, damaged])
        for sample, value in zip(damaged, _by_sample(with_gaps.reshape(*variable.shape, len(damaged))), strict=True):
            column[sample] = value
    columns |= {name: _by_sample(values) for name, values in (outcome.outputs if outputs is None else outputs).items()}
    rows = zip(*columns.values(), strict=True) if columns else [()] * batch
    fields = zip(
        (program.origin.key_by_label(dict(zip(columns, row, strict=True))) for row in rows),
        (value if ok else math.nan for value, ok in zip(outcome.objective.tolist(), whole.tolist(), strict=True)),
        (outcome.feasible & whole).tolist(),
        names_by_sample(outcome.violated & whole, _namer(program.requirements)),
        names_by_sample(outcome.missed & whole, _namer(program.preferences)),
        [None] * batch if energies is None else energies.tolist(),
        broken or ([] for _ in range(batch)),
        [program.origin.note] * batch,
        strict=True,
    )
    return [Solution(*each) for each in fields]


def names_by_sample(flags: Array, name_of: Callable[[int], str]) -> list[list[str]]:
    """For each column of `flags`, the names of the rows that are set."""
    used = np.flatnonzero(flags.any(axis=1))
    names = np.array([name_of(row) for row in used.tolist()], object)
    listed = names[np.nonzero(flags[used].T)[1]].tolist()
    stops = np.cumsum(flags.sum(axis=0)).tolist()
    return [listed[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]


def _namer(conditions: Sequence[Condition]) -> Callable[[int], str]:
    starts = np.cumsum([0, *(condition.holds.size for condition in conditions)])

    def name_of(row: int) -> str:
        which = int(np.searchsorted(starts, row, side="right")) - 1
        return conditions[which].element_name(row - starts[which])

    return name_of


def _by_sample(values: Array) -> list[Any]:
    return list(values.tolist() if values.ndim == 1 else np.moveaxis(values, -1, 0).copy())
