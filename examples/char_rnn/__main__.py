"""Train a character-level RNN, import it, and spell words from racks of letters: greedily, by annealing and exactly."""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import log_softmax
from tabulate import tabulate
from tqdm import tqdm

import isingc as ic

from .training import ALPHABET, Speller, bits_per_letter, export, tokens, train, windows, words_of

PROGRAM = Path(__file__).with_name("spell.qnn")
ROUNDING = {"weight_bits": 6, "levels": 3}  # as in the program
RACK, LENGTH = 6, 4


def chances(logits: NDArray[np.float64], texts: NDArray[np.int64]) -> NDArray[np.float64]:
    """The log probability of each letter of each text, after the first."""
    return np.take_along_axis(log_softmax(logits, -1), texts[:, 1:, None], -1)[..., 0]


def greedy(by_letter: NDArray[np.float64]) -> int:
    """Takes the likeliest letter each time, among those that still let the word meet the constraints."""
    left = np.arange(len(by_letter))
    for column in by_letter.T:
        left = left[column[left] >= column[left].max() - 1e-12]
    return int(left[0])


def spell(speller: Speller, path: Path, rack: str, seed: int) -> dict[str, str | float]:
    """The rack's first letter must be used."""
    words = ["".join(each) for each in itertools.permutations(rack, LENGTH) if rack[0] in each]
    texts = np.array([tokens(f" {word} ") for word in words])
    rounded = chances(ic.network(path, **ROUNDING)(texts[:, :-1]).value, texts)
    original = chances(speller(torch.tensor(texts[:, :-1])).numpy(), texts)

    compiled = ic.load(PROGRAM, {"path": path, "rack": tokens(rack), "T": LENGTH}).compile(goal="sampling")
    result = compiled.solve(seed=seed)
    best = result.best
    if not best.feasible:
        raise ic.InfeasibleError(f"annealing found no word for the rack {rack}")
    found = {"greedy": greedy(rounded), "isingc": words.index("".join(rack[pick] for pick in best["picks"]))}
    return {
        "rack": rack,
        "variables": compiled.bqm.num_variables,
        "found by": str(result.stats.found_by),
        **{method: words[k] for method, k in found.items()},
        **{f"{method} score": rounded[k].sum() for method, k in found.items()},
        "best score": rounded.sum(1).max(),
        "gain in the original": original[found["isingc"]].sum() - original[found["greedy"]].sum(),
    }


def run(arguments: argparse.Namespace, path: Path) -> None:
    words = words_of(arguments.text)
    seen, held_out = windows(words[: len(words) * 9 // 10]), windows(words[len(words) * 9 // 10 :])[:1000]
    speller = train(seen, arguments.hidden, arguments.steps, arguments.seed)
    export(speller, path)

    net, letters = ic.network(path, **ROUNDING), held_out[:, :-1]
    costs = [
        bits_per_letter(logits, held_out) for logits in (speller(letters), torch.tensor(net(letters.numpy()).value))
    ]
    print(f"Trained on {len(seen):,} words. Held-out bits per letter: {costs[0]:.2f}, and {costs[1]:.2f} once rounded.")
    print(net.agreement(letters.numpy()), end="\n\n")

    rng, counts = np.random.default_rng(arguments.seed), np.bincount(tokens("".join(words)), minlength=len(ALPHABET))
    shares = (counts[1:] + 1) / (counts[1:] + 1).sum()
    racks = ["".join(rng.choice(list(ALPHABET[1:]), RACK, replace=False, p=shares)) for _ in range(arguments.racks)]
    rows = [spell(speller, path, rack, arguments.seed) for rack in tqdm(racks, disable=None)]
    print(tabulate(rows, headers="keys", floatfmt=".2f", disable_numparse=[0, 3, 4]))
    ours, greedily, best, gain = (
        np.array([row[name] for row in rows])
        for name in ("isingc score", "greedy score", "best score", "gain in the original")
    )
    print(f"\nOf {len(rows)} racks, isingc is optimal on {np.sum(ours >= best - 1e-9)},", end=" ")
    print(f"beats greedy on {np.sum(ours > greedily + 1e-9)} and loses on {np.sum(ours < greedily - 1e-9)}.")
    print(f"Mean gain in log probability: {np.mean(ours - greedily):.2f}, and {gain.mean():.2f} in the original.")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("text", nargs="?", type=Path, help="UTF-8 prose, in place of Python's language reference")
    parser.add_argument("--hidden", type=int, default=6, choices=range(1, 9), help="neurons")
    parser.add_argument("--steps", type=int, default=3000, help="of training")
    parser.add_argument("--racks", type=int, default=20, help="drawn by the text's letter frequencies")
    parser.add_argument("--seed", type=int, default=0, help="of the training, the racks and the annealer")
    parser.add_argument("--onnx", type=Path, help="keep the trained network in this file")
    arguments = parser.parse_args(argv)
    if min(arguments.steps, arguments.racks, arguments.seed + 1) < 1:
        parser.error("--steps and --racks must be at least 1, and --seed at least 0")
    torch.set_num_threads(1)
    try:
        with tempfile.TemporaryDirectory() as folder:
            run(arguments, arguments.onnx or Path(folder, "char_rnn.onnx"))
    except ic.IsingcError as error:
        print(error, file=sys.stderr)
        return 1 if isinstance(error, ic.InfeasibleError) else 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
