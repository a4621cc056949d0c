import itertools
import random
import re

import highspy
import numpy as np
import pytest

import isingc as ic

SHOP = """\\ Every part of the format, once.
Maximize
 profit: 3 chairs + 2.5 tables - 0.1 lamp[1,2] + [ 2 chairs * tables - tables ^ 2 ] / 2 + 7
Subject To
 wood: 0.1 chairs + 0.2 tables <= 0.7
 floor: - chairs
        + lamp[1,2] >= -3
 spread: -2 <= chairs - tables <= 3
 area: rush + [ chairs * tables ] <= 6
 rush + lamp[1,2] = 1
Bounds
 -1 <= tables <= 3
 lamp[1,2] free
General
 chairs tables
 lamp[1,2]
Binary
 rush
End
"""


def load(folder, text, **options):
    (folder / "model.lp").write_bytes(text.encode())
    return ic.load_lp(folder / "model.lp", **options)


def domains(model):
    return {v.name: [float(v.lo + v.step * k) for k in range(v.count)] for v in model.program.variables}


def shop_verdict(chairs, tables, lamp, rush):
    holds = {
        "wood": chairs + 2 * tables <= 7,
        "floor": lamp - chairs >= -3,
        "spread": -2 <= chairs - tables <= 3,
        "area": rush + chairs * tables <= 6,
        "R5": rush + lamp == 1,
    }
    profit = 3 * chairs + 2.5 * tables - 0.1 * lamp + chairs * tables - tables**2 / 2 + 7
    return pytest.approx(profit), {name for name, ok in holds.items() if not ok}


