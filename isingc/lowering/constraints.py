"""Requirements, as ranges for whole-number forms. No comparison that must hold gets a bit."""

import operator
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.bits import Bits
from isingc.circuit.gates import Constraint, Relation
from isingc.errors import InfeasibleError
from isingc.ir.demands import Demand
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import flat_bounds
from isingc.ir.ops import RELATIONS
from isingc.ir.program import Program
from isingc.lowering.builder import Builder
from isingc.lowering.deep_tables import as_polynomials
from isingc.lowering.staircases import normalised
from isingc.lowering.tables import Table

_COMPARISONS = RELATIONS | {"<=": operator.le, "<": operator.lt}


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
    constrain_forms(builder, program, demand, forms, limits)


def constrain_forms(builder: Builder, program: Program, demand: Demand, forms: Affine, limits: Numbers) -> None:
    """Each form, which stays within its row of `limits`, must stand in the demand's relation to 0."""
    zero_and_above = Numbers(np.tile([0, 1], (len(forms), 1)), forms.den)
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


def constrain_by_tables(builder: Builder, program: Program, demand: Demand, tables: Iterable[Table]) -> None:
    """Given the values of a demand's rows. On two groups each becomes a relation; on more, a polynomial that is 1 where
    it fails, and must be 0."""
    pool, condition = builder.pool, program.requirements[demand.requirement]
    relations: dict[tuple[int, ...], list[tuple[int, Array, Array]]] = defaultdict(list)  # by the groups' shapes
    polynomials = []
    for rows, states, values in tables:
        allowed = _COMPARISONS[demand.relation]((values - Numbers(demand.target)).data, 0).astype(bool)
        for row in rows[~allowed.any(axis=1)]:
            raise never(program, demand.requirement, demand.elements[row], "no values of its variables will do")
        can_fail, groups = np.flatnonzero(~allowed.all(axis=1)), pool.groups_of(states.bits)
        if len(groups) == 2:
            shape = (*pool.width[groups].tolist(), *pool.is_one_hot[groups].tolist())
            relations[shape] += [
                (row, states.bits, own) for row, own in zip(rows[can_fail], allowed[can_fail], strict=True)
            ]
        elif len(can_fail):
            polynomials.append(
                (rows[can_fail], as_polynomials(builder, states, Numbers(~allowed[can_fail] + 0), False))
            )
    for batch in filter(None, relations.values()):
        rows, bits, allowed = map(np.array, zip(*batch, strict=True))
        forms, first = _pair_numbers(pool, bits), allowed.argmin(axis=1)
        ends = first, first, 0 * first, 0 * first + allowed.shape[1] - 1
        named = condition.loc, condition.name, demand.elements[rows], demand.requirement
        builder.constraints.append(Relation(forms, *named, *ends, excludes=True, allowed=allowed))
    if polynomials:
        rows = np.concatenate([rows for rows, _ in polynomials])
        failures = Affine.concatenate([forms for _, forms in polynomials])
        limits = Numbers(np.tile([0, 1], (len(rows), 1)))
        constrain_forms(
            builder, program, demand._replace(relation="==", elements=demand.elements[rows]), failures, limits
        )


def _pair_numbers(pool: Bits, bits: Array) -> Affine:
    """For each row of the bits of two groups, the number of their state on the grid."""
    groups = pool.groups_of(bits[0])
    major, minor = (
        np.arange(pool.width[g]) if pool.is_one_hot[g] else np.ones(pool.width[g], np.int64) for g in groups
    )
    return Affine.weighted(bits, np.concatenate([major * pool.levels(groups)[1], minor]))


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
