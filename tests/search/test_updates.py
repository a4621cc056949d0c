"""The inner loops against the graph and the interpreter. Short runs are plain Python, and load no numba."""

import math
import random

import numpy as np
import pytest
from random_programs import random_program

import isingc as ic
from isingc.clock import Clock
from isingc.flat import flatten
from isingc.flat.evaluation import node_values, shortfalls, sum_values
from isingc.ir.interpreter import run
from isingc.search.groups import find_groups, make_whole
from isingc.search.kernel.walking import BREAKOUT, CAPPED, PRICED
from isingc.search.landscape import lay_out
from isingc.search.margins import with_margins
from isingc.search.runs import Run, Style, perform

STYLES = [
    Style(PRICED, 0.5, 0.05),
    Style(PRICED, 0.5, 0.05, 8, 0.7),
    Style(CAPPED, 0.5, 0.05),
    Style(BREAKOUT, 1, 1, 4),
]


def every_kind():
    rng, model = np.random.default_rng(0), ic.Model()
    x, k, b = model.int("x", -3, 4, 6), model.choice("k", 5, 5), model.bit("b", 24)
    hidden = ic.sign(rng.integers(-3, 4, (20, 24)) @ b - 1)
    scores = rng.integers(-3, 4, (4, 20)) @ hidden
    model.require(ic.all_different(k))
    model.require(b[:8].sum() == 3)
    model.require((ic.argmax(scores) != 1) & ((x[0] >= x[1] + 2) | (x[2] % 3 == 1)) & (x[3] != x[4]))
    curves = ic.tanh(x / 3) + ic.sigmoid(x) + ic.exp(x / 4) + ic.log(x + 4) + ic.sqrt(x + 3) + ic.log_softmax(x)
    steps = x // 2 + ic.tanh(x / 2, levels=5) + ic.relu(x) * x + ic.table(lambda v: v[0] ** 3 - v[1], x[:2])
    pairs = (rng.normal(size=(24, 24)) @ b) @ b + (b != ic.roll(b, 5)).sum()
    legs = ic.const(rng.random((5, 5)))[k, ic.roll(k, 1)].sum()
    model.minimize(curves.sum() + steps.sum() + pairs + legs + x[k[0]] + ic.argmin(x))
    return model.program


def walk(program, style, work, is_compiled=False):
    landscape = lay_out(flatten(program))
    start = landscape.draw_levels(1, np.random.default_rng(0))[:, 0]
    return landscape, landscape.movers and perform(landscape, Run(style, start, work, 12345), Clock(), is_compiled)


def check_verdict(program, landscape, found):
    first, counts = program.level_ranges
    assert ((first <= found.levels) & (found.levels < first + counts)).all()
    outcome = run(program, found.levels[:, None])
    assert outcome.feasible[0] == (found.miss == 0)
    assert found.objective / landscape.graph.objective_den == pytest.approx(outcome.energy[0], abs=1e-7)


@pytest.mark.parametrize("style", STYLES)
def test_compiled_and_plain_loops_agree_with_each_other_and_the_interpreter(style):
    program = every_kind()
    landscape, plain = walk(program, style, 400_000)
    assert len(landscape.blank.blocks) and len(landscape.blank.pairs) and plain.miss == 0
    check_verdict(program, landscape, plain)
    compiled = walk(program, style, 400_000, is_compiled=True)[1]
    assert np.array_equal(plain.levels, compiled.levels) and plain[1:] == compiled[1:]
    check_verdict(program, *walk(program, style, 20_000_000, is_compiled=True))


def test_updates_keep_the_meaning_of_random_programs():
    checked = 0
    for seed in range(80):
        program = ic.parse(random_program(random.Random(seed)).source).program
        landscape, found = walk(program, STYLES[seed % 4], 5_000)
        graph = landscape.graph
        if found and graph.arguments.is_exact[graph.is_whole[graph.owners]].all():
            check_verdict(program, landscape, found)
            checked += 1
    assert checked > 30


def misses(program, levels):
    graph = with_margins(flatten(program))
    sums = sum_values(graph.constraints.sums, node_values(graph, levels))
    return shortfalls(graph.constraints.relations, sums, sums).sum(0)


