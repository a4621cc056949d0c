"""The names and patterns by which users pick the constraints to weight."""

import math
from collections.abc import Mapping
from fnmatch import fnmatchcase
from numbers import Real

from isingc.errors import InputError
from isingc.ir.program import Program


def expand_patterns(program: Program, weights: Mapping[str, float]) -> tuple[dict[str, float], set[str]]:
    """The weight of each constraint that is named or matched, and the names that were only matched.

    In a pattern, `*` stands for any text and `?` for one character. Brackets are plain, since rows' names have them.
    A name outranks a pattern, and a later pattern an earlier one.
    """
    names = dict.fromkeys(name for each in program.requirements for name in (each.name, *(row for row, _ in each.rows)))
    named, matched = dict[str, float](), dict[str, float]()
    for given, weight in weights.items():
        check_weight(weight, f"the weight of `{given}`")
        if given in names:
            named[given] = weight
            continue
        found = [name for name in names if fnmatchcase(name, str(given).replace("[", "[[]"))]
        if not found:
            raise InputError(
                f"there is no constraint `{given}`", hint=f"the constraints are: {', '.join([*names][:20])}"
            )
        matched |= dict.fromkeys(found, weight)
    return matched | named, matched.keys() - named.keys()


def check_weight(weight: object, what: str) -> None:
    if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
        raise InputError(f"{what} must be a number above 0, not {weight!r}")
