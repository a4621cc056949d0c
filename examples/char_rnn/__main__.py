"""Train a character-level GRU, and find its likeliest text that holds a word: by isingc, and by beam search."""

import argparse
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tabulate import tabulate
from tqdm import tqdm

import isingc as ic

from .beam import beam_search, log_likelihood
from .training import ALPHABET, Speller, bits_per_character, export, train, windows, words_of

PROGRAM = Path(__file__).with_name("decode.qnn")
ROUNDING = {"weight_bits": 4, "levels": 3}  # as in the program
WIDTH = 10
_TIE = 1e-4  # in log probability, which PyTorch gives in float32


def decode(speller: Speller, path: Path, word: str, length: int, **options: Any) -> dict[str, Any]:
    """One row of the comparison. PyTorch scores both texts, so neither side marks its own work."""
    started = time.perf_counter()
    rival = beam_search(speller, word, length, WIDTH)
    searched = time.perf_counter()

    consts = {"path": path, "pattern": f".*{re.escape(word)}.*", "T": length}
    compiled = ic.load(PROGRAM, consts).compile()
    with ic.unrounded():
        original = ic.load(PROGRAM, consts)
    built = time.perf_counter()
    result = compiled.solve(judge=original, **options)
    solved = time.perf_counter()

    if not result.best.feasible:
        raise ic.InfeasibleError(f"no text with `{word}` was found", hint="give it more time")
    text, stats = "".join(ALPHABET[token] for token in result.best["text"]), result.stats
    return {
        "word": word,
        "beam": repr(rival),
        "beam log p": log_likelihood(speller, rival),
        "beam, s": searched - started,
        "isingc": repr(text),
        "log p": log_likelihood(speller, text),
        "variables": compiled.bqm.num_variables,
        "compile, s": built - searched,
        "solve, s": solved - built,
        "reads": stats.reads,
        "feasible reads": round(stats.stages["raw"].feasible * stats.reads) if stats.reads else 0,
        "found by": f"{stats.found_by} ({stats.method})" if stats.found_by == "searched" else stats.found_by,
    }


def run(arguments: argparse.Namespace, path: Path) -> None:
    words, length = words_of(arguments.text), arguments.length
    seen, held_out = windows(words[: len(words) * 9 // 10]), windows(words[len(words) * 9 // 10 :])[:1000]
    speller = train(seen, arguments.hidden, arguments.steps, arguments.seed)
    export(speller, length, path)

    net, characters = ic.network(path, **ROUNDING), held_out[:, :length]
    print(f"Held-out bits per character: {bits_per_character(speller(held_out[:, :-1]), held_out):.2f}.")
    print(net.agreement(characters.numpy()), end="\n\n")

    common = [word for word, _ in Counter(words).most_common() if word.isalpha() and 3 <= len(word) <= min(4, length)]
    chosen = arguments.words or np.random.default_rng(arguments.seed).permutation(common[:100])[:5].tolist()
    options = {"time_limit": arguments.time_limit, "seed": arguments.seed}
    rows = [decode(speller, path, word, length, **options) for word in tqdm(chosen, disable=None)]
    print(tabulate(rows, headers="keys", floatfmt=".2f"))
    gains = np.array([row["log p"] - row["beam log p"] for row in rows])
    print(
        f"\nAgainst a beam of {WIDTH}, isingc is better on {np.sum(gains > _TIE)} of {len(rows)} words, equal on"
        f" {np.sum(abs(gains) <= _TIE)} and worse on {np.sum(gains < -_TIE)}."
        f" The annealer's own reads held {sum(row['found by'] == 'raw' for row in rows)} of the answers."
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("text", nargs="?", type=Path, help="UTF-8 prose, in place of Python's language reference")
    parser.add_argument("--words", nargs="+", default=[], help="one case for each; else five common words, at random")
    parser.add_argument("--length", type=int, default=8, choices=range(3, 13), help="of the decoded text")
    parser.add_argument("--hidden", type=int, default=32, help="units of the GRU")
    parser.add_argument("--steps", type=int, default=1500, help="of training")
    parser.add_argument("--time-limit", type=float, default=30, help="seconds for each word")
    parser.add_argument("--seed", type=int, default=0, help="of the training, the words and the search")
    parser.add_argument("--onnx", type=Path, help="keep the trained network in this file")
    arguments = parser.parse_args(argv)
    if min(arguments.hidden, arguments.steps, arguments.seed + 1) < 1:
        parser.error("--hidden and --steps must be at least 1, and --seed at least 0")
    if not all(0 < len(word) <= arguments.length and set(word) <= set(ALPHABET) for word in arguments.words):
        parser.error(f"each word must have 1 to {arguments.length} characters, all among {ALPHABET!r}")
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
