"""Many assignments at once, as a user gives them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from isingc.errors import InputError
from isingc.ir.keys import is_labelled
from isingc.ir.numbers import Array
from isingc.ir.program import Program, levels_of


def read_batch(program: Program, values: Mapping[Any, Any] | Iterable[Mapping[Any, Any]]) -> Array | None:
    """The levels of a batch of assignments, one to a column; None if `values` is a single assignment.

    A batch is a list of assignments, or one in which some values have an extra first axis.
    """
    if not is_labelled(values):
        listed = list(values) if isinstance(values, Iterable) else [values]
        if not all(isinstance(each, Mapping) for each in listed):
            raise InputError("an assignment is a dict from names to values, and a batch is a list of those")
        columns = [program.levels(each) for each in listed]
        return np.array(columns, np.int64).reshape(len(listed), len(program.level_ranges[0])).T
    named = program.origin.key_by_name(dict(values.items()))  # type: ignore[union-attr]
    stacked = {v.name: v for v in program.variables if v.name in named and _depth(named[v.name]) == len(v.shape) + 1}
    if not stacked:
        return None
    if len(counts := {len(named[name]) for name in stacked}) > 1:
        raise InputError(f"the values of a batch must have one length, but these have {sorted(counts)}")
    (count,) = counts
    if not count:
        return np.zeros((len(program.level_ranges[0]), 0), np.int64)
    first = {name: next(iter(value)) if name in stacked else value for name, value in named.items()}
    levels = np.repeat(program.levels(first)[:, None], count, axis=1)
    for name, variable in stacked.items():
        shape = (count, *variable.shape)
        domain = None if variable.domain is None else np.broadcast_to(variable.domain, (*shape, 2))
        given = levels_of(replace(variable, shape=shape, domain=domain), named[name]).reshape(count, -1).T
        if name in program.held and (given != levels[program.spans[name]]).any():
            raise InputError(f"`{name}` is held at another value")
        levels[program.spans[name]] = given
    return levels


def _depth(value: Any) -> int:
    """The number of axes, going by the first row of a list."""
    if isinstance(value, list | tuple):
        return 1 + (_depth(value[0]) if value else 0)
    return int(np.ndim(value))
