"""The exact methods in order, and what their results add up to."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real

from isingc.clock import Clock
from isingc.errors import InfeasibleError, InputError, LimitError, PrecisionError
from isingc.exact.conflict import find_conflict
from isingc.exact.dynamic import solve_dynamically
from isingc.exact.general import solve_briefly, solve_generally, solve_quickly
from isingc.exact.listing import list_all_better, list_cheapest, list_everything
from isingc.exact.starting import search_at_length, search_briefly
from isingc.exact.task import Task
from isingc.exact.tours import solve_tour
from isingc.ir.numbers import Array
from isingc.ir.program import Program
from isingc.ir.proof import Proof
from isingc.ir.solution import solutions

Method = Callable[[Task], None]


def _bound_by_ranges(task: Task) -> None:
    """Weak, but it costs nothing, and it settles a program whose objective can reach the end of its range."""
    graph = task.graph
    if graph.objective.is_exact[0]:
        least, den = int(graph.span(graph.objective)[0][0]), graph.objective_den
        task.raise_bound("the objective's range", least if den == 1 else least / den)


def _only_if(is_suited: Callable[[Task], bool], method: Method) -> Method:
    return lambda task: method(task) if is_suited(task) else None


# They run in turn until the task is settled. Each returns at once from a program that it does not suit.
METHODS: tuple[Method, ...] = (
    _bound_by_ranges,
    solve_tour,
    list_cheapest,
    list_everything,
    solve_dynamically,
    _only_if(lambda task: not task.is_network, solve_quickly),
    search_briefly,
    list_all_better,
    # CP-SAT forgets what it has learnt when it is stopped, so it is stopped only where the search may do better.
    _only_if(lambda task: task.is_far, solve_briefly),
    _only_if(lambda task: task.is_far, search_at_length),
    list_all_better,
    solve_generally,
)
_QUICK: tuple[Method, ...] = (solve_quickly,)
_REPEATABLE: tuple[Method, ...] = (solve_dynamically, solve_quickly, solve_generally)


def prove(
    program: Program,
    time_limit: float | None = 60.0,
    *,
    start: Array | None = None,
    seed: int = 0,
    notes: Sequence[str] = (),
    explains: bool = True,
) -> Proof:
    """Finds the optimum and proves it, or proves that no assignment is feasible.

    Args:
        program: As the user wrote it.
        time_limit: Seconds for the whole call, or None for no limit. Ctrl-C ends it in the same way.
        start: The levels of an assignment to start from.
        seed: For CP-SAT and the local search.
        notes: Passed on to the result.
        explains: Whether to look for the conflict in an infeasible program.
    """
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"the time limit must be a number of seconds above 0, not {time_limit!r}")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"the seed must be a whole number, at least 0, not {seed!r}")
    began, said = time.time(), [*notes]
    clock = Clock(math.inf if time_limit is None else began + float(time_limit))
    try:
        task = Task(program, clock, seed)
    except InfeasibleError:
        proof = Proof("infeasible", method="presolve")
    else:
        if start is not None:
            task.offer(task.presolved.reduce(start[:, None]))
        said += _settle(task, METHODS)
        proof = _conclude(task)
    if proof.status == "infeasible" and explains:
        tests = [partial(_is_infeasible, methods=methods, clock=clock, seed=seed) for methods in ((), _QUICK, METHODS)]
        names, elements, is_minimal = find_conflict(program, tests, lambda: clock.left > 0)
        proof = replace(proof, conflict=names, conflict_elements=elements, is_minimal=is_minimal)
    return replace(proof, seconds=time.time() - began, notes=tuple(dict.fromkeys(filter(None, said))))


def find_assignment(program: Program, work: float) -> tuple[bool, Array | None]:
    """Looks for any feasible assignment, on one thread and with the same result on every machine.

    Args:
        program: Its objective is ignored.
        work: CP-SAT's deterministic time, which is roughly in seconds.

    Returns:
        Whether the question is settled, and the levels of a feasible assignment. Settled with None means infeasible.
    """
    try:
        task = Task(replace(program, objective=None, preferences=(), outputs={}), Clock(), work=work)
    except InfeasibleError:
        return True, None
    _settle(task, _REPEATABLE)
    if not task.clock.left:
        raise KeyboardInterrupt
    return task.is_settled, None if task.best is None else task.presolved.restore(task.best[:, None])[:, 0]


def _settle(task: Task, methods: Sequence[Method]) -> list[str]:
    """Returns why a method could not be used, if that left the task open."""
    reasons = []
    try:
        first, counts = task.program.level_ranges
        task.offer(first[:, None])
        if (counts == 1).all():
            task.raise_bound("presolve", math.inf)
        for method in methods:
            if task.is_settled or not task.clock.left:
                break
            try:
                method(task)
            except (LimitError, PrecisionError) as error:
                reasons.append(error.message)
    except KeyboardInterrupt:
        task.clock.cancelled = True
    return [] if task.is_settled else reasons


def _is_infeasible(program: Program, methods: Sequence[Method], clock: Clock, seed: int) -> bool | None:
    try:
        task = Task(program, clock, seed)
    except InfeasibleError:
        return True
    except KeyboardInterrupt:
        clock.cancelled = True
        return None
    _settle(task, methods)
    return task.best is None if task.is_settled else None


def _conclude(task: Task) -> Proof:
    program = task.source
    has_bound = program.objective is not None and abs(task.bound) < math.inf
    bound = (0 - task.bound if program.maximize else task.bound) if has_bound else None
    if task.best is None:
        return Proof("infeasible", method=task.method) if task.is_settled else Proof("unknown", None, bound)
    best = solutions(program, task.presolved.restore(task.best[:, None]))[0]
    if not task.is_settled:
        return Proof("feasible", best, bound, method=task.method)
    if program.objective is None or not task.tolerance:
        return Proof("optimal", best, best.objective, method=task.method if program.objective else "")
    return Proof("optimal", best, bound, task.tolerance, method=task.method)
