"""Train a binarized classifier of digits, find a few pixels that fool it, and prove that no fewer would."""

import argparse
import math
import sys
from collections.abc import Callable, Sequence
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


class Attack(NamedTuple):
    image: Tensor
    label: int
    changed: Tensor | None  # None: `solve` found nothing
    found_by: str | None  # the first stage of `solve` to reach it
    proof: ic.Proof


def attack_model(network: Callable[[ic.Expr], ic.Expr], image: Tensor, label: int) -> ic.Model:
    model = ic.Model()
    flips = model.bit("flips", 64)
    scores = network(image.numpy() * (1 - 2 * flips))
    model.require(ic.any(scores > scores[label]), name="fooled")
    model.minimize(flips.sum())
    return model


def attack(network: Callable[[ic.Expr], ic.Expr], image: Tensor, label: int, seed: int) -> Attack:
    """The proof starts from nothing, so that it is an independent check of what `solve` finds."""
    model = attack_model(network, image, label)
    proof = model.prove(seed=seed)
    if proof.status == "infeasible":
        return Attack(image, label, None, None, proof)
    result = model.solve(seed=seed)
    changed = image * (1 - 2 * torch.tensor(result.best["flips"])) if result.best.feasible else None
    return Attack(image, label, changed, result.stats.found_by, proof)


def certify(proof: ic.Proof) -> str:
    """What the proof says of all 2^64 changes. If time ran out, its bound still holds."""
    if proof.status == "infeasible":
        return "no change fools it"
    safe = math.ceil(proof.bound or 0) - 1
    return f"safe up to {safe} flip{'s' * (safe != 1)}" if safe >= 0 else "none"


def row_of(classifier: Classifier, found: Attack) -> dict[str, object]:
    row: dict[str, object] = {"digit": found.label}
    if found.changed is not None:
        scores = classifier(found.changed[None])[0]
        row["flips found"] = int((found.changed != found.image).sum())
        row["found by"] = found.found_by
        row["now read as"] = int(scores.argmax())
        row["PyTorch is fooled"] = bool(scores.max() > scores[found.label])
    return row | {"certificate": certify(found.proof), "proof, s": round(found.proof.seconds, 2)}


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
        network = ic.network(classifier)
        attacks = [attack(network, images[k], int(labels[k]), arguments.seed) for k in tqdm(chosen, disable=None)]
        print(tabulate([row_of(classifier, each) for each in attacks], headers="keys", missingval="-"))
        draw(classifier, attacks, arguments.picture)
    except ic.IsingcError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
