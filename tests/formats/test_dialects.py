"""One small model, laid out as each tool writes it, against its meaning in Python."""

import itertools
import random
import re

import highspy
import pytest

import isingc as ic

FILES = {
    "docplex.lp": r"""\ENCODING=ISO-8859-1
Maximize
 obj: x + 2 y + 3 gen + s + [ 2 x*y ]/2 + 10
Subject To
 rng: x + 2 y- Rgrng = 5
 ind: gen = 1 -> x + y <= 2
 qc1: [ x*y + s^2 ] <= 9

Lazy Constraints
 lz: x + 0.666666666667 s <= 4

Bounds
       x <= 3
 -1 <= y <= 2
 0 <= gen <= 1
 2 <= s <= 3
 -4 <= Rgrng <= 0

Binaries
 gen

Generals
 x y s

Semi-continuous
 s
 SOS
 set: S2 :: x : 1 s : 3 y : 2
End
""",
    "gurobi.lp": r"""\ LP format - for model browsing.
Maximize
  x + 2 y + 3 gen + s
   + 10 Constant + [ 2 x * y ] / 2
Subject To
 rng: x + 2 y + Rgrng = 5
 empty: <= 3
 q: [ x * y + s ^2 ] <= 9
 ind: gen = 1 -> x + y <= 2
Lazy Constraints 2
 lz: x + 0.6666666666666666 s <= 4
Bounds
 x <= 3
 -1 <= y <= 2
 2 <= s <= 3
 Rgrng <= 4
 Constant = 1
Binaries
 gen
Generals
 x y s
Semi-continuous
 s
SOS
 s0:  S2 :: x:1 y:2.5 s:3
End
""",
    "cplex.mps": """NAME
OBJSENSE
  MAX
ROWS
 N  obj
 L  a range
 L  ind
 L  q
LAZYCONS
 L  lz
COLUMNS
    MARK0000  'MARKER'                 'INTORG'
    x         obj                1   a range            1
    x         ind                1   lz                 1
    y         obj                2   a range            2
    y         ind                1
    gen       obj                3
    s         obj                1   lz                 0.666666666666667
    MARK0001  'MARKER'                 'INTEND'
RHS
    rhs       obj              -10   a range            5
    rhs       ind                2   q                  9
    rhs       lz                 4
RANGES
    rng       a range            4
BOUNDS
 UP bnd       x                  3
 LO bnd       y                 -1
 UP bnd       y                  2
 SC bnd       s                  3
 LO bnd       s                  2
SOS
 S2 set
    x                            1
    s                            3
    y                            2
QMATRIX
    x         y                  1
    y         x                  1
QCMATRIX   q
    x         y                0.5
    y         x                0.5
    s         s                  1
INDICATORS
 IF ind       gen                1
ENDATA
""",
}

PYOMO = {
    "m.lp": "max \no:\n+10 ONE_VAR_CONSTANT\n+1 x(1)\n\ns.t.\n\nc_e_e_:\n+0.3333333333333333 x(1)\n+1 b(c)\n= 1\n\n"
    "bounds\n   1 <= ONE_VAR_CONSTANT <= 1\n   0 <= x(1) <= +inf\ngeneral\n  x(1)\nbinary\n  b(c)\n"
    "SOS\n\ns: S1::\n  x(1):1\n  b(c):2\n\nend\n",
    "m.mps": "NAME u\nOBJSENSE\n MAX\nROWS\n N  o\n E  e\n E  one\nCOLUMNS\n     x(1) e 0.33333333333333331\n"
    "     x(1) o 1\n     b(c) e 1\n     ONE_VAR_CONSTANT o 10\n     ONE_VAR_CONSTANT one 1\nRHS\n     RHS e 1\n"
    "     RHS one 1\nBOUNDS\n LI BOUND x(1) 0\n UI BOUND x(1) 10E20\n BV BOUND b(c)\nENDATA\n",
}


@pytest.fixture
def load(tmp_path):
    def loaded(name, text, **consts):
        (tmp_path / name).write_text(text)
        return ic.load(tmp_path / name, consts)

    return loaded


