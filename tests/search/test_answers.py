"""Whole searches, against optima that are known another way."""

import itertools
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from random_programs import random_program
from scipy.optimize import Bounds, LinearConstraint, milp

import isingc as ic
from isingc.clock import Clock
from isingc.flat import flatten
from isingc.ir.interpreter import run
from isingc.search import glance
from isingc.search.beam import Beam


def search(model, **options):
    return model.solve(sampler=None, **options)


def knapsack():
    rng, model = np.random.default_rng(3), ic.Model()
    sizes = rng.integers(1, 500, (3, 45))
    values, room = sizes.sum(0) // 3 + rng.integers(200, size=45), sizes.sum(1) // 2
    x = model.bit("x", 45)
    model.require(sizes @ x <= room)
    model.maximize(values @ x)
    return model, values, sizes, room


def test_a_knapsack():
    model, values, sizes, room = knapsack()
    rows = LinearConstraint(sizes, ub=room)
    optimum = milp(-values, constraints=rows, integrality=1, bounds=Bounds(0, 1), options={"mip_rel_gap": 0}).fun
    assert search(model, polish=0.3).best.objective == round(-optimum)


@pytest.mark.parametrize("spelling", ["order", "rows of bits", "columns of bits"])
def test_a_tour_in_any_spelling(spelling):
    """The cities lie on a circle, in a shuffled order, so the best tour goes round it."""
    n, model = 34, ic.Model()
    turns = np.random.default_rng(0).permutation(n)
    apart = np.abs(turns[:, None] - turns)
    distances = np.round(1000 * np.sin(np.pi * apart / n)).astype(int)
    if spelling == "order":
        city = model.choice("city", n, n)
        model.require(ic.all_different(city))
        model.minimize(ic.const(distances)[city, ic.roll(city, 1)].sum())
    else:
        x = model.bit("x", (n, n))
        x = x if spelling == "rows of bits" else x.T
        model.require((x.sum(0) == 1) & (x.sum(1) == 1))
        model.minimize(((x @ distances) * ic.roll(x, 1, axis=0)).sum())
    assert search(model).best.objective == n * distances[apart == 1][0]


def test_a_job_shop():
    rng, model = np.random.default_rng(1), ic.Model()
    machines, lengths = rng.permuted(np.tile(np.arange(5), (5, 1)), axis=1).ravel(), rng.integers(1, 10, (5, 5))
    begin = model.int("begin", 0, int(lengths.sum()), (5, 5))
    end = begin + lengths
    i, j = np.nonzero(np.triu(machines[:, None] == machines, 1))
    model.require(end[:, :-1] <= begin[:, 1:])
    model.require((end.flatten()[i] <= begin.flatten()[j]) | (end.flatten()[j] <= begin.flatten()[i]))
    model.minimize(end.max())
    assert search(model).best.objective == model.prove().best.objective


def test_a_needle_that_the_objective_leads_away_from():
    pattern, model = np.random.default_rng(1).choice([-1, 1], 48), ic.Model()
    x = model.spin("x", 48)
    model.require(ic.any(ic.stack([x @ pattern, -(x @ pattern)]) >= 48))
    model.minimize(abs(x @ pattern))
    best = search(model, polish=0.05).best
    assert best.feasible and best.objective == 48


def test_a_wide_range_of_integers():
    model = ic.Model()
    x = model.int("x", 0, 10**9, 2)
    model.require(x[0] >= 2 * x[1])
    model.minimize(abs(x - [765_432_100, 1_234]).sum())
    assert search(model).best["x"].tolist() == [765_432_100, 1_234]


def test_a_recurrence_is_solved_by_merging_its_states():
    rng, model = np.random.default_rng(5), ic.Model()
    W, U, V = (rng.integers(-7, 8, shape) for shape in [(6, 6), (4, 6), (4, 6)])
    h, score, totals = ic.ones(6), 0, {(1,) * 6: 0}
    for token in model.choice("tokens", 4, 40)[::-1]:  # the order of the steps comes from the dataflow
        score, h = score + (V @ h)[token], ic.sign(W @ h + ic.const(U)[token])
        paths = [(total + V[k] @ state, state, k) for (state, total), k in itertools.product(totals.items(), range(4))]
        totals = {tuple(np.where(W @ state + U[k] >= 0, 1, -1)): total for total, state, k in sorted(paths)}
    model.maximize(score)
    result = search(model)
    assert (result.best.objective, result.stats.method) == (max(totals.values()), "dynamic programming")


