"""Biases that are signed integers of a given width, as digital annealers need."""

import math
from fractions import Fraction

import numpy as np

from isingc.circuit.affine import Affine
from isingc.errors import PrecisionError
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.penalties.assembly import Quadratic
from isingc.penalties.blame import blame_objective, blame_penalty
from isingc.penalties.unweighted import UnweightedModel


def check_integer_objective(model: UnweightedModel, bits: int) -> None:
    """Raises PrecisionError if no scale makes the objective's biases integers."""
    if model.written.span and not model.is_on_grid:
        raise blame_objective(model, f"this objective has too many digits for biases that are {bits}-bit integers")


def find_scale(model: UnweightedModel, weights: Array, bits: int, given: Fraction | None = None) -> Fraction:
    """The factor on all energies that makes every bias an integer of that width. Nothing is rounded.

    It is the least whole factor if the biases then fit, and else the least factor of all. `given` insists on one.

    Raises:
        PrecisionError: At the line that adds most to the bias that does not fit.
    """
    check_integer_objective(model, bits)
    energy = model.quadratic(weights)
    biases, top = np.concatenate([energy.linear, energy.upper.data]), min(2 ** (bits - 1), FLOAT64_EXACT)
    reach = np.where(biases < 0, -biases, biases + 1)  # in two's complement, -top fits and top does not
    if given is not None:
        divisors = [int(model.den / given)]
        if (biases % divisors[0]).any():
            raise PrecisionError(f"these weights give biases that are not {bits}-bit integers")
    else:
        common = int(np.gcd.reduce(biases.astype(np.int64))) if reach.max(initial=0) < 2**62 else 1
        divisors = [math.gcd(common, model.den), common or 1]
    for divisor in divisors:
        if ((-top * divisor <= biases) & (biases < top * divisor)).all():
            return Fraction(model.den, divisor)
    place = int(reach.argmax())
    bias = int(biases[place]) // divisors[-1]
    problem = f"needs a bias of {bias:,}, which takes {(~bias if bias < 0 else bias).bit_length() + 1} bits, not {bits}"
    raise _blame_bias(model, weights, energy, place, problem)


def _blame_bias(model: UnweightedModel, weights: Array, energy: Quadratic, place: int, problem: str) -> PrecisionError:
    """`place` counts the linear biases and then the couplers."""
    penalty, objective, width = model.penalty, model.objective, len(energy.linear)
    a, b = (place, place) if place < width else (energy.heads[place - width], energy.upper.indices[place - width])

    def find_coefficients(forms: Affine, bit: int) -> Array:
        return np.bincount(forms.rows, forms.coef.floats() * (forms.cols == bit), len(forms))

    (left_a, left_b), (right_a, right_b) = (
        (find_coefficients(side, a), find_coefficients(side, b)) for side in (penalty.left, penalty.right)
    )
    if a == b:
        shares = left_a * (right_a + penalty.right.const.floats()) + right_a * penalty.left.const.floats()
    else:
        shares = left_a * right_b + left_b * right_a
    shares = np.abs(shares * weights[penalty.owners])
    if shares.sum() <= abs(objective.linear[a] if a == b else objective.upper[a, b]):
        return blame_objective(model, f"this objective {problem}")
    return blame_penalty(model, weights, int(shares.argmax()), problem)
