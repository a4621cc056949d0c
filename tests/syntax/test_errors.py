"""Bad programs. In each, ¦ marks where the error must point."""

import pytest

import isingc as ic
from isingc.syntax import budget


def refusal(marked, kind=ic.IsingcError):
    text = f"var x: bit[3]\n{marked}"
    with pytest.raises(kind) as caught:
        ic.parse(text.replace("¦", ""), file="m.qnn").ir()
    before = text.partition("¦")[0].split("\n")
    assert str(caught.value).startswith(f"m.qnn:{len(before)}:{len(before[-1]) + 1}: ")
    return str(caught.value)


def test_a_whole_message():
    assert refusal("y = 2 * ¦sing(x)") == (
        "m.qnn:2:9: `sing` is not defined\n    y = 2 * sing(x)\n            ^\nhint: did you mean `sign`?"
    )


@pytest.mark.parametrize(
    ("marked", "advice"),
    [
        ("a = 1 +¦\n2", "put the expression in ( )"),
        ("a = 1\n  ¦+ 2", "use ( )"),
        ("for i in range(3)¦:\n  a = 1", "a block goes in `{ }`"),
        ("def ¦f(a):", "`cell f(a, b)"),
        ("var y: bit[3]¦[4]", "`bit[3, 4]`"),
        ("require x[0] -¦> x[1]", "`not a or b`"),
        ("require sum(x) ¦in [1, 2]", "`any(x == [1, 2])`"),
        ("var y¦", "as in `var x: bit[8]`"),
        ("var ¦in: bit", "`in` is a keyword"),
        ("require x ¦= 1", "equality is `==`"),
        ("require x[0] ¦&& x[1]", "`and`"),
        ("a = x ¦^ 2", "a ** b"),
        ("a = x.sum¦()", "`sum(x)`"),
        ("a = 1 ¦if x[0] else 2", "where("),
        ("prefer x[0]¦", "else cost"),
        ("a = 2¦x", "write `*`"),
        ("a = x ¦orange", "found `orange`"),
        ("a = ¦(1,\nminimize a", "never closed"),
        ("if 1 ¦{\na = 1", "never closed"),
        ("a = [1, 2¦)", "expected `]`"),
        ("¦}", "closes nothing"),
        ("a = load(¦“w.npy”)", "plain ASCII"),
        ("a = 3 ¦\N{MULTIPLICATION SIGN} 2", "plain ASCII"),
        ('a = load(¦"w.npy', "close the string"),
        ("if 0 { } ¦elif 1 { }", "`else if`"),
        ("¦x[0] == 1", "`require`"),
        ("¦x[0] + x[1] = 1", "`require a == b`"),
        ("cell f(a, ¦a) { }", "twice"),
        ("a = sum(axis=0, ¦x)", "cannot follow"),
    ],
)
def test_syntax_errors(marked, advice):
    assert advice in refusal(marked, ic.ParseError)


