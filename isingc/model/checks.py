"""Checks that a value stays where an operation is defined."""

from collections.abc import Callable

import numpy as np

from isingc.errors import ModelError
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds
from isingc.lowering.reachable_values import element_values


def _always(x: Op, test: Callable[[Numbers], Array], whole: bool) -> bool:
    """Whether every value passes a test that holds on an interval. Where bounds are too loose, values are listed."""

    def passes(values: Numbers) -> bool:
        return bool(np.all(test(values))) and not (whole and (values.den != 1 or not values.is_exact))

    if not x.size or passes(bounds(x)):
        return True
    listed = None if x.is_constant or x.is_inexact else element_values(x)
    return listed is not None and passes(listed.reduced())


def _span(x: Op) -> str:
    limits = bounds(x)
    lo, hi = limits.moved(lambda data: np.array([data.min(), data.max()])).plain().tolist()
    kind = "" if limits.den == 1 and limits.is_exact else ", not only whole numbers"
    return f"is {lo}" if lo == hi else f"can take values in {lo}..{hi}{kind}"


def check_boolean(x: Op, user: str) -> Op:
    if not _always(x, lambda values: (values.data >= 0) & (values.data <= 1), whole=True):
        is_spin = bool(np.isin(bounds(x).plain(), (-1, 1)).all())
        raise ModelError(
            f"{user} takes values of 0 or 1, but this {_span(x)}",
            hint="for spins, XNOR is `a * b`, and `s > 0` gives a bit" if is_spin else "compare it, as in `x >= 1`",
        )
    return x


def check_index(index: Op, length: int) -> Op:
    if length < 1:
        raise ModelError("an axis with no elements cannot be indexed")
    if not _always(index, lambda values: (values.data >= 0) & (values.data <= (length - 1) * values.den), whole=True):
        raise ModelError(
            f"an index here must be an integer in 0..{length - 1}, but this {_span(index)}",
            hint=f"narrow its variables, or use `clip(k, 0, {length - 1})`",
        )
    return index


def check_domain(x: Op, function: str) -> None:
    if function == "log" and not _always(x, lambda values: values.data > 0, whole=False):
        raise ModelError(f"`log` is undefined at 0 and below, but this {_span(x)}", hint="add an offset, or `clip` it")
    if function == "sqrt" and not _always(x, lambda values: values.data >= 0, whole=False):
        raise ModelError(f"`sqrt` is undefined below 0, but this {_span(x)}", hint="use `relu` or `abs` first")
