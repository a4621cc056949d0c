"""Keys, pandas objects and sparse matrices."""

import json
import operator

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import isingc as ic

ITEMS = pd.DataFrame({"value": [6, 5, 4], "weight": [3.5, 2, 2]}, index=["tent", "stove", "rope"])
COST = pd.DataFrame([[4, 1], [2, 6], [9, 9]], index=["ann", "bo", "cy"], columns=["cook", "wash"])


def value_of(model, expression, values):
    model.output("result", expression)
    return model.evaluate(values)["result"]


def test_a_knapsack_reads_back_by_name_whatever_the_order_of_its_data():
    model = ic.Model()
    take = model.bit("take", ["rope", "tent", "stove"])
    model.require(ITEMS.weight @ take <= 4)
    model.maximize((ITEMS.value.sort_index() * take).sum())
    compiled = model.compile()
    best = compiled.solve(reads=20, seed=0).best
    assert best["take"] == {"rope": 1, "tent": 0, "stove": 1}
    assert json.loads(json.dumps(best.to_dict()))["values"] == best.values
    assert compiled.decode(compiled.encode(best.values)).objective == 9
    assert model.evaluate({"take": pd.Series({"tent": 1, "stove": 0, "rope": 0})}).objective == 6
    assert model.fix({"take": {"tent": 0, "stove": 1, "rope": 0}}).evaluate({}).objective == 5


def test_a_saved_model_keeps_its_keys(tmp_path):
    model = ic.Model()
    model.output("total", model.bit("x", ([("a", 1), ("b", 2)], 2)).sum(1))
    compiled = model.compile()
    compiled.save(tmp_path / "m.isingc")
    loaded = ic.load_compiled(tmp_path / "m.isingc")
    assert loaded.decode(compiled.encode({"x": [[1, 1], [0, 1]]}))["total"] == {("a", 1): 2, ("b", 2): 1}


def test_an_assignment_has_keys_on_both_axes():
    model = ic.Model()
    x = model.bit("x", (COST.index[::-1], COST.columns))
    model.require(x.sum(0) == 1, name="done")
    model.require(pd.Series({"bo": 1, "cy": 1, "ann": 0}) >= x.sum(1), name="free")
    model.output("load", x @ {"wash": 10, "cook": 1})
    model.minimize(ic.sum(COST * x) + x["cy", :].sum() - x["cy"]["wash"])
    best = model.compile().solve(reads=20, seed=0).best
    assert [key for key, bit in best["x"].items() if bit] == [("cy", "wash"), ("bo", "cook")]
    assert (best["load"], best.objective) == ({"cy": 10, "bo": 1, "ann": 0}, 11)
    assert model.evaluate(best.values).objective == 11
    assert model.evaluate({"x": (COST < 2) * 1}).violated == ["done[cook]", "free[ann]"]


def test_a_graph_gives_keys_and_an_undirected_edge_goes_either_way():
    graph = nx.Graph([(7, 3, {"w": 2}), (3, 5, {"w": 3}), (5, 9, {"w": 2})])
    model = ic.Model()
    used = model.bit("used", graph.edges)
    for node in graph:
        model.require(used[graph.edges(node)].sum() <= 1)
    model.maximize(nx.get_edge_attributes(graph, "w") @ used + used[9, 5])
    assert model.compile().solve(reads=20, seed=0).best["used"] == {(7, 3): 1, (3, 5): 0, (5, 9): 1}
    assert model.evaluate({"used": {(3, 7): 1, (5, 3): 0, (9, 5): 0}}).objective == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s - x", {"a": 9, "b": 18, "c": 27}),
        ("ic.where(x > 1, s, 0)", {"a": 0, "b": 20, "c": 30}),
        ("ic.clip(s, lo=None, hi=x * 9)", {"a": 9, "b": 18, "c": 27}),
        ("ic.sum([s, x], axis=0)", {"a": 11, "b": 22, "c": 33}),
        ("ic.stack([x, s], axis=1).max(1)", {"a": 10, "b": 20, "c": 30}),
        ("ic.cumsum(abs(-x))", {"a": 1, "b": 3, "c": 6}),
        ("x[['c', 'a']]", {"c": 3, "a": 1}),
        ("x[s > 15]", {"b": 2, "c": 3}),
        ("x.updated('b', 7)", {"a": 1, "b": 7, "c": 3}),
        ("(x[['a', 'b', 'c']] - x[['b', 'c', 'a']]).max()", 2),
        ("pd.Series({7: 2, 5: 1}) * x[pd.Series({5: 'c', 7: 'a'})]", {5: 3, 7: 2}),
        ("(x[1:] - x[:-1]).sum()", 2),
        ("sum(x) + x[-1]", 9),
        ("pd.DataFrame({'k': s}).T @ x", {"k": 140}),
        ("x @ pd.DataFrame({'k': s})", {"k": 140}),
    ],
)
def test_keys_follow_their_elements(text, expected):
    model = ic.Model()
    scope = globals() | {"x": model.int("x", 0, 3, ["a", "b", "c"]), "s": pd.Series({"c": 30, "a": 10, "b": 20})}
    assert value_of(model, eval(text, scope), {"x": {"c": 3, "b": 2, "a": 1}}) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x * ITEMS.value.rename({'rope': 'cord'})", "only one has 'cord'"),
        ("ITEMS.value.reset_index(drop=True) @ x", "to_numpy"),
        ("ITEMS.value @ plain + ITEMS.weight.sort_index() @ plain", "differ in order"),
        ("x[::-1] - x", "by key or by position"),
        ("x['axe']", "no key 'axe'"),
        ("x * pd.Series([1, None, 2], ITEMS.index)", "NaN"),
        ("x * pd.Series([1, None, 2], ITEMS.index, dtype='Int64')", "NaN|expected a number"),
        ("model.bit('y', ['a', 'b', 'a'])", "'a' is given twice"),
        ("model.evaluate({'x': {'tent': 1, 'rope': 0}, 'plain': [0, 0, 0]})", "only one has 'stove'"),
    ],
)
def test_keys_never_misalign_in_silence(text, message):
    model = ic.Model()
    scope = globals() | {"model": model, "x": model.bit("x", ITEMS.index), "plain": model.bit("plain", 3)}
    with pytest.raises(ic.IsingcError, match=message):
        eval(text, scope)