@pytest.mark.parametrize(
    ("marked", "advice"),
    [
        ("¦x = 1", "a variable (line 1), so it cannot be rebound"),
        ("¦x[0] = 1", "cannot be rebound"),
        ("for i, v in ¦enumerate(x) { }", "`for i in range(len(a))`"),
        ("a = ¦round(sum(x) / 2)", "`quantize(x, 1)`"),
        ("a = ¦max(x[0], x[1])", "an axis must be a constant"),
        ("a = ¦sum(x, axis=1)", "no axis 1 in a value of shape [3]"),
        ("const n = 1\nfor ¦n in range(2) { }", "a constant (line 2)"),
        ("const n = 1\ncell f() { ¦n = 2 }\nf()", "cannot be rebound"),
        ("var ¦x: spin", "already a variable"),
        ("const ¦a = x", "depends on a variable"),
        ("if ¦x[0] { }", "`where(condition, a, b)`"),
        ("if 1 and ¦2 { }", "0 or 1"),
        ("h = 1\ncell f(a) { return ¦h }\nb = f(1)", "pass it as an argument"),
        ("cell f(a) { return g(a) }\ncell g(a) { return ¦f(a) }\nb = f(1)", "f -> g -> f"),
        ("cell f(a) { return a }\nb = ¦f(1, 2)", "write `f(a)`"),
        ("cell f(a) { }\nb = ¦f(1)", "returns nothing"),
        ("cell f() { var ¦y: bit }\nf()", "declare it outside"),
        ("if 1 { cell ¦f() { } }", "top level"),
        ("¦return 1", "belongs in a cell"),
        ("¦all_different(x)", "not used"),
        ("a = ¦sigmoid(x, level=2)", "sigmoid(x, levels=None, step=None)"),
        ("a = ¦x(0)", "not a function"),
        ("a = x.¦sum", "write `sum(x)`"),
        ("¦a, b = x", "expected 2 values to unpack, but found 3"),
        ("for i in ¦3 { }", "range(n)"),
        ("var y: ¦float", "the types are"),
        ("var y: ¦int(3)", "int(lo, hi)"),
        ("var ¦y: bit[0]", "empty"),
        ("a = ¦x[3]", "out of bounds"),
        ("a = ¦x[[4, 0, 9] > 1]", "mask"),
        ("a = (1 +\n  x ¦* [1, 2])", "do not broadcast"),
        ("¦a = [[1, 2], [3]]", "one shape"),
        ("a = ¦log(0)", "undefined"),
        ("a = 1 ¦% 0", "division by zero"),
        ("a = ¦max(x[0], x[1])", "`maximum(a, b)`"),
        ("a = ¦max([])", "empty"),
        ("var s: spin[2]\na = s[0] ¦and s[1]", "XNOR is `a * b`"),
        ("minimize x[0]\n¦maximize x[1]", "already an objective"),
        ("a = ¦exp(1000)\nminimize a", "too large"),
        ("a = ¦__import__('os')", "not defined"),
        ("a = x.¦__class__", "no `.__class__`"),
    ],
)
def test_programs_without_meaning(marked, advice):
    assert advice in refusal(marked, ic.ModelError)


@pytest.mark.parametrize(
    "marked",
    [
        "var ¦y: bit[10**12]",
        "for i in ¦range(10**12) { }",
        "a = [i for i in ¦range(10**30)]",
        "for i in range(10**5) { for j in ¦range(10**5) { require x[0] } }",
        "a = 9¦**9**9",
        "a = ¦1e999999999",
        "a = 2¦**range(10**4)",
        "a = ¦x[10**30]",
        "a = 2\nfor i in range(99) { ¦a = a * a }\nminimize a",
        "a = zeros([5000, 1]) + zeros(1000)\nfor i in range(99) { a = a ¦+ 1 }",
        pytest.param("a = ¦" + "9" * 100_000, id="digits"),
        pytest.param("a = " + "(" * 100 + "¦" + "(" * 50_000, id="brackets"),
        pytest.param("¦a = " + "-" * 5_000 + "1", id="signs"),
        pytest.param(
            "".join(f"cell f{i}() {{ {'¦' * (i == 49)}f{i + 1}() }}\n" for i in range(60)) + "f0()", id="calls"
        ),
    ],
)
def test_limits(marked):
    refusal(marked, ic.LimitError)


@pytest.mark.parametrize(
    ("limit", "marked"),
    [
        ("MAX_LOOP_PASSES", "for i in range(20) { for j in ¦range(i) { } }"),
        ("MAX_CELL_CALLS", "cell f() { }\nfor i in range(101) { ¦f() }"),
        ("MAX_OPERATIONS", "for i in range(101) { a = ¦relu(x) }"),
    ],
)
def test_work_is_counted_over_the_whole_program(limit, marked, monkeypatch):
    monkeypatch.setattr(budget, limit, 100)
    assert "at most 100" in refusal(marked, ic.LimitError)


@pytest.mark.parametrize(
    "inner",
    [
        "if i == 0 { for j in range(50) { } }",
        "for j in range(50 * (i == 0)) { }",
        "a = [[j for j in range(50)] for k in [0] if i == 9]",
    ],
)
def test_a_loop_that_seldom_runs_is_not_refused(inner, monkeypatch):
    monkeypatch.setattr(budget, "MAX_LOOP_PASSES", 100)
    assert ic.parse(f"for i in range(10) {{ {inner} }}\noutput i").evaluate({})["i"] == 9


def test_nesting_up_to_the_limit_works():
    horner = "1 + 1 * -(" * 100 + "x" + ")" * 100
    assert ic.parse(f"var x: bit\noutput y = {horner}").evaluate({"x": 1})["y"] == 1


def test_a_file_that_is_not_utf8(tmp_path):
    (tmp_path / "m.qnn").write_bytes("var x: bit\n# déjà\n".encode("latin-1"))
    with pytest.raises(ic.InputError, match=r"m\.qnn:2: this file is not UTF-8"):
        ic.load(tmp_path / "m.qnn")
