"""Tasks of which any two must come one after the other, however that is spelt, share a machine.

Pair by pair, CP-SAT cannot see that their lengths add up. Its `no_overlap` constraint can.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from isingc.flat import Constraints, Graph, Kind, Relation
from isingc.flat.logic import unfold
from isingc.ir.program import Program

_FEWEST_TASKS = 3
_MOST_MACHINES = 1_000  # a graph can have exponentially many cliques

Machine = dict[int, tuple[int, int]]  # by entry: its task's start less its level, and its length


def find_machines(graph: Graph, program: Program) -> list[Machine]:
    """Sets of tasks that cannot overlap."""
    # Any offsets would be sound. With these, a level becomes the user's own value, so that gaps are durations.
    lows, steps = program.source.grids
    offsets = (lows * steps.reciprocal()).floor().data.clip(-(2**53), 2**53).astype(np.int64)
    if program.postsolve:
        offsets = offsets[program.postsolve.entries] + program.postsolve.first
    gaps: dict[tuple[int, int], int] = {}  # if the first of the two goes first, the second starts so much later
    for (a, b), (after_a, after_b) in _find_alternatives(graph):
        gaps[a, b], gaps[b, a] = after_a + int(offsets[b] - offsets[a]), after_b + int(offsets[a] - offsets[b])
    if not gaps:
        return []
    import networkx

    pairs = networkx.Graph([(a, b) for (a, b), gap in gaps.items() if gap > 0 and gaps[b, a] > 0])
    return [
        {a: (int(offsets[a]), min(gaps[a, b] for b in tasks if b != a)) for a in tasks}
        for tasks in islice(networkx.find_cliques(pairs), _MOST_MACHINES)
        if len(tasks) >= _FEWEST_TASKS
    ]


def _find_alternatives(graph: Graph) -> list[tuple[list[int], list[int]]]:
    """The entries a and b, and the gaps g and h, of each constraint `b >= a + g or a >= b + h`."""
    parts, _, needs_any = unfold(graph, graph.constraints)
    is_pair = needs_any & (np.bincount(parts.sources, minlength=len(needs_any)) == 2)
    parts = _open(graph, parts[np.flatnonzero(is_pair[parts.sources])])
    forms = parts.sums.forms
    parts = parts[np.flatnonzero((parts.relations == Relation.AT_LEAST) & parts.sums.is_exact & (forms.lengths == 2))]
    parts = parts[np.flatnonzero(np.bincount(parts.sources, minlength=1)[parts.sources] == 2)]
    cols, coef = parts.sums.forms.cols.reshape(-1, 2, 2), parts.sums.coef.reshape(-1, 2, 2)
    # The alternative in which the first entry goes first is put first.
    order = np.argsort(coef[:, :, 0], axis=1)
    coef, gaps = (
        np.take_along_axis(coef, order[..., None], 1),
        np.take_along_axis(-parts.sums.const.reshape(-1, 2), order, 1),
    )
    is_found = (coef == [[-1, 1], [1, -1]]).all(axis=(1, 2)) & (cols[:, 0] == cols[:, 1]).all(axis=1)
    is_found &= (graph.kinds[cols[:, 0]] == Kind.VARIABLE).all(axis=1)
    return list(zip(cols[is_found, 0].tolist(), gaps[is_found].astype(np.int64).tolist(), strict=True))


def _open(graph: Graph, constraints: Constraints) -> Constraints:
    """In place of each constraint that is the same as one other, such as `[a >= 0] >= 1`, that other."""
    parts = unfold(graph, constraints).parts
    is_opened = np.bincount(parts.sources, minlength=len(constraints)) == 1
    parts = parts[np.flatnonzero(is_opened[parts.sources])]
    both = Constraints.concatenate(
        [constraints[np.flatnonzero(~is_opened)], replace(parts, sources=constraints.sources[parts.sources])]
    )
    return both[np.argsort(both.sources, kind="stable")]
