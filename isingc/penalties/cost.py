"""The cost model, by which the pipeline chooses among models of one program."""

import numpy as np

from isingc.penalties.centring import centre_objective
from isingc.penalties.unweighted import UnweightedModel

_COUPLERS_PER_QUBIT = 3  # between what embeddings on Chimera and on Pegasus show
# A range 1,000 times as wide is worth a ninth more qubits. At twice this, recurrences got larger and no narrower.
_RANGE_EXPONENT = 1 / 64
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def estimated_qubits(model: UnweightedModel) -> float:
    """The qubits that an embedding may take, marked up for the range of the coefficients.

    A chip scales the largest bias to 1, so a wider range brings the smallest difference nearer to its noise. The
    weights are not known yet, but they follow the objective's largest bias. The finest difference that matters is the
    same in all models of one program, so it is left out: only ratios of these costs mean anything.
    """
    # Weights near 1 but unequal, so that couplers cancel only where they would under the real ones.
    penalties = model.add_up_penalties(1 + np.arange(1, model.starts[-1] + 1) * _GOLDEN_RATIO % 1 / 16)
    objective, centred = model.objective, centre_objective(model) if not model.centred else None
    peak = min(each.objective.sizes.max(initial=0) for each in (model, centred) if each)
    size = len(model.bits) + (objective + penalties).upper.nnz / _COUPLERS_PER_QUBIT
    largest = np.abs(penalties.upper.data).max(initial=1) * (peak / model.den or 1)
    return float(size * largest**_RANGE_EXPONENT)
