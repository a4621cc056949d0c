"""A binarized network for scikit-learn's 8 x 8 digits (Alpaydin and Kaynak, UCI Machine Learning Repository)."""

from typing import NamedTuple

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn


class Digits(NamedTuple):
    images: Tensor  # 64 pixels a row: +1 for ink and -1 for paper
    labels: Tensor


def digits() -> tuple[Digits, Digits]:
    """For training and for testing."""
    data = load_digits()
    images, labels = torch.where(torch.tensor(data.data) >= 8, 1.0, -1.0), torch.tensor(data.target)
    return Digits(images[:1400], labels[:1400]), Digits(images[1400:], labels[1400:])


class Classifier(nn.Module):
    """Weights and activations are -1 or +1, and the batch norm between them is in floats."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.randn(64, hidden) / 10)
        self.norm = nn.BatchNorm1d(hidden)
        self.second = nn.Parameter(torch.randn(hidden, 10) / 10)

    def binary(self, x: Tensor) -> Tensor:
        smooth = x.clamp(-1, 1)  # lends its gradient to the sign
        return smooth + (x.sign() - smooth).detach() if self.training else x.sign()

    def forward(self, images: Tensor) -> Tensor:
        return self.binary(self.norm(images @ self.binary(self.first))) @ self.binary(self.second)


def train(data: Digits, hidden: int, steps: int, seed: int) -> Classifier:
    torch.manual_seed(seed)
    classifier = Classifier(hidden)
    optimizer = torch.optim.Adam(classifier.parameters(), 0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        batch = torch.randint(len(data.labels), (200,))
        noise = torch.where(torch.rand(200, 64) < 0.03, -1, 1)  # so that one flipped pixel seldom fools it
        loss = nn.functional.cross_entropy(classifier(data.images[batch] * noise) / 3, data.labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return classifier.eval().requires_grad_(False)
