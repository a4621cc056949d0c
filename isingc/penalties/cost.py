"""The cost model, by which the pipeline chooses among models of one program."""

import numpy as np

from isingc.penalties.draft import Draft

_COUPLERS_PER_QUBIT = 3  # between what embeddings on Chimera and on Pegasus show


def estimated_qubits(draft: Draft) -> float:
    # Unequal weights, so that couplers cancel only where they would under the real ones.
    weights = np.pi + np.sqrt(np.arange(draft.starts[-1]))
    return float(len(draft.bits) + draft.quadratic(weights).upper.nnz / _COUPLERS_PER_QUBIT)
