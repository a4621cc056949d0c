"""The text, the network and its training."""

import logging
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

ALPHABET = " " + string.ascii_lowercase + ".,'-:"
_WINDOW = 12  # characters from the start of a word
_EMBEDDING = 16
_LEAST_WORDS = 100


def tokens(text: str) -> list[int]:
    return [ALPHABET.index(character) for character in text]


def words_of(path: Path | None) -> list[str]:
    """Of a text file, or of the language reference that comes with Python, with their punctuation but no accents."""
    text = read_text(path) if path else " ".join(topics.values())
    plain = "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))
    words = re.findall("[a-z]+(?:['-][a-z]+)*[.,:]?", plain)
    if len(words) < _LEAST_WORDS:
        raise InputError(f"{path} has {len(words)} words in the Latin alphabet, and training needs {_LEAST_WORDS}")
    return words


def windows(words: list[str]) -> Tensor:
    """One row for each word: the space before it, and what follows."""
    rows = torch.tensor(tokens(" " + " ".join(words))).unfold(0, _WINDOW + 1, 1)
    return rows[rows[:, 0] == 0]


class Speller(nn.Module):
    """Gives the logits of the next character, after each character. Its training knows nothing of rounding."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(ALPHABET), _EMBEDDING)
        self.gru = nn.GRU(_EMBEDDING, hidden, batch_first=True)
        self.readout = nn.Linear(hidden, len(ALPHABET))

    def forward(self, characters: Tensor) -> Tensor:
        return self.readout(self.gru(self.embedding(characters))[0])


def bits_per_character(logits: Tensor, rows: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits.transpose(1, 2), rows[:, 1:]) / torch.tensor(2.0).log()


def train(rows: Tensor, hidden: int, steps: int, seed: int) -> Speller:
    torch.manual_seed(seed)
    speller = Speller(hidden)
    optimizer = torch.optim.Adam(speller.parameters(), 0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        batch = rows[torch.randint(len(rows), (128,))]
        optimizer.zero_grad()
        bits_per_character(speller(batch[:, :-1]), batch).backward()
        optimizer.step()
        schedule.step()
    return speller.eval().requires_grad_(False)


def export(speller: Speller, length: int, path: Path) -> None:
    """For texts of this length."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every optional package that it misses
    with replacing(path) as scratch, warnings.catch_warnings(action="ignore"):
        example = torch.zeros(1, length, dtype=torch.int64)
        torch.onnx.export(speller, (example,), scratch, external_data=False, verbose=False)
