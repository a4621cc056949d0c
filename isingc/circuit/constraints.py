"""Requirements, as ranges for whole-number forms. No comparison that must hold gets a bit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.builder import Builder, TooWideError, narrow_enough
from isingc.circuit.gates import Conjunction, Constraint
from isingc.circuit.reach import States
from isingc.circuit.staircases import normalised, smallest_form
from isingc.circuit.sums import split
from isingc.errors import InfeasibleError, PrecisionError
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds, positions
from isingc.ir.program import Program
from isingc.limits import MAX_TABLE_ROWS

_NEGATED = {">=": "<", ">": "<=", "==": "!=", "!=": "=="}
_MOST_FITTED_ROWS = 64


class Demand(NamedTuple):
    """Each row of `op`'s flat elements in `rows`, added up, must stand in the relation to `target`."""

    op: Op
    rows: Array
    relation: str
    target: int
    requirement: int
    elements: Array  # of the requirement, for naming


def is_boolean(op: Op) -> bool:
    limits = bounds(op)
    return limits.is_exact and limits.den == 1 and bool(((limits.data >= 0) & (limits.data <= 1)).all())


def demands(program: Program) -> list[Demand]:
    """The requirements, pushed down through `and`, `all`, `not` and rearrangements."""
    found = []
    stack = [
        (c.holds, np.arange(c.holds.size), True, n, np.arange(c.holds.size)) for n, c in enumerate(program.requirements)
    ]
    stack.reverse()
    while stack:
        op, rows, truth, number, elements = stack.pop()
        source = op.operands[0] if op.operands and not op.is_constant else None
        if not len(rows):
            continue
        if source is not None and isinstance(op, ops.Gather):
            picked, start = op.index.ravel()[rows], 0
            for operand in op.operands:
                mine = (start <= picked) & (picked < start + operand.size)
                stack.append((operand, picked[mine] - start, truth, number, elements[mine]))
                start += operand.size
        elif source is None or source.is_inexact or not isinstance(op, ops.Compare | ops.Extreme):
            found.append(Demand(op, rows[:, None], "==", int(truth), number, elements))
        elif isinstance(op, ops.Compare):
            if op.relation in ("==", "!=") and isinstance(source, ops.Compare | ops.Extreme) and is_boolean(source):
                stack.append((source, rows, truth == (op.relation == "!="), number, elements))
            else:
                found.append(
                    Demand(source, rows[:, None], op.relation if truth else _NEGATED[op.relation], 0, number, elements)
                )
        elif not is_boolean(source):
            found.append(Demand(op, rows[:, None], "==", int(truth), number, elements))
        else:
            width = source.shape[-1]
            members = positions(source.shape).reshape(-1, width)[rows]
            if truth != op.largest:
                stack.append((source, members.ravel(), truth, number, np.repeat(elements, width)))
            else:
                found.append(Demand(source, members, *((">", 0) if truth else ("<", width)), number, elements))
    return found


def _never(program: Program, requirement: int, element: int, why: str) -> InfeasibleError:
    condition = program.requirements[requirement]
    return InfeasibleError(
        f"`{condition.element_name(element)}` can never hold: {why}",
        condition.element_loc(element),
        "widen the variables' ranges, or loosen this or another requirement",
    )


