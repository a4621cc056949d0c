"""The values of forms that read few groups, in every valid state of those groups."""

import math

import numpy as np

from isingc.circuit.affine import Affine, alike, distinct_keys, first_of_runs, offsets
from isingc.circuit.bits import Bits
from isingc.errors import LimitError
from isingc.ir.numbers import Array, Numbers
from isingc.limits import MAX_TERMS


def check_cells(cells: int) -> None:
    if cells > MAX_TERMS:
        raise LimitError(f"this needs tables of {cells:,} entries, and the limit is {MAX_TERMS:,}")


def on_grid(pool: Bits, forms: Affine, groups: Array) -> Numbers:
    """The values (rows, arity, *levels) of each row's forms in every valid state of its like groups."""
    count, arity = len(groups), len(forms) // len(groups)
    check_cells(len(forms) * math.prod(pool.levels(groups[0]).tolist()))
    rows, firsts = forms.rows, pool.first[forms.cols]
    total = forms.const.reshape(count, arity, *[1] * groups.shape[1])
    for axis, group in enumerate(groups[0].tolist()):
        is_wall = not pool.is_one_hot[group]
        terms = np.flatnonzero(firsts == groups[rows // arity, axis])
        dense = np.zeros((len(forms), pool.width[group] + is_wall), forms.coef.data.dtype)
        dense[rows[terms], forms.cols[terms] - firsts[terms] + is_wall] = forms.coef.data[terms]
        values = Numbers(dense, forms.den)
        values = values.summed(lambda data: data.cumsum(axis=1), dense.shape[1]) if is_wall else values
        total = total + values.reshape(count, arity, *[1] * axis, -1, *[1] * (groups.shape[1] - axis - 1))
    return total


def narrow_rows(pool: Bits, forms: Affine, count: int, most: int) -> list[tuple[Array, Array]]:
    """Batches (rows, their groups) of the rows that read at most `most` groups. A batch's groups are alike."""
    arity = len(forms) // max(count, 1)
    keys = ((forms.rows // max(arity, 1)) << 32) + pool.first[forms.cols]
    keys = keys[first_of_runs(keys)] if arity == 1 else distinct_keys(keys)
    counts = np.bincount(keys >> 32, minlength=count)
    starts, batches = offsets(counts), []
    for number in range(most + 1):
        if not len(rows := (counts == number).nonzero()[0]):
            continue
        groups = keys[starts[rows, None] + np.arange(number)] & 0xFFFFFFFF
        for _, like in alike(2 * pool.width[groups] + pool.is_one_hot[groups]):
            batches.append((rows[like], groups[like]))
    return batches