@pytest.mark.parametrize("name", FILES)
def test_indicators_sets_semis_lazy_rows_ranges_and_constants(name, load):
    model, objectives = load(name, FILES[name]), []
    for x, y, gen, s in itertools.product(range(4), range(-1, 3), range(2), range(4)):
        rules = 1 <= x + 2 * y <= 5, not gen or x + y <= 2, x * y + s * s <= 9, 3 * x + 2 * s <= 12, s != 1, not x * s
        solution = model.evaluate({"x": x, "y": y, "gen": gen, "s": s})
        assert (solution.feasible, solution.objective) == (all(rules), x + 2 * y + 3 * gen + s + x * y + 10)
        assert name.endswith(".mps") or abs(solution["Rgrng"]) == abs(5 - x - 2 * y)
        objectives += [solution.objective] * solution.feasible
    best = model.compile().solve(seed=0, reads=20).best
    assert (best.objective, best.note) == (max(objectives), "")


@pytest.mark.parametrize("name", PYOMO)
@pytest.mark.parametrize("consts", [{}, {"step": 0.3}])
def test_pyomos_constant_needs_no_step(name, consts, load):
    solution = load(name, PYOMO[name], **consts).evaluate({"x(1)": 3, "b(c)": 0})
    assert (solution.feasible, solution.objective, solution.note) == (True, 13, "")


@pytest.mark.parametrize(
    ("section", "meaning"),
    [
        ("Subject To\n e: b = 0 <-> x + y >= 2", lambda x, y, b: (not b) == (x + y >= 2)),
        ("SOS\n S1:: x:0 y:1 b:2", lambda x, y, b: (x != 0) + (y != 0) + b <= 1),
        ("General Constraints\n m: x = MAX ( y , b ,\n 0 )", lambda x, y, b: x == max(y, b)),
        ("General Constraints\n x = MIN ( y , b )", lambda x, y, b: x == min(y, b)),
        ("General Constraints\n a: x = ABS ( y )", lambda x, y, b: x == abs(y)),
    ],
)
def test_logic(section, meaning, load):
    head = "Minimize\n x + y + b\nBounds\n -1 <= x <= 2\n -2 <= y <= 1\nGenerals\n x y\nBinaries\n b"
    model = load("m.lp", f"{head}\n{section}\nEnd")
    for x, y, b in itertools.product(range(-1, 3), range(-2, 2), range(2)):
        assert model.evaluate({"x": x, "y": y, "b": b}).feasible == meaning(x, y, b)


def test_a_semi_continuous_variable(load):
    model = load("m.lp", "Minimize\n c\nBounds\n 1.5 <= c <= 2\nSemi-continuous\n c\nEnd", step=0.5)
    assert [model.evaluate({"c": k / 2}).feasible for k in range(5)] == [True, False, False, True, True]


def test_an_mps_file_that_highs_writes(tmp_path):
    highs = highspy.Highs()
    highs.silent()
    x, y, b = highs.addIntegral(lb=-highspy.kHighsInf, ub=-1), highs.addIntegral(lb=2), highs.addBinary()
    highs.addConstr(-4 <= x + 2 * y <= 3)
    highs.addConstr(x - y / 3 + b >= -6)
    highs.addConstr(y + b == 4)
    highs.maximize(x + 3 * y + b + 0.5)
    highs.writeModel(str(tmp_path / "m.mps"))
    assert ic.load(tmp_path / "m.mps").compile().solve(seed=0, reads=20).best.objective == highs.getObjectiveValue()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ENDATA\n", "", ":45: the file stops without `ENDATA`"),
        ("y         ind ", "y         ink ", ":16: there is no row `ink`"),
        ("-10", "-1,0", ":21: expected a number, not `-1,0`"),
        ("RANGES", "RINGS", ":24: `RINGS` is not a section"),
        (" L  q", " L  ind", ":8: there is already a row `ind`"),
    ],
)
def test_errors_in_mps_files_have_a_place(old, new, message, load):
    with pytest.raises(ic.ParseError, match=re.escape(f"m.mps{message}")):
        load("m.mps", FILES["cplex.mps"].replace(old, new))


@pytest.mark.parametrize("name", FILES)
def test_mutated_files_raise_only_our_errors(name, load):
    rng, words, loaded = random.Random(0), re.findall(r"\s+|\S+", FILES[name]), 0
    strays = [*words, "1e308", "1e-308", "0", "inf", "-inf", "nan", "free", "#x", "\0", "\u0663", "9" * 400, ":", "]"]
    for _ in range(200):
        mutated, at = list(words), rng.randrange(len(words))
        mutated[at : at + rng.randint(0, 2)] = rng.choices(strays, k=rng.randint(0, 2))
        try:
            model = load(name, "".join(mutated), step=0.5)
            model.evaluate({v.name: v.lo for v in model.program.variables})
            loaded += 1
        except ic.IsingcError as error:
            assert error.loc.file.endswith(name)
    assert 10 < loaded < 190
