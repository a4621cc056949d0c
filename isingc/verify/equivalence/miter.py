"""A program and a model's bits in one CP-SAT model, about which claims are proved by finding no exception to them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from ortools.sat.python import cp_model

from isingc.artifact import Artifact
from isingc.circuit.affine import Affine
from isingc.exact.fixed_point import SUM_BITS, Fixed, combine, scale_for, size_of
from isingc.exact.solver import solve
from isingc.exact.task import Task
from isingc.exact.translation import Translation
from isingc.flat import flatten
from isingc.flat.unary import tabulate_unary
from isingc.ir.numbers import FLOAT64_EXACT, Array

_FLOAT_SHARE = 1e-9  # of a value's size: how far apart two float versions of it may be, beyond the rounding to integers
_LEAST_WORK = 0.02  # that a call is charged, since its presolve takes time that CP-SAT hardly counts
# The proofs are mostly linear, so all rows are in the relaxation from the start, and nothing goes on cuts or probing.
# Presolve, without the rules that `solve` distrusts, turns some easy claims into hard ones.
_PARAMETERS: dict[str, Any] = {
    "cp_model_presolve": False,
    "linearization_level": 2,
    "add_lp_constraints_lazily": False,
    "cut_level": 0,
    "search_branching": cp_model.PARTIAL_FIXED_SEARCH,
    "symmetry_level": 0,
    "cp_model_probing_level": 0,
}


class Claim(NamedTuple):
    """If every literal of `given` holds, `value` lies in `lo..hi`."""

    value: Fixed
    lo: int
    hi: int
    given: Sequence[Any] = ()


class Miter:
    """The program's side is complete. The bits are free until a caller says what holds of them."""

    def __init__(self, artifact: Artifact, task: Task, assumes_feasible: bool, work: float) -> None:
        """`work` is in CP-SAT's deterministic seconds, for all claims together."""
        program, self.artifact, self.unweighted = artifact.program, artifact, artifact.internals.unweighted
        watched = (
            [] if assumes_feasible else [*(each.holds for each in program.requirements), *program.outputs.values()]
        )
        self.graph = flatten(program if assumes_feasible else replace(program, requirements=()), watched)
        self.translation = Translation(self.graph, tabulate_unary(self.graph))
        self.model, self.work, self._task = self.translation.model, work, task
        self.levels = self.translation.nodes[: self.graph.entries]
        self.bits = [self.model.new_bool_var("") for _ in range(self.unweighted.circuit.pool.count)]
        self.exception: tuple[Array, Array] | None = None  # the levels and the BQM's bits that defeated a claim
        self._products: dict[tuple[int, int], Any] = {}
        self._largest = self.translation.largest

    def add_up(self, bits: Iterable[int], weights: Array, const: float = 0) -> Fixed:
        """For whole numbers."""
        return self.weigh([Fixed(self.bits[bit], 0, 1) for bit in bits], weights.tolist(), const)

    def weigh(self, terms: Sequence[Fixed], weights: Sequence[float], const: float = 0) -> Fixed:
        """`const + weights @ terms`: exact if all are whole and small enough, and else with its error counted."""
        size = size_of(terms, weights, const)
        is_whole = all(each.scale == 1 and not each.error for each in terms) and not any(
            x % 1 for x in (*weights, const)
        )
        total = combine(terms, weights, const, 1.0 if is_whole and size < FLOAT64_EXACT else scale_for(size, SUM_BITS))
        self._largest = max(self._largest, size * total.scale)
        return total._replace(error=0.0) if is_whole and size < FLOAT64_EXACT else total

    def read_bits(self, forms: Affine, bits: Array | None = None) -> list[Fixed]:
        """The numerators of forms over the pool's bits, or over the given ones."""
        cols, stops = (forms.cols if bits is None else bits[forms.cols]).tolist(), forms.indptr.tolist()
        rows = zip(map(slice, stops, stops[1:]), forms.const.data.tolist(), strict=True)
        return [self.add_up(cols[run], forms.coef.data[run], const) for run, const in rows]

    def multiply(self, a: int, b: int) -> Any:
        """A literal for the product of two bits."""
        if (a, b) not in self._products:
            both = self._products[a, b] = self.model.new_bool_var("")
            self.model.add_bool_and(self.bits[a], self.bits[b]).only_enforce_if(both)
            self.model.add_bool_or(~self.bits[a], ~self.bits[b], both)
        return self._products[a, b]

    def hold(self, claim: Claim) -> None:
        """Makes it an assumption."""
        if claim.lo > claim.value.lo or claim.hi < claim.value.hi:
            self.model.add_linear_constraint(claim.value.expr, claim.lo, claim.hi).only_enforce_if(claim.given)

    def new_number(self, lo: int, hi: int) -> Fixed:
        return Fixed(self.model.new_int_var(int(lo), int(hi), ""), int(lo), int(hi))

    def test(self, value: Fixed, lo: int, hi: int) -> Any:
        """A literal that holds just if the value lies in `lo..hi`."""
        is_inside, domain = self.model.new_bool_var(""), cp_model.Domain(lo, hi)
        self.model.add_linear_expression_in_domain(value.expr, domain).only_enforce_if(is_inside)
        self.model.add_linear_expression_in_domain(value.expr, domain.complement()).only_enforce_if(~is_inside)
        return is_inside

    def tie_level(self, level: Fixed, value: Fixed, unit: int) -> Claim:
        """Makes `level` the quotient of `value` by `unit`, if it can be that. Returns the claim that it is, exactly."""
        lo, hi = level.lo * unit, level.hi * unit + unit - 1
        rest = self.weigh([value, level], [1, -unit])
        self.hold(Claim(rest, 0, unit - 1, [] if lo <= value.lo and value.hi <= hi else [self.test(value, lo, hi)]))
        return Claim(rest, 0, 0)

    def claim_equal(self, a: Fixed, a_den: int, b: Fixed, b_den: int) -> Claim:
        """That `a / a_den` equals `b / b_den`, to within their errors."""
        common = int(np.gcd(a_den, b_den))
        gap = self.weigh([a, b], [b_den // common, -(a_den // common)])
        slop = gap.slop and gap.slop + int(_FLOAT_SHARE * gap.size * gap.scale)
        return Claim(gap, -slop, slop)

    def prove(self, claims: Iterable[Claim]) -> bool:
        """Whether all were proved. If so, they are assumptions from now on, which makes later claims easier."""
        listed = list(claims)
        return self._count_proved(listed, self.work) == len(listed)

    def prove_some(self, claims: Sequence[Claim], most_work: float) -> list[bool]:
        """Which of some guesses were proved. One that is false does not stop the others."""
        verdicts: list[bool] = []
        stop = self.work - most_work
        while len(verdicts) < len(claims) and self.work > stop:
            verdicts += [True] * self._count_proved(claims[len(verdicts) :], self.work - stop, finds_first=True)
            verdicts += [False] * (len(verdicts) < len(claims))
        return verdicts + [False] * (len(claims) - len(verdicts))

    def _count_proved(self, claims: Sequence[Claim], work: float, finds_first: bool = False) -> int:
        """How many of the first claims were proved and assumed. Without `finds_first`, that is all or none.

        The solver looks for the first claim that fails, and on which side. With that decided and the earlier claims
        assumed, its linear relaxation is mostly infeasible at once.
        """
        trial, failures, owners = self.model.clone(), [], []
        holds = trial.new_constant(1)  # all the claims so far
        for number, (value, lo, hi, given) in enumerate(claims):
            for is_open, beyond, within in (
                (lo > value.lo, (value.lo, lo - 1), (lo, value.hi)),
                (hi < value.hi, (hi + 1, value.hi), (value.lo, hi)),
            ):
                if is_open:
                    fails, before, holds = trial.new_bool_var(""), holds, trial.new_bool_var("")
                    trial.add(fails + holds == before)
                    trial.add_bool_and(given).only_enforce_if(fails)
                    trial.add_linear_constraint(value.expr, *beyond).only_enforce_if(fails)
                    trial.add_linear_constraint(value.expr, *within).only_enforce_if([holds, *given])
                    failures.append(fails)
                    owners.append(number)
        if not failures:
            return len(claims)
        if work <= 0:
            return 0
        trial.add(holds == 0)
        trial.add_decision_strategy(failures, cp_model.CHOOSE_FIRST, cp_model.SELECT_MAX_VALUE)
        result = solve(trial, self._task, self._largest, work, **_PARAMETERS)
        self.work -= max(result.work, _LEAST_WORK)
        count = len(claims) if result.bound == math.inf else 0
        if solver := result.solver:
            levels = [solver.value(level.expr) for level in self.levels]
            bits = [solver.value(self.bits[bit]) for bit in self.unweighted.bits]
            self.exception = np.array(levels, np.int64), np.array(bits, np.uint8)
            if finds_first:  # the solver may have met a later failure first
                suspect = next(owner for owner, fails in zip(owners, failures, strict=True) if solver.value(fails))
                return self._count_proved(claims[:suspect], work - result.work, finds_first)
        for claim in claims[:count]:
            self.hold(claim)
        return count
