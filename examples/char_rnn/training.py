"""The text, the network and its training."""

import re
import string
import unicodedata
import warnings
from pathlib import Path
from pydoc_data.topics import topics

import torch
from torch import Tensor, nn

from isingc.errors import InputError
from isingc.files import read_text, replacing

ALPHABET = " " + string.ascii_lowercase
WINDOW = 8  # letters from the start of a word
_LEAST_WORDS = 100


def tokens(text: str) -> list[int]:
    return [ALPHABET.index(letter) for letter in text]


def words_of(path: Path | None) -> list[str]:
    """Of a text file, or of the language reference that comes with Python. Accents are dropped."""
    text = read_text(path) if path else " ".join(topics.values())
    plain = "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))
    words = re.findall("[a-z]+", plain)
    if len(words) < _LEAST_WORDS:
        raise InputError(f"{path} has {len(words)} words in the Latin alphabet, and training needs {_LEAST_WORDS}")
    return words


def windows(words: list[str]) -> Tensor:
    """One row for each word: the space before it, and what follows."""
    stream = torch.tensor(tokens(" " + " ".join(words)))
    rows = stream.unfold(0, WINDOW + 1, 1)
    return rows[rows[:, 0] == 0]


class Speller(nn.Module):
    """Gives the logits of the next letter, after each letter."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(ALPHABET), hidden)
        self.rnn = nn.RNN(hidden, hidden, batch_first=True)
        self.readout = nn.Linear(hidden, len(ALPHABET))

    def forward(self, letters: Tensor) -> Tensor:
        return self.readout(self.rnn(self.embedding(letters))[0])

    def with_three_levels(self, letters: Tensor) -> Tensor:
        """With each state rounded to -1, 0 or 1, and the gradient of the unrounded one."""
        rnn = self.rnn
        fed = self.embedding(letters) @ rnn.weight_ih_l0.T + rnn.bias_ih_l0 + rnn.bias_hh_l0
        states = [torch.zeros_like(fed[:, 0])]
        for step in fed.unbind(1):
            state = torch.tanh(step + states[-1] @ rnn.weight_hh_l0.T)
            states.append(state + (state.round() - state).detach())
        return self.readout(torch.stack(states[1:], 1))


def bits_per_letter(logits: Tensor, rows: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits.transpose(1, 2), rows[:, 1:]) / torch.tensor(2.0).log()


def train(rows: Tensor, hidden: int, steps: int, seed: int) -> Speller:
    """On the float network and the rounded one together, so that rounding later costs little."""
    torch.manual_seed(seed)
    speller = Speller(hidden)
    optimizer = torch.optim.Adam(speller.parameters(), 0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        batch = rows[torch.randint(len(rows), (256,))]
        loss = sum(bits_per_letter(run(batch[:, :-1]), batch) for run in (speller, speller.with_three_levels))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return speller.eval().requires_grad_(False)


def export(speller: Speller, path: Path) -> None:
    example, axes = torch.zeros(1, WINDOW, dtype=torch.int64), {"letters": {0: "batch", 1: "time"}}
    with replacing(path) as scratch, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(speller, (example,), scratch, input_names=["letters"], dynamic_axes=axes, dynamo=False)
