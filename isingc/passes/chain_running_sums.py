"""A running sum, such as a stock or a battery's charge, becomes a number of its own at each step.

Written out, step t reads every earlier step, so couplers grow with the square of the steps. Chained, it reads the
number before it and its own few terms. Where a constraint bounds the sum, the number takes the place of its slack.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, alike, offsets, reduce_runs
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Batch, Conjunction, Constraint, Gate, Relation
from isingc.errors import Location
from isingc.ir.numbers import Array, Numbers
from isingc.lowering.builder import Builder, is_too_wide
from isingc.lowering.carries import as_number
from isingc.lowering.digits import bit_lengths

_LEAST_LAST_SUM = 24  # terms; a smaller clique has fewer couplers than the numbers would
_LEAST_STEPS = 4  # nested sums; fewer cannot repay their numbers
_MOST_INTERLEAVED = 4  # running sums that start at the same bit, such as a load's weight and its volume
_LEAST_SAVING = 0.5  # of the couplers; a chain anneals more slowly than a plain row, so it must save much


class _Links(NamedTuple):
    """Sum i is `factors[i]` times sum `parents[i]`, plus `steps[i]`. A parent of -1 is none."""

    parents: Array
    factors: Array
    steps: Affine


def chain_running_sums(circuit: Circuit) -> Circuit:
    """Afterwards no gate or constraint reads a long run of sums of which each contains the one before."""
    batches: list[Batch] = [*circuit.gates, *circuit.constraints]
    readers = [*(batch.inputs for batch in batches), circuit.left, circuit.right]
    opaque = [isinstance(batch, Conjunction | Relation) for batch in batches] + [False, False]  # their forms are labels
    lengths = np.flatnonzero(np.bincount(np.concatenate([forms.lengths for forms in readers]), minlength=1))
    if len(lengths) < _LEAST_STEPS or lengths[-1] < _LEAST_LAST_SUM:
        return circuit
    rows = _candidate_rows(readers, opaque)
    if not any(map(len, rows)):
        return circuit
    parts = [_in_lowest_terms(forms[own]) for forms, own in zip(readers, rows, strict=True)]
    units, starts = Affine.concatenate([unit for unit, _ in parts]), offsets(np.array([len(own) for own in rows]))
    seen: dict[bytes, int] = {}
    distinct, sum_of = np.unique(
        [seen.setdefault(key, row) for row, key in enumerate(units.keys())], return_inverse=True
    )
    sums, sums_of = units[distinct], np.split(sum_of, starts[1:-1])

    lo, hi = circuit.pool.bounds(sums)
    for batch, own, (_, factors), numbers in zip(batches, rows, parts, sums_of, strict=False):
        if isinstance(batch, Constraint) and not batch.excludes and len(own) and not _is_weighted(circuit, batch):
            ends = (np.array([batch.lo[own], batch.hi[own]]) - batch.inputs.const.data[own]) * np.sign(factors.data)
            least, most = np.sort(ends.astype(np.int64), axis=0)
            np.maximum.at(lo, numbers, -(-least // abs(factors.data)))
            np.minimum.at(hi, numbers, most // abs(factors.data))
    links = _link(sums)
    is_penalised = np.isin(np.arange(len(sums)), sum_of[: starts[len(batches)]])
    is_chained = _worth_chaining(sums, links, bit_lengths(np.maximum(hi - lo, 1)), is_penalised)
    if not is_chained.any():
        return circuit

    objective = circuit.program.objective
    locs = [*(batch.loc for batch in batches), *[objective.loc if objective else None] * 2]
    first_readers = np.searchsorted(starts, distinct, side="right") - 1
    chained, added = _add_numbers(circuit, sums, links, is_chained, lo, hi, [locs[place] for place in first_readers])
    for place, (forms, own, (_, factors), numbers) in enumerate(zip(readers, rows, parts, sums_of, strict=True)):
        if len(moved := np.flatnonzero(is_chained[numbers])):
            shorter = chained[numbers[moved]] * factors[moved] + forms.const[own[moved]]
            readers[place] = forms.with_rows(own[moved], shorter)
            circuit.context.log.note("running sums", len(moved), locs[place])
    gates = added.get(-1, [])
    for place, gate in enumerate(circuit.gates):
        gates += [replace(gate, inputs=readers[place]), *added.get(place, [])]
    inputs = readers[len(circuit.gates) : -2]
    constraints = tuple(replace(each, inputs=forms) for each, forms in zip(circuit.constraints, inputs, strict=True))
    return replace(circuit, gates=tuple(gates), constraints=constraints, left=readers[-2], right=readers[-1])


def _is_weighted(circuit: Circuit, batch: Constraint) -> bool:
    """A number's range must not enforce such a constraint, which would leave no penalty for the user to weight."""
    return circuit.program.requirements[batch.requirement].is_named(circuit.context.options.weighted)


