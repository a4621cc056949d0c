"""The bridge to gate-model machines. PennyLane is imported only when it is used."""

from isingc.gate_model.hamiltonian import cost_hamiltonian
from isingc.gate_model.qaoa import QAOASampler

__all__ = ["QAOASampler", "cost_hamiltonian"]
