"""Where a monotone function crosses a value: the threshold that a comparison moves onto its argument."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb

from isingc.ir import balls
from isingc.ir.curves import CURVES
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds
from isingc.ir.true_values import drift


def find_cuts(core: Op, steps: Sequence[tuple[str, Array | None]], values: Array, strict: bool) -> Numbers:
    """For each value, the least point of the core's grid at which the function reaches it (exceeds it, if `strict`).

    The function is `steps`, innermost first. Where it falls, the point is one of `-core`.
    """
    limits, kinds = bounds(core), [kind for kind, _ in reversed(steps)]
    beyond = limits.peak + 1
    margin = drift(core).moved(lambda data: data.max(initial=0)).fractions().item() if core.is_curved else 0

    def cut(value: Fraction, *amounts: Fraction) -> int:
        crossing = _cross(value, kinds, amounts, strict)
        if isinstance(crossing, bool):
            return -beyond if crossing else beyond
        scaled = (crossing + balls.of_fraction(margin if strict else -margin)) * limits.den
        if abs(scaled) > beyond:
            return beyond * balls.sign(scaled)
        return balls.floor(scaled) + 1 if strict else -balls.floor(-scaled)

    grids = np.broadcast_arrays(values, *(0 if amount is None else amount[..., None] for _, amount in reversed(steps)))
    rows = zip(*(grid.ravel().tolist() for grid in grids), strict=True)
    # A ball narrower than this would tell an irrational amount from the decimal that stands for it.
    extra_bits = 0 if beyond.bit_length() < balls.TIE_BITS // 2 else beyond.bit_length()
    cuts = [balls.settle(partial(cut, *row), extra_bits) for row in rows]
    return Numbers(np.array(cuts, object).reshape(grids[0].shape), limits.den).narrowed()


def _cross(value: Fraction, kinds: Sequence[str], amounts: Sequence[Fraction], strict: bool) -> arb | bool:
    """Undoes the steps, outermost first. True or False if the function always or never passes the value."""
    y, rises = balls.of_fraction(value), True
    for kind, amount in zip(kinds, amounts, strict=True):
        if kind == "add":
            y -= balls.of_fraction(amount)
        elif kind == "multiply":
            y, rises = y / balls.of_fraction(amount), rises == (amount > 0)
        elif kind in ("max", "min"):
            # A limit on the far side of the value decides the comparison alone; otherwise it changes nothing.
            side = balls.sign(balls.of_fraction(amount) - y)
            is_above = side > 0 if side else rises != strict
            if is_above == (kind == "max"):
                return is_above == rises
        else:
            curve = CURVES[kind]
            side = 1 if curve.least is None else balls.sign(y - curve.least)
            if side < 0 or (side == 0 and kind != "sqrt"):
                return rises
            if curve.greatest is not None and balls.sign(y - curve.greatest) >= 0:
                return not rises
            y = curve.invert(y)
    return y if rises else -y
