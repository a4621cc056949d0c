"""Makes an index, or the argument of `log` or `sqrt`, safe to compute everywhere.

A value that may leave its domain is replaced there by one that is inside, so that every op stays total and no later
stage meets an undefined value. The op that does so carries a `Guard`. Once the program is complete, `undefined.py`
proves that no replaced value can reach an answer, or refuses the program.
"""

from fractions import Fraction

from isingc.errors import ModelError
from isingc.ir.op import Guard, Op, bounds, constant, positions
from isingc.model.arithmetic import const, gather
from isingc.model.arranging import broadcast, chosen, paired
from isingc.model.checks import Domain, describe_span, is_always_in
from isingc.model.context import may_be_guarded
from isingc.model.ordering import extreme, floor


def guarded(result: Op, outside: Op, value: Op, problem: str, hint: str | None) -> Op:
    """`result`, marked as undefined where `outside` is 1, because of what `value` is there."""
    if outside.is_constant and not may_be_guarded.get() and constant(outside).data.all():
        raise ModelError(f"{problem}, but this {describe_span(value)}")
    marked = gather((result,), positions(result.shape))
    marked.guard = Guard(broadcast(outside, result.shape), broadcast(value, result.shape), problem, hint)
    marked.is_partial = True
    return marked


def _at_least(x: Op, least: Fraction | int) -> Op:
    limits = bounds(x)
    return x if limits.data.min() >= least * limits.den else extreme(paired(x, const(least)), largest=True)


def guard_index(index: Op, length: int) -> Op:
    """A whole number in 0..length-1, which is the index wherever that is one."""
    if length < 1:
        raise ModelError("an axis with no elements cannot be indexed")
    domain, problem = Domain(last=length - 1), f"an index here must be an integer in 0..{length - 1}"
    if index.is_inexact:
        raise ModelError(f"{problem}, but this {describe_span(index)}", hint="round it down with `// 1`")
    if is_always_in(index, domain, quickly=True):
        return index
    safe = _at_least(index if bounds(index).den == 1 else floor(index), 0)
    if bounds(safe).data.max() >= length:
        safe = extreme(paired(safe, const(length - 1)), largest=False)
    hint = f"keep it in range with a `require` or a `where`, or use `clip(k, 0, {length - 1})`"
    return guarded(safe, domain.outside(index), index, problem, hint)


def positive(x: Op, outside: Op) -> Op:
    """`x` where it is above 0, and something above 0 where `outside` is 1."""
    if x.is_curved:  # it has no least positive value
        return chosen(outside, const(1), x)
    return _at_least(x, Fraction(1, bounds(x).den))


def guard_argument(x: Op, function: str) -> Op:
    """An argument at which the function is defined, and which is `x` wherever that is one."""
    if function not in ("log", "sqrt"):
        return x
    domain = Domain(has_zero=function == "sqrt")
    if is_always_in(x, domain, quickly=True):
        return x
    outside, hint = domain.outside(x), "keep it in range with a `require` or a `where`"
    if function == "log":
        return guarded(positive(x, outside), outside, x, "`log` is undefined at 0 and below", hint)
    return guarded(_at_least(x, 0), outside, x, "`sqrt` is undefined below 0", hint)
