"""How large the numbers of a circuit get, and which variable makes them so."""

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.circuit import Circuit
from isingc.ir.numbers import FLOAT64_EXACT, Array

_SHORT_DEN = 10**6  # people write up to six decimals and mean each; longer ones are measurements
_LEAST_WIDE_RANGE = 2**8  # fewer values than a byte's are never worth narrowing


def add_sizes(forms: Affine) -> Array:
    """For each row, the sum of the sizes of its coefficients and its constant, in floats."""
    return np.asarray(reduce_runs(np.add, np.abs(forms.coef.floats()), forms.indptr) + np.abs(forms.const.floats()))


def has_short_objective(circuit: Circuit) -> bool:
    """Whether the objective is in whole numbers or short decimals, so that its last digit must be kept."""
    return circuit.objective_den is not None and circuit.objective_den <= _SHORT_DEN


def needs_long_integers(circuit: Circuit) -> bool:
    """Whether adding up the terms of a short objective in float64 could round them."""
    if not has_short_objective(circuit):
        return False
    linear, left, right = circuit.linear, circuit.left, circuit.right
    limit = FLOAT64_EXACT * (1 - 2.0**-20) / (circuit.objective_den or 1)  # the sums below are themselves rounded

    def find_peak(forms: Affine) -> int:
        return max(forms.coef.peak, forms.const.peak)

    products = find_peak(left) * find_peak(right) * int((left.lengths + 1) @ (right.lengths + 1))
    if products + find_peak(linear) * (len(linear.cols) + 1) < limit:
        return False
    with np.errstate(over="ignore"):
        return not add_sizes(linear).sum() + add_sizes(left) @ add_sizes(right) < limit


def find_wide_variable(circuit: Circuit, forms: Affine) -> str | None:
    """The variable whose range, more than its coefficient, makes the largest term of these forms large."""
    if not len(forms.cols):
        return None
    sizes = np.abs(forms.coef.floats())
    origin = circuit.pool.origin(int(forms.cols[sizes.argmax()]))
    count = next((each.count for each in circuit.program.variables if each.name == origin.name), 0)
    is_wide = count >= _LEAST_WIDE_RANGE and count**2 >= sizes.max() * forms.den
    return origin.name if origin.is_declared and is_wide else None
