"""Subtracts multiples of the equalities from the objective. No feasible energy changes, but the biases shrink.

For a tour this is the row and column reduction of its distances. The weights that can be proved shrink with the biases.
"""

from collections.abc import Iterator

import numpy as np

from isingc.circuit.affine import Affine, alike, reduce_runs
from isingc.ir.numbers import FLOAT64_EXACT, Array, without_dust
from isingc.penalties.assembly import Quadratic
from isingc.penalties.unweighted import UnweightedModel
from isingc.penalties.weight_rules.cardinality import bound_steps, find_private_counts

_MOST_LAYERS = 4  # of rows that share no bit; a permutation has two, and a sudoku four
_ROUNDS = 6  # of each way of reducing a block; each leaves at most half of what there was to take
_MANY_COUPLERS = 100_000  # past this, reducing blocks would double the time of a compile, so it must promise much
_LEAST_FLOOR = 1 / 8  # of the largest coupler: if the least one is higher, reducing lowers the weights by that much
_MOST_FILL = 1.25  # times its couplers, that a block may have after its negative ones are raised
_MOST_GROWTH = 2**10  # of the objective's span, by the multiples that are subtracted; each doubling costs a digit


def centre_objective(model: UnweightedModel) -> UnweightedModel | None:
    """The same model with its objective centred, or None if it has no equality that changes it."""
    rows, written = model.rows, model.written
    is_declared = model.circuit.pool.are_declared(rows.forms.cols)
    equalities = np.flatnonzero((rows.lo == rows.hi) & rows.has_only(is_declared))
    if not len(equalities) or not written.span:
        return None
    step = model.step if model.is_on_grid else 0
    objective, layers = written, list(_split_into_layers(rows.forms, equalities, len(written.linear)))
    data = written.upper.data
    if len(data) and (len(data) <= _MANY_COUPLERS or not 0 <= data.min() <= _LEAST_FLOOR * data.max()):
        lines = [rows.forms[layer[rows.is_count[layer] & (rows.lo[layer] == 1)]] for layer in layers]
        objective = _reduce_couplers(objective, [each for each in lines if len(each)], step)

    linear, offset, moved = objective.linear.copy(), objective.offset, 0.0
    balanced = np.intersect1d(equalities, find_private_counts(model)) if objective.upper.nnz else equalities[:0]
    for layer in [*(np.setdiff1d(layer, balanced) for layer in layers), balanced]:
        if not len(layer):
            continue
        forms = rows.forms[layer]
        if layer is balanced:  # so that a step up costs as much as a step down
            up, down = bound_steps(model.with_objective(Quadratic(offset, linear, objective.upper)), layer)
            multiples = np.nan_to_num(up, neginf=0) / 2 - np.nan_to_num(down, neginf=0) / 2
        else:
            multiples = _find_duals(forms, rows.lo[layer], linear)
        multiples = _round_down(multiples, step)
        shifts = multiples[forms.rows] * forms.coef.data
        linear[forms.cols] = _subtract(linear[forms.cols], shifts, step)
        offset += float(multiples @ rows.lo[layer])
        moved += float(np.abs(shifts).sum())
    room = FLOAT64_EXACT * model.grain / 2 - written.span - abs(written.offset) if step else np.inf
    if (objective is written and not moved) or 2 * moved > min(room, _MOST_GROWTH * written.span):
        return None
    return model.with_objective(Quadratic(offset, linear, objective.upper))


def _round_down(values: Array, step: float) -> Array:
    return np.floor(values / step) * step if step else values


def _subtract(values: Array, shifts: Array, step: float) -> Array:
    return values - shifts if step else without_dust(values - shifts, np.abs(values) + np.abs(shifts))


def _split_into_layers(forms: Affine, left: Array, width: int) -> Iterator[Array]:
    """Sets of rows that share no bit. A row joins a layer if it is the first of those left to read each of its bits."""
    for _ in range(_MOST_LAYERS):
        if not len(left):
            return
        some, first = forms[left], np.full(width, len(left))
        np.minimum.at(first, some.cols, some.rows)
        is_first = reduce_runs(np.minimum, first[some.cols] == some.rows, some.indptr)
        yield left[is_first]
        left = left[~is_first]


def _find_duals(forms: Affine, targets: Array, costs: Array) -> Array:
    """For each row alone, the multiple that gives the highest bound on the linear terms: a weighted quantile."""
    coef = forms.coef.data
    ratios = costs[forms.cols] / coef
    order = np.lexsort((ratios, forms.rows))
    totals = np.cumsum(np.abs(coef[order]))
    starts = forms.indptr[:-1]
    needed = totals[starts] - np.abs(coef[order][starts]) + targets - forms.extremes()[0]
    return np.asarray(ratios[order][np.searchsorted(totals, needed).clip(starts, forms.indptr[1:] - 1)])


