"""Dynamic programming along the dataflow, which becomes a beam search where the states are too many to keep.

The entries are decided one at a time, those deepest in the graph first. After each, all that the future can see of the
past is the partial value of the sums that are still open. Prefixes that agree on those are one state, and only the
cheapest is kept. In a recurrent network the open sums are a function of the hidden state, whatever its spelling; in a
small program, every assignment is simply listed.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from isingc.circuit.affine import first_of_runs, offsets, reduce_runs, runs
from isingc.clock import Clock
from isingc.flat import Graph, Relation, Sums
from isingc.flat.evaluation import apply, batches
from isingc.flat.logic import FLOAT_MARGIN
from isingc.ir.numbers import Array
from isingc.ir.program import Program

_MOST_STAGES = 2_000  # each costs about a millisecond of Python
_MOST_CELLS = 2**24  # in the sums of one stage's candidates, which bounds the memory
_SORTING_CELLS = 16  # what merging and ranking a candidate costs, in sums
_KEPT = 20  # of the complete assignments
_DENSE = 0.1  # the share of a matrix's cells above which BLAS is faster


class Decoded(NamedTuple):
    levels: Array  # feasible assignments, as columns, best first
    objectives: Array
    is_complete: bool  # no state was dropped, so the first is optimal; and if there is none, none exists


class Update(NamedTuple):
    """Some nodes, and how their values add to the sums. Rows are those of the stage's working sums."""

    nodes: Array
    arguments: Array
    targets: Array
    matrix: Any
    lowest: Array  # what they add at least, for each target
    highest: Array


class Stage(NamedTuple):
    sums: Array  # that are open at any time in it, rising; the last is the objective
    inherited: Array  # rows of `sums`
    carried: Array
    updates: list[Update]  # the first is that of the stage's entry


