"""The cost model, by which the pipeline chooses among models of one program."""

import numpy as np

from isingc.penalties.unweighted import UnweightedModel

_COUPLERS_PER_QUBIT = 3  # between what embeddings on Chimera and on Pegasus show


def estimated_qubits(unweighted: UnweightedModel) -> float:
    # Unequal weights, so that couplers cancel only where they would under the real ones.
    weights = np.pi + np.sqrt(np.arange(unweighted.starts[-1]))
    return float(len(unweighted.bits) + unweighted.quadratic(weights).upper.nnz / _COUPLERS_PER_QUBIT)
