"""Runs the program on every assignment within a budget, if those are few.

The budget is a requirement or the objective, and a sum of one cost for each entry. That settles "the fewest flips that
fool this network" however large the network is, as long as the answer is small.
"""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from isingc.circuit.affine import alike, runs
from isingc.exact.task import Task
from isingc.flat import Relation, Sums
from isingc.flat.graph import FLOAT_ERROR
from isingc.ir.numbers import Array

_QUICK_WORK = 5 * 10**7  # array elements of the interpreter: about a quarter of a second
_MOST_LISTED = 2 * 10**7
_BUCKETS = 256
_WORK_PER_SECOND = 10**9  # more than any machine does; the pace is measured once the listing has begun
_CHUNK_WORK = 2**22
_MOST_TRIED_CONSTRAINTS = 8
_MOST_DEPTHS = 16  # to which the objective's budget is raised in turn
_METHOD = "enumeration"


def list_cheapest(task: Task) -> None:
    """Lists the assignments in order of their objective, or within a requirement's budget, while that is quick."""
    most = _QUICK_WORK // _work_of(task) * (task.work is None) + 1
    _list_within_constraint(task, most)
    moves = _Moves.of(task, task.graph.objective)
    if moves is None or not moves.costs.any():
        return
    step, done = moves.costs[moves.costs > 0].min(), -1.0
    for depth in range(_MOST_DEPTHS):
        if task.is_settled or not _list_better(task, moves, done, (depth + 1) * step - 1, most):
            return
        done = (depth + 1) * step - 1


