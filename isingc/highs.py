"""Small linear and integer programs, on HiGHS. Searches are bounded by work, never by the clock."""

import numpy as np

from isingc.ir.numbers import Array

_MAX_NODES = 40


def minimise(cost: Array, matrix: Array, lo: Array, hi: Array, least: Array, whole: bool = False) -> Array | None:
    """An x >= `least` of low `cost @ x` with `lo <= matrix @ x <= hi`, or None if none is found.

    The result is in floats. Callers round it, and check the rounded result exactly.
    """
    import highspy

    solver = highspy.Highs()
    options = {"output_flag": False, "threads": 1, "presolve": "off", "mip_max_nodes": _MAX_NODES, "mip_rel_gap": 0.05}
    heuristics = ("feasibility_jump", "rins", "rens", "root_reduced_cost")
    for name, value in (options | {f"mip_heuristic_run_{name}": False for name in heuristics}).items():
        solver.setOptionValue(name, value)
    count = len(cost)
    rows, cols = np.nonzero(matrix)
    solver.addCols(
        count, cost, least, np.full(count, np.inf), 0, np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0)
    )
    starts = np.searchsorted(rows, np.arange(len(matrix))).astype(np.int32)
    solver.addRows(len(matrix), lo, hi, len(rows), starts, cols.astype(np.int32), matrix[rows, cols].astype(float))
    if whole:
        solver.changeColsIntegrality(count, np.arange(count, dtype=np.int32), np.ones(count, np.uint8))
    solver.run()
    if solver.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
        return None
    return np.array(solver.getSolution().col_value)


def is_whole(values: Array) -> bool:
    return bool(np.abs(values - np.rint(values)).max(initial=0) < 1e-6)
