"""Runs CP-SAT within a task's limits, and believes it only as far as it has proved reliable.

OR-Tools 9.15 can lose solutions, and so "prove" what is false. Two families of its presolve rules are always off:

- those that discard feasible solutions as dominated, which lose the optimum of tiny models with `abs(a - b) >= 1`;
- those that look for one constraint within another, to which google/or-tools#5293 traces a wrong optimum.

With those off, our tests against enumeration meet a false proof only where the product of two of a model's numbers
overflows 64 bits, and there both with its presolve and without. So a model with such numbers is solved both ways, and
the weaker result counts.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ortools.sat.python import cp_model

from isingc.errors import LimitError
from isingc.exact.task import Task

LARGEST_TRUSTED = 2**31

_FEWEST_WORKERS = 8  # with fewer, CP-SAT leaves out strategies that many proofs need, even on two cores


class Result(NamedTuple):
    solver: Any  # which holds the best solution; None if none was found
    bound: float  # on the objective, as an integer; infinite if there is no solution, and 0 if there is no objective
    is_complete: bool
    work: float


def solve(model: Any, task: Task, largest: float, work: float | None = None, **parameters: Any) -> Result:
    """Minimises.

    Args:
        model: A `CpModel`.
        task: For its clock and its seed.
        largest: The size of the largest sum in a constraint.
        work: If given, one thread runs for this many deterministic seconds.
        parameters: CP-SAT's own.
    """
    if largest <= LARGEST_TRUSTED:
        return _solve_once(model, task, work, parameters)
    share = {"max_time_in_seconds": parameters.get("max_time_in_seconds", task.clock.left) / 2}
    first, second = (
        _solve_once(model, task, work, parameters | share | {"cp_model_presolve": on}) for on in (True, False)
    )
    found = [each.solver for each in (first, second) if each.solver is not None]
    best = min(found, key=lambda solver: solver.objective_value, default=None)
    return Result(
        best, min(first.bound, second.bound), first.is_complete and second.is_complete, first.work + second.work
    )


def _solve_once(model: Any, task: Task, work: float | None, parameters: dict[str, Any]) -> Result:
    solver = cp_model.CpSolver()
    settings = {
        "num_workers": max(_FEWEST_WORKERS, os.cpu_count() or 1) if work is None else 1,
        "max_deterministic_time": math.inf if work is None else work,
        "random_seed": task.seed % 2**31,
        "absolute_gap_limit": 0.0,
        "keep_all_feasible_solutions_in_presolve": True,
        "presolve_inclusion_work_limit": 0,
        "catch_sigint_signal": False,  # its handler would not put Python's back
        **parameters,
        "max_time_in_seconds": min(task.clock.left, parameters.get("max_time_in_seconds", math.inf)),
    }
    for name, value in settings.items():
        setattr(solver.parameters, name, value)
    with ThreadPoolExecutor(1) as pool:  # so that this thread can see Ctrl-C
        running = pool.submit(solver.solve, model)
        try:
            status = running.result()
        except MemoryError:  # its presolve can ask for a table of every value of a wide sum
            if not solver.parameters.cp_model_presolve:
                raise
            return _solve_once(model, task, work, parameters | {"cp_model_presolve": False})
        except KeyboardInterrupt:
            task.clock.cancelled = True
            while not running.done():
                solver.stop_search()
            status = running.result()
    if status == cp_model.MODEL_INVALID:
        raise LimitError(
            f"CP-SAT's 64-bit integers cannot hold this program: {solver.solution_info().splitlines()[0][:200]}",
            hint="narrow the variables' ranges, or use smaller numbers",
        )
    response = solver.response_proto
    if status in (cp_model.INFEASIBLE, cp_model.UNKNOWN):
        is_complete = status == cp_model.INFEASIBLE
        return Result(None, math.inf if is_complete else -math.inf, is_complete, response.deterministic_time)
    # The bound comes as a float, which scaling may have left a little to either side of the integer.
    bound = math.ceil(solver.best_objective_bound - 0.25 - 2.0**-50 * abs(solver.best_objective_bound))
    if status == cp_model.OPTIMAL and model.has_objective():
        objective = model.proto.objective
        terms = zip(objective.vars, objective.coeffs, strict=True)
        bound = int(objective.offset) + sum(response.solution[index] * factor for index, factor in terms)
    return Result(solver, bound, status == cp_model.OPTIMAL, response.deterministic_time)
