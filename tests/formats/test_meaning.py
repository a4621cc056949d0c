"""An imported row means what it means to the tools that write such rows."""

import itertools
from fractions import Fraction

import dimod
import highspy
import numpy as np
import pytest

import isingc as ic
from isingc.cli import main
from isingc.formats.imports.ratios import as_fraction

OFF_GRID = "Minimize\n obj: 10 x + 1000 b\nSubject To\n c: x + 0.25 b = 0.25\nBounds\n x <= 1\nBinaries\n b\nEnd\n"


@pytest.fixture
def load(tmp_path):
    def loaded(text, **options):
        (tmp_path / "m.lp").write_text(text)
        return ic.load_lp(tmp_path / "m.lp", **options)

    return loaded


@pytest.mark.parametrize(
    ("value", "meaning"),
    [
        (0.666666666667, "2/3"),
        (-0.1428571428571428, "-1/7"),
        (0.003333333333, "1/300"),
        (333333.333333, "1000000/3"),
        (0.1 + 0.2, "3/10"),
        (2.0**-20, "1/1048576"),
        *((float(text), text) for text in ("0.333", "0.6667", "1000000000.001", "1.000000001", "3.141592653589793")),
    ],
)
def test_a_fraction_is_recognised_only_where_chance_cannot_explain_it(value, meaning):
    assert as_fraction(value) == Fraction(meaning)


def test_two_thirds(load):
    terms = " + ".join(f"0.666666666667 {name}" for name in "xyz")
    model = load(f"Maximize\nOBJ: x + y + z\nSubject To\n_C1: {terms} <= 2\nBinaries\nx\ny\nz\nEnd")
    compiled = model.compile()
    assert compiled.decode(dimod.ExactSolver().sample(compiled.bqm).first.sample).objective == 3


def highs_accepts(path, point):
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    for column, name in enumerate(highs.getLp().col_names_):
        highs.changeColBounds(column, point[name], point[name])
    highs.run()
    return highs.getModelStatus() == highspy.HighsModelStatus.kOptimal


COEFFICIENTS = {
    "cut short": lambda rng: np.round(rng.integers(1, 9, 3) / rng.choice([3, 7, 11], 3), rng.integers(6, 16)),
    "float32": lambda rng: (rng.integers(1, 9, 3) / 3).astype("f").astype(float),
    "products": lambda rng: rng.integers(1, 99, 3) * 0.1,
    "measured": lambda rng: rng.normal(size=3) * 10.0 ** rng.integers(-1, 4),
}


@pytest.mark.parametrize("kind", COEFFICIENTS)
def test_where_highs_and_dimod_agree_so_do_we(kind, load, tmp_path):
    rng, verdicts = np.random.default_rng(0), set()
    for sense, miss in itertools.product(["<=", ">=", "=="], [0, 1e-9, -3e-7, 3e-7, -2e-5, 2e-5, 1e-2]):
        coefficients, values = COEFFICIENTS[kind](rng), rng.integers(1, 4, 3)
        cqm, point = dimod.CQM(), dict(zip("xyz", values.tolist(), strict=True))
        cqm.add_variables("INTEGER", "xyz", upper_bound=3)
        cqm.add_constraint(zip("xyz", coefficients, strict=True), sense, coefficients @ values + miss, label="c")
        models = load(dimod.lp.dumps(cqm)), ic.from_cqm(cqm)
        if (verdict := cqm.check_feasible(point)) == highs_accepts(tmp_path / "m.lp", point):
            assert [model.evaluate(point).feasible for model in models] == [verdict, verdict]
            verdicts.add(verdict)
    assert verdicts == {True, False}


@pytest.mark.parametrize("row", ["1e-7 x + 1e-7 y <= 1e-7", "1000000 x + 1000001 y <= 2000000", "x + y <= 1.99999"])
def test_a_real_miss_is_not_forgiven(row, load):
    model = load(f"min\n x\nst\n {row}\nbin\n x y\nend")
    assert [model.evaluate({"x": 1, "y": y}).feasible for y in (0, 1)] == [True, False]


def test_an_integer_bound_has_the_tolerance_too(load):
    (variable,) = load("max\n n\nbounds\n 1e-9 <= n <= 2.9999999999\ngeneral\n n\nend").program.variables
    assert (variable.lo, variable.count) == (0, 4)


def test_a_number_that_a_solver_would_round_is_refused(load):
    with pytest.raises(ic.LimitError, match=r"m.lp:4:2: this number is too long"):
        load("min\n x\nst\n 9007199254740993 x <= 9007199254740992\nbin\n x\nend")


def test_a_grid_that_cannot_meet_a_row_is_named(load):
    with pytest.raises(ic.ModelError, match=r"m.lp:4: the grid cannot meet the row `c`(.|\n)*such as 0.05$"):
        load(OFF_GRID, step=0.1)
    assert load(OFF_GRID, step=0.05).compile().solve(seed=0, reads=10).best.objective == 2.5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("c: x = 0.25", "the grid cannot meet the row `c`"),
        ("c: 3 x - b = 0", "such as 1/30"),
        ("c: 0.22 <= x + b <= 0.28", "the grid cannot meet the row `c`"),
        ("c: x >= 0.22\n d: x <= 0.28", "grid with step 0.1"),
    ],
)
def test_the_grid_is_the_cause(rows, message, load):
    with pytest.raises(ic.IsingcError, match=message):
        load(OFF_GRID.replace("c: x + 0.25 b = 0.25", rows), step=0.1).compile()


@pytest.mark.parametrize(
    "command", ["solve --reads 5", "solve --reads 5 --json", "eval --set x=0.25 --set b=0", "compile"]
)
def test_an_answer_on_a_grid_says_so(command, tmp_path, capsys):
    (tmp_path / "m.lp").write_text(OFF_GRID)
    assert main([*command.split(), str(tmp_path / "m.lp"), "--const", "step=0.25"]) == 0
    assert "on a grid with step 0.25" in " ".join(capsys.readouterr().out.split())