def constrain(builder: Builder, program: Program, demand: Demand, lowered: Affine) -> None:
    count, width = demand.rows.shape
    forms = lowered[demand.rows.ravel()].summed_by(width, count) - demand.target
    known = bounds(demand.op).reshape(demand.op.size, -1)[demand.rows]
    limits = known.summed(lambda data: data.sum(axis=1), width) - Numbers(demand.target)
    zero_and_above = Numbers(np.tile([0, 1], (count, 1)), forms.den)
    unit, cuts, least, most = normalised(builder, forms, zero_and_above, limits)
    relation, zero, above = demand.relation, cuts[:, 0], cuts[:, 1]
    lo = {">=": zero, ">": above, "==": zero}.get(relation, least)
    hi = {"<=": above - 1, "<": zero - 1, "==": above - 1}.get(relation, most)
    condition = program.requirements[demand.requirement]
    whole = Constraint(unit, condition.loc, condition.name, demand.elements, demand.requirement, lo, hi, least, most)
    if relation == "!=":
        has_hole = (least < zero) & (zero < above) & (above <= most)
        if has_hole.any():
            builder.constraints.append(
                replace(whole, lo=zero, hi=above - 1, excludes=True).take(np.flatnonzero(has_hole))
            )
        at_end = (zero < above) & ~has_hole
        lo, hi = np.where(at_end & (zero == least), above, lo), np.where(at_end & (above > most), zero - 1, hi)
    if (lo > hi).any():
        row = int(np.argmax(lo > hi))
        ends = (
            Numbers(np.array([least[row], most[row]])) * Numbers(forms.common_factors()[row], forms.den)
        ) + forms.const[row]
        why = "its left side less its right stays within {}..{}, in steps that miss".format(*ends.plain().tolist())
        why = (
            why
            if relation == "==" and least[row] < zero[row] <= most[row]
            else why.removesuffix(", in steps that miss")
        )
        raise _never(program, demand.requirement, demand.elements[row], why if unit.lengths[row] else "it is always 0")
    binding = np.flatnonzero((lo > least) | (hi < most))
    if len(binding):
        builder.constraints.append(_with_first_term_positive(replace(whole, lo=lo, hi=hi).take(binding)))
        _note_budgets(builder, builder.constraints[-1])


def _with_first_term_positive(constraint: Constraint) -> Constraint:
    forms = constraint.inputs
    sign = np.where(forms.coef.data[forms.indptr[:-1]] > 0, 1, -1)
    lo, hi = np.sort(np.array([constraint.lo, constraint.hi]) * sign, axis=0)
    least, most = np.sort(np.array([constraint.least, constraint.most]) * sign, axis=0)
    return replace(constraint, inputs=forms * sign, lo=lo, hi=hi, least=least, most=most)


def _note_budgets(builder: Builder, constraint: Constraint) -> None:
    """A cap on a plain count of declared bits narrows every later sum over them."""
    pool, forms = builder.pool, constraint.inputs
    is_plain = (forms.coef.data == 1) & (pool.width[forms.cols] == 1) & pool.are_declared(forms.cols)
    rows = np.flatnonzero(reduce_runs(np.minimum, is_plain, forms.indptr) & (constraint.hi < constraint.most))
    if len(rows):
        pool.add_budgets(forms[rows], constraint.hi[rows].astype(np.int64))


def settled(builder: Builder, program: Program) -> list[Constraint]:
    """Afterwards no two ranges have the same form, and each form is as narrow and as sparse as could be found."""
    constraints = _merged(program, [part for each in builder.constraints for part in _unconjoined(builder, each)])
    is_small = sum(map(len, constraints)) <= _MOST_FITTED_ROWS
    result = []
    for batch in constraints:
        builder.loc = batch.loc
        is_wide = batch.inputs.coef.narrowed().peak > 2**20
        singles = [batch.take(np.array([row])) for row in range(len(batch))] if is_small or is_wide else []
        try:
            for each in (
                [part for single in singles for part in _fitted(builder, program, single)] if singles else [batch]
            ):
                forms = narrow_enough(each.inputs)
                caps = None if each.excludes else each.hi.astype(np.int64) - forms.extremes()[0]
                ends = {name: getattr(each, name).astype(np.int64) for name in ("lo", "hi", "least", "most")}
                count = builder.counts.get(forms.keys()[0]) if len(each) == 1 else None
                result.append(replace(each, inputs=count or split(builder, forms, caps), **ends))
        except TooWideError:
            raise PrecisionError(
                "this requirement needs more digits than float64 biases can hold",
                program.requirements[batch.requirement].element_loc(batch.elements[0]),
                "round its coefficients first, with `quantize(weights, step)`",
            ) from None
    return result