FORMS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "no last newline": str.rstrip,
    "spaced out": lambda text: text.replace("\n", "  \\ Bounds \n\n  "),
    "tight": lambda text: re.sub(r" ?([-+*^/]|[<>]?=) ?", r"\1", text),
    "other keywords": lambda text: (
        text.replace("Maximize\n", "MAX").replace("Subject To", "s.t.").replace("General", "integers")
    ),
    "empty sections": lambda text: text.replace("End", "semi\nSOS\nEnd"),
    "other relations": lambda text: text.replace("<=", "=<").replace(">=", ">").replace("0.7", "7e-1"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_part_of_the_format(form, tmp_path):
    model = load(tmp_path, FORMS[form](SHOP))
    values = domains(model)
    assert values == {"chairs": [0, 1, 2, 3, 4], "tables": [-1, 0, 1, 2, 3], "lamp[1,2]": [0, 1], "rush": [0, 1]}
    for row in list(itertools.product(*values.values()))[:: 1 if form == "clean" else 9]:
        solution = model.evaluate(dict(zip(values, row, strict=True)))
        assert (solution.objective, set(solution.violated)) == shop_verdict(*row)


def test_compiled_file_keeps_its_sense(tmp_path):
    load(tmp_path, SHOP)
    best = ic.load(tmp_path / "model.lp").compile().solve(seed=0).best
    assert (best.feasible, best.objective) == (True, pytest.approx(24.9))


@pytest.mark.parametrize("seed", range(12))
def test_files_that_highs_writes_keep_every_feasible_point_and_the_optimum(seed, tmp_path):
    rng = np.random.default_rng(seed)
    matrix, costs = rng.integers(-9, 10, (3, 3)) / 4, rng.integers(-9, 10, 3) / 2
    highs = highspy.Highs()
    highs.silent()
    x = [highs.addIntegral(lb=-2, name=f"x{k}") for k in range(3)]
    highs.addConstr(x[0] + 2 * x[1] + x[2] <= 1)
    for row in matrix:
        highs.addConstr(highs.qsum(float(a) * each for a, each in zip(row, x, strict=True)) <= 2.5)
    highs.maximize(highs.qsum(float(c) * each for c, each in zip(costs, x, strict=True)) + 1.5)
    highs.writeModel(str(tmp_path / "highs.lp"))
    model = ic.load_lp(tmp_path / "highs.lp")
    values = domains(model)
    grid = np.array(list(itertools.product(range(-2, 9), repeat=3)))
    feasible = grid[(grid @ [1, 2, 1] <= 1) & (grid @ matrix.T <= 2.5).all(1)]
    assert all(set(feasible[:, k]) <= set(values[f"x{k}"]) for k in range(3))
    best = feasible[(feasible @ costs).argmax()]
    solution = model.evaluate({f"x{k}": best[k] for k in range(3)})
    assert (solution.feasible, solution.objective) == (True, pytest.approx(highs.getObjectiveValue()))


def test_bounds_follow_from_chains_and_squares(tmp_path):
    rows = "a - b <= 0\n b - c <= 1\n [ c ^ 2 + d ^ 2 + a * b ] <= 10"
    values = domains(load(tmp_path, f"min\n a\nst\n {rows}\nbounds\n d >= -1e30\ngeneral\n a b c d\nend"))
    assert {name: (each[0], each[-1]) for name, each in values.items()} == {
        "a": (0, 4),
        "b": (0, 4),
        "c": (0, 3),
        "d": (-3, 3),
    }


def test_continuous_variables_take_a_step(tmp_path):
    text = "min\n größe\nst\n größe + 3 y >= -1\nbounds\n 0.05 <= größe <= 0.3\n -inf <= y <= 0\n fixed = 1.5\nend"
    with pytest.raises(ic.ModelError, match=r"model.lp:2: `größe` is continuous, and needs a step"):
        load(tmp_path, text)
    values = domains(load(tmp_path, text, step={"größe": 0.1, "y": 0.2}))
    assert values == {"größe": [0.05, 0.15, 0.25], "y": [-0.4, -0.2, 0], "fixed": [1.5]}
    with pytest.raises(ic.InputError, match="`z` has a step, but is not a continuous variable"):
        load(tmp_path, text, step={"z": 1})


def test_keywords_can_be_names(tmp_path):
    text = (
        "min\n obj: bin + max\nst\n end: bin + max >= 1\n bounds:\n + max <= 2\nbounds\n bin <= 1\ngeneral bin max\nend"
    )
    assert load(tmp_path, text).evaluate({"bin": 0, "max": 0}).violated == ["end"]


@pytest.mark.parametrize(
    "lists",
    [
        "Binaries\n gen\n bin\n y\nEnd",  # DOcplex and Gurobi
        "Binaries\n gen bin y\nEnd",
        "Binaries\ngen\nbin\ny\nEnd",  # PuLP
        "bin\n gen\n bin\n y\ngen\nsemi\nend",  # HiGHS
    ],
)
def test_a_variable_may_be_called_gen_or_bin(lists, tmp_path):
    indent = " " * ("\n " in lists)
    model = load(tmp_path, f"Maximize\n{indent}gen + 2 y + 4\n{indent}bin\nSubject To\n{indent}gen + y <= 9\n{lists}")
    assert domains(model) == {"gen": [0, 1], "y": [0, 1], "bin": [0, 1]}
    assert model.evaluate({"gen": 1, "y": 1, "bin": 1}).objective == 7


def test_a_keyword_that_could_be_either_is_refused(tmp_path):
    with pytest.raises(ic.ParseError, match=r"model.lp:4:1: `gen` is ambiguous"):
        load(tmp_path, "max\nx + gen\nbinary\ngen\nx\nend")


def test_a_file_with_no_objective(tmp_path):
    model = load(tmp_path, "Subject To\n c: x + y = 1\nBinary\n x y\nEnd")
    assert (model.program.objective, model.evaluate({"x": 1, "y": 1}).violated) == (None, ["c"])


def test_rows_share_ops(tmp_path):
    rows = "\n".join(f" c{k}: x{k} + 2 x{k + 1} <= 2" for k in range(300))
    model = load(tmp_path, f"max\n x0\nst\n{rows}\nbin\n{' '.join(f'x{k}' for k in range(301))}\nend")
    assert len(model.program.ops) < 301 + 30
    assert model.evaluate({f"x{k}": int(k in (7, 8)) for k in range(301)}).violated == ["c7"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SHOP, "", "1:1: expected `Minimize` or `Maximize`, but the file ends"),
        (SHOP, "Dear all,\nplease find attached", "1:1: expected `Minimize` or `Maximize`, not `Dear`"),
        (SHOP, "Minimize\nEnd", "this model has no variables"),
        ("End\n", "", "18:6: the file stops without `End`"),
        ("End\n", "End\n x <= 1", "20:2: nothing may follow `End`"),
        ("0.7", "0,7", "5:36: expected the end of the row, not `,7`"),
        ("0.2 tables", "0,2 tables", "5:22: expected `+`, `-`, `<=`, `>=` or `=`, not `,2`"),
        ("<= 0.7", "<= 1 - rush", "5:37: expected the end of the row"),
        ("<= 0.7", "<= rush", "5:35: expected a number"),
        ("0.7", "1e999999999", "5:35: this number is too long"),
        ("] / 2", "]", "expected `/ 2`"),
        ("[ chairs * tables ]", "chairs * tables", "9:22: expected `+`"),
        ("tables ^ 2", "tables ^ 3", "expected `]`, or a term"),
        ("<= 3\n area", ">= 3\n area", "8:35: a range takes one lower limit and one upper"),
        ("= 1\n", "= 1 -> chairs <= 1\n", "10:23: expected the end of the row, not `->`"),
        ("End", "SOS\n s1: S1:: chairs:1 stools:2\nEnd", "20:20: `stools` is not a variable"),
        ("Bounds", "Minimize\n rush\nBounds", "11:1: there is already an objective"),
        (" rush + lamp[1,2] = 1\n", "", "3: `lamp[1,2]` has no upper bound, and the constraints imply none"),
        ("-1 <= tables <= 3", "tables <= -1", "3: `tables` has no value"),
    ],
)
def test_errors_have_a_place(old, new, message, tmp_path):
    with pytest.raises(ic.IsingcError, match=rf"model\.lp:.*{re.escape(message)}"):
        load(tmp_path, SHOP.replace(old, new))


def test_mutated_files_raise_only_our_errors(tmp_path):
    rng, words, loaded = random.Random(0), re.findall(r"\s+|\S+", SHOP), 0
    strays = [*words, "1e308", "1e-308", "0", "inf", "-inf", "nan", "#x", "\0", "\u0663", "9" * 5000, ":", "[", "]"]
    for _ in range(600):
        mutated = list(words)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(mutated))
            mutated[at : at + rng.randint(0, 2)] = rng.choices(strays, k=rng.randint(0, 2))
        try:
            model = load(tmp_path, "".join(mutated), step=rng.choice([None, 0.5]))
            model.evaluate({v.name: v.lo for v in model.program.variables})
            loaded += 1
        except ic.IsingcError as error:
            assert error.loc.file.endswith("model.lp")
    assert 30 < loaded < 570
