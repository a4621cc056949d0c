"""Any program, by CP-SAT."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from isingc.exact.disjunctions import find_machines
from isingc.exact.task import Task
from isingc.flat import Graph, Sums
from isingc.ir.numbers import Array

if TYPE_CHECKING:
    from isingc.exact.translation import Translation

_CURVE_TOLERANCE = 1e-6  # of the objective's size; staircases around a curve never quite meet
_QUICK_WORK, _QUICK_SHARE = 0.3, 0.1  # in deterministic seconds, and at most this share of the time
_TRIAL_SHARE, _MOST_TRIAL_SECONDS = 0.15, 5.0
_LEAST_WORK = 0.02  # what a round is charged, since CP-SAT does not count the loading of a model
_METHOD = "CP-SAT"


def solve_quickly(task: Task) -> None:
    """On one thread and without CP-SAT's presolve, which settles most easy programs, and repeatably."""
    if task.work is None:
        solve_generally(task, _QUICK_WORK, cp_model_presolve=False, max_time_in_seconds=task.clock.left * _QUICK_SHARE)
    else:
        solve_generally(task, cp_model_presolve=False)


def solve_briefly(task: Task) -> None:
    solve_generally(task, max_time_in_seconds=min(task.clock.left * _TRIAL_SHARE, _MOST_TRIAL_SECONDS))


def solve_generally(task: Task, work: float | None = None, **parameters: Any) -> None:
    """Solves the relaxation, and cuts off each solution that the interpreter rejects or finds worse than it seemed."""
    from isingc.exact.solver import LARGEST_TRUSTED, solve

    graph, work = task.graph, work if task.work is None else task.work
    try:
        translation = task.translation = task.translation or _translate(task)
    except TimeoutError:
        return
    model, objective, entries = translation.model, translation.objective, translation.entries
    largest = translation.largest
    unit = objective.scale * graph.objective_den
    tolerance = (2 * objective.slop + 2) / unit if objective.error else 0.0
    if objective.error and translation.brackets:
        tolerance += _CURVE_TOLERANCE * objective.size / graph.objective_den

    def as_cost(units: float) -> float:
        return (units - objective.slop) / unit if unit != 1 else units - objective.slop

    if task.source.objective is not None:
        model.minimize(objective.expr)
    task.raise_bound(_METHOD, as_cost(objective.lo), tolerance)
    while not task.is_settled and task.clock.left and (work is None or work > 0):
        if task.best is not None:
            if max(-objective.lo, objective.hi) < LARGEST_TRUSTED:
                model.add(objective.expr <= round(task.cost * unit) + 2 * objective.slop)
            model.clear_hints()
            for variable, level in zip(entries, task.best.tolist(), strict=True):
                model.add_hint(variable, level)
        result = solve(model, task, largest, work, **parameters)
        levels = None if result.solver is None else np.array([result.solver.value(each) for each in entries], np.int64)
        violated = None if levels is None else task.offer(levels[:, None])[:, 0]
        bound = as_cost(result.bound)
        if bound > task.cost and not translation.is_cut:  # the best assignment is a solution, so CP-SAT has gone wrong
            return
        task.raise_bound(_METHOD, bound)
        if levels is None or violated is None or not result.is_complete or task.is_settled:
            return
        for bracket in translation.brackets:
            bracket.refine(result.solver)
        blamed = _find_blamed_entries(graph, violated).tolist()
        if not blamed:
            return task.raise_bound(_METHOD, math.inf)
        model.add_forbidden_assignments([entries[entry] for entry in blamed], [levels[blamed].tolist()])
        translation.is_cut, work = True, work and work - max(result.work, _LEAST_WORK)


def _translate(task: Task) -> "Translation":
    from isingc.exact.translation import Translation

    translation = Translation(task.graph, task.unary, lambda: task.clock.left > 0)
    model, entries = translation.model, translation.entries
    for machine in find_machines(task.graph, task.program):
        model.add_no_overlap(
            model.new_fixed_size_interval_var(entries[entry] + offset, length, "")
            for entry, (offset, length) in machine.items()
        )
    return translation


def _find_blamed_entries(graph: Graph, violated: Array) -> Array:
    """The entries whose levels alone make an assignment infeasible, or else decide its objective."""
    sums: Sums = graph.objective
    if violated.any():
        rows = np.flatnonzero(graph.constraints.sources == np.argmax(violated))
        if not len(rows):
            return np.arange(graph.entries)
        sums = graph.constraints.sums[rows]
    return np.flatnonzero(graph.needed_by(sums)[: graph.entries])
