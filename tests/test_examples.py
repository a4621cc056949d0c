"""Each example against an oracle in plain NumPy, which gives (feasible, objective, outputs) for an assignment."""

import csv
import itertools
import json
import runpy
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import isingc as ic

EXAMPLES = Path(__file__).parent.parent / "examples"


def data(name):
    return {key: np.array(value) for key, value in json.loads((EXAMPLES / name).read_text()).items()}


def sign(x):
    return np.where(x >= 0, 1, -1)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def nearest(x, step):
    return np.floor(x / step + 0.5) * step


def rnn(tokens):
    w = np.array([[2, 1, 0, -1], [-1, -2, -2, -2], [-2, 2, 1, 2], [0, 1, 2, 1]])
    u = np.array([[1, 0, 0, 3], [-2, 2, 1, -3], [-1, 3, 0, -3]])
    v = np.array([[2, 2, 2, -2], [-3, 3, -3, 0], [-3, -1, 0, -1]])
    h, score = np.array([1, -1, 1, 1]), 0
    for token in tokens:
        score, h = score + v[token] @ h, sign(w @ h + u[token])
    return all(a != b for a, b in itertools.pairwise(tokens)), score, {"state": h}


def thesis_rnn(tokens):
    w = np.array([[2654, -2037, 4850], [2651, -1825, 8151], [-7428, 6788, -1580]])
    x, score = np.array([-1, 1, -1]), 1
    for token in tokens:
        score += np.tanh((w[token] @ x + [3481, -761, 1866][token]) / 10000)
        x = np.where(np.arange(3) == token, 1, -1)
    return True, score, {}


def sigmoid_sum(x):
    return True, 0, {"y": nearest(sigmoid(np.dot([1.5, -2, 0.5, 1, -0.5, 2], x) - 1), 0.25)}


def sign_xnor(x, w):
    same = np.equal(x, w)
    return True, 0, {"agree": np.where(same, 1, -1), "y": 1 if same.sum() >= 2 else -1}


def argmax(scores):
    return True, 0, {"winner": np.argmax(scores)}


def feedback(nudges):
    w = np.array([[-2, 1, 1], [0, 1, -1], [2, -1, 2]])
    e = np.array([[-1, -1, -1], [-1, 2, -2], [-2, 2, -1]])
    v = np.array([[-1, 1, 1], [1, 1, 1], [2, -2, 1]])
    state, winners = np.array([1, 0, 0]), [0]
    for nudge in nudges:
        gates = sigmoid(w @ state + e[winners[-1]] + 3 * nudge - 1) >= 0.5
        state = (gates == np.roll(state, 1)).astype(int)
        winners.append(np.argmax(v @ state))
    return winners[-1] == 2, sum(nudges), {"winners": winners[1:]}


def lstm(tokens):
    e, r, v, b = data("lstm.json").values()
    h, c, score = np.zeros(2), np.zeros(2), 0
    for token in tokens:
        odds = np.exp(v @ h + b)
        score += nearest(np.log(odds[token] / odds.sum()), 0.25)
        write, keep, read, new = e[token] + r @ h
        c = nearest(nearest(sigmoid(keep), 0.5) * c + nearest(sigmoid(write), 0.5) * nearest(np.tanh(new), 1), 0.5)
        h = nearest(sigmoid(read), 0.5) * nearest(np.tanh(c), 1)
    return True, score, {}


def attack(flips):
    w, v = data("attack.json").values()
    image = np.array([-1, 1, -1, 1, 1, 1, -1, 1, -1])
    before, after = (v @ sign(w @ pixels) for pixels in (image, np.where(flips, -image, image)))
    return after.max() > after[before.argmax()] and sum(flips) <= 3, sum(flips), {}


def factoring(p, q):
    return p * q == 143, 0, {}


def knapsack(take):
    items = list(itertools.compress(csv.DictReader((EXAMPLES / "knapsack.csv").read_text().splitlines()), take))
    names, weight = {item["item"] for item in items}, sum(Decimal(item["weight"]) for item in items)
    value = sum(int(item["value"]) for item in items) - 3 * ("stove" in names and "fuel" not in names)
    return weight <= 6.5, value, {"carried": float(weight)}


def vectors(values, length):
    return list(itertools.product(values, repeat=length))


