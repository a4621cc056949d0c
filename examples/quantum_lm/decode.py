"""Continue a prompt with a few candidate words, none of them twice: greedily, by annealing, and exactly."""

import argparse
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import torch
from tabulate import tabulate

import isingc as ic
from isingc.errors import InputError, LimitError

from .command import at_least, run
from .corpus import BOUNDARY, tokenize
from .language_model import LanguageModel

MAX_TABLE = 4096

# Takes a continuation, as positions in the list of candidates.
Score = Callable[[Iterable[int]], float]


def log_probability(model: LanguageModel, prompt: Sequence[str], candidates: Sequence[str]) -> Score:
    numbers = model.vocabulary.encode(candidates)
    context = model.vocabulary.encode([BOUNDARY, *prompt])

    @functools.cache
    def after(prefix: tuple[int, ...]) -> list[float]:
        with torch.no_grad():
            logits = model(torch.tensor([context + [numbers[k] for k in prefix]]))[0, -1]
        row: list[float] = logits.log_softmax(0)[numbers].tolist()
        return row

    def score(continuation: Iterable[int]) -> float:
        words = tuple(map(int, continuation))
        return sum(after(words[:t])[word] for t, word in enumerate(words))

    return score


def decoder(score: Score, candidates: int, length: int) -> ic.Model:
    model = ic.Model()
    words = model.choice("words", candidates, length)
    model.require(ic.all_different(words), name="no_repeats")
    # An LSTM's state depends on every word so far, so the table has a row for every continuation.
    model.maximize(ic.table(score, words))
    return model


def greedy(score: Score, candidates: int, length: int) -> list[int]:
    words: list[int] = []
    for _ in range(length):
        words = max(([*words, k] for k in range(candidates) if k not in words), key=score)
    return words


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("model", type=Path, help="*.model.safetensors")
    parser.add_argument("--prompt", default="", help="how the sentence starts")
    parser.add_argument("--words", nargs="+", required=True, help="the candidates")
    parser.add_argument("--length", type=at_least(1), default=3, help="words to add")
    parser.add_argument("--seed", type=at_least(0), default=0, help="of the annealer")
    arguments = parser.parse_args(argv)

    prompt, words = tokenize(arguments.prompt), list(dict.fromkeys(tokenize(" ".join(arguments.words))))
    count, length = len(words), arguments.length
    if count < length:
        raise InputError(f"{length} different words cannot be chosen from {count}")
    if count**length > MAX_TABLE:
        raise LimitError(f"{count}^{length} continuations are more than {MAX_TABLE:,}, the most that are tabulated")
    model = LanguageModel.load(arguments.model)
    if unknown := [word for word in words if word not in model.vocabulary.numbers]:
        raise InputError(f"the model does not know these words: {', '.join(unknown)}")

    score = log_probability(model, prompt, words)
    compiled = decoder(score, count, length).compile(goal="sampling")
    best = compiled.solve(seed=arguments.seed).best
    found = {
        "greedy": greedy(score, count, length),
        "isingc": best["words"] if best.feasible else None,
        "exact": max(itertools.permutations(range(count), length), key=score),
    }
    rows = [
        [method, "(none found)"]
        if path is None
        else [method, " ".join([*prompt, *(words[k] for k in path)]), score(path)]
        for method, path in found.items()
    ]
    print(tabulate(rows, headers=["method", "text", "log probability"], floatfmt=".3f", disable_numparse=[1]))
    print(f"The table has {count**length:,} rows, and compiles to {compiled.bqm.num_variables:,} variables.")


if __name__ == "__main__":
    run(main)
