"""The cost model, by which the pipeline chooses among models of one program."""

from typing import NamedTuple

import numpy as np

from isingc.penalties.centring import centre_objective
from isingc.penalties.unweighted import UnweightedModel
from isingc.penalties.weight_rules.permutation import bound_by_permutation
from isingc.penalties.weighted import centre_and_bound

_COUPLERS_PER_QUBIT = 3  # between what embeddings on Chimera and on Pegasus show
# A range 1,000 times as wide is worth a ninth more qubits. At twice this, recurrences got larger and no narrower.
_RANGE_EXPONENT = 1 / 64
_CLOSE_RATIO = 1.15  # of two costs; to overturn more, one model's weights must be 7,000 times the other's
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Costed(NamedTuple):
    model: UnweightedModel
    cost: float  # by `estimated_qubits`


def estimated_qubits(model: UnweightedModel) -> float:
    """The qubits that an embedding may take, marked up for the range of the coefficients.

    A chip scales the largest bias to 1, so a wider range brings the smallest difference nearer to its noise. The
    weights are not known yet, but they follow the objective's largest bias. The finest difference that matters is the
    same in all models of one program, so it is left out: only ratios of these costs mean anything.
    """
    centred = centre_objective(model) if not model.centred else None
    return _estimate_at_weight(model, min(each.objective.sizes.max(initial=0) for each in (model, centred) if each))


def _estimate_at_weight(model: UnweightedModel, weight: float) -> float:
    # Weights near 1 but unequal, so that couplers cancel only where they would under the real ones.
    penalties = model.add_up_penalties(1 + np.arange(1, model.starts[-1] + 1) * _GOLDEN_RATIO % 1 / 16)
    size = len(model.bits) + (model.objective + penalties).upper.nnz / _COUPLERS_PER_QUBIT
    largest = np.abs(penalties.upper.data).max(initial=1) * (weight / model.den or 1)
    return float(size * largest**_RANGE_EXPONENT)


def choose_cheaper(first: Costed, second: Costed) -> Costed:
    """The first, if they cost the same.

    The estimate takes both to have like weights. That is far off if just one has the permutation rule: a tour's weights
    are a hundred times larger as domain walls. Bounds take time to prove, so only such a close call gets them.
    """
    cheap, dear = (second, first) if second.cost < first.cost else (first, second)
    if dear.cost > _CLOSE_RATIO * cheap.cost or not _has_permutation(dear.model) or _has_permutation(cheap.model):
        return cheap
    return min(cheap, dear, key=_estimate_with_bounds)


def _has_permutation(model: UnweightedModel) -> bool:
    return bool(model.circuit.constraints and model.objective.span and np.isfinite(bound_by_permutation(model)).any())


def _estimate_with_bounds(costed: Costed) -> float:
    model, bounds = centre_and_bound(costed.model)
    return _estimate_at_weight(model, bounds.values.max(initial=0))
