"""Which requirements make a program infeasible."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import offsets
from isingc.ir.numbers import Array
from isingc.ir.program import Program, indexed
from isingc.limits import MAX_VARIABLE_VALUES
from isingc.presolve.rewrite import waive
from isingc.presolve.substitution import Substitution

Test = Callable[[Program], bool | None]  # whether a program is infeasible; None if it cannot tell

_WIDENING = 10**6  # steps that stand for no bound at all
_FEW = 8  # requirements, which the full test gets through at once


class Conflict(NamedTuple):
    names: list[str]
    elements: list[str]
    is_minimal: bool


def find_conflict(program: Program, tests: Sequence[Test], has_time: Callable[[], bool]) -> Conflict:
    """Drops requirements for as long as the rest stay infeasible, and then single elements of those that are left.

    Most of a large program can be dropped by a cheap test, which need not show that anything is feasible. So the tests
    run cheapest first. If the last cannot tell, the conflict may not be minimal.
    """
    program = replace(program, objective=None, outputs={}, preferences=())
    if program.origin.implied:
        wider = _widen(program)
        program = wider if any(test(wider) for test in tests) else program
    requirements = program.requirements
    starts = offsets(np.array([each.holds.size for each in requirements], np.int64))

    def conflicts(is_infeasible: Test, groups: list[Array]) -> bool | None:
        is_waived = np.ones(starts[-1], bool)
        is_waived[np.concatenate([starts[:0], *groups])] = False
        kept = [waive(each, is_waived[starts[n] : starts[n + 1]]) for n, each in enumerate(requirements)]
        return is_infeasible(replace(program, requirements=tuple(kept)))

    def shrink(groups: list[Array]) -> tuple[list[Array], bool]:
        for test in tests[:-1]:
            if len(groups) > _FEW and has_time() and conflicts(test, groups):
                groups = _minimise(groups, partial(conflicts, test), has_time)[0]
        return _minimise(groups, partial(conflicts, tests[-1]), has_time)

    def name_of(key: int, is_whole: bool) -> str:
        number = int(np.searchsorted(starts, key, side="right")) - 1
        each = requirements[number]
        if is_whole and not each.rows:
            return indexed(each.name, (), 0, each.prefix)
        return each.element_name(int(key - starts[number]))

    # The rows of an imported model are requirements in their own right.
    keys = [np.arange(*starts[number : number + 2]) for number in range(len(requirements))]
    groups = [
        group for each, own in zip(requirements, keys, strict=True) for group in (own[:, None] if each.rows else [own])
    ]
    groups, is_minimal = shrink([group for group in groups if len(group)])
    elements = list(np.concatenate(groups)[:, None])
    if len(elements) > len(groups):
        elements = shrink(elements)[0]
    return Conflict(
        [name_of(each[0], True) for each in groups], [name_of(each[0], False) for each in elements], is_minimal
    )


def _widen(program: Program) -> Program:
    """Without the bounds that a reader took from the rows. They would hide those rows' part in a conflict."""
    substitution, variables, held = Substitution(program), [], dict(program.held)
    for variable in program.variables:
        if variable.name in program.origin.implied and (variable.count == 1 or variable.name not in held):
            below, above = (_WIDENING * is_implied for is_implied in program.origin.implied[variable.name])
            count = min(variable.count + below + above, MAX_VARIABLE_VALUES)
            variable = replace(variable, lo=variable.lo - below * variable.step, count=count)
            span = program.spans[variable.name]
            substitution.assign(np.arange(span.start, span.stop), variable)
            held.pop(variable.name, None)
        variables.append(variable)
    requirements = tuple(replace(each, holds=substitution.rebuild(each.holds)) for each in program.requirements)
    return replace(program, variables=tuple(variables), requirements=requirements, held=held)


def _minimise(
    groups: list[Array], conflicts: Callable[[list[Array]], bool | None], has_time: Callable[[], bool]
) -> tuple[list[Array], bool]:
    """Tries to drop whole runs, and halves a run that is needed: k of n are found in about 2 k log(n / k) trials."""
    needed, runs, is_minimal = list[Array](), [groups[len(groups) // 2 :], groups[: len(groups) // 2]], True
    while runs and has_time():
        run = runs.pop()
        verdict = not run or conflicts([*needed, *(group for rest in runs for group in rest)])
        if not verdict and len(run) > 1:
            runs += [run[len(run) // 2 :], run[: len(run) // 2]]
        elif not verdict:
            needed += run
            is_minimal &= verdict is False
    return [*needed, *(group for rest in reversed(runs) for group in rest)], is_minimal and not runs
