"""Penalties for relations on a few bits, found by linear programming and then checked exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.bits import cube
from isingc.circuit.gates import Constraint, Gate, Staircase
from isingc.circuit.polarity import BOTH, FALSE_ONE, FALSE_ZERO
from isingc.circuit.reach import States, distinct_columns
from isingc.highs import minimise
from isingc.ir.numbers import Array
from isingc.penalties.gadget import Gadget, Offers, Site, product
from isingc.penalties.gadgets.slack import slack_origin

_MOST_BITS = 10  # inputs, outputs and ancillas
_MOST_KINDS = 64  # of rows in one batch, the commonest first, so that later batches are left some work
_WORK_PER_SEARCH = 500  # what a call to the solver costs before its first cell, in cells
_MOST_GUESSES = 6  # at what an ancilla should compute


@dataclass(frozen=True, eq=False)
class Recall(Gate):
    """An ancilla's value, looked up by the number that the relation's bits spell."""

    table: Array  # (items, 2**bits)

    def compute(self, values: Array) -> Array:
        return np.take_along_axis(self.table, values[:, 0], axis=1)[:, None]


@lru_cache(maxsize=_MOST_BITS + 1)
def _monomials(width: int) -> Array:
    """For each state: 1, then each product of two bits. A bit times itself is that bit."""
    first, second = np.triu_indices(width)
    return np.column_stack([np.ones(2**width, np.int64), cube(width)[:, first] * cube(width)[:, second]])


@lru_cache(maxsize=1024)
def _quadratic(width: int, inputs: int, free: tuple[int, ...], costly: tuple[int, ...]) -> Array | None:
    """Whole coefficients of a sparse quadratic: 0 on the `free` states, at least 1 on the `costly`, never negative."""
    monomials, (first, second) = _monomials(width), np.triu_indices(width)
    # A costly state whose monomials are a combination of the free states' would cost 0 too.
    spanning = monomials[list(free)].astype(float)
    _, sizes, directions = np.linalg.svd(spanning, full_matrices=len(spanning) < spanning.shape[1])
    leeway = monomials[list(costly)] @ directions[np.count_nonzero(sizes > 1e-9) :].T
    if costly and (np.abs(leeway).sum(axis=1) < 1e-7).any():
        return None
    lo, hi = np.zeros(len(monomials)), np.full(len(monomials), np.inf)
    lo[list(costly)], hi[list(free)] = 1, 0
    # Couplers among the inputs are cheap, since other gadgets tend to need them too.
    price = np.concatenate([[0], np.where(first == second, 0.01, np.where(second < inputs, 0.4, 1))])
    price *= 1 + np.arange(len(price)) / (16 * len(price))
    found = minimise(np.tile(price, 2), np.hstack([monomials, -monomials]), lo, hi, np.zeros(2 * len(price)))
    if found is None:
        return None
    for scale in range(1, 13):
        coefficients: Array = np.rint(scale * (found[: len(price)] - found[len(price) :])).astype(np.int64)
        values = monomials @ coefficients
        if ((lo <= values) & (values <= hi)).all():
            return coefficients
    return None


def offer_synthesised(batch: Staircase | Constraint, site: Site) -> Offers:
    """Tries to beat the squared-sum gadget: first with no ancilla, then with one. Like rows share one search."""
    budget = site.circuit.context.budget
    widths = batch.inputs.lengths + _outputs(batch).shape[1]
    is_narrow = (widths <= _MOST_BITS) & (_search_work(np.minimum(widths, _MOST_BITS)) <= budget.left("synthesis"))
    is_narrow &= ~_need_prices(batch, site)
    narrow = np.flatnonzero(is_narrow & ((_slack_bits(batch) > 0) | isinstance(batch, Staircase)))
    if not len(narrow):
        return
    kinds = _tell_kinds(batch.take(narrow), site)
    counts, firsts = np.bincount(kinds), np.unique(kinds, return_index=True)[1]
    for kind in np.lexsort((firsts, -counts))[:_MOST_KINDS]:
        items = narrow[kinds == kind]
        if gadget := _synthesise(batch.take(items), site):
            site.circuit.context.log.note("synthesised gadgets", len(items), batch.loc)
            yield items, gadget


def _need_prices(batch: Staircase | Constraint, site: Site) -> Array:
    """The tops of long additions, in narrow integers: the Lagrangian rule can price only a graded gadget."""
    circuit, forms = site.circuit, batch.inputs
    if not (isinstance(batch, Constraint) and circuit.context.options.bias_bits and circuit.program.objective):
        return np.zeros(len(batch), bool)
    is_carry = np.array([origin.kind == "carry" for origin in circuit.pool.origins], bool)
    return reduce_runs(np.maximum, is_carry[circuit.pool.origin_numbers(forms.cols)], forms.indptr)


def _search_work(width: Any) -> Any:
    return _WORK_PER_SEARCH + 2**width * width // 2


def _outputs(batch: Staircase | Constraint) -> Array:
    return batch.bits if isinstance(batch, Staircase) else np.zeros((len(batch), 0), np.int64)


def _tell_kinds(batch: Staircase | Constraint, site: Site) -> Array:
    """A number for each item, which is the same for items that differ only in which bits they lie on."""
    pool, forms = site.circuit.pool, batch.inputs
    cols, rows = forms.cols, forms.rows
    places = np.arange(len(cols)) - forms.indptr[rows]
    joins = (np.diff(pool.first[cols], prepend=-1) == 0) & (places > 0)
    terms = np.zeros((len(batch), forms.lengths.max(), 2), np.int64)
    terms[rows, places, 0] = forms.coef.data
    terms[rows, places, 1] = 16 * pool.width[cols] + 8 * joins + 4 * pool.is_one_hot[cols] + site.polarities[cols]
    # The states that the outputs of gates can reach together differ from item to item, so the first few stand alone.
    reads_gates = reduce_runs(np.maximum, ~pool.are_declared(cols), forms.indptr)
    alone = np.where(reads_gates & (np.arange(len(batch)) < _MOST_KINDS), np.arange(len(batch)), -1)
    ends = [batch.cuts] if isinstance(batch, Staircase) else [batch.lo, batch.hi]
    settings = [*ends, batch.least, batch.most, site.polarities[_outputs(batch)], forms.const.data, alone]
    return distinct_columns(np.column_stack([terms.reshape(len(batch), -1), *settings]).astype(np.int64).T)[1]


def _synthesise(batch: Staircase | Constraint, site: Site) -> Gadget | None:
    """One gadget for items of one kind, or None if the search finds none or cannot be paid for."""
    single, budget = batch.take(np.array([0])), site.circuit.context.budget
    inputs = single.inputs.cols
    count = len(inputs) + _outputs(batch).shape[1]
    if budget.left("synthesis") < _search_work(count):
        return None
    is_shared = len(batch) > 1 and not site.circuit.pool.are_declared(batch.inputs.cols).all()
    free, costly, values = _list_relation(single, None if is_shared else site.circuit.reach.states(inputs), site)
    guesses = _ancilla_guesses(single, free, values, count) if _slack_bits(single)[0] and count < _MOST_BITS else []
    for guess in [None, *islice(guesses, _MOST_GUESSES)]:
        width, top = count + (guess is not None), 2**count
        if not budget.spend("synthesis", _search_work(width)):
            break
        states = (free, costly) if guess is None else (free + top * guess, np.concatenate([costly, costly + top]))
        coefficients = _quadratic(width, len(inputs), *(tuple(part.tolist()) for part in states))
        if coefficients is not None:
            return _lay_out(batch, site, coefficients, free, guess)
    return None


def _list_relation(single: Staircase | Constraint, states: States | None, site: Site) -> tuple[Array, Array, Array]:
    """The states that must be free, those that must cost, and the form's value in each free state."""
    inputs = single.inputs.cols
    every, places = cube(len(inputs)), 1 << np.arange(len(inputs))
    values = single.inputs.on(inputs, every.T.astype(np.uint8)).data[0]
    can_occur = np.arange(len(every)) if states is None else np.unique(places @ states.of(inputs))
    lo, hi = single.least.min(), single.most.max()
    can_occur = can_occur[(lo <= values[can_occur]) & (values[can_occur] <= hi)]
    # A one-sided input may be wrong at no cost, so then any input can be met, and must be judged rightly.
    is_exact = (site.polarities[inputs] == BOTH).all()
    judged = can_occur if is_exact else np.arange(len(every))
    if isinstance(single, Constraint):
        holds = single.holds(values[None])[0]
        if not (is_exact or single.excludes):
            holds |= ((values > hi) & (single.hi == hi)) | ((values < lo) & (single.lo == lo))
        free = can_occur[holds[can_occur]]
        return free, judged[~holds[judged]], values[free]
    steps = single.bits.shape[1]
    right = (1 << np.arange(steps)) @ single.compute(values[None, None])[0]
    guess, state = np.nonzero(np.arange(2**steps)[:, None] != right[judged])
    polarity = site.polarities[single.bits[0, 0]]
    matters = {FALSE_ONE: guess == 1, FALSE_ZERO: guess == 0, BOTH: guess >= 0}[polarity]
    costly = (judged[state] + len(every) * guess)[matters]
    return can_occur + len(every) * right[can_occur], costly, values[can_occur]


