"""Small linear and integer programs, on HiGHS. Searches are bounded by work, never by the clock."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from isingc.ir.numbers import Array

_OPTIONS = {
    "output_flag": False,
    "threads": 1,  # so that the result does not depend on the machine
    "presolve": "off",  # on programs this small it takes longer than it saves
    "mip_max_nodes": 40,  # a longer search seldom finds smaller weights
    "mip_rel_gap": 0.05,  # a slack bit is saved only where the span halves
}
_SLOW_HEURISTICS = ("feasibility_jump", "rins", "rens", "root_reduced_cost")


def minimise(cost: Array, matrix: Array, lo: Array, hi: Array, least: Array, whole: bool = False) -> Array | None:
    """An x >= `least` of low `cost @ x` with `lo <= matrix @ x <= hi`, or None if none is found.

    The matrix is dense or CSR. The result is in floats. Callers round it, and check the rounded result exactly.
    """
    # HiGHS keeps one scheduler for each thread that calls it, and refuses to run with another number of threads than
    # that scheduler began with. On a thread of our own we neither meet the user's scheduler nor leave ours to them.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_solve, cost, matrix, lo, hi, least, whole).result()


def _solve(cost: Array, matrix: Array, lo: Array, hi: Array, least: Array, whole: bool) -> Array | None:
    import highspy

    solver = highspy.Highs()

    def check(status: Any, step: str) -> None:
        if status == highspy.HighsStatus.kError:
            raise RuntimeError(f"HiGHS {solver.version()} failed to {step}")

    for name, value in _OPTIONS.items():
        check(solver.setOptionValue(name, value), f"set `{name}`")
    for name in (f"mip_heuristic_run_{heuristic}" for heuristic in _SLOW_HEURISTICS):
        if solver.getOptionType(name)[0] == highspy.HighsStatus.kOk:  # older releases lack some of them
            check(solver.setOptionValue(name, False), f"set `{name}`")
    count, (rows, cols) = len(cost), matrix.nonzero()
    starts, values = np.searchsorted(rows, np.arange(len(lo))).astype(np.int32), matrix[rows, cols].astype(float)
    check(solver.addVars(count, least, np.full(count, np.inf)), "add columns")
    every = np.arange(count, dtype=np.int32)
    check(solver.changeColsCost(count, every, cost), "set costs")
    check(solver.addRows(len(lo), lo, hi, len(rows), starts, cols.astype(np.int32), values), "add rows")
    if whole:
        check(solver.changeColsIntegrality(count, every, np.ones(count, np.uint8)), "make columns whole")
    status = solver.run()
    if solver.getModelStatus() == highspy.HighsModelStatus.kSolveError:
        return None  # numerical trouble with this one program; the search was optional
    check(status, "run")
    if solver.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
        return None
    return np.array(solver.getSolution().col_value)


def is_whole(values: Array) -> bool:
    return bool(np.abs(values - np.rint(values)).max(initial=0) < 1e-6)  # HiGHS's own tolerance
