"""Makes an index, or the argument of `log` or `sqrt`, safe to compute everywhere.

A value that may leave its domain is replaced there by one that is inside, so that every op stays total and no later
stage meets an undefined value. The op that does so carries a `Guard`. Once the program is complete, `undefined.py`
proves that no replaced value can reach an answer, or refuses the program.
"""

from fractions import Fraction

from isingc.errors import ModelError
from isingc.ir.op import Guard, Op, bounds, constant, positions
from isingc.model.arithmetic import const, gather, subtract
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
    return guard_padded_index(index, length, 0)[0]


def guard_padded_index(index: Op, length: int, most_padding: int) -> tuple[Op, range]:
    """A safe index into an axis that has been padded, and the range of the old positions that the new axis spans.

    Clipping an index takes gates. Padding a constant table takes none, so that is done if it needs few entries.
    """
    if length < 1:
        raise ModelError("an axis with no elements cannot be indexed")
    domain, problem = Domain(last=length - 1), f"an index here must be an integer in 0..{length - 1}"
    if index.is_inexact:
        raise ModelError(f"{problem}, but this {describe_span(index)}", hint="round it down with `// 1`")
    if is_always_in(index, domain, quickly=True):
        return index, range(length)
    safe = index if bounds(index).den == 1 else floor(index)
    lo, hi = int(bounds(safe).data.min()), int(bounds(safe).data.max())
    span = range(min(lo, 0), max(hi + 1, length))
    if span.stop - span.start - length <= most_padding:
        safe = subtract(safe, const(lo)) if lo < 0 else safe
    else:
        safe, span = _at_least(safe, 0), range(length)
        safe = extreme(paired(safe, const(length - 1)), largest=False) if hi >= length else safe
    hint = f"keep it in range with a `require` or a `where`, or use `clip(k, 0, {length - 1})`"
    return guarded(safe, domain.outside(index), index, problem, hint), span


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
