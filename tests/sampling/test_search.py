"""Scoring, moves, repair and polish, which need a program but no compiler."""

import itertools

import numpy as np
import pytest

import isingc as ic
from isingc.ir.interpreter import run
from isingc.sampling.moves import Moves
from isingc.sampling.polish import polish
from isingc.sampling.repair import repair
from isingc.sampling.scoring import Scorer


def misses(condition, values):
    model = ic.Model()
    model.require(condition(model.int("x", 0, 20)))
    return Scorer(model.program)(np.array([values])).miss


@pytest.mark.parametrize(
    "condition",
    [
        lambda x: x >= 15,
        lambda x: x == 15,
        lambda x: ~(x < 15),
        lambda x: ic.any(x + np.array([0, -9]) > 14),
        lambda x: (x > 14) & (x < 99),
        lambda x: ic.all(ic.concat([ic.stack([x > 14]), ic.const([1])])),
        lambda x: ic.sign(x - 15) == 1,
        lambda x: ic.argmax(ic.stack([14, x, 3])) == 1,
        lambda x: ic.argmax(ic.stack([14, x, 3])) != 0,
        lambda x: ic.tanh((x - 14) / 1.5, levels=3) == 1,
        lambda x: ic.tanh(x / 20) + ic.tanh(x / 30) > 1.07,
    ],
)
def test_a_miss_shrinks_all_the_way_to_feasibility(condition):
    found = misses(condition, [0, 5, 10, 14, 15])
    assert (np.diff(found) < 0).all()
    assert found[-1] == 0


def mixed_model():
    model = ic.Model()
    bits, k, n = model.bit("bits", 3), model.choice("k", 3, 2), model.real("n", -1, 1, 0.25)
    model.spin("held", 2)
    model.require((bits.sum() >= 2) | (k[0] == k[1]))
    model.require(ic.where(bits[0], n > 0, n < 0) ^ bits[1])
    model.require(ic.const([1, 0, 1])[k])
    model.require(ic.relu(n) * 4 != k[0])
    model.require(ic.const(1))
    model.minimize(n * n - k.sum())
    return model.fix({"held": [1, -1]})


def test_misses_are_zero_exactly_where_requirements_hold():
    program = mixed_model().program
    levels = program.random_levels(np.random.default_rng(0), 2000)
    outcome, scores = run(program, levels), Scorer(program)(levels)
    assert 0 < outcome.feasible.mean() < 1
    assert np.array_equal(scores.misses > 0, outcome.violated)
    assert np.array_equal(scores.energy, outcome.energy)


def test_moves_stay_in_range_reach_every_level_and_always_move():
    program, rng = mixed_model().program, np.random.default_rng(0)
    first, counts = program.level_ranges
    moves, levels, visited = Moves(program, rng, 4), np.repeat(first[:, None], 40, axis=1), []
    for _ in range(50):
        proposed = moves.propose(levels)
        assert (proposed != levels).any(0).all()
        visited.append(levels := proposed)
    for row, low, count in zip(np.hstack(visited), first, counts, strict=True):
        assert set(row) == set(range(low, low + count))


def test_repair_picks_the_best_candidate_and_leaves_the_rest():
    model = ic.Model()
    k = model.choice("k", 4, 3)
    model.require(k[2] != 3)
    model.maximize(k.sum())
    levels = np.array([[-1, 0, -1], [1, 0, -1], [0, 0, -1]])
    two_tokens, no_token = [1, 0, 1, 0], [0, 0, 0, 0]
    candidates = dict.fromkeys(range(3), np.array([two_tokens, no_token, no_token], bool).T)
    repaired = repair(Scorer(model.program), levels, candidates, np.random.default_rng(0))
    assert repaired.levels.T.tolist() == [[2, 1, 0], [0, 0, 0], [3, 3, 2]]
    assert repaired.energy.tolist() == [-3, 0, -8]


def polished(model, starts, effort):
    scorer = Scorer(model.program)
    before = scorer.assess(starts)
    after = polish(scorer, before, np.random.default_rng(0), effort=effort)
    assert ((after.miss < before.miss) | ((after.miss == before.miss) & (after.energy <= before.energy))).all()
    assert np.array_equal(after.energy, run(model.program, after.levels).energy)
    return after.take(after.ranking()[0, 0])


def test_polish_climbs_to_a_needle_from_infeasible_starts():
    """One assignment in 2**47 is feasible, and the objective leads away from it."""
    pattern = np.random.default_rng(1).choice([-1, 1], 48)
    model = ic.Model()
    x = model.spin("x", 48)
    model.require(ic.any(ic.stack([x @ pattern, -(x @ pattern)]) >= 48))
    model.minimize(abs(x @ pattern))
    best = polished(model, model.program.random_levels(np.random.default_rng(0), 8), 0.05)
    assert best.miss == 0
    assert abs((2 * best.levels - 1) @ pattern) == 48


def test_polish_finds_the_best_path_of_a_recurrence():
    rng = np.random.default_rng(5)
    W, U, V = (rng.integers(-7, 8, shape) for shape in [(5, 5), (4, 5), (4, 5)])
    model = ic.Model()
    h, score, totals = ic.ones(5), 0, {(1,) * 5: 0}
    for token in model.choice("tokens", 4, 12):
        score, h = score + (V @ h)[token], ic.sign(W @ h + ic.const(U)[token])
        paths = [(total + V[k] @ state, state, k) for (state, total), k in itertools.product(totals.items(), range(4))]
        totals = {tuple(np.where(W @ state + U[k] >= 0, 1, -1)): total for total, state, k in sorted(paths)}
    model.maximize(score)
    assert polished(model, model.program.random_levels(rng, 200), 1).energy == -max(totals.values())


def test_polish_crosses_a_wide_range_of_integers():
    model = ic.Model()
    x = model.int("x", 0, 10**6, 2)
    model.require(x[0] >= 2 * x[1])
    model.minimize(abs(x - [765_432, 1_234]).sum())
    assert polished(model, np.zeros((2, 4), np.int64), 0.2).levels.tolist() == [765_432, 1_234]
