"""Train quantum and classical LSTM language models on text files, and export their embeddings."""

import argparse
import itertools
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from matplotlib.figure import Figure
from tabulate import tabulate
from tqdm import tqdm

from isingc.errors import InputError
from isingc.files import replacing

from .command import at_least, run
from .corpus import Split, Vocabulary, read_split
from .language_model import LanguageModel
from .quantum_lstm import MAX_QUBITS
from .storage import save_tensors
from .training import Epoch, fit, mean_and_spread

RATE = 0.01


class Run(NamedTuple):
    model: LanguageModel
    history: list[Epoch]
    unigram: float  # the test perplexity of word counts alone, where training starts
    perplexity: float
    seconds: float


def train(split: Split, vocabulary: Vocabulary, *, quantum: bool, size: int, epochs: int, seed: int) -> Run:
    started = time.process_time()
    torch.manual_seed(seed)
    model = LanguageModel(vocabulary, quantum=quantum, size=size)
    examples = model.examples(split.train)
    model.start_from_frequencies(examples)
    unigram = model.perplexity(split.test)
    history = fit(model, examples, model.examples(split.validation), epochs=epochs, rate=RATE)
    return Run(model, history, unigram, model.perplexity(split.test), time.process_time() - started)


def plot_losses(curves: dict[int, dict[str, list[Epoch]]], path: Path) -> None:
    """One panel for each corpus size."""
    figure = Figure(figsize=(5.5 * len(curves), 4), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for panel, (sentences, histories) in zip(panels, curves.items(), strict=True):
        for colour, (name, history) in enumerate(histories.items()):
            epochs = range(1, len(history) + 1)
            panel.plot(epochs, [epoch.validation for epoch in history], f"C{colour}-", label=name)
            panel.plot(epochs, [epoch.train for epoch in history], f"C{colour}:")
        panel.set(title=f"{sentences:,} sentences (solid: validation, dotted: training)", xlabel="epoch")
        panel.locator_params(axis="x", integer=True)
    panels[0].set_ylabel("cross-entropy (nats a word)")
    panels[0].legend()
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=90)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="UTF-8 text, one sentence a line; labels are dropped")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the weights and the loss curves")
    parser.add_argument(
        "--qubits", nargs="*", type=int, choices=range(2, MAX_QUBITS + 1), default=[4], help="a quantum model for each"
    )
    parser.add_argument("--units", nargs="*", type=at_least(1), default=[5], help="a classical model for each")
    parser.add_argument("--sentences", nargs="+", type=at_least(1), help="corpus sizes to train on; None is all")
    parser.add_argument("--epochs", type=at_least(1), default=40, help="at most")
    parser.add_argument("--seeds", type=at_least(1), default=1, help="runs of each model; the first is saved")
    arguments = parser.parse_args(argv)
    if not arguments.qubits and not arguments.units:
        parser.error("--qubits and --units leave no model to train")
    return arguments


def main(argv: Sequence[str] | None = None) -> None:
    arguments = parse(argv)
    split = read_split(arguments.files)
    # Every corpus size shares one vocabulary and one test set; otherwise their perplexities would not compare.
    vocabulary = Vocabulary.of(split.train)
    sizes = sorted({min(n, len(split.train)) for n in arguments.sentences or [len(split.train)]})
    kinds = [(False, units) for units in arguments.units] + [(True, qubits) for qubits in arguments.qubits]
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {arguments.out}: {error.strerror}") from None

    rows = []
    curves: dict[int, dict[str, list[Epoch]]] = {n: {} for n in sizes}
    for n, (quantum, size) in tqdm(list(itertools.product(sizes, kinds)), unit="model", disable=None):
        # Evenly spaced, so that a small corpus draws on every file.
        part = split._replace(train=[split.train[i * len(split.train) // n] for i in range(n)])
        runs = [
            train(part, vocabulary, quantum=quantum, size=size, epochs=arguments.epochs, seed=seed)
            for seed in range(arguments.seeds)
        ]
        model = runs[0].model
        stem = model.name if n == len(split.train) else f"{model.name}-of-{n}"
        save_tensors(arguments.out / f"{stem}.embeddings.safetensors", {"embeddings": model.embeddings}, vocabulary)
        save_tensors(arguments.out / f"{stem}.model.safetensors", model.state_dict(), vocabulary)
        curves[n][model.name] = runs[0].history
        rows.append(
            {
                "sentences": n,
                "model": model.name,
                "LSTM weights": sum(weights.numel() for weights in model.lstm.parameters()),
                "unigram perplexity": runs[0].unigram,
                "perplexity": mean_and_spread([run.perplexity for run in runs], digits=1),
                "CPU s a run": statistics.mean(run.seconds for run in runs),
            }
        )
    print(f"{len(vocabulary):,} words; perplexity on {len(split.test):,} held-out sentences")
    print(tabulate(rows, headers="keys", floatfmt=".1f"))
    plot_losses(curves, arguments.out / "loss.png")


if __name__ == "__main__":
    run(main)