def _reduce_couplers(objective: Quadratic, layers: list[Affine], step: float) -> Quadratic:
    """`layers` hold *lines*: rows with exactly one bit set.

    Two bits of a line are never both set, so their coupler is dropped. A bit times the sum of a line is that bit, so
    what all its couplers to a line have in common becomes a linear term. Afterwards the least of them is 0.
    """
    from scipy.sparse import csr_array

    if not layers:
        return objective
    width = len(objective.linear)
    line_of = np.full((len(layers), width), -1)
    for own, lines in zip(line_of, layers, strict=True):
        own[lines.cols] = lines.rows

    def share_a_line(a: Array, b: Array) -> Array:
        return np.asarray(np.logical_or.reduce([(own[a] == own[b]) & (own[a] >= 0) for own in line_of]))

    kept = ~share_a_line(objective.heads, objective.upper.indices)
    first, second, data = objective.heads[kept], objective.upper.indices[kept], objective.upper.data[kept]
    linear, offset = objective.linear.copy(), objective.offset
    for own, lines in zip(line_of, layers, strict=True):
        # A block is the couplers between two lines. Those that are at least half full are laid out as matrices.
        is_turned = own[first] > own[second]
        a, b = np.where(is_turned, second, first), np.where(is_turned, first, second)
        inside = np.flatnonzero(own[a] >= 0)
        pairs, block, counts = np.unique(
            own[a[inside]] * len(lines) + own[b[inside]], return_inverse=True, return_counts=True
        )
        sides = np.column_stack(np.divmod(pairs, len(lines)))
        shapes, place = lines.lengths[sides], np.zeros(width, np.int64)
        place[lines.cols] = np.arange(len(lines.cols)) - lines.indptr[lines.rows]
        full = np.flatnonzero(2 * counts >= shapes.prod(axis=1) - shapes.min(axis=1))
        is_old, parts = np.ones(len(data), bool), []
        for shape, some in alike(shapes[full]):
            number = np.full(len(pairs), -1)
            number[full[some]] = np.arange(len(some))
            terms, owners = inside[number[block] >= 0], number[block][number[block] >= 0]
            tops, lefts = (lines[side].cols.reshape(len(some), -1) for side in sides[full[some]].T)
            cells = np.zeros((len(some), *shape))
            cells[owners, place[a[terms]], place[b[terms]]] = data[terms]
            cells[share_a_line(tops[:, :, None], lefts[:, None, :])] = np.inf
            cells, floors, by_top, by_left = _reduce_blocks(cells, step)
            is_taken = np.count_nonzero(cells, axis=(1, 2)) <= _MOST_FILL * counts[full[some]]
            offset += float(floors[is_taken].sum())
            for bits, shifts in ((tops, by_top), (lefts, by_left)):
                linear += np.bincount(bits[is_taken].ravel(), shifts[is_taken].ravel(), width)
            is_old[terms[is_taken[owners]]] = False
            which, i, j = np.nonzero((cells != 0) & is_taken[:, None, None])
            parts.append((tops[which, i], lefts[which, j], cells[which, i, j]))
        first, second, data = map(
            np.concatenate, zip((first[is_old], second[is_old], data[is_old]), *parts, strict=True)
        )
    upper = csr_array((data, (np.minimum(first, second), np.maximum(first, second))), (width, width))
    return Quadratic(offset, linear, upper)


def _reduce_blocks(cells: Array, step: float) -> tuple[Array, Array, Array, Array]:
    """Splits matrices into a rest that is never negative, a constant, and a part for each row and each column.

    Infinite cells do not matter, and come back as 0. Means go first, since they remove a toll on each row or column
    whatever else is there. Then rows and columns give up half of their least cell at a time, so that neither side takes
    all: the order of two lines is an accident, and a bit has blocks on both sides.
    """
    matters = np.isfinite(cells)
    size = np.abs(cells).max(axis=(1, 2), keepdims=True, where=matters, initial=0)

    def find_least(axis: int | tuple[int, int]) -> Array:
        return np.where((least := cells.min(axis=axis, keepdims=True)) < np.inf, least, 0)

    def find_mean(axis: int) -> Array:
        totals = cells.sum(axis=axis, keepdims=True, where=matters)
        return np.asarray(totals / np.maximum(matters.sum(axis=axis, keepdims=True), 1))

    def take(part: Array, amounts: Array) -> None:
        amounts = _round_down(amounts, step)
        np.subtract(cells, amounts, out=cells)
        part += amounts

    floors, by_row, by_column = 0 * size, 0 * find_least(2), 0 * find_least(1)
    rounds = _ROUNDS if cells.size <= _MANY_COUPLERS else 1
    for _ in range(rounds - 1):
        take(by_row, find_mean(2))
        take(by_column, find_mean(1))
    take(floors, find_least((1, 2)))
    for _ in range(rounds):
        rows, columns = find_least(2) / 2, find_least(1) / 2
        take(by_row, rows)
        take(by_column, columns)
    take(by_row, find_least(2))
    take(by_column, find_least(1))
    cells[~matters] = 0
    return cells if step else without_dust(cells, 64 * size), floors[:, 0, 0], by_row[:, :, 0], by_column[:, 0]