@pytest.mark.parametrize(
    "condition",
    [
        lambda x: x >= 15,
        lambda x: x == 15,
        lambda x: ~(x < 15),
        lambda x: ic.any(x + np.array([0, -2]) > 14),
        lambda x: ic.sum(x + np.array([0, -2]) > 14) >= 1,
        lambda x: (x == 15) | ((x > 16) & (x < 19)),
        lambda x: ic.all(ic.concat([ic.stack([x > 14]), ic.const([1])])),
        lambda x: ic.sign(x - 15) == 1,
        lambda x: x // 5 >= 3,
        lambda x: ic.argmax(ic.stack([14, x, 3])) == 1,
        lambda x: ic.argmax(ic.stack([14, x, 3])) != 0,
        lambda x: ic.tanh((x - 14) / 1.5, levels=3) == 1,
        lambda x: ic.tanh(x / 20) + ic.tanh(x / 30) > 1.07,
    ],
)
def test_a_miss_shrinks_all_the_way_to_feasibility(condition):
    model = ic.Model()
    model.require(condition(model.int("x", 0, 20)))
    found = misses(model.program, np.array([[0, 5, 10, 14, 15]]))
    assert (np.diff(found) < 0).all() and found[-1] == 0


def test_margins_are_met_exactly_where_requirements_are():
    model = ic.Model()
    bits, k, n = model.bit("bits", 3), model.choice("k", 3, 2), model.real("n", -1, 1, 0.25)
    model.require((bits.sum() >= 2) | (k[0] == k[1]) | ((n > 0.5) & (k[0] != 1)))
    model.require(ic.where(bits[0], n > 0, n < 0) ^ bits[1])
    model.require(ic.any(bits == [1, 0, 1]) & (ic.relu(n) * 4 != k[0]))
    levels = model.program.random_levels(np.random.default_rng(0), 2000)
    feasible = run(model.program, levels).feasible
    assert 0 < feasible.mean() < 1 and np.array_equal(misses(model.program, levels) == 0, feasible)


@pytest.mark.parametrize(
    ("lines", "closed"),
    [
        ("var x: choice(6)[6]\nrequire all_different(x)", 1),
        ("var x: int(3, 12)[6]\nrequire all_different(x)", 1),
        ("var x: int(0, 999)[6]\nrequire all_different(x)", 1),
        ("var x: bit[3, 7]\nrequire sum(x, axis=1) == [1, 3, 6]", 3),
    ],
)
def test_closed_groups_keep_their_constraints(lines, closed):
    program, rng = ic.parse(f"{lines}\nmaximize sum(x * x)").program, np.random.default_rng(0)
    graph = flatten(program)
    groups, is_kept = find_groups(graph)
    assert is_kept.all() and sum(group.is_closed for group in groups) == closed
    whole = make_whole(groups, graph, program.random_levels(rng, 50), rng)
    assert run(program, whole).feasible.all() and np.array_equal(make_whole(groups, graph, whole, rng), whole)
    check_verdict(program, *walk(program, STYLES[0], 50_000))


def test_a_path_of_differences_is_no_permutation():
    graph = flatten(ic.parse("var x: choice(5)[4]\nrequire x[1:] != x[:-1]").program)
    assert not find_groups(graph)[1].any()


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("bit", "sum(x) <= 3"),
        ("bit", "sum(x) >= 57"),
        ("bit", "sum(xor(x, x0)) == 3"),
        ("bit", "2 * sum(abs(x - x0)) < 8"),
        ("spin", "x @ (2 * x0 - 1) >= 54"),
        ("choice(4)", "sum(x != x0) <= 3"),
        ("choice(4)", "sum(x == 0) <= 3"),
        ("int(-2, 2)", "sum(abs(x - x0)) <= 5"),
    ],
)
def test_random_assignments_keep_a_budget_however_it_is_spelt(kind, rule):
    program = ic.parse(f"const x0 = range(60) % 2\nvar x: {kind}[60]\nrequire {rule}").program
    levels = lay_out(flatten(program)).draw_levels(400, np.random.default_rng(0))
    assert run(program, levels).feasible.all()
    assert np.ptp(levels, axis=1).all() and np.unique(levels, axis=1).shape[1] > 350


def test_a_run_ends_when_the_clock_does():
    landscape = lay_out(flatten(every_kind()))
    start = landscape.draw_levels(1, np.random.default_rng(0))[:, 0]
    found = perform(landscape, Run(STYLES[0], start, 10**15, 1), Clock(cancelled=True), is_compiled=False)
    assert found.work < 100_000 and found.miss < math.inf
