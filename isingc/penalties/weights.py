"""What each gadget can gain by breaking. Any weight above its bound is sound.

Take any state that breaks some gadgets; each of them costs at least its weight. There is a better state:

**Global rule.** Let L bound the objective over all states of the bits, broken ones too, and let U be the objective of
some feasible assignment. If a broken gadget weighs more than U - L, that assignment is better. Parts of the model that
share no bit are separate models, each with its own U and L.

Otherwise only gadgets under the rules below are broken, and the state can be repaired:

**Local rule.** No constraint depends on the gadget's bits. Give each broken encoding a value, and recompute every gate.
Only bits downstream of broken gadgets change, and each moves the objective by at most its largest flip cost.

**Packing rule.** The constraint reads only declared lone bits that no gate reads, and each can be moved in a direction
that hurts no constraint. Each such move takes the form at least 1 closer to its range, and costs at most a flip cost.

**Path rule.** In a state machine no edge has a negative cost. Follow set edges from the start. If they lead to the end,
drop all others. If they stop at a node, its gadget is broken: finish the path greedily from there.

**Permutation rule.** See `permutations`.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from isingc.circuit.affine import offsets, reduce_runs
from isingc.circuit.bits import cube
from isingc.circuit.circuit import Circuit, Walk
from isingc.circuit.gates import Constraint, Gate
from isingc.errors import LimitError, ModelError
from isingc.ir.numbers import Array
from isingc.ir.op import bounds
from isingc.penalties.assembly import Quadratic
from isingc.penalties.gadget import Gadget, Penalty
from isingc.penalties.incumbent import incumbent
from isingc.penalties.permutations import permutation_bounds

_MOST_SEPARATED_TERMS = 200_000
_MOST_ENUMERATED_WIDTH, _MOST_ENUMERATED_GROUPS = 6, 512


def weight_bounds(circuit: Circuit, gadgets: list[Gadget], penalty: Penalty, objective: Quadratic) -> Array:
    """One for each item of each gadget, in the units of `objective`. `penalty` is that of all the items."""
    count = sum(gadget.count for gadget in gadgets)
    if not count or not (objective.linear.any() or objective.upper.nnz):
        return np.zeros(count)
    if circuit.walk:
        return _greedy_completions(circuit.walk, objective.linear)
    if (found := permutation_bounds(circuit, gadgets, objective)) is not None:
        return found
    local = np.concatenate(_local_bounds(circuit, gadgets, objective))
    if 16 * local.max() <= np.abs(objective.linear).sum() + np.abs(objective.upper.data).sum():
        return local  # the global rule would hardly ever be tighter, and it is the costly one
    return np.asarray(np.minimum(local, _global_bounds(circuit, penalty, objective, count)))


def _greedy_completions(walk: Walk, costs: Array) -> Array:
    order = np.lexsort((costs, walk.tail))
    cheapest = order[offsets(np.bincount(walk.tail))[:-1]]
    completion = np.zeros(len(cheapest) + 1)
    for step in reversed(range(len(walk.entries))):
        edges = cheapest[walk.step[cheapest] == step]
        completion[walk.tail[edges]] = costs[edges] + completion[walk.head[edges]]
    return completion[:-1].clip(max=completion[0])  # the global rule: L is 0, and U the greedy path's cost


@np.errstate(over="ignore")  # along a long recurrence, weight_bounds grow to infinity
def _local_bounds(circuit: Circuit, gadgets: list[Gadget], objective: Quadratic) -> list[Array]:
    """Infinite where only the global rule applies."""
    least, most = objective.flip_costs()
    downstream = np.zeros(len(least))  # what a change of each bit can do through the gates that read it
    is_read = np.zeros(len(least), bool)
    for gate in circuit.gates:
        is_read[gate.inputs.cols] = True
    packing = _packing_costs(circuit, is_read, least, most)
    for constraint in circuit.constraints:
        downstream[constraint.inputs.cols], is_read[constraint.inputs.cols] = np.inf, True
    own, result = np.maximum(-least, most), []
    for gadget in reversed(gadgets):
        source = gadget.source
        if isinstance(source, Constraint):
            forms = source.inputs
            combine = np.maximum if gadget.is_graded else np.add
            result.append(reduce_runs(combine, packing[forms.cols], forms.indptr))
        elif isinstance(source, Gate):
            result.append((own[source.bits] + downstream[source.bits]).sum(axis=1))
            np.add.at(downstream, source.inputs.cols, result[-1][source.readers])
        else:
            assert gadget.bits is not None
            bound, alone = (own[gadget.bits] + downstream[gadget.bits]).sum(axis=1), ~is_read[gadget.bits].any(axis=1)
            if alone.any():
                bound[alone] = np.minimum(
                    bound[alone], _encoding_bounds(gadget.kind, gadget.bits[alone], objective, least, most)
                )
            result.append(bound)
    return result[::-1]


def _packing_costs(circuit: Circuit, is_read: Array, least: Array, most: Array) -> Array:
    """For each bit, what its helpful move can cost; infinite if it has none."""
    pool = circuit.pool
    helps_set, helps_clear, is_barred = np.zeros((3, len(least)), bool)
    for each in circuit.constraints:
        forms = each.inputs
        wants_more, wants_less = (
            np.repeat(side, forms.lengths) for side in (each.lo > each.least, each.hi < each.most)
        )
        # The range must hold the form's very end: then moving every bit meets it, and no move overshoots.
        lo, hi = forms.extremes()
        is_open = np.where(each.lo > each.least, each.hi >= hi, each.lo <= lo) & (not each.excludes)
        is_barred[forms.cols[(wants_more & wants_less) | ~np.repeat(is_open, forms.lengths)]] = True
        rises = (forms.coef.data > 0) == wants_more
        helps_set[forms.cols[rises]], helps_clear[forms.cols[~rises]] = True, True
    bits = np.arange(len(least))
    is_barred |= (helps_set & helps_clear) | is_read | (pool.width[bits] > 1) | ~pool.are_declared(bits)
    return np.where(is_barred, np.inf, np.maximum(np.where(helps_set, most, -least), 0))


def _encoding_bounds(kind: str, groups: Array, objective: Quadratic, least: Array, most: Array) -> Array:
    """For groups that only the objective reads, which can be repaired one at a time and changing nothing else."""
    count, width = groups.shape
    if width > _MOST_ENUMERATED_WIDTH or count > _MOST_ENUMERATED_GROUPS:
        if kind != "one-hot":
            return np.full(count, np.inf)
        # With no bit set, set the cheapest; with several, clear any. Either takes at least 1 off the penalty.
        return np.asarray(np.maximum(np.maximum(most[groups].min(axis=1), (-least[groups]).max(axis=1)), 0))
    states = cube(width)
    faults = (states.sum(axis=1) - 1) ** 2 if kind == "one-hot" else (states[:, 1:] > states[:, :-1]).sum(axis=1)
    moves = states[faults == 0][None] - states[faults > 0][:, None]
    couplers, result = (objective.upper + objective.upper.T).tocsr(), []
    for bits in groups:
        rows = couplers[bits]
        inner, outer = rows[:, bits].toarray(), rows[:, np.setdiff1d(rows.indices, bits)].toarray()
        own = states @ objective.linear[bits] + ((states @ inner) * states).sum(axis=1) / 2
        worst = own[faults == 0][None] - own[faults > 0][:, None] + np.maximum(moves @ outer, 0).sum(axis=2)
        result.append((worst.min(axis=1) / faults[faults > 0]).max())
    return np.maximum(result, 0)


def _global_bounds(circuit: Circuit, penalty: Penalty, objective: Quadratic, count: int) -> Array:
    upper, width = objective.upper, len(objective.linear)
    part_of_bit, part_of_item = _parts(penalty, upper, count, width)
    parts = int(max(part_of_bit.max(), part_of_item.max())) + 1

    def by_part(values: Array) -> Array:
        return np.bincount(part_of_bit, values, parts)

    # A negative coupler is at least a share of its two linear terms: ab <= (a + b) / 2. A positive one is at least 0.
    negative, positive = (objective.over_couplers(side(upper.data, 0)) / 2 for side in (np.minimum, np.maximum))
    lowest = by_part(np.minimum(objective.linear + negative, 0))
    highest = by_part(np.maximum(objective.linear + positive, 0))
    levels = incumbent(circuit.program)
    if levels is not None:
        highest = by_part(objective.shares(circuit.run(levels[:, None])[:width, 0]))
    elif circuit.program.objective is not None:
        with suppress(LimitError, ModelError):  # bounds are exact, and the objective's floats need not allow that
            ends = bounds(circuit.program.objective).floats() * (circuit.objective_den or 1)
            worst = (-ends[0] if circuit.program.maximize else ends[-1]) - objective.offset
            highest = np.fmin(highest, worst - (lowest.sum() - lowest))
    return np.asarray(np.maximum(highest - lowest, 0)[part_of_item])


def _parts(penalty: Penalty, upper: Any, count: int, width: int) -> tuple[Array, Array]:
    """Numbers for the bits and for the items, equal where they are connected. Large models count as one part."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    sides = penalty.left, penalty.right
    if upper.nnz + sum(len(side.cols) for side in sides) > _MOST_SEPARATED_TERMS:
        return np.zeros(width, np.int64), np.zeros(count, np.int64)
    couplers = coo_array(upper)
    starts = np.concatenate([couplers.row, *(side.cols for side in sides)])
    ends = np.concatenate([couplers.col, *(width + penalty.owners[side.rows] for side in sides)])
    links = coo_array((np.ones(len(starts)), (starts, ends)), (width + count, width + count))
    labels = connected_components(links, directed=False)[1]
    return labels[:width], labels[width:]