def _unconjoined(builder: Builder, constraint: Constraint) -> list[Constraint]:
    """A sum of products that must be 0 becomes, for each product, `a + b <= 1`."""
    forms = constraint.inputs
    if constraint.excludes or not builder.conjunctions or not (constraint.hi == 0).any():
        return [constraint]
    pair = np.full((builder.pool.count, 2), -1)
    for gate in builder.gates:
        if isinstance(gate, Conjunction):
            pair[gate.bits[:, 0]] = gate.inputs.cols.reshape(-1, 2)
    is_product = (pair[forms.cols, 0] >= 0) & (forms.coef.data > 0)
    is_moved = reduce_runs(np.minimum, is_product, forms.indptr) & (constraint.hi == 0)
    if not is_moved.any():
        return [constraint]
    terms = np.flatnonzero(is_moved[forms.rows])
    zero, elements = np.zeros(len(terms), np.int64), constraint.elements[forms.rows[terms]]
    sums = Affine.weighted(pair[forms.cols[terms]])
    moved = replace(constraint, inputs=sums, elements=elements, lo=zero, hi=zero + 1, least=zero, most=zero + 2)
    return [moved] if is_moved.all() else [constraint.take(np.flatnonzero(~is_moved)), moved]


def _merged(program: Program, constraints: list[Constraint]) -> list[Constraint]:
    first: dict[bytes, tuple[Constraint, int]] = {}
    result = []
    for batch in constraints:
        if batch.excludes or batch.inputs.coef.data.dtype == object:
            result.append((batch, np.arange(len(batch))))
            continue
        batch = replace(batch, lo=batch.lo.copy(), hi=batch.hi.copy(), least=batch.least.copy(), most=batch.most.copy())
        kept = []
        for row, key in enumerate(batch.inputs.keys()):
            twin, place = first.setdefault(key, (batch, row))
            if twin is batch and place == row:
                kept.append(row)
                continue
            twin.lo[place], twin.hi[place] = max(twin.lo[place], batch.lo[row]), min(twin.hi[place], batch.hi[row])
            twin.least[place] = min(twin.least[place], batch.least[row])
            twin.most[place] = max(twin.most[place], batch.most[row])
            if twin.lo[place] > twin.hi[place]:
                raise _never(program, batch.requirement, batch.elements[row], f"it contradicts `{twin.name}`")
        result.append((batch, np.array(kept, np.int64)))
    return [batch.take(kept) for batch, kept in result if len(kept)]


def _fitted(builder: Builder, program: Program, single: Constraint) -> list[Constraint]:
    """One constraint, over the states that its form can reach; nothing if it holds in all of them."""
    form = single.inputs
    is_wide = form.coef.narrowed().peak > 2**20
    states = builder.reach.states(form.cols, MAX_TABLE_ROWS // 16) if is_wide else builder.states_of(form)
    if states is None:
        return [single]
    values = form.on(*states).data[0]
    met = (single.least <= values) & (values <= single.most)
    states, values = States(states.bits, states.values[:, met]), values[met]
    holds = single.holds(values[None])[0]
    if not holds.any():
        raise _never(program, single.requirement, single.elements[0], "none of the values that it can reach will do")
    if holds.all():
        return []
    sides, levels = np.unique((values >= single.lo) + (values > single.hi).astype(int), return_inverse=True)
    is_plain = not single.excludes and np.ptp(values[holds]) <= 1 and form.coef.narrowed().peak == 1
    if not is_plain and len(builder.pool.groups_of(form.cols)) > 2 - is_wide * 2:
        form, values = smallest_form(builder, form, states, values, levels, (sides == 1) != single.excludes)
    inside = values[holds != single.excludes]
    lo, hi, least, most = (np.array([end]) for end in (inside.min(), inside.max(), values.min(), values.max()))
    if single.excludes and (lo == least or hi == most):
        lo, hi, single = (
            np.array([values[holds].min()]),
            np.array([values[holds].max()]),
            replace(single, excludes=False),
        )
    return [replace(single, inputs=form, lo=lo, hi=hi, least=least, most=most)]
