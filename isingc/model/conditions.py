"""The `require`s or `prefer`s of a model. Scalar ones from a loop become one array condition."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from isingc.errors import Location
from isingc.ir.keys import completed
from isingc.ir.program import Condition, numbered
from isingc.model.batching import MOST_LINES
from isingc.model.checks import check_boolean
from isingc.model.context import here, placed_at
from isingc.model.expr import Expr, as_op
from isingc.model.keyed import Keyed, as_keyed, with_keys

_FEW = 8  # conditions that are not worth batching


class Stated(NamedTuple):
    """A `require` or a `prefer`, as it was written."""

    name: str | None
    holds: Expr
    loc: Location | None


def stated(statement: str, condition: Any, name: str | None) -> Stated:
    """A condition from the user, checked to be 0 or 1."""
    loc = here(3)
    if not (type(condition) is Expr and condition.is_deferred_boolean):
        op, axes = as_keyed(condition)
        condition = with_keys(check_boolean(op, f"`{statement}`"), axes)
    return tuple.__new__(Stated, (None if name is None else str(name), condition, loc))


def _default_name(statement: str, loc: Location | None) -> str:
    return f"{statement}@{loc.line}" if loc else statement


def batched(statement: str, conditions: Sequence[Stated | Condition]) -> tuple[Condition, ...]:
    """Each element keeps the name that it would have had alone: `name[i]` if the name repeats, else the name."""
    alike: dict[tuple[str | None, Location | None], list[int]] = defaultdict(list)
    apart, uses = [], Counter[str]()
    for place, each in enumerate(conditions):
        if type(each) is Stated and not each.holds.shape:
            alike[each.name, each.loc].append(place)
        else:
            apart.append(place)
            uses[_name_of(statement, each.name, each.loc)] += 1
    for (name, loc), places in alike.items():
        uses[_name_of(statement, name, loc)] += len(places)
    groups: dict[tuple[str | None, Location | None], list[int]] = defaultdict(list)
    for (name, loc), places in alike.items():  # those of one line that have a name each go together too
        name = _name_of(statement, name, loc)
        groups[name if uses[name] > 1 else None, loc] += places
    whole = []
    by_file: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)
    for (name, loc), places in groups.items():
        if len(places) > _FEW and (name is None or uses[name] == len(places)):
            whole.append(_together(statement, name, [conditions[place] for place in places]))
        else:
            by_file[name, loc.file if loc else None] += places
    for (name, _), places in by_file.items():
        if len(places) > MOST_LINES and (name is None or uses[name] == len(places)):
            whole.append(_together(statement, name, [conditions[place] for place in sorted(places)]))
        else:
            apart += places
    return (*numbered([_alone(statement, conditions[place]) for place in sorted(apart)]), *whole)


def _together(statement: str, name: str | None, group: list[Any]) -> Condition:
    """Scalar conditions that all have this name, or that each have their own."""
    loc = group[0].loc
    with placed_at(loc):
        holds = as_op([each.holds for each in group])
    if name is not None and all(each.loc == loc for each in group):
        return Condition(name, holds, loc)
    names = (_name_of(statement, x.name, x.loc) if name is None else f"{name}[{i}]" for i, x in enumerate(group))
    rows = tuple((own, each.loc.line if each.loc else 0) for own, each in zip(names, group, strict=True))
    return Condition(f"{_default_name(statement, loc)} (all)" if name is None else name, holds, loc, rows=rows)


def _name_of(statement: str, name: str | None, loc: Location | None) -> str:
    return _default_name(statement, loc) if name is None else name


def _alone(statement: str, condition: Stated | Condition) -> Condition:
    if isinstance(condition, Condition):
        return condition
    given, holds, loc = condition
    name = _name_of(statement, given, loc)
    rows: tuple[tuple[str, int], ...] = ()
    if isinstance(holds, Keyed):
        spelt = ([str(key) for key in axis.keys] for axis in completed(holds.axes, holds.shape))
        rows = tuple((f"{name}[{','.join(keys)}]", loc.line if loc else 0) for keys in product(*spelt))
    with placed_at(loc):
        return Condition(name, holds.op, loc, rows=rows)
