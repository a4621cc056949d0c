"""Answers one question: can any of these flags be 1, under an assignment that nothing rules out?

Flags that depend on few assignments are settled by running them all. The others go to CP-SAT. Neither method has
anything to do with the optimiser, so what is legal does not change with its options or limits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.errors import LimitError, PrecisionError
from isingc.flat import Graph, Sums, flatten
from isingc.ir import ops
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.ir.op import Op, constant, schedule
from isingc.ir.program import Condition, Program
from isingc.limits import MAX_LISTED_ASSIGNMENTS, MAX_PROOF_SECONDS
from isingc.model.arithmetic import const, gather, subtract

_MOST_INTERPRETED = 2**25  # elements, over all assignments: a few tenths of a second


class Counterexample(NamedTuple):
    """A flag that is, or may be, 1."""

    flag: int
    program: Program
    levels: Array | None  # an assignment of the program that shows it; None if it was only not ruled out


def find_counterexample(flags: Op, allowed: Sequence[Op] = (), quickly: bool = False) -> Counterexample | None:
    """None if the vector `flags` is proved all 0 wherever every element of `allowed` is 1.

    `quickly` gives up on flags that depend on many assignments.
    """
    variables = tuple(op for op in schedule([flags, *allowed]) if isinstance(op, ops.Variable))
    program = Program(variables, tuple(Condition("", each, each.loc) for each in allowed), outputs={"flags": flags})
    if flags.is_constant:
        raised = np.flatnonzero(constant(flags).data)
        return Counterexample(int(raised[0]), program, program.level_ranges[0]) if len(raised) else None
    left, levels = _enumerate(program, np.arange(flags.size))
    if len(left) and levels is None and not quickly:
        try:
            left, levels = _search(program, left)
        except (LimitError, PrecisionError):  # CP-SAT cannot hold the program, so nothing more is proved
            levels = None
    return Counterexample(int(left[0]), program, levels) if len(left) else None


def _enumerate(program: Program, left: Array) -> tuple[Array, Array | None]:
    """The flags that stay open, or one flag and an assignment that raises it.

    Entries fall into groups that no flag reads across, and all groups run through their assignments side by side.
    At first a group obeys only the requirements that lie within it. Then the others join groups together.
    """
    flags, holds = program.outputs["flags"], [each.holds for each in program.requirements]
    try:
        graph = flatten(Program(program.variables), [flags, *holds])
    except (LimitError, PrecisionError):
        return left, None
    sums = Sums.concatenate([each for each, _ in graph.watched])
    conditions = np.arange(flags.size, len(sums))
    for joining in (conditions[:0], conditions)[: 1 + bool(len(conditions))]:
        groups, homes = _group_entries(graph, sums, np.concatenate([left, joining]))
        levels, is_listed = _assignments(program, groups)
        outcome = run(program, levels)
        ruled_out = np.zeros((len(is_listed), levels.shape[1]), bool)
        np.logical_or.at(ruled_out, homes[conditions], outcome.violated & (homes[conditions] >= 0)[:, None])
        raised = (outcome.outputs["flags"][left] != 0) & ~ruled_out[homes[left]]
        # A group that is listed in full, with all the requirements that read it, needs no help from the others.
        is_whole = is_listed[homes[left]] & (len(joining) == len(conditions))
        shown = np.argwhere(raised & (is_whole[:, None] | outcome.feasible))
        if len(shown):
            return left[shown[:1, 0]], levels[:, shown[0, 1]]
        left = left[raised.any(1) | ~is_listed[homes[left]]]
        if not len(left):
            break
    return left, None


def _group_entries(graph: Graph, sums: Sums, joining: Array) -> tuple[Array, Array]:
    """Groups the entries so that none of the sums `joining` reads two groups. A group goes by its first entry.

    Returns:
        The group of each entry, and the one group that each sum reads; -1 where there is none.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, own, inner = graph.entries, sums[joining].forms, graph.arguments.forms
    is_read, readers = graph.needed_by(sums[joining]), graph.owners[inner.rows]
    tails = np.concatenate([len(graph) + own.rows, readers[is_read[readers]]])
    heads = np.concatenate([own.cols, inner.cols[is_read[readers]]])
    links = coo_array((np.ones(len(tails)), (tails, heads)), shape=(len(graph) + len(joining),) * 2)
    _, firsts, which = np.unique(connected_components(links, directed=False)[1], return_index=True, return_inverse=True)
    groups = np.where(is_read[:count], firsts[which[:count]], -1)

    def highest(marks: Array) -> Array:
        spread = graph.highest_beneath(np.pad(np.where(groups < 0, count + 1, marks), (0, len(graph) - count)))
        return reduce_runs(np.maximum, spread[sums.forms.cols], sums.forms.indptr)

    last, first = highest(groups + 1) - 1, count - highest(count - groups)
    return groups, np.where(last < 0, count, np.where(first == last, first, -1))


def _assignments(program: Program, groups: Array) -> tuple[Array, Array]:
    """Columns of levels in which each small group takes all its assignments, and which groups those are.

    The last group is the empty one, which is home to whatever reads no entry.
    """
    first, counts = program.level_ranges
    work = sum(op.size for op in program.ops if not op.is_constant)
    most = max(2, min(MAX_LISTED_ASSIGNMENTS, _MOST_INTERPRETED // work))
    is_listed = np.bincount(groups[groups >= 0], np.log2(counts[groups >= 0]), len(groups) + 1) <= np.log2(most) + 1e-9
    strides, sizes = np.ones(len(counts), np.int64), np.ones(len(is_listed), np.int64)
    for entry in np.flatnonzero((groups >= 0) & is_listed[groups]).tolist():
        strides[entry] = sizes[groups[entry]]
        sizes[groups[entry]] *= counts[entry]
    return first[:, None] + np.arange(sizes.max()) // strides[:, None] % counts[:, None], is_listed


def _search(program: Program, left: Array) -> tuple[Array, Array | None]:
    """As `_enumerate`. A requirement on other variables may be hard to meet, so it is brought in only if need be."""
    from isingc.exact import find_assignment  # it loads OR-Tools, which most programs never need

    flags = gather((program.outputs["flags"],), left)
    count = subtract(ops.Sum((flags,), (), flags.loc), const(1))
    wanted = Condition("", ops.Compare((count,), (), flags.loc, ">="), flags.loc)
    own = set(schedule([flags]))
    near = tuple(
        each
        for each in program.requirements
        if all(op in own for op in schedule([each.holds]) if isinstance(op, ops.Variable))
    )
    levels = None
    for requirements in dict.fromkeys([(), near, program.requirements]):
        is_settled, levels = find_assignment(Program(program.variables, (*requirements, wanted)), MAX_PROOF_SECONDS)
        if is_settled and levels is None:
            return left[:0], None
        if levels is not None and (outcome := run(program, levels[:, None])).feasible[0]:
            raised = left[outcome.outputs["flags"][left, 0] != 0]
            if len(raised):
                return raised, levels
    return left, None
