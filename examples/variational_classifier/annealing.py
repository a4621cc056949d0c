"""What isingc adds: the smallest change that fools a classifier, and a classifier trained by annealing."""

from collections.abc import Callable
from pathlib import Path

import isingc as ic

from .circuit import Reals, classes

Scorer = Callable[[Reals], Reals]


def flip_model(score: Scorer, point: Reals, reach: int) -> ic.Model:
    """The shortest `change`, in whole units up to `reach` along each axis, that puts `point` in the other class."""
    before = classes(score(point))
    model = ic.Model()
    change = model.int("change", -reach, reach, len(point))
    # The compiler cannot see inside a circuit, so it runs this function on every change that there is.
    flipped = ic.table(lambda change: int(classes(score(point + change)) != before), change)
    model.require(flipped, name="flipped")
    model.minimize((change**2).sum())
    return model


def linear_model(features: Reals, labels: Reals) -> ic.Model:
    """Its optimum holds the `weights` and `bias` of least square loss."""
    return ic.load(Path(__file__).with_name("linear.qnn"), consts={"X": features, "y": labels})
