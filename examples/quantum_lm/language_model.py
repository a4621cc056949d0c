"""Predicting the next word, with a quantum or a classical LSTM."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from isingc.errors import InputError

from .corpus import BOUNDARY, MAX_LENGTH, Sentence, Vocabulary
from .quantum_lstm import QuantumLSTM
from .storage import load_tensors
from .training import WIDTH, Example, mean_loss, random_embeddings


class LanguageModel(nn.Module):  # type: ignore[misc]
    """Embeddings, an LSTM of `size` qubits or hidden units, and a linear read-out."""

    def __init__(self, vocabulary: Vocabulary, *, quantum: bool, size: int) -> None:
        super().__init__()
        self.vocabulary, self.quantum, self.size = vocabulary, quantum, size
        self.embeddings = nn.Parameter(random_embeddings(len(vocabulary)))
        self.dropout = nn.Dropout(0.3)
        self.lstm = QuantumLSTM(WIDTH, size) if quantum else nn.LSTM(WIDTH, size, batch_first=True)
        self.read_out = nn.Linear(size, len(vocabulary))

    @classmethod
    def load(cls, path: Path) -> "LanguageModel":
        tensors, vocabulary = load_tensors(path)
        try:
            model = cls(vocabulary, quantum="lstm.rotations" in tensors, size=tensors["read_out.weight"].shape[1])
            model.load_state_dict(tensors)
        except (LookupError, RuntimeError, ValueError):
            raise InputError(f"{path} is not a whole language model", hint="give a *.model.safetensors") from None
        model.eval()
        return model

    @property
    def name(self) -> str:
        return f"quantum-{self.size}" if self.quantum else f"classical-{self.size}"

    def forward(self, words: Tensor) -> Tensor:
        """The logits of the word after each of `words`."""
        # Padding comes last, so whatever stands in for it cannot reach a real word's prediction.
        hidden, _ = self.lstm(self.dropout(nn.functional.embedding(words.clamp(min=0), self.embeddings)))
        return self.read_out(hidden)

    def examples(self, sentences: Iterable[Sentence]) -> list[Example]:
        """Each word and each sentence's end is a target exactly once; a long line becomes several examples."""
        examples = []
        for sentence in sentences:
            words = self.vocabulary.encode([BOUNDARY, *sentence.words, BOUNDARY])
            for start in range(0, len(words) - 1, MAX_LENGTH):
                piece = words[start : start + MAX_LENGTH + 1]
                examples.append(Example(piece[:-1], piece[1:]))
        return examples

    def start_from_frequencies(self, examples: Sequence[Example]) -> None:
        """Predict each word by its add-one count alone, so that the few hidden units need only learn context."""
        targets = torch.tensor([target for example in examples for target in example.targets])
        counts = torch.bincount(targets, minlength=len(self.vocabulary)) + 1
        with torch.no_grad():
            self.read_out.weight.zero_()
            self.read_out.bias.copy_(torch.log(counts / counts.sum()))

    def perplexity(self, sentences: Iterable[Sentence]) -> float:
        return math.exp(mean_loss(self, self.examples(sentences)))
