"""Checks that a value always lies in a domain."""

from dataclasses import dataclass

import numpy as np

from isingc.errors import ModelError
from isingc.ir import ops
from isingc.ir.numbers import Numbers
from isingc.ir.op import Op, bounds
from isingc.model.arithmetic import add, const, negate, reshaped, subtract
from isingc.model.context import here
from isingc.model.counterexamples import find_counterexample
from isingc.model.value_sets import possible_values


@dataclass(frozen=True)
class Domain:
    """The numbers from 0 up, or some of them."""

    has_zero: bool = True
    last: int | None = None  # if given, only the whole numbers up to this

    def holds(self, values: Numbers) -> bool:
        """Whether it has all the numbers of the values' grid from the least of them to the greatest."""
        if self.last is not None and not (values.is_exact and values.den == 1 and (values.data <= self.last).all()):
            return False
        return bool((values.data >= 0 if self.has_zero else values.data > 0).all())

    def outside(self, x: Op) -> Op:
        """1 for each element that is not in the domain."""
        from isingc.model.ordering import compare_with_zero, floor  # which checks its own operands here

        faults = compare_with_zero(negate(x), ">" if self.has_zero else ">=")
        if self.last is None:
            return faults
        faults = add(faults, compare_with_zero(subtract(x, const(self.last)), ">"))
        if x.is_inexact or bounds(x).den > 1:
            faults = add(faults, compare_with_zero(subtract(x, floor(x)), "!="))
        return ops.Compare((faults,), x.shape, here(), ">")


def is_always_in(x: Op, domain: Domain, quickly: bool = False) -> bool:
    """Whether that is proved with no help from the requirements. `quickly` leaves out the costly methods."""
    if not x.size:
        return True
    if x.is_inexact and domain.last is not None:
        return False
    if domain.holds(bounds(x)):
        return True
    if (values := possible_values(x)) and domain.holds(values):
        return True
    return find_counterexample(reshaped(domain.outside(x), (x.size,)), quickly=quickly) is None


def describe_span(x: Op) -> str:
    """What values the op takes, to follow "this" in a message."""
    limits = bounds(x)
    lo, hi = limits.moved(lambda data: np.array([data.min(), data.max()])).plain().tolist()
    kind = "" if limits.den == 1 and limits.is_exact else ", not only whole numbers"
    return f"is {lo}" if lo == hi else f"can take values in {lo}..{hi}{kind}"


_BOOLEAN = Domain(last=1)


def check_boolean(x: Op, user: str) -> Op:
    """`x`, if it is always 0 or 1."""
    if not (type(x) is ops.Compare or is_always_in(x, _BOOLEAN)):
        is_spin = bool(np.isin(bounds(x).plain(), (-1, 1)).all())
        raise ModelError(
            f"{user} takes values of 0 or 1, but this {describe_span(x)}",
            hint="for spins, XNOR is `a * b`, and `s > 0` gives a bit" if is_spin else "compare it, as in `x >= 1`",
        )
    return x
