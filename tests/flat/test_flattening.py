import random

import numpy as np
import pytest
from random_programs import random_program

import isingc as ic
from isingc.flat import Kind, Relation, flatten
from isingc.flat.evaluation import node_values, shortfalls, sum_values
from isingc.flat.flattening import RULES
from isingc.ir import ops
from isingc.ir.curves import CURVES
from isingc.ir.interpreter import run
from isingc.ir.op import Op


def check_means_the_same(program):
    graph = flatten(program, list(program.outputs.values()))
    levels = program.random_levels(np.random.default_rng(0), 200)
    outcome, values = run(program, levels), node_values(graph, levels)
    assert (values >= graph.lo[:, None] - 1e-9).all() and (values <= graph.hi[:, None] + 1e-9).all()
    assert (values[graph.is_whole] % 1 == 0).all()
    if graph.arguments.is_exact[graph.is_whole[graph.owners]].all() and graph.constraints.sums.is_exact.all():
        sums, violated = sum_values(graph.constraints.sums, values), np.zeros_like(outcome.violated)
        np.logical_or.at(violated, graph.constraints.sources, shortfalls(graph.constraints.relations, sums, sums) > 0)
        assert np.array_equal(violated, outcome.violated)
        assert np.allclose(sum_values(graph.objective, values)[0] / graph.objective_den, outcome.energy)
        for (sums, den), expected in zip(graph.watched, outcome.outputs.values(), strict=True):
            assert np.allclose(sum_values(sums, values) / den, expected.reshape(len(sums), -1).astype(float))
    return graph


def test_random_programs_mean_the_same_when_flat():
    for seed in range(200):
        check_means_the_same(ic.parse(random_program(random.Random(seed)).source).program)


@pytest.mark.parametrize(
    "lines",
    [
        "require all_different(k)\nminimize sum(D[k, roll(k, 1)])",
        "require argmax(W @ x) != 1\nrequire argmin(W @ x + k) == 2",
        "require max(W @ x) <= 3\nrequire any(W @ x > 2) or all(k < 2)",
        "require sum(x >= 1) >= 1\nrequire (x[0] > 0) * (x[1] > 0) == 0",
        "require x // 2 >= 0\nrequire tanh(W @ x / 3, levels=5) <= 0.5\nminimize sum(x % 1.5)",
        "require quantize(x / 3, 0.5) < 1\nmaximize (W @ x)[k[0]] * x[k[1]] + x @ x",
        "maximize log_softmax(tanh(W @ x / 7))[k[0]] + softmax(x)[0] + sqrt(x[0] + 2) + log(k[2] + 1)",
        "require sigmoid(W @ x) >= 0.3\nminimize sum(where(x > 0, k, x) * exp(x / 4))",
    ],
)
def test_each_kind_of_node_means_the_same(lines):
    data = "const W = [[1, -2, 3], [2, 2, -1], [0, 1, 1]]\nconst D = [[0, 1.5, 2], [4, 0, 7], [3, 9, 0]]\n"
    check_means_the_same(ic.parse(f"{data}var x: int(-2, 3)[3]\nvar k: choice(3)[3]\n{lines}").program)


def test_a_table_stays_a_table():
    model = ic.Model()
    x = model.int("x", -1, 2, 2)
    model.minimize(ic.table(lambda v: [v[0] ** 3 - v[1], abs(v[1]) / 4], x).sum())
    assert check_means_the_same(model.program).kinds[2:].tolist() == [Kind.ROW, Kind.LOOKUP, Kind.LOOKUP]


def test_requirements_become_rows_of_whole_numbers():
    source = "var x: int(0, 9)[2]\nrequire 0.2 * x[0] + 0.4 * x[1] <= 1.1 and x[0] - x[1] == 1"
    graph = check_means_the_same(ic.parse(source).program)
    assert len(graph) == 2 and graph.constraints.sums.is_exact.all()
    assert graph.constraints.relations.tolist() == [Relation.AT_LEAST, Relation.EQUAL]
    assert graph.constraints.sums.coef.tolist() == [-1, -2, 1, -1]


def test_sums_that_float64_must_round_are_flagged():
    graph = flatten(ic.parse("var x: int(0, 1000000)[2]\nrequire 1000000000001 * x[0] >= 999999999999 * x[1]").program)
    assert not graph.constraints.sums.is_exact.any()


def test_every_op_and_curve_has_a_flat_form():
    concrete = {
        each
        for each in vars(ops).values()
        if isinstance(each, type) and issubclass(each, Op) and not each.__subclasses__()
    }
    assert concrete - set(RULES) == {ops.Const, ops.Variable, ops.Reciprocal}
    assert {name.upper() for name in CURVES} <= set(Kind.__members__)
