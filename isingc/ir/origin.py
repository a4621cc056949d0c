"""What a program's source knows beyond its ops: the files, the user's own labels, and what an answer must say."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from isingc.errors import InfeasibleError
from isingc.ir.keys import Axis, to_array, to_mapping


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a program came from, and how its names map to the user's labels and keys."""

    files: frozenset[str] = frozenset()  # that were read to build the program, and that no output may replace
    labels: Mapping[str, Hashable] = field(default_factory=dict)  # by name, for those labels that are not strings
    note: str = ""  # goes with every answer, such as that continuous variables were put on a grid
    keys: Mapping[str, tuple[Axis, ...]] = field(default_factory=dict)  # of the variables and outputs that have any
    # For the variables of which the source left a bound open, whether the reader took the lower and the upper from rows
    implied: Mapping[str, tuple[bool, bool]] = field(default_factory=dict)

    @cached_property
    def _names(self) -> dict[Hashable, str]:
        return {label: name for name, label in self.labels.items()}

    @contextmanager
    def noted_in_errors(self) -> Iterator[None]:
        """Adds the note to a finding that nothing is feasible, since that is an answer too."""
        try:
            yield
        except InfeasibleError as error:
            error.hint = "; ".join(filter(None, [self.note, error.hint])) or None
            raise

    def key_by_name(self, values: Mapping[Any, Any]) -> Mapping[str, Any]:
        """Values that a user gave, each under its label or its name."""
        if not (self.labels or self.keys):
            return values
        named = {self._names.get(key, key): value for key, value in values.items()}
        return named | {name: to_array(name, axes, named[name]) for name, axes in self.keys.items() if name in named}

    def key_by_label(self, values: dict[str, Any]) -> dict[Any, Any]:
        """Values to hand to the user."""
        if self.keys:
            values = values | {name: to_mapping(axes, values[name]) for name, axes in self.keys.items()}
        if not self.labels:
            return values
        labelled = _Labelled((self.labels.get(name, name), value) for name, value in values.items())
        labelled.labels = self.labels
        return labelled


class _Labelled(dict[Any, Any]):
    """Its keys are the source's labels, and it answers to their names too."""

    labels: Mapping[str, Hashable]

    def __missing__(self, name: Any) -> Any:
        if name not in self.labels:
            raise KeyError(name)
        return self[self.labels[name]]
