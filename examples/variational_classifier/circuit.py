"""A circuit that tells two classes apart, and its training."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pennylane as qml
from numpy.typing import NDArray

Reals = NDArray[np.float64]

BATCH = 5


@qml.qnode(qml.device("default.qubit"))  # type: ignore[untyped-decorator]
def circuit(rotations: Reals, amplitudes: Reals) -> Reals:
    """Each layer rotates every wire, then entangles them: one CNOT for two wires, a ring for more."""
    wires = rotations.shape[1]
    qml.AmplitudeEmbedding(amplitudes, wires=range(wires), normalize=True)
    for layer in rotations:
        for wire, angles in enumerate(layer):
            qml.Rot(*angles, wires=wire)
        for wire in range(wires if wires > 2 else 1):
            qml.CNOT([wire, (wire + 1) % wires])
    expectation: Reals = qml.expval(qml.Z(0))
    return expectation


@dataclass(frozen=True)
class Classifier:
    rotations: Reals  # [layer, wire, angle]
    bias: float

    def __call__(self, amplitudes: Reals) -> Reals:
        """A score for each row, whose sign is the class."""
        scores: Reals = circuit(self.rotations, amplitudes) + self.bias
        return scores


def classes(scores: Reals) -> NDArray[np.int64]:
    return np.where(scores >= 0, 1, -1)


def accuracy(scores: Reals, labels: Reals) -> float:
    return float(np.mean(classes(scores) == labels))


def square_loss(scores: Reals, labels: Reals) -> float:
    loss: float = qml.math.mean((scores - labels) ** 2)
    return loss


def train(amplitudes: Reals, labels: Reals, *, layers: int, steps: int, rate: float, seed: int) -> Iterator[Classifier]:
    """The untrained classifier, then one after each step of Nesterov momentum on a batch. Labels are -1 or +1."""
    rng = np.random.default_rng(seed)
    wires = amplitudes.shape[1].bit_length() - 1
    rotations = qml.numpy.array(rng.normal(0, 0.1, (layers, wires, 3)), requires_grad=True)
    bias = qml.numpy.array(0.0, requires_grad=True)
    optimizer = qml.NesterovMomentumOptimizer(rate)

    def cost(rotations: Reals, bias: float, *, rows: NDArray[np.int64]) -> float:
        return square_loss(Classifier(rotations, bias)(amplitudes[rows]), labels[rows])

    yield Classifier(rotations.numpy(), float(bias))
    for _ in range(steps):
        rotations, bias = optimizer.step(cost, rotations, bias, rows=rng.choice(len(labels), BATCH, replace=False))
        yield Classifier(rotations.numpy(), float(bias))
