"""Requirements, as ranges for whole-number forms. No comparison that must hold gets a bit."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.gates import Constraint
from isingc.errors import InfeasibleError
from isingc.ir.demands import Demand
from isingc.ir.numbers import Numbers
from isingc.ir.op import flat_bounds
from isingc.ir.program import Program
from isingc.lowering.builder import Builder
from isingc.lowering.staircases import normalised


def never(program: Program, requirement: int, element: int, why: str) -> InfeasibleError:
    condition = program.requirements[requirement]
    return InfeasibleError(
        f"`{condition.element_name(element)}` can never hold: {why}",
        condition.element_loc(element),
        "widen the variables' ranges, or loosen this or another requirement",
    )


def constrain(builder: Builder, program: Program, demand: Demand, lowered: Affine) -> None:
    count, width = demand.rows.shape
    forms = lowered[demand.rows.ravel()].summed_by(width, count) - demand.target
    known = flat_bounds(demand.op)[demand.rows]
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
        step, offset = Fraction(int(forms.common_factors()[row]), forms.den), forms.const[row : row + 1].fractions()[0]
        ends = Numbers.of(np.array([int(end[row]) * step + offset for end in (least, most)], object)).plain().tolist()
        why = "the difference of its two sides stays within {}..{}".format(*ends)
        why += f", in steps of {step}" if relation == "==" and least[row] < zero[row] <= most[row] else ""
        raise never(program, demand.requirement, demand.elements[row], why if step else "it is always false")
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
