"""Signs that a row of a table adds up the others. They lead to a question, and never to dropping the row."""

import re
from collections.abc import Sequence

import numpy as np

from isingc.formats.data.sheet import Row
from isingc.ir.numbers import FLOAT64_EXACT, Array

_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_SMALL = 10  # sums below this come about by chance, as in the last row of a truth table


def find_named_total(items: Sequence[Row], names: int | None) -> tuple[Row, str] | None:
    """A row whose name gives it away, and why. `names` is the column that names the items, if one does."""
    for row in items[1:]:
        if _TOTAL.fullmatch(name := row.cells[names or 0]):
            return row, f"its name is `{name}`"
    is_unnamed = [] if names is None else [not row.cells[names] for row in items]
    if sum(is_unnamed) == 1 and is_unnamed[-1]:
        return items[-1], "it is the only row without a name"
    return None


def find_summed_total(items: Sequence[Row], values: Array, has_names: bool) -> tuple[Row, str] | None:
    """The first or the last row, if it is the sum of the others. That finds a total in any language."""
    if len(items) < 3 or not (np.abs(values) < FLOAT64_EXACT).all():
        return None
    values = values.astype(float)
    for row, total, others in (items[-1], values[-1], values[:-1]), (items[0], values[0], values[1:]):
        terms, misses = np.count_nonzero(others, axis=0), np.abs(others.sum(axis=0) - total)
        is_sum = misses <= 1e-12 * np.abs(others).sum(axis=0)
        # A spreadsheet saves what it shows, so a total of rounded amounts may be a cent or two out.
        is_rounded = (
            (terms > 2) & (others % 1 != 0).any(axis=0) & (misses <= np.minimum(0.0051 * terms, 1e-3 * np.abs(total)))
        )
        is_telling = (terms > 1) & (is_sum | is_rounded)
        if not has_names:
            is_counting = (terms == 2) & (others[-1] == 2 * others[0])  # 10, 20, 30
            is_telling &= (np.abs(total) >= _SMALL) & ~is_counting
        # Beside a sum there may be a mean. Two terms, or one column among many, are too little to go by.
        is_partial = has_names and (is_telling & (terms > 2)).any() and 4 * is_telling.sum() >= len(total)
        if is_partial or (is_telling.any() and (is_sum | is_rounded).all()):
            return row, "it is the sum of the other rows"
    # With subtotals every item counts twice, and the first of them is the sum of all above it.
    sums = np.cumsum(values, axis=0)
    if has_names and values[-1].any() and np.allclose(sums[-2], 2 * values[-1], rtol=1e-12, atol=0):
        for k in np.flatnonzero(np.isclose(sums[1:-2], values[2:-1], rtol=1e-12, atol=0).all(axis=1))[:1]:
            return items[k + 2], "it is the sum of the rows above it, and the last row adds up such subtotals"
    return None
