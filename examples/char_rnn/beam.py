"""The usual way to decode: beam search, here with a word that must appear."""

import torch

from .training import ALPHABET, Speller, tokens


def log_likelihood(speller: Speller, text: str) -> float:
    """Of the text, after a space."""
    row = torch.tensor([tokens(" " + text)])
    return float(speller(row[:, :-1]).log_softmax(-1).gather(-1, row[:, 1:, None]).sum())


def count_missing(text: str, word: str) -> int:
    """The fewest characters that must follow for the text to hold the word."""
    return 0 if word in text else min(len(word) - k for k in range(len(word)) if text.endswith(word[:k]))


def beam_search(speller: Speller, word: str, length: int, width: int) -> str:
    """Keeps the `width` likeliest beginnings among those that still have room for the word."""
    beam = [("", 0.0)]
    for room in reversed(range(length)):
        chances = speller(torch.tensor([tokens(" " + text) for text, _ in beam]))[:, -1].log_softmax(-1).tolist()
        longer = [
            (text + character, score + chance)
            for (text, score), row in zip(beam, chances, strict=True)
            for character, chance in zip(ALPHABET, row, strict=True)
            if count_missing(text + character, word) <= room
        ]
        beam = sorted(longer, key=lambda pair: -pair[1])[:width]
    return beam[0][0]
