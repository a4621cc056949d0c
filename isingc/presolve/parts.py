"""The variables of the presolved program. Each is a *part*: entries of one variable that have equally many levels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from isingc.circuit.affine import alike, offsets
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, Shape
from isingc.presolve.state import State

_MOST_LISTED = 256  # levels of a domain with holes, each of which takes a bit


@dataclass(frozen=True, eq=False)
class Layout:
    """The domain that each entry gets: `count` levels, a `stride` apart, or listed if the stride is 0."""

    first: Array
    stride: Array
    count: Array
    listed: dict[int, Array]
    is_exact: Array  # no hole was given up


@dataclass(frozen=True, eq=False)
class Part:
    variable: ops.Variable
    owner: str
    values: Op  # of the source's entries in `covered`, element by element
    covered: Array
    levels: Array | None = None  # (elements, count), if the part is listed
    keys: Array | None = None  # of the requirements, if its elements are one-hot rows


def lay_out(state: State) -> Layout:
    """Holes are kept where they cost nothing: in a category, between even steps, or where few values are left."""
    domains, entries = state.domains, slice(state.domains.entry_count)
    first, count = domains.lo[entries].copy(), (domains.hi - domains.lo)[entries] + 1
    stride, is_exact, listed = np.ones_like(first), np.ones(len(first), bool), {}
    owners, levels, marks = domains.marks_of(np.flatnonzero(domains.mark_base >= 0))
    is_left = (domains.hi[marks] == 1) & (domains.lo[owners] <= levels) & (levels <= domains.hi[owners])
    levels, left = levels[is_left], np.bincount(owners[is_left], minlength=len(first))
    starts, program = offsets(left), state.program
    for entry in np.flatnonzero((domains.mark_base >= 0) & (left < count)).tolist():
        own = levels[starts[entry] : starts[entry + 1]]
        gaps = np.unique(np.diff(own))
        is_category = domains.is_category[entry] or program.variables[program.owners[entry]].kind == "choice"
        is_cheap = len(own) <= (_MOST_LISTED if is_category else int(count[entry] - 1).bit_length() + 1)
        if not len(gaps) or not (len(gaps) == 1 or is_cheap) or (state.is_kept[entry] and not is_category):
            is_exact[entry] = False
        elif len(gaps) == 1:
            first[entry], stride[entry], count[entry] = own[0], gaps[0], len(own)
        else:
            stride[entry], count[entry], listed[entry] = 0, len(own), own
    return Layout(first, stride, count, listed, is_exact)


def split_variable(variable: ops.Variable, entries: Array, layout: Layout) -> Iterator[Part]:
    """The parts for some entries of one variable."""
    keys = 2 * layout.count[entries] + (layout.stride[entries] == 0)
    for number, (key, members) in enumerate(alike(keys)):
        own, (count, is_listed) = entries[members], divmod(key, 2)
        is_whole = len(own) == variable.size
        name, shape = (variable.name, variable.shape) if is_whole else (f"#{variable.name}.{number}", (len(own),))
        first, stride = layout.first[own], layout.stride[own]
        part = replace(variable, shape=shape, name=name, count=count, domain=None)
        if not is_listed and (first == first[0]).all() and (stride == stride[0]).all():
            lo, step = variable.lo + variable.step * int(first[0]), variable.step * int(stride[0])
            part = replace(part, lo=lo, step=step)
            yield Part(part, variable.name, part, own)
            continue
        part = replace(part, lo=Fraction(0), step=Fraction(1))
        if is_listed:
            levels = np.array([layout.listed[entry] for entry in own.tolist()])
            table, picks = _constant(variable.at(levels), part), np.arange(len(own)).reshape(shape)
            values: Op = ops.Lookup((table, part), shape, part.loc, count * picks, (picks,), (1,), (count,))
            yield Part(part, variable.name, values, own, levels)
        else:
            steps = _constant(Numbers(stride.reshape(shape)) * Numbers.of(variable.step), part)
            lows = _constant(variable.at(first.reshape(shape)), part)
            values = ops.Add((ops.Multiply((part, steps), shape, part.loc), lows), shape, part.loc)
            yield Part(part, variable.name, values, own)


def join_one_hot_rows(state: State) -> Iterator[Part]:
    """A category for each row. Rows of one length from one requirement share a part."""
    rows, program = state.one_hot_rows, state.program
    requirements = np.searchsorted(state.domains.key_starts, rows.keys, side="right") - 1
    for number, ((_, count), members) in enumerate(alike(np.column_stack([requirements, rows.forms.lengths]))):
        bits = rows.forms[members].cols
        owner = program.variables[program.owners[bits[0]]]
        shape: Shape = (len(members),)
        part = ops.Variable((), shape, owner.loc, f"#one-hot.{number}", "choice", Fraction(0), Fraction(1), count)
        values = ops.OneHot((part,), (*shape, count), owner.loc)
        yield Part(part, owner.name, values, bits, np.ones(values.shape, np.int64), rows.keys[members])


def _constant(values: Numbers, near: Op) -> Op:
    return ops.Const((), values.shape, near.loc, values)
