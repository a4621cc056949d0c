import itertools

import dwave.cloud
import numpy as np
import pytest

import isingc as ic
from isingc.ir.interpreter import run


@pytest.fixture(autouse=True)
def no_real_client(monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("a test tried to build a real D-Wave client")

    monkeypatch.setattr(dwave.cloud.Client, "from_config", refuse)
    monkeypatch.setattr(dwave.cloud.Client, "__init__", refuse)


@pytest.fixture(scope="session")
def optimum():
    """The best objective of a small model, by trying every assignment."""

    def of(model):
        program = model.program
        ranges = [range(first, first + count) for first, count in zip(*program.level_ranges, strict=True)]
        outcome = run(program, np.array(list(itertools.product(*ranges))).T)
        return outcome.objective[np.where(outcome.feasible, outcome.energy, np.inf).argmin()]

    return of


@pytest.fixture(scope="session")
def chain():
    """Four tokens, each scored by the one before it."""
    rng = np.random.default_rng(3)
    model = ic.Model()
    tokens = model.choice("tokens", 3, 4)
    model.maximize(ic.const(rng.integers(-9, 10, (3, 3, 3)))[np.arange(3), tokens[:-1], tokens[1:]].sum())
    return model


@pytest.fixture(scope="session")
def knapsack():
    model = ic.Model()
    take = model.bit("take", 6)
    model.require(model.output("load", take @ [3, 4, 2, 5, 1, 6]) <= 9, name="capacity")
    model.maximize(take @ [4, 5, 3, 8, 1, 7])
    return model
