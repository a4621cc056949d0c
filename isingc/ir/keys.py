"""Keys, such as names or a graph's edges, along the axes of an array, and arrays to and from mappings by key."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from isingc.errors import InputError, ModelError
from isingc.ir.numbers import Array

_BY_POSITION = "give both sides the same keys; or, to match by position, pass an array such as `data.to_numpy()`"


@dataclass(frozen=True)
class Axis:
    """The keys of one axis, in order.

    Attributes:
        keys: One for each position.
        is_undirected: The keys are edges, and `(v, u)` finds `(u, v)`.
        is_picked: The user chose the order, by a slice or a list of keys.
    """

    keys: tuple[Hashable, ...]
    is_undirected: bool = False
    is_picked: bool = False

    @cached_property
    def places(self) -> dict[Hashable, int]:
        """The position of each key."""
        places = {key: place for place, key in enumerate(self.keys)}
        edges: Mapping[Any, int] = places if self.is_undirected else {}
        return {(v, u, *rest): place for (u, v, *rest), place in edges.items()} | places

    @cached_property
    def has_repeats(self) -> bool:
        """Whether two positions share a key, as the rows of a DataFrame may."""
        return len(set(self.keys)) < len(self.keys)

    @cached_property
    def counts_positions(self) -> bool:
        """Whether a whole number can be taken for a position: no key is a number, or each is its own position."""
        return all(isinstance(key, str | tuple) or key == place for place, key in enumerate(self.keys))

    def find(self, key: Any) -> int | None:
        """The position of a key, if it is one."""
        try:
            return self.places.get(key)
        except TypeError:  # it cannot be hashed
            return None

    def order_of(self, other: "Axis") -> Array | None:
        """Where each of these keys stands in `other`; None if in the same place. Both must have the same keys."""
        if self.keys is other.keys or self.keys == other.keys:
            return None
        if self.has_repeats or other.has_repeats:
            raise ModelError("these keys repeat, so they can be matched only in the same order", hint=_BY_POSITION)
        mine, theirs = (other, self) if other.is_undirected else (self, other)
        found = [mine.find(key) for key in theirs.keys]
        taken = set(found)
        strays = [key for key, place in zip(theirs.keys, found, strict=True) if place is None]
        strays += [key for place, key in enumerate(mine.keys) if place not in taken]
        if strays or len(found) != len(taken):
            detail = f"; only one has {strays[0]!r}" if strays else ""
            raise ModelError(
                f"the keys do not match: one side has {self}, and the other {other}{detail}", None, _BY_POSITION
            )
        return np.array(found) if mine is other else np.argsort(np.array(found))

    def __str__(self) -> str:
        return f"[{', '.join(map(repr, self.keys[:4]))}{', ...' if len(self.keys) > 4 else ''}]"


Axes = tuple[Axis | None, ...]  # None for an axis that has only positions


def axis_of(keys: Iterable[Hashable]) -> Axis:
    """The axis with these keys. NumPy's scalars become Python's, and a networkx graph's edges may be undirected."""
    if isinstance(keys, np.ndarray):
        keys = map(tuple, keys.tolist()) if keys.ndim == 2 else keys.tolist()
    elif isinstance(keys, set | frozenset):  # whose own order changes from run to run
        keys = sorted(keys, key=lambda key: (0, key, "") if isinstance(key, int | float) else (1, 0, repr(key)))
    return Axis(tuple(keys), type(keys).__name__ in ("EdgeView", "MultiEdgeView"))


def is_pandas(value: Any) -> bool:
    """Whether it is a Series or a DataFrame. It cannot be one unless the user has imported pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def is_labelled(value: Any) -> bool:
    """Whether it is a Series, a DataFrame or a mapping. SciPy's DOK matrix is a dict only on the inside."""
    return is_pandas(value) or (isinstance(value, Mapping) and not hasattr(value, "nnz"))


def split_keys(value: Any) -> tuple[Axes, Any]:
    """The axes and the bare elements of a Series, a DataFrame or a mapping, which may hold other mappings."""
    if is_pandas(value):
        # Columns keep their own types: through a common one, 2**60 beside a float would be rounded.
        is_mixed = value.ndim == 2 and value.dtypes.nunique() > 1
        columns = [list(column.to_numpy()) for _, column in value.items()] if is_mixed else None
        data = value.to_numpy() if columns is None else np.array(columns, object).T
        return tuple(Axis(tuple(index.tolist())) for index in value.axes), data
    rows = list(value.values())
    if not (rows and all(isinstance(row, Mapping) for row in rows)):
        return (Axis(tuple(value)),), rows
    parts = [split_keys(row) for row in rows]
    inner = parts[0][0]
    return (Axis(tuple(value)), *inner), [reordered(np.array(data, object), axes, inner) for axes, data in parts]


def reordered(data: Array, axes: Axes, wanted: Axes) -> Array:
    """An array whose leading axes have these keys, put in the order of the wanted ones."""
    for number, (own, target) in enumerate(zip(axes, wanted, strict=False)):
        order = target.order_of(own) if own and target else None
        data = data if order is None else data.take(order, number)
    return data


def completed(axes: Axes, shape: Sequence[int]) -> tuple[Axis, ...]:
    """The axes, with the positions as keys of those that have none."""
    return tuple(axis or Axis(tuple(range(length))) for axis, length in zip(axes, shape, strict=True))


def element_keys(axes: Sequence[Axis]) -> Iterable[Hashable]:
    """The key of each flat element: a tuple, if there are several axes."""
    return axes[0].keys if len(axes) == 1 else product(*(axis.keys for axis in axes))


def to_mapping(axes: Sequence[Axis], array: Array) -> dict[Hashable, Any]:
    """Each element under its key."""
    return dict(zip(element_keys(axes), array.ravel().tolist(), strict=True))


def to_array(name: str, axes: tuple[Axis, ...], value: Any) -> Any:
    """A user's value for `name`, by position. One that has no keys is by position already."""
    if isinstance(value, list) and value and is_labelled(value[0]):  # a batch
        return np.array([to_array(name, axes, each) for each in value], object)
    if not is_labelled(value):
        return value
    try:
        given, data = split_keys(_from_json(value, axes))
        data = np.array(data, object) if isinstance(data, list) else data
        if len(given) == len(axes) + 1:  # the rows of a DataFrame are a batch
            return reordered(data, given, (None, *axes))
        if data.ndim == 1 < len(axes):
            return reordered(data, given, (Axis(tuple(element_keys(axes))),)).reshape([len(x.keys) for x in axes])
        return reordered(data, given, axes)
    except ModelError as error:
        raise InputError(f"in the value of `{name}`, {error.message}", hint="give a value for each key") from None


def _from_json(value: Any, axes: tuple[Axis, ...]) -> Any:
    """JSON has only text for keys. If a mapping's keys are the elements' written out, they are put back."""
    if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        return value
    written = {str(key): key for key in element_keys(axes)}
    return {written[key]: each for key, each in value.items()} if written.keys() == value.keys() else value