def list_everything(task: Task) -> None:
    """For a tiny program whose objective the other methods would have to round."""
    first, counts = task.program.level_ranges
    if task.graph.objective.is_exact[0] or np.log2(counts).sum() > math.log2(_QUICK_WORK / _work_of(task)):
        return
    total, strides, chunk = int(counts.prod()), np.cumprod(counts) // counts, _CHUNK_WORK // _work_of(task) + 1
    for start in range(0, total, chunk):
        task.offer(first[:, None] + np.arange(start, min(start + chunk, total)) // strides[:, None] % counts[:, None])
    _close(task)


def _close(task: Task) -> None:
    """After every feasible assignment has been offered. Objectives that tie in float64 may still differ."""
    is_rounded = isinstance(task.cost, float) and task.best is not None and not task.graph.objective.is_exact[0]
    task.raise_bound(_METHOD, math.inf, FLOAT_ERROR * max(abs(task.cost), 1) if is_rounded else 0.0)


def list_all_better(task: Task) -> None:
    """Lists everything that could beat the best, if there is time for it."""
    most = int(min(_MOST_LISTED, task.clock.left * _WORK_PER_SECOND / _work_of(task)))
    moves = None if task.best is None else _Moves.of(task, task.graph.objective)
    if moves is not None:
        _list_better(task, moves, -1, math.inf, most)
    if not task.is_settled:
        _list_within_constraint(task, most)


def _work_of(task: Task) -> int:
    return 1 + sum(op.size for op in task.source.ops if not op.is_constant)


class _Moves:
    """A *move* takes one entry from its cheapest level to another. They stand in order of their costs."""

    def __init__(self, task: Task, table: Array, const: float) -> None:
        first, counts = task.program.level_ranges
        cheapest = table.argmin(axis=1)
        self.start, self.least = first + cheapest, const + table.min(axis=1).sum()
        entries, steps = np.nonzero(np.arange(table.shape[1]) < counts[:, None])
        entries, steps = entries[steps != cheapest[entries]], steps[steps != cheapest[entries]]
        costs = table[entries, steps] - table[entries, cheapest[entries]]
        order = np.argsort(costs, kind="stable")
        self.entries, self.levels, self.costs = entries[order], (first[entries] + steps)[order], costs[order]

    @staticmethod
    def of(task: Task, sum_: Sums) -> "_Moves | None":
        count = task.graph.entries
        table = task.unary.table_of(sum_, count) if count and (task.unary.owners[:count] >= 0).all() else None
        return None if table is None else _Moves(task, table, float(sum_.const[0]))

    def combine(self, budget: float, most: int) -> list[tuple[Array, Array]] | None:
        """For each number of moves, the sets of so many within the budget, and their costs. None if they are many."""
        if self._estimate_count(budget) > 2 * most:
            return None
        sets, costs, found = np.zeros((int(budget >= 0), 0), np.int32), np.zeros(int(budget >= 0)), []
        while len(sets):
            found.append((sets, costs))
            nexts = sets[:, -1] + 1 if sets.shape[1] else np.zeros(1, np.int64)
            counts = np.maximum(np.searchsorted(self.costs, budget - costs, side="right") - nexts, 0)
            if (most := most - int(counts.sum())) < 0:
                return None
            parents, moves = np.repeat(np.arange(len(sets)), counts), runs(nexts, counts).astype(np.int32)
            is_new = (self.entries[sets[parents]] != self.entries[moves, None]).all(axis=1)
            parents, moves = parents[is_new], moves[is_new]
            sets, costs = np.column_stack([sets[parents], moves]), costs[parents] + self.costs[moves]
        return found

    def _estimate_count(self, budget: float) -> float:
        """With the costs rounded to a coarse grid, which is far cheaper than finding out by listing."""
        unit = max(1.0, budget / _BUCKETS)
        counts = np.zeros(int(max(budget, 0) / unit) + 1)
        counts[0], costs = 1, np.rint(self.costs / unit).astype(np.int64)
        affordable = np.flatnonzero(costs < len(counts))
        for _, own in alike(self.entries[affordable]):
            counts = np.convolve(counts, np.bincount([0, *costs[affordable[own]]]))[: len(counts)]
            if counts.sum() > 2 * _MOST_LISTED:
                break
        return float(counts.sum())

    def spell(self, sets: Array, chunk: int) -> Iterator[Array]:
        for start in range(0, len(sets), chunk):
            own = sets[start : start + chunk]
            levels = np.repeat(self.start[:, None], len(own), axis=1)
            levels[self.entries[own], np.arange(len(own))[:, None]] = self.levels[own]
            yield levels


def _list_better(task: Task, moves: _Moves, done: float, budget: float, most: int) -> bool:
    """Lists the sets that cost more than `done` and at most `budget`, and says whether it finished."""
    den = task.graph.objective_den

    def worth() -> float:
        return budget if task.best is None else min(budget, round(task.cost * den) - moves.least - 1)

    def is_beaten(least: float) -> bool:
        return least > worth()

    found = moves.combine(worth(), most)
    if found is None:
        return False
    for sets, costs in found:
        wanted = np.flatnonzero((costs > done) & (costs <= worth()))
        if not _offer_all(task, moves, sets[wanted], partial(is_beaten, costs[wanted].min(initial=math.inf))):
            return False
    task.raise_bound(_METHOD, (moves.least + budget + 1) / den)
    return True


def _list_within_constraint(task: Task, most: int) -> None:
    """Only a constraint that reads every open entry is likely to leave few assignments."""
    constraints, open_entries = task.graph.constraints, int((task.program.level_ranges[1] > 1).sum())
    is_budget = (constraints.relations != Relation.UNEQUAL) & (constraints.sums.forms.lengths >= open_entries)
    for row in np.flatnonzero(is_budget)[:_MOST_TRIED_CONSTRAINTS]:
        for sign in (-1, 1) if constraints.relations[row] == Relation.EQUAL else (-1,):
            moves = _Moves.of(task, constraints.sums[np.array([row])].scaled(sign))
            if moves and (found := moves.combine(-moves.least, most)) is not None:
                if all(_offer_all(task, moves, sets, lambda: task.is_settled) for sets, _ in found):
                    _close(task)
                return


def _offer_all(task: Task, moves: _Moves, sets: Array, is_needless: Callable[[], bool]) -> bool:
    """Says whether it finished. It gives up as soon as its pace shows that the time will not do."""
    began, done = time.monotonic(), 0
    for levels in moves.spell(sets, max(64, _CHUNK_WORK // _work_of(task))):
        if is_needless():
            break
        if not task.clock.left or (time.monotonic() - began - 1) * (len(sets) - done) > task.clock.left * done > 0:
            return False
        task.offer(levels)
        done += levels.shape[1]
    return True
