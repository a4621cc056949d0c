"""What presolve does to compiled models, which still speak in the user's terms."""

import pickle

import numpy as np
import pytest

import isingc as ic

LOOSE = (
    "Minimize\n 3 f1 + 2 f2\nSubject To\n f1 + f2 = 10\nBounds\n f1 <= 1000000\n f2 <= 1000000\nGeneral\n f1 f2\nEnd\n"
)
BLAME = (
    "Minimize\n 3 f + 2 g\nSubject To\n pick: u + v + w = 2\n flow: f - g = 24000\n"
    "Bounds\n f <= 1000000\n g <= 1000000\nGeneral\n f g\nBinary\n u v w\nEnd\n"
)
MIXED = """var k: choice(6)[2]
var x: bit[2, 3]
var y: int(0, 99)
require k != [2, 0]
require once: sum(x, 1) == 1
require link: y == 10 + [1, 2, 3] @ x[0] + k[1]
output twice = 2 * y
minimize y + [3, 1, 0, 5, 2, 4][k[0]] - x[1, 2]
"""


def sudoku(seed, clues):
    rng = np.random.default_rng(seed)
    rows, columns = (np.concatenate([3 * band + rng.permutation(3) for band in rng.permutation(3)]) for _ in "rc")
    solution = rng.permutation(9)[(3 * rows[:, None] + rows[:, None] // 3 + columns) % 9] + 1
    model = ic.Model()
    x = model.int("x", 1, 9, (9, 9))
    for i in range(9):
        for unit in (x[i], x[:, i], x[i // 3 * 3 : i // 3 * 3 + 3, i % 3 * 3 : i % 3 * 3 + 3]):
            model.require(ic.all_different(unit))
    given = rng.permutation(81)[:clues]
    model.require(x.flatten()[given] == solution.ravel()[given])
    return model, solution


@pytest.mark.parametrize("seed", range(3))
def test_a_sudoku_keeps_only_its_candidates(seed):
    model, solution = sudoku(seed, 32)
    compiled = model.compile()
    assert len(compiled.bqm) <= 200
    decoded = compiled.decode(compiled.encode({"x": solution}))
    assert decoded.feasible and decoded.energy == 0 and np.array_equal(decoded["x"], solution)


def test_a_model_with_nothing_left_to_decide_still_works(tmp_path):
    model, solution = sudoku(0, 70)
    compiled = model.compile()
    assert len(compiled.bqm) == 0 and compiled.verify().ok and "0" in str(compiled.report)
    assert np.array_equal(compiled.solve().best["x"], solution)
    compiled.save(tmp_path / "m.isingc")
    assert np.array_equal(ic.load_compiled(tmp_path / "m.isingc").decode({})["x"], solution)


def test_a_required_bound_gives_the_model_of_a_declared_one():
    rest = "require x[0] + x[1] >= 5\nminimize sum((x - 3) ** 2)"
    loose, tight = (
        ic.parse(f"var x: int(0, {top})[4]\n{cap}\n{rest}") for top, cap in [(1000, "require x <= 7"), (7, "")]
    )
    assert loose.compile().bqm == tight.compile().bqm


@pytest.mark.parametrize(("text", "optimum", "bits"), [(LOOSE, 20, 8), (BLAME, 72000, 23)])
def test_stated_bounds_are_tightened_too(tmp_path, text, optimum, bits):
    (tmp_path / "m.lp").write_text(text)
    compiled = ic.load_lp(tmp_path / "m.lp").compile()
    assert len(compiled.bqm) <= bits
    assert compiled.solve(raw=True, reads=20, rounds=1).best.objective == optimum


def test_labels_and_names_are_the_users():
    compiled = ic.parse(MIXED).compile(encodings={"k": "one-hot"})
    bits = [f"x[{i},{j}]" for i in range(2) for j in range(3)]
    levels = [f"k[0]={v}" for v in (0, 1, 3, 4, 5)] + [f"k[1]={v}" for v in (1, 2, 3, 4, 5)]
    assert sorted(compiled.bqm.variables) == sorted(bits + levels)
    assert compiled.report.encodings == {"k": "one-hot", "x": "one-hot", "y": "defined"}
    assert "presolve: substitute defined" in compiled.report.explain()
    sample = compiled.encode({"k": [3, 1], "x": [[0, 1, 0], [1, 0, 0]], "y": 13})
    broken = compiled.decode(sample | {"x[1,1]": 1, "k[0]=4": 1})
    assert broken.broken == ["one-hot k[0]", "once[1]"] and np.isnan(broken["k"][0]) and broken["twice"] == 26


@pytest.mark.parametrize("way", ["saved", "pickled"])
def test_a_stored_model_decodes_alike(tmp_path, way):
    compiled = ic.parse(MIXED).compile()
    compiled.save(tmp_path / "m.isingc")
    stored = ic.load_compiled(tmp_path / "m.isingc") if way == "saved" else pickle.loads(pickle.dumps(compiled))
    bits = np.random.default_rng(0).integers(2, size=(len(compiled.bqm), 300), dtype=np.uint8)
    for ours, theirs in zip(compiled.decode_bits(bits), stored.decode_bits(bits), strict=True):
        assert ours.to_dict()["values"] == theirs.to_dict()["values"] and ours.feasible == theirs.feasible


def test_an_infeasible_assignment_is_encoded_truly_or_not_at_all():
    compiled = ic.parse(MIXED).compile()
    sample = compiled.encode({"k": [3, 1], "x": [[0, 1, 0], [1, 0, 1]], "y": 13})
    assert compiled.decode(sample).violated == ["once[1]"]
    with pytest.raises(ic.InputError, match="breaks `link`, and no state gives `y` its value"):
        compiled.encode({"k": [3, 1], "x": [[0, 1, 0], [1, 0, 0]], "y": 50})
    unpresolved = ic.parse(MIXED).compile(presolve=False)
    sample = unpresolved.encode({"k": [2, 1], "x": [[0, 1, 0], [1, 0, 0]], "y": 50})
    assert unpresolved.decode(sample).violated == ["require@4[0]", "link"]


def test_a_requirement_that_is_given_a_weight_keeps_its_penalty():
    model = ic.parse("var x: int(0, 15)\nrequire cap: x <= 7\nmaximize x")
    for compiled in (model.compile(weights={"cap": 0.01}), model.compile().reweighted({"cap": 0.01})):
        assert compiled.solve(sampler="exact", raw=True).stats and compiled.decode(compiled.encode({"x": 9})).violated
    rows = ic.parse(MIXED).compile()
    assert list(rows.reweighted({"once": 99}).bqm.variables) == list(rows.bqm.variables)


def test_a_contradiction_names_its_requirements():
    with pytest.raises(ic.InfeasibleError, match=r"`late` can never hold: it contradicts `order`"):
        ic.parse("var x: int(0, 9)[2]\nrequire order: x[0] + 5 <= x[1]\nrequire late: x[0] >= 6").compile()


def test_each_element_of_an_int_can_have_its_own_bounds(tmp_path):
    model = ic.parse("const hi = [1, 7, 100]\nvar x: int([0, 4, -3], hi)[3]\nmaximize x @ [1, -1, 1]")
    compiled = model.compile()
    assert len(compiled.bqm) == 1 + 2 + 7
    assert compiled.solve(sampler="exact", raw=True).best["x"].tolist() == [1, 4, 100]
    assert model.prove().bound == 97
    with pytest.raises(ic.InputError, match=r"`x\[1\]` cannot be 3(.|\n)*4 to 7"):
        model.evaluate({"x": [0, 3, 0]})
    compiled.save(tmp_path / "m.isingc")
    assert ic.load_compiled(tmp_path / "m.isingc").decode(dict.fromkeys(compiled.labels, 0))["x"].tolist() == [0, 4, -3]


def test_bounds_broadcast_and_match_by_key():
    model = ic.Model()
    grid, own = model.int("grid", 0, [1, 2, 3], (2, 3)), model.int("own", 1, np.array([4, 5]))
    stock = model.int("stock", 0, {"b": 6, "a": 2}, keys=["a", "b"])
    model.maximize(grid.sum() + own.sum() + stock["a"] * 100 + stock["b"])
    assert model.prove().bound == 12 + 9 + 206


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("int([0, 5], 4)[2]", r"`x\[1\]` has no values"),
        ("int(0, [1, 2, 3])[2]", "do not fit `x`"),
        ("int(0, [1, 2.5])[2]", "whole number|integer"),
    ],
)
def test_bad_bounds_are_refused(declaration, message):
    with pytest.raises(ic.ModelError, match=message):
        ic.parse(f"var x: {declaration}")
