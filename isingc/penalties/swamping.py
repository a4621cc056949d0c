"""Refuses an objective in floats whose large terms leave nothing of its small ones."""

from contextlib import suppress

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.errors import LimitError, ModelError, PrecisionError
from isingc.ir import ops
from isingc.ir.interpreter import run
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.ir.op import Op, flat_bounds
from isingc.penalties.feasible import find_feasible
from isingc.penalties.largest_term import locate_largest
from isingc.penalties.unweighted import UnweightedModel

MOST_RELATIVE_ERROR = 1e-7  # that rounding the biases may cause in an objective that is not on a grid

_KEPT_SHARE = 2.0**-43  # a term below this share of the largest keeps fewer than ten of its bits in a sum
_DUST = 1e-9  # a smaller coefficient is taken for the data's own rounding error, such as cos(pi / 2)
_CLIFF = 1e6  # coefficients that tail off, as a kernel's do, have no gap this wide; ranked aims do
_LEAST_CANCELLING = 1e9  # smaller terms leave less than the tolerated error, even beside a value of 1
_MOST_BOUNDED_TERMS = 2_000  # bounds are exact, which costs about 10 microseconds for each float
_MOST_NEIGHBOURS = 64  # enough for a median


def check_objective(model: UnweightedModel) -> None:
    """Raises PrecisionError if small terms are swamped, or if huge ones cancel near a good assignment."""
    circuit, objective, op = model.circuit, model.written, model.circuit.program.objective
    if op is None or (model.is_on_grid and model.written.peak * _KEPT_SHARE < 1) or circuit.objective_den == 1:
        return
    # A bias is a sum of terms, and may already have lost one. So the terms are also looked at as they were written.
    left, right = (reduce_runs(np.maximum, np.abs(x.coef.floats()), x.indptr) for x in (circuit.left, circuit.right))
    terms = np.concatenate([objective.sizes / model.den, np.abs(circuit.linear.coef.floats()), left * right])
    peak = objective.peak / model.den
    small = find_swamped(np.append(terms, peak), peak * _KEPT_SHARE)
    if not small and (len(objective.sizes) <= _MOST_BOUNDED_TERMS or peak >= _LEAST_CANCELLING):
        small = _find_gap(np.append(_find_addend_spans(op), peak), peak * _KEPT_SHARE, 0)
    if small:
        raise PrecisionError(
            f"beside terms of {peak:.1e}, float64 cannot keep this objective's terms of {small:.1e}",
            locate_largest(circuit.program),
            "drop a large constant, `clip` huge values, or `require` what the largest terms are there to enforce",
        )
    if not model.is_on_grid and objective.span >= _LEAST_CANCELLING * model.den:
        _check_cancellation(model, op)


def find_swamped(sizes: Array, limit: float, den: int = 1) -> float | None:
    """The largest of the sizes below `limit`, if they are more than dust and a cliff parts them from the others."""
    return _find_gap(sizes, limit, _DUST * den)


def drop_dust(sizes: Array, den: int) -> Array:
    """Without what rounding leaves where terms cancel, as they do along a straight part of a table."""
    return np.asarray(sizes[sizes > min(_DUST * den, sizes.max() * _KEPT_SHARE)])


def _find_gap(sizes: Array, limit: float, dust: float) -> float | None:
    if limit <= dust or not ((dust < sizes) & (sizes < limit)).any():
        return None
    rising = np.unique(sizes[sizes > dust])
    return float(rising[rising < limit][-1]) if (rising[1:] > _CLIFF * rising[:-1]).any() else None


def _find_addend_spans(objective: Op) -> Array:
    """How far each of the parts that the objective adds up can vary. A part that is written out is never dust."""
    parts, seen, stack = [], set(), [objective]
    while stack:
        op = stack.pop()
        if op not in seen and not op.is_constant:
            seen.add(op)
            if isinstance(op, ops.Add | ops.Sum | ops.Gather):
                stack += op.operands
            elif op.size:
                parts.append(op)
    with suppress(LimitError, ModelError):  # bounds are exact, and the objective's floats need not allow that
        if len(parts) > 1:
            return np.array([np.ptp(flat_bounds(part).floats(), axis=1).max() for part in parts])
    return np.zeros(0)


def _check_cancellation(model: UnweightedModel, op: Op) -> None:
    """Where huge terms cancel at good assignments, their rounding error can be all that is left of the objective."""
    program, objective = model.circuit.program, model.written
    levels = find_feasible(program)
    if levels is None:
        return
    state = model.circuit.run(levels[:, None])[: len(objective.linear), 0]
    terms = abs(objective.offset) + state @ (np.abs(objective.linear) + abs(objective.upper) @ state)
    error = terms / model.den / FLOAT64_EXACT
    first, counts = program.level_ranges
    moved = np.flatnonzero(counts > 1)[:_MOST_NEIGHBOURS]
    nearby = np.repeat(levels[:, None], len(moved) + 1, axis=1)
    nearby[moved, np.arange(len(moved))] += np.where(levels[moved] > first[moved], -1, 1)
    *others, value = run(program, nearby).energy
    changes = sorted(abs(other - value) for other in others if other != value) or [0]
    if error > max(MOST_RELATIVE_ERROR * abs(value), changes[(len(changes) - 1) // 2] / 1000, MOST_RELATIVE_ERROR):
        raise PrecisionError(
            f"near {abs(value):.3g}, this objective is a difference of biases of about {terms / model.den:.1e}, "
            "too large for float64 to keep exact",
            op.loc,
            "`clip` its huge values, or rule them out with narrower ranges",
        )
