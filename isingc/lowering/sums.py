"""Binary numbers that stand for wide sums. They trade bits for couplers."""

import numpy as np

from isingc.circuit.affine import Affine, offsets
from isingc.ir.numbers import Array, Numbers
from isingc.lowering.builder import Builder, is_too_wide
from isingc.lowering.carries import as_number
from isingc.lowering.digits import bit_lengths

_LEAST_SPLIT = 32  # terms; below this a clique is always smaller
_LEAST_COUNTED = 10  # terms; a count of fewer has about as many digits as it saves terms
_LEAST_COMPRESSED = 12  # terms; a shorter factor costs fewer conjunctions than its number would cost couplers
_MOST_UNSPLIT = 2_048  # terms; a longer row is two million couplers by itself
_LEAST_SAVING = 0.3  # of the couplers; the estimate is rough, and the new bits slow annealing
_MOST_SPLIT_BY_CHOICE = 768  # bits so far; a model with wide sums over more fits no chip, split or not


def _as_binary(builder: Builder, forms: Affine, caps: Array | None = None) -> Affine:
    """The same values. Given `caps`, feasible states exceed no form's least value by more than its cap."""
    factors = forms.common_factors()
    unit = (forms - forms.const).divided(factors)
    lo, hi = builder.pool.bounds(unit)
    # A number with no digits has no gadget, and its sum may belong to the very cap that bounds it to 0.
    tops = np.maximum(hi - lo if caps is None else np.minimum(hi - lo, caps // factors), 1)
    number = as_number(builder, "sum", unit - lo, tops) + lo
    return number * Numbers(factors, forms.den) + forms.const


def compress(builder: Builder, forms: Affine) -> Affine:
    """The forms, as binary numbers wherever those have far fewer terms."""
    if (
        not forms.coef.is_exact
        or forms.lengths.max(initial=0) < _LEAST_COMPRESSED
        or (is_too_wide(forms) and not builder.accepts_wide)
    ):
        return forms
    lo, hi = builder.pool.bounds(forms)
    has_lone_bits = builder.pool.width[forms.cols[np.minimum(forms.indptr[:-1], len(forms.cols) - 1)]] == 1
    is_wide = has_lone_bits & (forms.lengths >= 3 * bit_lengths((hi - lo) // np.maximum(forms.common_factors(), 1)) + 3)
    wide, narrow = np.flatnonzero(is_wide), np.flatnonzero(~is_wide)
    if not len(wide):
        return forms
    builder.note("compressed factors", len(wide))
    first: dict[bytes, int] = {}
    twins = np.array([first.setdefault(key, row) for row, key in zip(wide.tolist(), forms[wide].keys(), strict=True)])
    distinct, which = np.unique(twins, return_inverse=True)
    numbers = _as_binary(builder, forms[distinct] - forms.const[distinct])[which] + forms.const[wide]
    return Affine.assembled([(wide, numbers), (narrow, forms[narrow])])


def around_count(builder: Builder, forms: Affine) -> Affine:
    """Whole-number forms, each less its commonest coefficient times one shared count of their bits.

    Neurons with weights of -1 and +1 lose over half their terms this way.
    """
    count, width = len(forms), int(forms.lengths.max(initial=0))
    if width < _LEAST_COUNTED or len(forms.cols) != count * width:
        return forms
    cols, coef = forms.cols.reshape(count, width), forms.coef.data.reshape(count, width)
    if (cols != cols[0]).any() or builder.pool.width[cols[0]].max() > 1 or (np.abs(coef) != 1).any():
        return forms
    total, usual = Affine.weighted(cols[:1]), np.where(coef.sum(axis=1) >= 0, 1, -1)
    (key,), top = total.keys(), builder.pool.bounds(total)[1] | 1  # odd, so that only the lowest digit weighs odd
    if key not in builder.counts:
        if (coef == usual[:, None]).sum() < count * int(top[0]).bit_length() + width:
            return forms
        builder.counts[key] = as_number(builder, "count", total, top)
    builder.note("shared count", count)
    return forms + (builder.counts[key] - total)[np.zeros(count, np.int64)] * usual


def can_split(builder: Builder, forms: Affine) -> bool:
    longest, is_wanted = forms.lengths.max(initial=0), builder.options.splits_sums
    return bool(
        longest > _MOST_UNSPLIT
        or (is_wanted and longest >= _LEAST_SPLIT and builder.pool.count <= _MOST_SPLIT_BY_CHOICE)
    )


def split(builder: Builder, forms: Affine, caps: Array | None = None) -> Affine:
    """Whole-number forms, with runs of terms replaced by their sums while that saves couplers."""
    is_forced = forms.lengths.max(initial=0) > _MOST_UNSPLIT
    while can_split(builder, forms) or (is_forced and forms.lengths.max() >= _LEAST_SPLIT):
        support = len(np.unique(forms.cols))
        lengths, peak = forms.lengths, int(np.abs(forms.coef.data).max())
        width = min(16 * peak, int(caps.max()) if caps is not None else 16 * peak).bit_length()
        run = max(8, 3 * width)
        pieces = np.where(lengths >= max(_LEAST_SPLIT, 2 * run), -(-lengths // run), 0)
        # Rows over the same bits share one clique, but each would need sums of its own.
        whole = min(support**2, int((lengths**2).sum()))
        in_pieces = int((pieces * (run + width) ** 2 + np.where(pieces, 1.5 * pieces * (run + width) * width, 0)).sum())
        if not pieces.any() or (
            not is_forced and in_pieces + int((lengths[pieces == 0] ** 2).sum()) > (1 - _LEAST_SAVING) * whole
        ):
            break
        rows = forms.rows
        is_moved = pieces[rows] > 0
        piece = offsets(pieces)[rows] + (np.arange(len(rows)) - forms.indptr[rows]) * pieces[rows] // lengths[rows]
        owners = np.repeat(np.arange(len(forms)), pieces)
        parts = Affine.from_terms(piece[is_moved], forms.cols[is_moved], forms.coef[is_moved], len(owners))
        sums = _as_binary(builder, parts, None if caps is None else caps[owners]).summed(owners, len(forms))
        if len(sums.cols) >= is_moved.sum():
            break
        builder.note("split sums", np.count_nonzero(pieces))
        forms = sums + forms.only(~is_moved) + forms.const
    return forms