def test_a_batch_may_be_a_list_of_dicts_or_the_rows_of_a_frame():
    model = ic.Model()
    model.maximize(model.int("x", 0, {"a": 2, "b": 5}, {"b", "a"}) @ {"a": 10, "b": 1})
    rows = [{"b": 5, "a": 1}, {"b": 0, "a": 2}]
    for batch in (rows, pd.DataFrame(rows)):
        assert [each.objective for each in model.evaluate({"x": batch})] == [15, 20]
    with pytest.raises(ic.InputError, match="cannot be 3"):
        model.evaluate({"x": [[1, 5], [3, 5]]})


def test_whole_numbers_are_a_shape_unless_they_are_given_as_keys():
    model = ic.Model()
    assert model.bit("a", [2, 3]).shape == (2, 3)
    assert value_of(model, model.int("b", 0, 9, keys=[1, 0])[0], {"a": np.zeros((2, 3)), "b": [4, 5]}) == 5


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix, sparse.dok_array, pd.DataFrame])
@pytest.mark.parametrize("name", ["matmul", "add", "sub", "mul", "le", "eq"])
@pytest.mark.parametrize("on_left", [True, False])
def test_matrices_work_on_either_side(kind, name, on_left):
    data, point = np.array([[0, 2, 0.5], [0, 0, 0], [1, 0, 0]]), np.arange(9).reshape(3, 3) % 4
    model, apply = ic.Model(), getattr(operator, name)
    operands = [kind(data), model.int("x", 0, 3, (3, 3))][:: 1 if on_left else -1]
    result = value_of(model, apply(*operands), {"x": point})
    meaning = operator.matmul if (kind, name) == (sparse.coo_matrix, "mul") else apply
    expected = meaning(data, point) if on_left else meaning(point, data)
    assert np.ravel(list(result.values()) if kind is pd.DataFrame else result).tolist() == expected.ravel().tolist()


def test_a_large_sparse_matrix_is_never_made_dense():
    n, rng = 30_000, np.random.default_rng(0)
    matrix = sparse.coo_array((rng.integers(1, 9, n), rng.integers(n, size=(2, n))), shape=(n, n))
    model, point = ic.Model(), rng.integers(2, size=n)
    x = model.bit("x", n)
    model.minimize(x @ matrix @ x + (matrix @ x).sum())
    assert model.evaluate({"x": point}).objective == point @ matrix @ point + (matrix @ point).sum()
    assert model.compile().bqm.num_interactions <= n


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "any", "all", "argmax", "argmin", "cumsum"])
@pytest.mark.parametrize("keywords", [{}, {"axis": 1}])
def test_numpys_reductions_take_expressions(name, keywords):
    model, values, function = ic.Model(), np.array([[0, 1, 1], [1, 1, 1]]), getattr(np, name)
    found = value_of(model, function(model.bit("x", (2, 3)), **keywords), {"x": values})
    np.testing.assert_allclose(found, function(values, **keywords))


def test_numpys_other_functions_take_expressions():
    model, values = ic.Model(), {"take": {"rope": 1, "tent": 0, "stove": 1}}
    take = model.bit("take", ["rope", "tent", "stove"])
    results = [np.dot(ITEMS.value, take), take.dot(ITEMS.value), np.where(take, ITEMS.value, -1).sum()]
    assert value_of(model, [*results, np.concatenate([take, take]).sum()], values).tolist() == [9, 9, 8, 4]
    with pytest.raises(ic.ModelError, match="keepdims"):
        np.sum(take, keepdims=True)


def test_resources_may_have_names():
    model = ic.Model()
    start = model.int("start", 0, 9, ITEMS.index)
    model.require(ic.no_overlap(start, ITEMS.value, pd.Series({"rope": "van", "tent": "van", "stove": "car"})))
    assert model.evaluate({"start": {"tent": 0, "stove": 0, "rope": 6}}).feasible
    assert not model.evaluate({"start": {"tent": 0, "stove": 9, "rope": 5}}).feasible


def test_the_arguments_of_a_table_are_matched_by_key():
    model = ic.Model()
    x, y = model.int("x", 0, 3, ["a", "b"]), model.int("y", 0, 3, ["b", "a"])
    digits = ic.table(lambda p, q, r: 100 * p + 10 * q + r, pd.Series({"b": 8, "a": 7}), x, y)
    assert value_of(model, digits, {"x": {"a": 1, "b": 2}, "y": {"a": 3, "b": 0}}).tolist() == [713, 820]


def test_a_keyed_value_lists_its_keys_and_items():
    model = ic.Model()
    does = model.bit("does", (COST.index, COST.columns))
    assert does.keys() == list(COST.stack().index)
    total = sum(COST.loc[key] * each for key, each in does.items())
    assert value_of(model, total, {"does": COST < 3}) == 3