def test_a_long_plan_with_few_states_is_solved_exactly():
    demands, model = np.random.default_rng(0).integers(12, size=150), ic.Model()
    made = model.int("made", 0, 20, 150)
    stock, costs = ic.cumsum(made - demands), {0: 0}
    model.require((stock >= 0) & (stock <= 60))
    model.minimize((2 * stock + 15 * (made > 0)).sum())
    for demand in demands:
        steps = [(cost + 15 * (n > 0), held + n - demand) for held, cost in costs.items() for n in range(21)]
        costs = {held: cost + 2 * held for cost, held in sorted(steps, reverse=True) if 0 <= held <= 60}
    result = search(model)
    assert (result.best.objective, result.stats.method) == (min(costs.values()), "dynamic programming")


def test_a_narrow_beam_keeps_the_prefixes_that_pay_early_for_a_requirement():
    """Token 0 must come once, and costs least at the first step, but any prefix without it is cheaper."""
    model = ic.Model()
    tokens = model.choice("tokens", 4, 6)
    h, cost = 0, 0
    for step, token in enumerate(tokens):
        h = ic.tanh(h + token / 7)
        cost = cost + h / 100 + (token == 0) * (1 + step)
    model.require((tokens == 0).sum() >= 1)
    model.minimize(cost)
    decoded = Beam(flatten(model.program), np.arange(6)).decode(2, Clock())
    assert decoded.levels[:, 0].tolist() == [0, 1, 1, 1, 1, 1] and not decoded.is_complete


def test_random_programs_reach_their_optima():
    for seed in range(60):
        source = random_program(random.Random(seed)).source
        model = ic.parse(source)
        first, counts = model.program.level_ranges
        outcome = run(model.program, first[:, None] + np.indices(counts).reshape(len(counts), -1))
        try:
            best = search(model).best
        except ic.InfeasibleError:
            assert not outcome.feasible.any(), source
            continue
        assert best.feasible == outcome.feasible.any(), source
        if best.feasible:
            energy = -best.objective if model.program.maximize else best.objective
            assert energy == pytest.approx(outcome.energy[outcome.feasible].min()), source


def test_the_seed_fixes_the_result_on_any_cores_or_executor(monkeypatch):
    class Counting(ThreadPoolExecutor):
        calls = 0

        def submit(self, *arguments):
            self.calls += 1
            return super().submit(*arguments)

    def runs(cores, **options):
        monkeypatch.setattr("isingc.search.workers.count_cores", lambda: cores)
        return search(knapsack()[0], polish=0.04, **options).energies["searched"].tobytes()

    monkeypatch.setattr("isingc.search.workers._LEAST_REMOTE_WORK", 0)
    monkeypatch.setattr("isingc.search.workers._LEAST_SHARED_WORK", 0)
    with Counting(3) as executor:
        assert runs(1) == runs(4) == runs(1, executor=executor) != runs(1, seed=1)
    assert executor.calls


def test_a_glance_finds_what_is_easily_feasible():
    for lines in "require sum(x) <= 2", "require x + roll(x, 1) >= 1", "require x[0] + x[1:] == 1":
        program = ic.parse(f"var x: bit[40]\n{lines}\nminimize sum(x)").program
        assert run(program, glance(program)[:, None]).feasible[0]
    assert glance(ic.parse("var x: bit[3]\nrequire x != roll(x, 1)").program) is None


def test_small_programs_do_not_load_numba():
    script = """if True:
        import sys, isingc as ic
        for name in "rnn", "knapsack", "factoring":
            assert ic.load(f"examples/{name}.qnn").solve().best.feasible
        sys.exit("numba" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_objectives_that_tie_in_float64_are_told_apart():
    model = ic.parse("var t: int(1700000000, 1700000015)\nmaximize t * (3400000014 - t)")
    result = search(model, start={"t": 1700000000})
    assert (result.best["t"], result.stats.found_by) == (1700000007, "searched")
    assert [each.objective for each in result.solutions] == sorted(each.objective for each in result.solutions)[::-1]
