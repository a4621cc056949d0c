"""Signs that a row of a table adds up the others. They lead to a question, and never to dropping the row."""

import re
from collections.abc import Sequence

import numpy as np

from isingc.formats.data.sheet import Row
from isingc.ir.numbers import FLOAT64_EXACT, Array

_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_SMALL = 10  # sums below this come about by chance, as in the last row of a truth table
_SURE_SUBTOTALS = 4  # so many in a row are no chance, whatever follows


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
            is_telling &= not is_counting[is_telling].all()
            is_telling &= (np.abs(total) >= _SMALL) | (is_telling.sum() > 1)
        # Beside a sum there may be a mean. Two terms, or one column among many, are too little to go by.
        is_partial = has_names and (is_telling & (terms > 2)).any() and 4 * is_telling.sum() >= len(total)
        is_mean = has_names & (np.abs(others.mean(axis=0) - total) <= 0.0051 * np.minimum(np.abs(total), 1))
        if is_partial or (is_telling.any() and (is_sum | is_rounded | is_mean).all()):
            return row, "it is the sum of the other rows"
    place = _find_subtotal(values) if has_names else None
    return (
        None
        if place is None
        else (items[place], "it is the sum of the rows above it, and a later row is such a sum too")
    )


def _find_subtotal(values: Array) -> int | None:
    """The first of several rows that each add up those since the last. One more row, a grand total, may follow."""
    places, start = list[int](), 0
    while len(places) < _SURE_SUBTOTALS and len(values) - start > 1:
        rest = values[start:]
        is_sum = np.isclose(np.cumsum(rest[:-1], axis=0), rest[1:], rtol=1e-12, atol=0).all(axis=1)
        is_sum &= np.cumsum(rest[:-1].any(axis=1)) > (0 if places else 1)  # a later group may have just one item
        if not is_sum.any():
            return None
        places.append(start + 1 + int(is_sum.argmax()))
        start = places[-1] + 1
    has_grand_total = start < len(values) and np.allclose(values[places].sum(axis=0), values[-1], rtol=1e-12, atol=0)
    is_twice = len(places) > 1 and np.abs(values[places]).max() >= _SMALL
    return places[0] if places and (is_twice or has_grand_total) else None
