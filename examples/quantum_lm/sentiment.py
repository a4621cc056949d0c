"""Train a transformer to classify sentences, from exported embeddings and from random ones. Needs no PennyLane."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from sklearn.metrics import accuracy_score, f1_score
from tabulate import tabulate
from torch import Tensor, nn
from tqdm import tqdm

from isingc.errors import InputError

from .command import at_least, run
from .corpus import MAX_LENGTH, Sentence, Split, Vocabulary, read_split
from .storage import load_tensors
from .training import PADDING, SPREAD, WIDTH, Example, batches, fit, mean_and_spread, random_embeddings

BLOCKS = 4
HEADS = 4
RATE = 0.001


class Classifier(nn.Module):  # type: ignore[misc]
    """Embeddings, which go on learning, transformer blocks, and a linear read-out of the mean over words."""

    def __init__(self, embeddings: Tensor, classes: int) -> None:
        super().__init__()
        # At one scale, so that trained and random embeddings differ only in what they know.
        self.embeddings = nn.Parameter(SPREAD * nn.functional.rms_norm(embeddings.float(), embeddings.shape))
        self.positions = nn.Parameter(torch.zeros(MAX_LENGTH, WIDTH))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, batch_first=True) for _ in range(BLOCKS)
        )
        self.read_out = nn.Linear(WIDTH, classes)

    def forward(self, words: Tensor) -> Tensor:
        padding = words == PADDING
        hidden = nn.functional.embedding(words.clamp(min=0), self.embeddings) + self.positions[: words.shape[1]]
        for block in self.blocks:
            hidden = block(hidden, src_key_padding_mask=padding)
        return self.read_out(hidden.masked_fill(padding[..., None], 0).sum(1) / (~padding).sum(1, keepdim=True))


def classes_of(split: Split) -> list[str | None]:
    return sorted({sentence.label for part in split for sentence in part}, key=str)


def held_out_scores(
    split: Split, vocabulary: Vocabulary, embeddings: Tensor | None, *, epochs: int, seed: int
) -> tuple[float, float]:
    """Accuracy and weighted F1 on the test sentences. With no `embeddings`, training starts from random ones."""
    classes = classes_of(split)

    def examples(sentences: Iterable[Sentence]) -> list[Example]:
        return [Example(vocabulary.encode(words[:MAX_LENGTH]), [classes.index(label)]) for words, label in sentences]

    torch.manual_seed(seed)
    # Drawn either way, so that a seed gives both kinds of run the same blocks and the same batches.
    random = random_embeddings(len(vocabulary))
    model = Classifier(random if embeddings is None else embeddings, len(classes))
    fit(model, examples(split.train), examples(split.validation), epochs=epochs, rate=RATE)
    truth, predicted = [], []
    with torch.no_grad():
        for words, labels in batches(examples(split.test)):
            truth += labels.flatten().tolist()
            predicted += model(words).argmax(1).tolist()
    return accuracy_score(truth, predicted), f1_score(truth, predicted, average="weighted")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="UTF-8 text; each line is a sentence, a tab and a class")
    parser.add_argument("--embeddings", nargs="+", type=Path, required=True, help="*.embeddings.safetensors")
    parser.add_argument("--epochs", type=at_least(1), default=15, help="at most")
    parser.add_argument("--seeds", type=at_least(1), default=1, help="runs from each set of embeddings")
    arguments = parser.parse_args(argv)

    split = read_split(arguments.files, need_labels=True)
    classes = classes_of(split)
    if len(classes) < 2:
        raise InputError(f"every sentence has the class {classes[0]!r}, so there is nothing to learn")
    starts: list[tuple[str, Vocabulary, Tensor | None]] = []
    for path in arguments.embeddings:
        tensors, vocabulary = load_tensors(path)
        starts.append((path.name.removesuffix(".embeddings.safetensors"), vocabulary, tensors["embeddings"]))
    starts.append(("random", starts[0][1], None))

    rows = []
    for name, vocabulary, embeddings in tqdm(starts, unit="start", disable=None):
        scores = [
            held_out_scores(split, vocabulary, embeddings, epochs=arguments.epochs, seed=seed)
            for seed in range(arguments.seeds)
        ]
        rows.append([name, *(mean_and_spread(score, digits=3) for score in zip(*scores, strict=True))])
    print(f"{len(classes)} classes; trained on {len(split.train):,} sentences, tested on {len(split.test):,} others")
    print(tabulate(rows, headers=["embeddings", "accuracy", "weighted F1"], disable_numparse=True))


if __name__ == "__main__":
    run(main)
