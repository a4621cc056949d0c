"""Dynamic programming, for programs that reach few states: recurrences, single budgets, and all small programs.

It is the search's beam, wide enough to drop nothing. What makes it a proof is that nothing is taken on trust: states
are merged only if they are equal, and each comparison of floats is checked against a bound on their rounding errors.
"""

import math

import numpy as np

from isingc.exact.task import Task
from isingc.flat import Graph, Kind
from isingc.flat.evaluation import apply
from isingc.flat.graph import FLOAT_ERROR
from isingc.flat.logic import FLOAT_MARGIN
from isingc.ir.numbers import Array
from isingc.search.beam import Beam, Stage, Update, list_orders

_CELLS = 3e7  # about a tenth of a second, which is what a program that does not suit can waste
_MOST_CELLS = 4e9  # ten seconds, for a recurrence, on which CP-SAT does badly
_FEW_STATES = 1_024  # or for as long as the states stay this few: an unsuitable program passes it in a few steps
_METHOD = "dynamic programming"


class _InDoubtError(Exception):
    """float64 cannot decide something that the proof would rest on."""


def solve_dynamically(task: Task) -> None:
    graph = task.graph
    movers = np.flatnonzero((graph.lo < graph.hi)[: graph.entries])
    beam = _CheckedBeam(graph, movers)
    if not beam.is_recurrent and beam.width_for(_MOST_CELLS):
        beams = [_CheckedBeam(graph, order, True) for order in list_orders(task.program, movers)]
        beam = max(*beams, beam, key=lambda each: each.width_for(_CELLS * 10))
    width, widest = beam.width_for(_CELLS), beam.width_for(_MOST_CELLS if task.work is None else _CELLS)
    width = widest if beam.is_recurrent else max(width, min(widest, _FEW_STATES))
    try:
        decoded = beam.decode(width, task.clock, must_complete=True) if width else None
    except _InDoubtError:
        return
    if decoded is None:
        return
    if not len(decoded.objectives):
        task.raise_bound(_METHOD, math.inf)
    elif not task.offer(decoded.levels[:, :1]).any():
        error, den = float(beam.errors[-1]), graph.objective_den
        task.raise_bound(_METHOD, (float(decoded.objectives[0]) - error) / den, 2 * error / den)


class _CheckedBeam(Beam):
    def __init__(self, graph: Graph, movers: Array, is_ordered: bool = False) -> None:
        super().__init__(graph, movers, is_ordered)
        # For each sum, how far its part so far can be from the true value, in any state.
        self.errors = np.where(self.sums.is_exact, 0, FLOAT_ERROR * np.abs(self.sums.const))

    def add(self, stage: Stage, update: Update, totals: Array, values: Array) -> None:
        if not self.sums.is_exact[stage.sums].all():
            errors = _bound_errors(
                self.graph, update.nodes, totals[update.arguments], self.errors[stage.sums[update.arguments]]
            )
            if not np.isfinite(values).all():
                raise _InDoubtError
            targets = stage.sums[update.targets]
            added = abs(update.matrix) @ (errors + FLOAT_ERROR * np.abs(values).max(axis=1))
            self.errors[targets] += np.where(self.sums.is_exact[targets], 0, added)
        super().add(stage, update, totals, values)

    def find_viable(self, stage: Stage, totals: Array, lowest: Array, highest: Array) -> Array:
        """A constraint in floats is judged only once it is complete, and only if the verdict is sure."""
        is_rounded = ~self.sums.is_exact[stage.sums] & (stage.sums >= len(self.graph.arguments))
        is_rounded[-1], is_open = False, np.isin(np.arange(len(totals)), stage.carried)
        rows = np.flatnonzero(is_rounded & ~is_open)
        if (np.abs(totals[rows]) <= self.errors[stage.sums[rows], None] + 4 * FLOAT_MARGIN).any():
            raise _InDoubtError
        is_unknown = is_rounded & is_open
        return super().find_viable(
            stage, totals, np.where(is_unknown, -np.inf, lowest), np.where(is_unknown, np.inf, highest)
        )

    def merge(self, states: Array, digests: Array) -> Array:
        _, firsts, which = np.unique(digests, return_index=True, return_inverse=True)
        if (states != states[:, firsts[which]]).any():
            raise _InDoubtError
        return firsts


def _bound_errors(graph: Graph, nodes: Array, arguments: Array, errors: Array) -> Array:
    """How far each node can be from its true value, if each argument is within its error. A whole node must be sure."""
    if not errors.any():
        return np.zeros(len(nodes))
    kind, spread = graph.kinds[nodes[0]], errors[:, None]
    if kind in (Kind.PRODUCT, Kind.ARGMAX):
        x, e = arguments.reshape(len(nodes), -1, arguments.shape[1]), errors.reshape(len(nodes), -1, 1)
        if kind == Kind.PRODUCT:
            return np.asarray(((np.abs(x) + e) * e[:, ::-1]).sum(axis=1).max(axis=1))
        is_in_doubt = (x + e >= (x - e).max(axis=1, keepdims=True)).sum(axis=1) > 1
    elif kind == Kind.EQUAL:
        is_in_doubt = np.abs(arguments) <= spread
    elif kind in (Kind.ROW, Kind.LOOKUP, Kind.REMAINDER):
        raise _InDoubtError
    else:  # the others rise with each argument
        gaps = apply(graph, nodes, arguments + spread) - apply(graph, nodes, arguments - spread)
        is_in_doubt = ~np.isfinite(gaps) | ((gaps != 0) & graph.is_whole[nodes, None])
        errors = np.abs(gaps).max(axis=1)
    if is_in_doubt.any():
        raise _InDoubtError
    return np.zeros(len(nodes)) if kind in (Kind.ARGMAX, Kind.EQUAL) else errors