def _candidate_rows(readers: list[Affine], opaque: list[bool]) -> list[Array]:
    """For each reader, the rows that start or end at the same bit as enough rows of other lengths do."""
    rows = [
        np.flatnonzero(forms.lengths * (forms.coef.is_exact and not is_opaque))
        for forms, is_opaque in zip(readers, opaque, strict=True)
    ]
    lengths = np.concatenate([forms.lengths[own] for forms, own in zip(readers, rows, strict=True)])
    is_candidate = np.zeros(len(lengths), bool)
    for end in (0, 1):
        anchors = np.concatenate(
            [forms.cols[forms.indptr[own + end] - end] for forms, own in zip(readers, rows, strict=True)]
        )
        steps = np.bincount(np.unique((anchors << 32) + lengths) >> 32)
        is_candidate |= (steps[anchors] >= _LEAST_STEPS) & np.isin(anchors, anchors[lengths >= _LEAST_LAST_SUM])
    masks = np.split(is_candidate, np.cumsum([len(own) for own in rows])[:-1])
    return [
        own[mask] if mask.any() and not is_too_wide(forms) else own[:0]
        for forms, own, mask in zip(readers, rows, masks, strict=True)
    ]


def _in_lowest_terms(forms: Affine) -> tuple[Affine, Numbers]:
    """The terms as coprime whole numbers with the first positive, and the factors that give them back."""
    if not len(forms):
        return Affine.concatenate([]), Numbers(np.zeros(0, np.int64))
    factors = (forms.common_factors() * np.sign(forms.coef.data[forms.indptr[:-1]])).astype(np.int64)
    return (forms - forms.const).divided(factors), Numbers(factors, forms.den)


def _link(sums: Affine) -> _Links:
    """Gives each sum the longest of its near neighbours that it contains."""
    lengths, parents, factors = sums.lengths, np.full(len(sums), -1), np.zeros(len(sums), np.int64)
    for terms in (sums.indptr[:-1], sums.indptr[1:] - 1):
        anchors, coef = sums.cols[terms], sums.coef.data[terms]
        order = np.lexsort((lengths, anchors))
        for back in range(1, _MOST_INTERLEAVED + 1):
            later, earlier = order[back:], order[:-back]
            is_open = (anchors[later] == anchors[earlier]) & (lengths[later] > lengths[earlier]) & (parents[later] < 0)
            later, earlier = later[is_open], earlier[is_open]
            ratios = coef[later] // coef[earlier]
            contains = (sums[later] - sums[earlier] * ratios).lengths == lengths[later] - lengths[earlier]
            parents[later[contains]], factors[later[contains]] = earlier[contains], ratios[contains]
    return _Links(parents, factors, sums - sums[parents.clip(0)] * factors)


def _roots_and_depths(parents: Array) -> tuple[Array, Array]:
    """By pointer doubling."""
    roots, depths = np.where(parents < 0, np.arange(len(parents)), parents), (parents >= 0).astype(np.int64)
    while (roots != roots[roots]).any():
        roots, depths = roots[roots], depths + depths[roots]
    return roots, depths


def _worth_chaining(sums: Affine, links: _Links, widths: Array, is_penalised: Array) -> Array:
    """Compares the couplers of each whole chain. `widths` are the bits of each sum's slack, or of its number.

    Sums that only the objective reads count for nothing: they need no penalty as they stand.
    """
    roots, _ = _roots_and_depths(links.parents)
    longest, lengths = np.zeros(len(sums)), sums.lengths * is_penalised
    np.maximum.at(longest, roots, lengths)
    written_out = longest**2 / 2 + np.bincount(roots, lengths * widths, len(sums))
    cliques = links.steps.lengths + widths + np.where(links.parents < 0, 0, widths[links.parents])
    return np.asarray((np.bincount(roots, cliques**2 / 2, len(sums)) < (1 - _LEAST_SAVING) * written_out)[roots])


def _add_numbers(
    circuit: Circuit, sums: Affine, links: _Links, is_chained: Array, lo: Array, hi: Array, locs: list[Location | None]
) -> tuple[Affine, dict[int, list[Gate]]]:
    """Each sum over the new numbers; and the numbers' gates, by the old gate that they must follow, or -1."""
    builder, added = Builder.resume(circuit), dict[int, list[Gate]]()
    set_by = np.full(circuit.pool.count, -1)
    for place, gate in enumerate(circuit.gates):
        set_by[gate.bits] = place
    places, depths = reduce_runs(np.maximum, set_by[sums.cols], sums.indptr), _roots_and_depths(links.parents)[1]
    is_parent = np.isin(np.arange(len(sums)), links.parents) & is_chained
    numbers: dict[int, Affine] = {}
    nothing = Affine.constants(np.array([0]))

    def over_numbers(rows: Array) -> Affine:
        earlier = Affine.concatenate([numbers.get(parent, nothing) for parent in links.parents[rows].tolist()])
        return earlier * links.factors[rows] + links.steps[rows]

    inner = np.flatnonzero(is_parent)
    for (place, _), rows in alike(np.column_stack([places, depths])[inner]):
        rows = inner[rows]
        forms, builder.gates, builder.loc = over_numbers(rows), [], locs[rows[0]]
        least, most = circuit.pool.bounds(forms)
        least, most = np.maximum(least, lo[rows]), np.minimum(most, hi[rows])
        made = as_number(builder, "running sum", forms - least, np.maximum(most - least, 1)) + least
        numbers.update((row, made.row(number)) for number, row in enumerate(rows.tolist()))
        added.setdefault(place, []).extend(builder.gates)
    last = np.flatnonzero(is_chained & ~is_parent)
    chained = Affine.concatenate([*(numbers[row] for row in inner.tolist()), over_numbers(last), nothing])
    order = np.full(len(sums), len(chained) - 1)
    order[np.concatenate([inner, last])] = np.arange(len(chained) - 1)
    return chained[order], added
