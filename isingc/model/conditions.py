"""The `require`s or `prefer`s of a model. Scalar ones from a loop become one array condition."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from isingc.errors import Location
from isingc.ir.keys import completed
from isingc.ir.program import Condition, numbered
from isingc.model.checks import check_boolean
from isingc.model.context import here, placed_at
from isingc.model.expr import Expr, as_op
from isingc.model.keyed import Keyed, as_keyed, with_keys

_FEW = 8  # conditions that are not worth batching


class Stated(NamedTuple):
    name: str
    holds: Expr
    loc: Location | None


def stated(statement: str, condition: Any, name: str | None) -> Stated:
    loc = here()
    if not (type(condition) is Expr and condition.is_deferred_boolean):
        op, axes = as_keyed(condition)
        condition = with_keys(check_boolean(op, f"`{statement}`"), axes)
    return Stated(_default_name(statement, loc) if name is None else str(name), condition, loc)


def _default_name(statement: str, loc: Location | None) -> str:
    return f"{statement}@{loc.line}" if loc else statement


def batched(statement: str, conditions: Sequence[Stated | Condition]) -> tuple[Condition, ...]:
    """Each element keeps the name that it would have had alone: `name[i]` if the name repeats, else the name."""
    uses = Counter(each.name for each in conditions)
    groups: dict[Any, list[Any]] = defaultdict(list)
    for place, each in enumerate(conditions):
        is_scalar = type(each) is Stated and not each.holds.shape
        groups[(each.loc, each.name if uses[each.name] > 1 else None) if is_scalar else place].append(each)
    whole, apart = [], set[int]()
    for group in groups.values():
        name, loc = group[0].name, group[0].loc
        if len(group) <= _FEW or 1 < uses[name] != len(group):
            apart.update(map(id, group))
            continue
        with placed_at(loc):
            holds = as_op([each.holds for each in group])
        rows = () if uses[name] > 1 else tuple((each.name, loc.line if loc else 0) for each in group)
        whole.append(Condition(f"{_default_name(statement, loc)} (all)" if rows else name, holds, loc, rows=rows))
    return (*numbered([_alone(each) for each in conditions if id(each) in apart]), *whole)


def _alone(condition: Stated | Condition) -> Condition:
    if isinstance(condition, Condition):
        return condition
    name, holds, loc = condition
    rows: tuple[tuple[str, int], ...] = ()
    if isinstance(holds, Keyed):
        spelt = ([str(key) for key in axis.keys] for axis in completed(holds.axes, holds.shape))
        rows = tuple((f"{name}[{','.join(keys)}]", loc.line if loc else 0) for keys in product(*spelt))
    with placed_at(loc):
        return Condition(name, holds.op, loc, rows=rows)
