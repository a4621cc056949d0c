"""Unknown indexes."""

import math

import numpy as np

from isingc.circuit.affine import Affine, item_rows
from isingc.circuit.encodings import group_indicators
from isingc.circuit.grids import narrow_rows, on_grid
from isingc.ir.numbers import Numbers
from isingc.ir.ops import Lookup
from isingc.lowering.builder import Builder
from isingc.lowering.products import multiply
from isingc.lowering.staircases import normalised, walls


def indicators(builder: Builder, indexes: Affine, length: int) -> Affine:
    """For each index and each of 0..length-1, a form that is 1 where they are equal and 0 elsewhere."""
    pool, count = builder.pool, len(indexes)
    parts, is_left = [], np.ones(count, bool)
    for rows, groups in narrow_rows(pool, indexes, count, 1):
        at_level = group_indicators(pool, groups[:, 0]) if groups.size else Affine.constants(np.ones_like(rows))
        values = np.clip(on_grid(pool, indexes[rows], groups).floor().data, 0, length - 1).reshape(len(rows), -1)
        owners = (np.arange(len(rows))[:, None] * length + values.astype(np.int64)).ravel()
        parts.append((rows, at_level.summed(owners, len(rows) * length)))
        is_left[rows] = False
    rest = np.flatnonzero(is_left)
    if len(rest):
        cuts = Numbers(np.tile(np.arange(length + 1), (len(rest), 1)))
        limits = Numbers(np.tile([0, length - 1], (len(rest), 1)))
        places = (np.arange(len(rest))[:, None] * (length + 1) + np.arange(length)).ravel()
        if length == 2:  # the index is its own indicator
            picked = np.repeat(rest, 2)
            parts.append((rest, indexes[picked] * np.tile([-1, 1], len(rest)) + np.tile([1, 0], len(rest))))
        else:
            reached = walls(builder, normalised(builder, indexes[rest], cuts, limits))
            parts.append((rest, reached[places] - reached[places + 1]))
    return Affine.assembled([(item_rows(rows, length), forms) for rows, forms in parts])


def look_up(builder: Builder, op: Lookup, table: Affine, indexes: list[Affine], in_objective: bool) -> Affine:
    """Settles one index at a time. Elements that agree on the indexes so far share a *node*."""
    bases, node = np.unique(op.base.ravel(), return_inverse=True)
    options = op.candidates(bases)  # for each node, the rows of `table` that are still in play
    for number, (index, pick, length) in enumerate(zip(indexes, op.picks, op.lengths, strict=True)):
        keys, node = np.unique(node * len(index) + pick.ravel(), return_inverse=True)
        parents, picked = np.divmod(keys, len(index))
        others = math.prod(op.lengths[number + 1 :])
        rows = options.reshape(-1, length, others)[parents].transpose(0, 2, 1)
        chosen = np.broadcast_to(picked[:, None, None] * length + np.arange(length), rows.shape)
        count, is_last = len(keys) * others, number == len(indexes) - 1
        left, right = indicators(builder, index, length)[chosen.ravel()], table[rows.ravel()]
        table = multiply(builder, left, right, np.repeat(np.arange(count), length), count, in_objective and is_last)
        options = np.arange(count)
    return table[node]
