import itertools
import re

import numpy as np
import pytest

pytest.importorskip("pennylane")
pytest.importorskip("sklearn")

from examples.variational_classifier.__main__ import main, show_flip
from examples.variational_classifier.annealing import flip_model, linear_model
from examples.variational_classifier.circuit import Classifier, classes
from examples.variational_classifier.flowers import iris


def test_it_learns_parity(capsys):
    main(["parity", "--steps", "0"])
    assert "16 of 16" not in capsys.readouterr().out
    main(["parity"])
    assert "16 of 16" in capsys.readouterr().out


def test_both_classifiers_learn_the_irises(capsys, tmp_path):
    main(["iris", "--reach", "2", "--plot", str(tmp_path / "regions.png")])
    out = capsys.readouterr().out
    costs = [float(cost) for cost in re.findall(r"cost (\S+)", out)]
    assert costs[-1] < costs[0] / 3
    for name in ("variational circuit", "annealed linear"):
        assert float(re.search(rf"{name} +\S+ +(\S+)%", out)[1]) >= 95
    assert (tmp_path / "regions.png").read_bytes().startswith(b"\x89PNG")


def test_the_split_is_75_to_25():
    assert [len(part.labels) for part in iris(0)] == [75, 25]


def test_the_flip_is_the_smallest():
    classifier = Classifier(np.random.default_rng(0).normal(size=(2, 2, 3)), 0.0)

    def score(points):
        return classifier(np.concatenate([points, np.ones_like(points)], axis=-1))

    point = np.array([2.0, -2.0])
    changes = np.array(list(itertools.product(range(-3, 4), repeat=2)))
    flips = changes[classes(score(point + changes)) != classes(score(point))]
    best = flip_model(score, point, 3).compile().solve(seed=0).best
    assert list(best["change"]) in flips.tolist()
    assert best.objective == (flips**2).sum(1).min()


def test_a_flip_out_of_reach_is_said_so(capsys):
    show_flip(lambda sepal: sepal.sum(), np.array([50.0, 30.0]), 1, 0)
    assert "Found no change" in capsys.readouterr().out


def test_annealing_recovers_planted_weights():
    features = np.random.default_rng(0).normal(size=(20, 2))
    best = linear_model(features, features @ [0.625, -0.25] + 0.125).compile().solve(seed=0).best
    assert (list(best["weights"]), best["bias"]) == ([0.625, -0.25], 0.125)
