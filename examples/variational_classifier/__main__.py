"""Train a variational classifier on two species of iris, or on the parity of four bits."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tabulate import tabulate

from isingc.errors import InfeasibleError, IsingcError

from .annealing import Scorer, flip_model, linear_model
from .circuit import Classifier, Reals, accuracy, classes, square_loss, train
from .flowers import SPECIES, Split, iris
from .plot import plot_regions


def train_aloud(sets: dict[str, tuple[Reals, Reals]], *, layers: int, steps: int, rate: float, seed: int) -> Classifier:
    """Train on the set called "train", and print its cost and every set's accuracy along the way."""
    amplitudes, labels = sets["train"]
    for step, classifier in enumerate(train(amplitudes, labels, layers=layers, steps=steps, rate=rate, seed=seed)):
        if step % 5 == 0 or step == steps:
            accuracies = "  ".join(f"{name} {accuracy(classifier(x), y):4.0%}" for name, (x, y) in sets.items())
            print(f"step {step:3}  cost {square_loss(classifier(amplitudes), labels):.4f}  accuracy: {accuracies}")
    return classifier


def run_parity(arguments: argparse.Namespace) -> None:
    # Row i is the basis state that spells i.
    states, labels = np.eye(16), 2.0 * (np.bitwise_count(np.arange(16)) % 2) - 1
    classifier = train_aloud(
        {"train": (states, labels)}, layers=2, steps=arguments.steps, rate=0.1, seed=arguments.seed
    )
    print(f"{np.sum(classes(classifier(states)) == labels)} of 16 rows are right")


def anneal_linear(split: Split, seed: int) -> Scorer:
    compiled = linear_model(split.features(split.train.sepals), split.train.labels).compile()
    best = compiled.solve(seed=seed).best
    print(f"\nAnnealed on {compiled.bqm.num_variables} variables: weights {best['weights']}, bias {best['bias']}")
    return lambda sepals: split.features(sepals) @ best["weights"] + best["bias"]


def show_flip(score: Scorer, sepal: Reals, reach: int, seed: int) -> None:
    before = int(classes(score(sepal)))
    print(f"\nThe circuit calls a sepal of {sepal[0]:.0f} x {sepal[1]:.0f} mm {SPECIES[before]}.")
    try:
        compiled = flip_model(score, sepal, reach).compile()
        best = compiled.solve(seed=seed).best
    except InfeasibleError:
        best = None
    if best is None or not best.feasible:
        print(f"Found no change of up to {reach} mm each way that makes it {SPECIES[-before]}; try a larger --reach.")
        return
    length, width = best["change"]
    size = compiled.bqm.num_variables
    print(f"The smallest change found that makes it {SPECIES[-before]}: length {length:+} mm, width {width:+} mm")
    print(f"Its table has {(2 * reach + 1) ** 2} rows (up to {reach} mm each way), in {size} variables.")


def run_iris(arguments: argparse.Namespace) -> None:
    split = iris(arguments.seed)
    sets = {name: (split.amplitudes(part.sepals), part.labels) for name, part in split._asdict().items()}
    classifier = train_aloud(sets, layers=6, steps=arguments.steps, rate=0.01, seed=arguments.seed)
    scorers: dict[str, Scorer] = {
        "variational circuit": lambda sepals: classifier(split.amplitudes(sepals)),
        "annealed linear": anneal_linear(split, arguments.seed),
    }
    rows = [[name, *(accuracy(score(x), y) for x, y in split)] for name, score in scorers.items()]
    print(tabulate(rows, headers=["accuracy", *split._fields], floatfmt=".1%"))
    plot_regions(scorers, split, arguments.plot)
    show_flip(
        scorers["variational circuit"], split.validation.sepals[arguments.flower], arguments.reach, arguments.seed
    )


def natural(text: str) -> int:
    if not 0 <= int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"must be from 0 to {2**31 - 1}, not {text}")
    return int(text)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("task", choices=["iris", "parity"])
    parser.add_argument("--steps", type=natural, default=60, help="of training")
    parser.add_argument("--seed", type=natural, default=0, help="of the split, the training and the annealing")
    parser.add_argument("--plot", type=Path, default=Path("regions.png"), help="iris: a PNG of the decision regions")
    parser.add_argument("--flower", type=int, choices=range(25), default=0, metavar="0..24", help="iris: which to flip")
    parser.add_argument("--reach", type=natural, default=10, help="iris: the largest change to try, in mm each way")
    arguments = parser.parse_args(argv)
    {"iris": run_iris, "parity": run_parity}[arguments.task](arguments)


if __name__ == "__main__":
    try:
        main()
    except IsingcError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
