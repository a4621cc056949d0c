"""What the language model and the sentiment classifier share: embeddings, batches and the training loop."""

import copy
import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from tqdm import trange

WIDTH = 64
SPREAD = 0.1  # of new embeddings: small, so that what training adds is not drowned by where it started
BATCH = 32
PADDING = -100  # cross_entropy skips this target


class Example(NamedTuple):
    inputs: list[int]
    targets: list[int]  # one for each input, or one for them all


class Epoch(NamedTuple):
    """Mean cross-entropies, in nats."""

    train: float
    validation: float


def random_embeddings(words: int) -> Tensor:
    return SPREAD * torch.randn(words, WIDTH)


def batches(examples: Sequence[Example]) -> Iterator[tuple[Tensor, Tensor]]:
    """Padded inputs and targets, in random order. A batch holds similar lengths, so little of it is padding."""
    shuffled = [examples[i] for i in torch.randperm(len(examples))]
    shuffled.sort(key=lambda example: len(example.inputs))
    for start in BATCH * torch.randperm(math.ceil(len(shuffled) / BATCH)):
        inputs, targets = (
            pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PADDING)
            for rows in zip(*shuffled[start : start + BATCH], strict=True)
        )
        yield inputs, targets


def mean_loss(model: nn.Module, examples: Sequence[Example], optimizer: torch.optim.Optimizer | None = None) -> float:
    """The cross-entropy for each target over one pass, which also trains the model if given an optimizer."""
    model.train(optimizer is not None)
    total = 0.0
    with torch.set_grad_enabled(model.training):
        for inputs, targets in batches(examples):
            loss = nn.functional.cross_entropy(model(inputs).flatten(0, -2), targets.flatten(), reduction="sum")
            total += loss.item()
            if optimizer:
                optimizer.zero_grad()
                # Not the mean over targets, which would give the words of short sentences more weight.
                (loss / BATCH).backward()
                nn.utils.clip_grad_norm_(model.parameters(), 5.0)
                optimizer.step()
    return total / sum(len(example.targets) for example in examples)


def fit(
    model: nn.Module,
    train: Sequence[Example],
    validation: Sequence[Example],
    *,
    epochs: int,
    rate: float,
    patience: int = 3,
) -> list[Epoch]:
    """Train until `patience` epochs bring no better validation loss, and leave the model at its best epoch."""
    optimizer = torch.optim.Adam(model.parameters(), lr=rate, fused=True)
    history: list[Epoch] = []
    best_loss, best_number, best_state = math.inf, 0, model.state_dict()
    for number in trange(1, epochs + 1, unit="epoch", leave=False, disable=None):
        epoch = Epoch(mean_loss(model, train, optimizer), mean_loss(model, validation))
        history.append(epoch)
        if epoch.validation < best_loss:
            best_loss, best_number, best_state = epoch.validation, number, copy.deepcopy(model.state_dict())
        elif number - best_number >= patience:
            break
    model.load_state_dict(best_state)
    return history


def mean_and_spread(values: Sequence[float], *, digits: int) -> str:
    """The mean, and the standard deviation if there are several."""
    spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{spread}"