class Beam:
    def __init__(self, graph: Graph, movers: Array, is_ordered: bool = False) -> None:
        self.graph = graph
        self._order = movers if is_ordered else movers[np.lexsort([movers, -graph.heights[movers]])]
        self._counts = (graph.hi - graph.lo + 1)[self._order]
        self.sums = Sums.concatenate([graph.arguments, graph.constraints.sums, graph.objective])
        marks = np.zeros(len(graph), np.int64)
        marks[self._order] = np.arange(len(movers))
        self._stage_of = graph.highest_beneath(marks)
        forms, arguments = self.sums.forms, len(graph.arguments)
        self._closes = reduce_runs(np.maximum, self._stage_of[forms.cols], forms.indptr)
        self._closes[:arguments], self._closes[-1] = self._stage_of[graph.owners], len(movers) - 1
        self._opens = np.where(
            forms.lengths > 0, reduce_runs(np.minimum, self._stage_of[forms.cols], forms.indptr), self._closes
        )
        self._opens[-1] = 0
        ends = np.bincount(self._opens, minlength=len(movers) + 1) - np.bincount(self._closes + 1)
        self._cells = self._counts * (np.cumsum(ends)[:-1] + _SORTING_CELLS)  # of each stage, for one state
        self._stage = cache(self._plan_stage)
        self._columns: Any = None

    @property
    def is_recurrent(self) -> bool:
        """Whether entries come in one after another, so that the cost of a prefix says something about it."""
        return len(np.unique(self.graph.heights[self._order])) >= max(3, len(self._order) / 8)

    def width_for(self, cells: float) -> int:
        """How many states can be kept within this much work. It is 0 if the program is out of reach."""
        if len(self._order) > _MOST_STAGES:
            return 0
        return int(min(cells / self._cells.sum(), _MOST_CELLS / self._cells.max()))

    def decode(self, width: int, clock: Clock, must_complete: bool = False) -> Decoded | None:
        """None if the time runs out, or if it must be complete and cannot be."""
        graph, states, is_complete = self.graph, np.zeros((0, 1)), True
        lowest, highest = (end - self.sums.const for end in graph.span(self.sums))  # of the terms still to come
        history = []
        for number, count in enumerate(self._counts.astype(np.int64).tolist()):
            if not clock.left:
                return None
            stage = self._stage(number)
            totals = self._expand(stage, states, graph.lo[self._order[number]] + np.arange(count))
            with np.errstate(invalid="ignore"):
                for update in stage.updates:
                    lowest[stage.sums[update.targets]] -= update.lowest
                    highest[stage.sums[update.targets]] -= update.highest
            is_closed = self._closes[stage.sums] == number
            kept = self.find_viable(
                stage, totals, *(np.where(is_closed, 0, end[stage.sums]) for end in (lowest, highest))
            )
            kept = kept[np.argsort(totals[-1, kept], kind="stable")]
            if number < len(self._order) - 1:
                visible = totals[np.ix_(stage.carried[:-1], kept)]
                kept = kept[np.sort(self.merge(visible, _digests(visible, np.arange(len(visible)))))]
                if len(kept) > width:
                    if must_complete:
                        return None
                    kept, is_complete = self._most_promising(stage, totals, kept, width), False
            else:
                kept = kept[:_KEPT]
            if not len(kept):
                return Decoded(np.zeros((graph.entries, 0), np.int64), np.zeros(0), is_complete)
            states = totals[np.ix_(stage.carried, kept)]
            history.append(np.divmod(kept, count))
        return Decoded(self._trace_back(history), totals[-1, kept], is_complete)

    def _expand(self, stage: Stage, states: Array, levels: Array) -> Array:
        """The working sums for each state followed by each level."""
        totals: Array = np.empty((len(stage.sums), states.shape[1], len(levels)))
        totals[:] = self.sums.const[stage.sums, None, None]
        totals[stage.inherited] = states[:, :, None]
        totals = totals.reshape(len(totals), -1)
        values = np.tile(levels, (1, states.shape[1]))
        with np.errstate(invalid="ignore", over="ignore"):
            for update in stage.updates:
                if len(update.arguments):
                    values = apply(self.graph, update.nodes, totals[update.arguments])
                self.add(stage, update, totals, values)
        return totals

    def add(self, stage: Stage, update: Update, totals: Array, values: Array) -> None:
        """Adds the values of some nodes to the sums. A proof checks this step, and the next two, in a subclass."""
        totals[update.targets] += update.matrix @ values

    def merge(self, states: Array, digests: Array) -> Array:
        """The first of each set of equal states."""
        return np.unique(digests, return_index=True)[1]

    def find_viable(self, stage: Stage, totals: Array, lowest: Array, highest: Array) -> Array:
        """The candidates that may yet meet every constraint. Slack that cannot be used up is dropped, so more merge."""
        constraints = self.graph.constraints
        numbers = stage.sums[:-1] - len(self.graph.arguments)
        rows = np.flatnonzero(numbers >= 0)
        relations, dust = constraints.relations[numbers[rows], None], FLOAT_MARGIN / 2
        lo, hi = totals[rows] + lowest[rows, None], totals[rows] + highest[rows, None]
        is_off = (hi < -dust) | ((relations == Relation.EQUAL) & (lo > dust))
        is_lost = np.where(relations == Relation.UNEQUAL, (lo == 0) & (hi == 0), is_off)
        totals[rows] = np.where((relations == Relation.AT_LEAST) & (lo > 0), -lowest[rows, None], totals[rows])
        return np.flatnonzero(~is_lost.any(0))

    def _most_promising(self, stage: Stage, totals: Array, kept: Array, width: int) -> Array:
        """The cheapest of each class, in turn. A class is a state of the sums that only constraints read.

        Otherwise prefixes that put off a costly requirement, such as a word that must appear, would crowd out the rest.
        """
        classes = _digests(totals, stage.carried[self._serves_constraints[stage.sums[stage.carried]]])[kept]
        order = np.argsort(classes, kind="stable")
        firsts = first_of_runs(classes[order])
        places = np.empty(len(kept), np.int64)
        places[order] = np.arange(len(kept)) - np.repeat(firsts, np.diff(firsts, append=len(kept)))
        return np.asarray(kept[np.argsort(places, kind="stable")[:width]])

    def _trace_back(self, history: list[tuple[Array, Array]]) -> Array:
        chosen = np.arange(len(history[-1][0]))
        levels = np.repeat(self.graph.lo[: self.graph.entries, None].astype(np.int64), len(chosen), axis=1)
        for entry, (parents, steps) in zip(self._order[::-1], history[::-1], strict=True):
            levels[entry] += steps[chosen]
            chosen = parents[chosen]
        return levels

    def _plan_stage(self, number: int) -> Stage:
        graph = self.graph
        if self._columns is None:
            self._columns = self.sums.forms.matrix(len(graph)).tocsc()
            only_constraints = ~graph.needed_by(graph.objective)[graph.owners]
            self._serves_constraints = np.concatenate(
                [only_constraints, np.ones(len(graph.constraints), bool), [False]]
            )
        sums = np.flatnonzero((self._opens <= number) & (number <= self._closes))
        nodes = graph.entries + np.flatnonzero(self._stage_of[graph.entries :] == number)
        groups: Iterator[Array] = batches(graph, nodes)
        return Stage(
            sums=sums,
            inherited=np.flatnonzero(self._opens[sums] < number),
            carried=np.flatnonzero(self._closes[sums] > number),
            updates=[self._plan_update(each, sums) for each in (self._order[number : number + 1], *groups)],
        )

    def _plan_update(self, nodes: Array, sums: Array) -> Update:
        from scipy.sparse import csc_array

        graph, columns = self.graph, self._columns
        lengths = columns.indptr[nodes + 1] - columns.indptr[nodes]
        terms = runs(columns.indptr[nodes], lengths)
        targets, rows = np.unique(columns.indices[terms], return_inverse=True)
        coef, owners = columns.data[terms], np.repeat(nodes, lengths)
        ends = coef * graph.lo[owners], coef * graph.hi[owners]
        lowest, highest = (np.bincount(rows, pick(*ends), len(targets)) for pick in (np.minimum, np.maximum))
        if len(terms) >= _DENSE * len(targets) * len(nodes) or len(nodes) < 1 / _DENSE:
            matrix = np.zeros((len(targets), len(nodes)))
            matrix[rows, np.repeat(np.arange(len(nodes)), lengths)] = coef
        else:
            matrix = csc_array((coef, rows, offsets(lengths)), (len(targets), len(nodes)))
        arguments = np.searchsorted(sums, graph.argument_rows(nodes))
        return Update(nodes, arguments, np.searchsorted(sums, targets), matrix, lowest, highest)


def list_orders(program: Program, movers: Array) -> list[Array]:
    """The entries as the user declared them, and with all variables side by side, as the steps of a plan would be."""
    source, postsolve = program.source, program.postsolve
    places = postsolve.options(movers, 0 * movers)[0] if postsolve else movers
    starts, stops = np.array([(span.start, span.stop) for span in source.spans.values()])[source.owners[places]].T
    return [movers[np.lexsort([places, key])] for key in (places, (places - starts) / (stops - starts))]


def _digests(totals: Array, rows: Array) -> Array:
    """For each column, a 64-bit hash of these rows. Integers wrap exactly, where a sum of floats would round."""
    words = (totals[rows] + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
    words ^= words >> np.uint64(32)
    words *= np.random.default_rng(0).integers(2**63, size=(len(rows), 1), dtype=np.uint64) * np.uint64(2) + np.uint64(
        1
    )
    words ^= words >> np.uint64(29)
    return np.asarray(words.sum(0))