def _lay_out(
    batch: Staircase | Constraint, site: Site, coefficients: Array, free: Array, guess: Array | None
) -> Gadget:
    """The quadratic, on the bits of each item. Each bit has a row that multiplies it, and the constant has the last."""
    count = len(batch)
    bits = np.hstack([batch.inputs.cols.reshape(count, -1), _outputs(batch)])
    witnesses: tuple[Gate, ...] = ()
    if guess is not None:
        ancillas, table = site.circuit.pool.new(slack_origin(batch), count, 1), np.zeros(2 ** bits.shape[1], np.uint8)
        table[free] = guess
        numbers = Affine.weighted(bits, 1 << np.arange(bits.shape[1]))
        witnesses = (Recall(numbers, batch.loc, ancillas, np.broadcast_to(table, (count, len(table)))),)
        bits = np.hstack([bits, ancillas])
    width = bits.shape[1]
    (first, second), starts = np.triu_indices(width), (width + 1) * np.arange(count)[:, None]
    is_last = np.tile(np.arange(width + 1) == width, count).astype(np.int64)
    left = Affine.from_terms(
        (starts + np.arange(width)).ravel(), bits.ravel(), np.ones(bits.size, np.int64), len(is_last)
    )
    right = Affine.from_terms(
        (starts + first).ravel(), bits[:, second].ravel(), np.tile(coefficients[1:], count), len(left)
    )
    penalty = product(left + is_last, right + is_last * coefficients[0], width + 1)
    return Gadget("synthesised", penalty, count, batch.loc, batch, witnesses)


def _slack_bits(batch: Staircase | Constraint) -> Array:
    """About what the squared-sum gadget would need for each item."""
    if isinstance(batch, Constraint) and batch.excludes:
        return np.full(len(batch), 2)
    spans = (batch.most - batch.least).max(axis=1) if isinstance(batch, Staircase) else batch.hi - batch.lo
    return np.asarray(np.maximum(np.frexp(spans.astype(np.float64))[1] - 1, 0))


def _ancilla_guesses(single: Staircase | Constraint, free: Array, values: Array, width: int) -> Iterator[Array]:
    """Values for one ancilla in the free states: whether the form is in the upper half of its level, and the like."""
    level = free >> len(single.inputs.cols)
    least = np.array([values[level == each].min() for each in level])
    most = np.array([values[level == each].max() for each in level])
    yield (2 * values > least + most) + 0
    yield (values - least >= 2) + 0
    yield (most - values < 2) + 0
    for cut in sorted(np.unique(values)[1:], key=lambda cut: abs(np.mean(values >= cut) - 0.5)):
        yield (values >= cut) + 0
