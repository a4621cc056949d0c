"""Rows that differ only in which bits they read. A search runs once for each kind, and its result is copied."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, offsets, reduce_runs
from isingc.circuit.reach import States
from isingc.ir.numbers import Array
from isingc.lowering.builder import Builder

_ENUMERATIONS_PER_KIND = 4  # what listing and copying one kind costs, in units of one listing


class Twins(NamedTuple):
    rows: Array
    bits: Array  # for each row, those of the whole groups that it reads
    states: States  # of the first row's bits, taken as free


def find_twins(builder: Builder, forms: Affine, settings: Array) -> Iterator[Twins]:
    """The kinds of row whose weights a search could shrink, commonest first, for as long as the budget lasts.

    Rows are of one kind if they have the same coefficients on like groups, and the same row of `settings`.
    """
    pool, cols = builder.pool, forms.cols
    if not builder.options.tables or forms.coef.peak <= 1 or not builder.budget.left("fitting"):
        return
    if builder.budget.left("enumeration") < _ENUMERATIONS_PER_KIND:
        return
    firsts = pool.first[cols]
    opens_group = np.diff(firsts, prepend=-1) != 0
    opens_group[forms.indptr[:-1][forms.lengths > 0]] = True
    groups, log_states = (reduce_runs(np.add, opens_group * x, forms.indptr) for x in (1, np.log2(pool.levels(firsts))))
    is_heavy = reduce_runs(np.maximum, abs(forms.coef.data) > 1, forms.indptr)
    rows = np.flatnonzero(is_heavy & (groups > 2) & (log_states <= np.log2(builder.options.table_rows)))
    shapes = (((cols - firsts) << 32) + pool.width[cols]) * 4 + 2 * pool.is_one_hot[cols] + opens_group
    keys = Affine(forms.indptr, shapes, forms.coef, forms.const)[rows].keys()
    kinds = defaultdict(list)
    for row, key, setting in zip(rows.tolist(), keys, settings[rows].tolist(), strict=True):
        kinds[key, *setting].append(row)
    for members in sorted(kinds.values(), key=len, reverse=True):
        if not builder.budget.spend("enumeration", _ENUMERATIONS_PER_KIND):
            return
        own = firsts[forms.indptr[members][:, None] + np.arange(forms.lengths[members[0]])]
        own = own[:, np.diff(own[0], prepend=-1) != 0]
        bits = pool.members(own.ravel()).reshape(len(members), -1)
        yield Twins(np.array(members), bits, States(bits[0], pool.grid(own[0])))


def copy_forms(forms: Affine, old: Array, new: Array) -> Affine:
    """For each row of `new`, the forms with those bits in place of the rising `old` ones."""
    again = np.tile(np.arange(len(forms)), len(new))
    cols = new[:, np.searchsorted(old, forms.cols)].ravel()
    return Affine(offsets(forms.lengths[again]), cols, forms[again].coef, forms.const[again])
