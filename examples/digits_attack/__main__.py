"""Train a binarized classifier of digits, and find the fewest pixels whose flipping changes its answer."""

import argparse
import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from matplotlib.figure import Figure
from tabulate import tabulate
from torch import Tensor
from tqdm import tqdm

import isingc as ic
from isingc.files import replacing

from .classifier import Classifier, digits, train

BUDGET = 4  # flips; every smaller change can then be tried, as a check


class Attack(NamedTuple):
    image: Tensor
    label: int
    changed: Tensor | None  # None: none was found
    variables: int
    found_by: str | None = None  # the first stage of `solve` to reach it


def attack_model(classifier: Classifier, image: Tensor, label: int) -> ic.Model:
    model = ic.Model()
    flips = model.bit("flips", 64)
    scores = ic.network(classifier)(image.numpy() * (1 - 2 * flips))
    model.require(ic.any(scores > scores[label]), name="fooled")
    model.require(flips.sum() <= BUDGET, name="budget")
    model.minimize(flips.sum())
    return model


def attack(classifier: Classifier, image: Tensor, label: int, seed: int) -> Attack:
    try:
        compiled = attack_model(classifier, image, label).compile(goal="sampling")
    except ic.InfeasibleError:
        return Attack(image, label, None, 0)
    result = compiled.solve(seed=seed)
    best = result.best
    changed = image * (1 - 2 * torch.tensor(best["flips"])) if best.feasible else None
    return Attack(image, label, changed, compiled.bqm.num_variables, result.stats.found_by)


def fooled(classifier: Classifier, images: Tensor, label: int) -> bool:
    """Whether PyTorch scores another digit above the label, for any of the images."""
    scores = classifier(images)
    return bool((scores.max(1).values > scores[:, label]).any())


def fewest_flips(classifier: Classifier, image: Tensor, label: int) -> int | None:
    """By trying every change within the budget."""
    for count in range(1, BUDGET + 1):
        changes = itertools.combinations(range(64), count)
        while batch := list(itertools.islice(changes, 20_000)):
            if fooled(classifier, image * torch.ones(len(batch), 64).scatter(1, torch.tensor(batch), -1), label):
                return count
    return None


def row_of(classifier: Classifier, found: Attack) -> dict[str, object]:
    row: dict[str, object] = {"digit": found.label, "variables": found.variables}
    row["fewest flips"] = fewest_flips(classifier, found.image, found.label)
    if found.changed is not None:
        row["flips found"] = int((found.changed != found.image).sum())
        row["found by"] = found.found_by
        row["now read as"] = int(classifier(found.changed[None]).argmax())
        row["PyTorch is fooled"] = fooled(classifier, found.changed[None], found.label)
    return row


def draw(classifier: Classifier, attacks: Sequence[Attack], path: Path) -> None:
    pairs = [(each.image, each.changed) for each in attacks if each.changed is not None][:10]
    figure = Figure(figsize=(1.1 * max(len(pairs), 1), 2.7), layout="constrained")
    for column, (image, changed) in enumerate(pairs):
        for row, shown in enumerate((image, changed)):
            axes = figure.add_subplot(2, len(pairs), row * len(pairs) + column + 1, xticks=[], yticks=[])
            axes.imshow(shown.reshape(8, 8).numpy(), cmap="gray_r")
            axes.set_title(f"read as {int(classifier(shown[None]).argmax())}", fontsize=9)
            down, across = (shown != image).reshape(8, 8).nonzero().T.numpy()
            axes.scatter(across, down, s=75, marker="s", facecolors="none", edgecolors="red", linewidths=1.5)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=90)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--hidden", type=int, default=24, help="neurons")
    parser.add_argument("--steps", type=int, default=3000, help="of training")
    parser.add_argument("--images", type=int, default=10, help="the first test images that the network gets right")
    parser.add_argument("--seed", type=int, default=0, help="of the training and the annealer")
    parser.add_argument("--picture", type=Path, default="attack.png", help="a .png, .svg or .pdf file")
    arguments = parser.parse_args(argv)
    if min(arguments.hidden, arguments.steps, arguments.images, arguments.seed + 1) < 1:
        parser.error("--hidden, --steps and --images must be at least 1, and --seed at least 0")
    if arguments.picture.suffix.lower() not in (".png", ".svg", ".pdf"):
        parser.error("--picture must be a .png, .svg or .pdf file")
    torch.set_num_threads(1)

    training, (images, labels) = digits()
    classifier = train(training, arguments.hidden, arguments.steps, arguments.seed)
    right = classifier(images).argmax(1) == labels
    print(f"A 64-{arguments.hidden}-10 network reads {int(right.sum())} of {len(right)} test digits right.\n")
    chosen = right.nonzero()[: arguments.images, 0]
    try:
        attacks = [attack(classifier, images[k], int(labels[k]), arguments.seed) for k in tqdm(chosen, disable=None)]
        print(tabulate([row_of(classifier, each) for each in attacks], headers="keys", missingval="-"))
        draw(classifier, attacks, arguments.picture)
    except ic.IsingcError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
