"""The objective, multiplied out: exactly if its numbers are whole or short decimals, and in float64 otherwise."""

from typing import Any

import numpy as np

from isingc.circuit.affine import Affine, runs
from isingc.circuit.circuit import Circuit
from isingc.circuit.magnitudes import find_wide_variable, has_short_objective, needs_long_integers
from isingc.errors import LimitError, PrecisionError
from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers, without_dust
from isingc.ir.op import blamed_on
from isingc.ir.remedies import suggest_coarser_numbers
from isingc.penalties.assembly import Quadratic, multiplied_out
from isingc.penalties.largest_term import locate_largest

_LARGEST_BIAS = 1e250  # which leaves room for the weights and the squares that they multiply
_MOST_DECIMAL_STEPS = 2**48  # in a bias that is rounded: its error is then at most 1/32 of a step
_MOST_EXACT_PRODUCTS = 2_000_000  # about a second, in Python integers


def multiply_objective(circuit: Circuit) -> Quadratic:
    """In units of `1 / circuit.objective_den`.

    Raises:
        PrecisionError: If it is in whole numbers or short decimals, and float64 energies would lose its last digit.
    """
    op, den = circuit.program.objective, circuit.objective_den
    with blamed_on(op.loc if op else None), np.errstate(all="ignore"):
        linear, left, right = circuit.objective_numerators()
        objective = _multiply_floats(linear, left, right, circuit.pool.count)
        if not objective.peak < _LARGEST_BIAS:
            raise LimitError("this objective is too large for float64", hint="scale it down")
        if den is None:
            _sweep_dust(objective.linear, objective.upper, linear, left, right)
        elif needs_long_integers(circuit):
            objective = _multiply_integers(circuit, den)
        elif has_short_objective(circuit) and objective.peak >= _MOST_DECIMAL_STEPS:
            _check_digits(circuit, np.append(objective.sizes, objective.offset).astype(np.int64).astype(object), den)
    return objective


def find_grain(objective: Quadratic) -> float:
    """The largest power of two that divides every term of a whole objective, the constant included."""
    terms = np.append(objective.sizes, abs(objective.offset))
    mantissas, exponents = np.frexp(terms[terms > 0])
    digits = np.ldexp(mantissas, 53).astype(np.int64)
    return float(np.ldexp(digits & -digits, exponents - 53).min()) if len(digits) else 1.0


def _multiply_floats(linear: Affine, left: Affine, right: Affine, width: int) -> Quadratic:
    terms = multiplied_out(left, right, np.ones(len(left)), width)
    biases = terms.linear + np.bincount(linear.cols, linear.coef.data, width)
    return Quadratic(terms.offset + float(linear.const.data[0]), biases, terms.upper)


def _multiply_integers(circuit: Circuit, den: int) -> Quadratic:
    """Large terms may cancel, as in `t * (2 * c - t) - c * c`, so nothing is rounded before all are added up."""
    from scipy.sparse import csr_array

    left, right, width = circuit.left, circuit.right, circuit.pool.count
    if int(left.lengths @ right.lengths) > _MOST_EXACT_PRODUCTS:
        if den == 1:
            raise _refuse(circuit, "multiplied out, this objective has terms too large for float64 to keep exact")
        return _multiply_floats(*circuit.objective_numerators(), width)
    repeats = right.lengths[left.rows]
    i, j = np.repeat(np.arange(len(left.cols)), repeats), runs(right.indptr[left.rows], repeats)
    a, b = left.cols[i], right.cols[j]
    rest = Affine.concatenate([circuit.linear, left * right.const, (right - right.const) * left.const])
    rest = rest.summed(np.zeros(len(rest), np.int64), 1)
    # A linear term is the product of a bit with itself.
    terms = Affine.from_terms(
        np.concatenate([np.minimum(a, b), rest.cols]),
        np.concatenate([np.maximum(a, b), rest.cols]),
        Numbers.concatenate([left.coef[i] * right.coef[j], rest.coef]),
        width,
    )
    numbers = (Numbers.concatenate([terms.coef, rest.const]) * Numbers(den)).reduced()
    _check_digits(circuit, numbers.data.astype(object), den)
    values, is_linear = numbers.floats(), terms.rows == terms.cols
    biases = np.bincount(terms.cols[is_linear], values[:-1][is_linear], width).astype(np.float64)
    upper = csr_array((values[:-1][~is_linear], (terms.rows[~is_linear], terms.cols[~is_linear])), (width, width))
    return Quadratic(float(values[-1]), biases, upper)


def _check_digits(circuit: Circuit, numerators: Array, den: int) -> None:
    """`numerators` are the biases and then the constant, as Python integers."""
    sizes = np.abs(numerators)
    step = int(np.gcd.reduce(sizes, initial=0)) or 1
    grain, is_dyadic = step & -step, den & (den - 1) == 0

    def is_held(some: Array) -> bool:
        if is_dyadic and some.sum() < FLOAT64_EXACT * grain:  # then every energy is exact
            return True
        return den > 1 and some.max(initial=0) < _MOST_DECIMAL_STEPS * step

    if is_held(sizes):
        return
    finest = (int(np.gcd.reduce(sizes[:-1], initial=0)) or step) / den
    problem = f"float64 cannot add up this objective exactly: it reaches {sizes.sum() / den:.1e} in steps of {finest:g}"
    if step > den == 1 and sizes.sum() < FLOAT64_EXACT * step:
        raise PrecisionError(problem, hint=f"divide it by {step}")
    if is_held(sizes[:-1]):
        constant = Numbers(-numerators[-1] if circuit.program.maximize else numerators[-1], den).reduced().plain()
        raise PrecisionError(problem, hint=f"subtract its constant part, {constant}, from it")
    raise _refuse(circuit, problem)


def _refuse(circuit: Circuit, problem: str) -> PrecisionError:
    program = circuit.program
    wide = find_wide_variable(circuit, Affine.concatenate([circuit.linear, circuit.left, circuit.right]))
    loc = locate_largest(program)
    hint = suggest_coarser_numbers(loc, wide)
    return PrecisionError(
        problem, loc, hint if wide else f"if its largest terms stand for a rule, make that a constraint; or {hint}"
    )


def _sweep_dust(biases: Array, upper: Any, linear: Affine, left: Affine, right: Affine) -> None:
    """Zeroes the float biases whose terms should have cancelled. They would take couplers, and mislead annealers."""
    values = np.concatenate([biases[biases != 0], upper.data])
    if without_dust(values, np.abs(values).max(initial=0) * 2**10).all():
        return
    left, right = (Affine(x.indptr, x.cols, x.coef.moved(np.abs), x.const.moved(np.abs)) for x in (left, right))
    sizes = multiplied_out(left, right, np.ones(len(left)), len(biases))
    biases[:] = without_dust(biases, sizes.linear + np.bincount(linear.cols, np.abs(linear.coef.data), len(biases)))
    if upper.nnz:
        upper.data = without_dust(upper.data, sizes.upper[upper.nonzero()])
        upper.eliminate_zeros()