# For each oracle: the values of each variable, and which objective is the best.
CASES = {
    rnn: ({"tokens": vectors(range(3), 6)}, max),
    thesis_rnn: ({"tokens": vectors(range(3), 3)}, max),
    sigmoid_sum: ({"x": vectors((0, 1), 6)}, min),
    sign_xnor: ({"x": vectors((-1, 1), 3), "w": vectors((-1, 1), 3)}, min),
    argmax: ({"scores": vectors(range(4), 4)}, min),
    feedback: ({"nudges": vectors((0, 1), 4)}, min),
    lstm: ({"tokens": vectors(range(3), 4)}, max),
    attack: ({"flips": vectors((0, 1), 9)}, min),
    factoring: ({"p": range(2, 12), "q": range(11, 72)}, min),
    knapsack: ({"take": vectors((0, 1), 8)}, max),
}


def load(oracle):
    return ic.load(EXAMPLES / f"{oracle.__name__}.qnn")


def assignments(oracle):
    domains = CASES[oracle][0]
    return [dict(zip(domains, values, strict=True)) for values in itertools.product(*domains.values())]


def optima(oracle):
    """The best objective, and the assignments that reach it."""
    feasible = [(verdict[1], values) for values in assignments(oracle) if (verdict := oracle(**values))[0]]
    best = CASES[oracle][1](objective for objective, _ in feasible)
    return best, [values for objective, values in feasible if objective == best]


def some(items, count):
    return [items[i] for i in np.random.default_rng(0).permutation(len(items))[:count]]


def assert_agrees(solution, oracle):
    feasible, objective, outputs = oracle(**{name: solution[name] for name in CASES[oracle][0]})
    assert (solution.feasible, solution.objective) == (feasible, pytest.approx(objective))
    for name, value in outputs.items():
        np.testing.assert_allclose(solution[name], value)


def test_every_program_has_an_oracle():
    assert {path.stem for path in EXAMPLES.glob("*.qnn")} == {oracle.__name__ for oracle in CASES}


@pytest.mark.parametrize("oracle", CASES)
def test_the_program_means_what_its_oracle_does(oracle):
    model = load(oracle)
    for values in some(assignments(oracle), 60) + optima(oracle)[1][:5]:
        assert_agrees(model.evaluate(values), oracle)


@pytest.mark.parametrize(("oracle", "tables"), [*((oracle, True) for oracle in CASES), (feedback, False), (rnn, False)])
def test_the_compiled_model_is_faithful_and_solves_to_the_optimum(oracle, tables):
    compiled = load(oracle).compile(tables=tables)
    sense = -1 if CASES[oracle][1] is max else 1
    for values in some([values for values in assignments(oracle) if oracle(**values)[0]], 20):
        sample = compiled.encode(values)
        assert compiled.bqm.energy(sample) == pytest.approx(sense * oracle(**values)[1], abs=1e-6)
        assert_agrees(compiled.decode(sample), oracle)
    best = compiled.solve(reads=100, seed=0).best
    assert best.feasible
    assert best.objective == pytest.approx(optima(oracle)[0])


@pytest.mark.parametrize(
    ("oracle", "tables"),
    [(thesis_rnn, True), (sigmoid_sum, True), (sign_xnor, True), (argmax, True), (feedback, False)],
)
def test_the_example_verifies(oracle, tables):
    assert load(oracle).compile(tables=tables).verify().ok


@pytest.mark.parametrize(
    ("oracle", "greedy_score", "best_score", "best_tokens"),
    [(rnn, 10, 20, (2, 1, 0, 2, 1, 0)), (thesis_rnn, 2.91, 3.46, (2, 1, 2)), (lstm, -3.5, -2.75, (1, 1, 2, 0))],
)
def test_greedy_decoding_misses_the_optimum(oracle, greedy_score, best_score, best_tokens):
    greedy = ()
    for _ in best_tokens:
        greedy = max(((*greedy, token) for token in range(3)), key=lambda tokens: oracle(tokens)[:2])
    assert oracle(greedy)[1] == pytest.approx(greedy_score, abs=0.005)
    assert optima(oracle) == (pytest.approx(best_score, abs=0.005), [{"tokens": best_tokens}])


def test_the_answers_that_the_comments_give():
    assert optima(feedback)[1] == [{"nudges": (0, 0, 1, 1)}]
    assert optima(attack)[1] == [{"flips": (1, 0, 0, 0, 0, 1, 0, 0, 0)}]
    assert optima(factoring)[1] == [{"p": 11, "q": 13}]


def test_the_python_example_finds_the_shortest_tour(capsys):
    towns = runpy.run_path(str(EXAMPLES / "tour.py"), run_name="__main__")["TOWNS"]
    tours = (towns[[0, *order, 0]] for order in itertools.permutations(range(1, len(towns))))
    shortest = min(np.hypot(*np.diff(tour, axis=0).T).sum() for tour in tours)
    assert capsys.readouterr().out.endswith(f"for a length of {shortest:.2f}\n")
