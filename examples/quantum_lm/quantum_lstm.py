"""An LSTM whose forget, input, candidate and output gates are each a variational circuit."""

import itertools
import math

import pennylane as qml
import torch
from torch import Tensor, nn

from isingc.errors import LimitError

GATES = 4
LAYERS = 2
MAX_QUBITS = 10  # `unitaries` holds 4**qubits amplitudes for each gate


class QuantumLSTM(nn.Module):  # type: ignore[misc]
    """One hidden unit for each qubit. Called like a batch-first `nn.LSTM`.

    For each gate, a linear map of the word and the hidden state sets one RY angle on each wire. `ansatz`
    follows, and the Z expectation of each wire, scaled and shifted, is the gate's value before its sigmoid or tanh.
    """

    entanglers: Tensor
    bits: Tensor

    def __init__(self, inputs: int, qubits: int) -> None:
        super().__init__()
        if not 2 <= qubits <= MAX_QUBITS:
            raise LimitError(f"the circuits take 2 to {MAX_QUBITS} qubits, not {qubits}")
        self.qubits = qubits
        self.from_word = nn.Linear(inputs, GATES * qubits)
        self.from_hidden = nn.Linear(qubits, GATES * qubits, bias=False)
        self.rotations = nn.Parameter(2 * math.pi * torch.rand(LAYERS, qubits, 3, GATES))
        # An expectation lies in [-1, 1], where a sigmoid can neither open nor close.
        self.scale = nn.Parameter(torch.full((GATES, 1, qubits), 3.0))
        self.shift = nn.Parameter(torch.zeros(GATES, 1, qubits))
        self.register_buffer("entanglers", torch.stack([torch.randperm(qubits) for _ in range(LAYERS)]))
        # bits[state, wire], with wire 0 the most significant, as in PennyLane.
        bits = torch.arange(2**qubits)[:, None] >> torch.arange(qubits).flip(0) & 1
        self.register_buffer("bits", bits.float(), persistent=False)

    def ansatz(self, rotations: Tensor) -> None:
        """Each layer runs a chain of CNOTs through the wires in its own random order, then rotates every wire."""
        for order, layer in zip(self.entanglers.tolist(), rotations, strict=True):
            for pair in itertools.pairwise(order):
                qml.CNOT(pair)
            for wire, angles in enumerate(layer):
                qml.Rot(*angles, wires=wire)

    def unitaries(self) -> Tensor:
        """The matrix of each gate's ansatz. No word changes it, so one call to PennyLane serves a whole batch."""
        return qml.matrix(self.ansatz, wire_order=range(self.qubits))(self.rotations).to(torch.complex64)

    def expectations(self, angles: Tensor, unitaries: Tensor) -> Tensor:
        """From RY angles to Z expectations, both indexed [gate, sentence, wire]."""
        # RY(a) leaves cos(a/2) on 0 and sin(a/2) = cos(a/2 - pi/2) on 1, and the wires are not yet entangled.
        encoded = torch.cos((angles[..., None, :] - math.pi * self.bits) / 2).prod(-1)
        state = encoded.to(unitaries.dtype) @ unitaries.mT
        return (state * state.conj()).real @ (1 - 2 * self.bits)

    def forward(self, words: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        unitaries = self.unitaries()
        hidden = memory = words.new_zeros(len(words), self.qubits)
        outputs = []
        for drive in self.from_word(words).unbind(1):
            angles = torch.atan(drive + self.from_hidden(hidden)).unflatten(1, (GATES, -1)).transpose(0, 1)
            forget, admit, candidate, emit = self.scale * self.expectations(angles, unitaries) + self.shift
            memory = forget.sigmoid() * memory + admit.sigmoid() * candidate.tanh()
            hidden = emit.sigmoid() * memory.tanh()
            outputs.append(hidden)
        return torch.stack(outputs, 1), (hidden, memory)
