"""What programs mean."""

import gc
import random
from fractions import Fraction

import numpy as np
import pytest

import isingc as ic


def value(expression, before="", **values):
    return np.asarray(ic.parse(f"{before}\noutput y = {expression}").evaluate(values)["y"]).tolist()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("10 - 3 - 2", 5),
        ("-2 ** 2", -4),
        ("2 ** 3 ** 2", 512),
        ("2 ** -1", 0.5),
        ("[-7 // 2, -7 % 3, 7 % -3, 7 / 2]", [-4, 2, -2, 3.5]),
        ("2 ** 200 % 1000", 376),
        ("0.1 + 0.2 == 0.3", 1),
        ("1 / 3 * 3 == 1", 1),
        ("0.30000000000000001 > 0.3", 1),
        ("[0.30000000000000001, 0.3] > 0.3", [1, 0]),
        ("1e23 == 10 ** 23", 1),
        ("9007199254740993 > 9007199254740992.0", 1),
        ("[9007199254740993, 0.5][0] - 9007199254740992", 1),
        ("[1_000, .5, 2., 1e-2, -3E+1]", [1000, 0.5, 2, 0.01, -30]),
        ("[1 < 2 < 3, 1 < 3 < 2, 1 == 1 != 0]", [1, 0, 1]),
        ("not 1 == 2 and 0 or True", 1),
        ("[1, 2] + [3, 4]", [4, 6]),
        ("[1, 2] * 2", [2, 4]),
        ("[1 -2]", [-1]),
        ("[[1, 2], [3, 4],].T[0]", [1, 3]),
        ("[[1, 2], [3, 4]][1, 0]", 3),
        ("[[1, 2], [3, 4]][[1, 0]]", [[3, 4], [1, 2]]),
        ("[[1, 2], [3, 4]][::-1][0][-1]", 4),
        ("[[1, 2], [3, 4]][..., 1]", [2, 4]),
        ("[1, 2][:, None].shape", [2, 1]),
        ("zeros([2, 3]).shape[-1]", 3),
        ("range(5)[1:4:2]", [1, 3]),
        ("range(5, 0, -2) * 2", [10, 6, 2]),
        ("[i * j for i in range(3) if i != 1 for j in range(i + 1)]", [0, 0, 2, 4]),
        ("[[i + j for j in range(2)] for i in range(2)]", [[0, 1], [1, 2]]),
        ("sum(w * u for u, (v, w) in [(1, [2, 3]), (4, [5, 6])])", 27),
        ("[i for i in range(3) if i > 0 and [5, 0][2 - i] == 5]", [2]),
        ("sum([])", 0),
        ("sum([[1, 2], [3, 4]], axis=0,)", [4, 6]),
        ("concat([[1], [2, 3]])", [1, 2, 3]),
        ("reshape(range(4), (2, 2))", [[0, 1], [2, 3]]),
        ("len([[1, 2, 3]])", 1),
        ("argmax(tanh([20, 25]))", 1),
    ],
)
def test_constant_expressions(expression, expected):
    assert value(expression) == expected


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["a", "b", "N(3)", "N(7)", "N(0.1)", "N(2.5)"])
    left, right = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    forms = [f"{left} {op} {right}" for op in "+-*"] + [f"({left}) {op} N(1.5) + {right}" for op in ("/", "//", "%")]
    return rng.choice([*forms, f"-{left}", f"({left}) ** 2", f"({left} <= {right} < N(7))", f"{right} - ({left})"])


@pytest.mark.parametrize("declarations", ["const a = -2; const b = 5", "var a: int(-2, 2); var b: int(0, 9)"])
def test_arithmetic_agrees_with_python_on_fractions(declarations):
    rng = random.Random(0)
    for _ in range(150):
        text = random_expression(rng, 4)
        expected = eval(text, {"a": Fraction(-2), "b": Fraction(5), "N": lambda x: Fraction(str(x))})
        known = {"a": -2, "b": 5} if "var" in declarations else {}
        assert value(f"({text.replace('N(', '(')}) == {expected}", declarations, **known) == 1, text


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("r = 1; r += 4; r -= 2; r *= 3", 9),
        ("a, r = 1, 2\na, r = r, a", 1),
        ("a, r = [[1, 2], [3, 4]]", [3, 4]),
        ("a = [1, 2]\nr = a\na[0] = 9", [1, 2]),
        ("r = [1, 2]\nr[0] = 9\na = r\nr[1] = 8\nr = r - a", [0, 6]),
        ("r = [1, 2, 3]\nr[0], r[-1] = r[2], r[0]\nr[2] += 10\nr[-3] += r[2]", [14, 2, 11]),
        ("r = zeros([2, 2])\nr[0][1] = 5\nr[1] = [6, 7]\nr[:, 0][1] += 1", [[0, 5], [7, 7]]),
        ("r = ones(12)\nfor i in range(2, 12) { r[i] = r[i - 1] + r[i - 2] }\nr = r[-2:]", [89, 144]),
        ("r = 0\nfor u, v, w in [[0, 1, 0.5], [1, 0, 0.25]] { r += [10, 20][u] * w + v }", 11),
        ("r = 0\nfor layer in [[1], [2, 3]] { r += sum(layer) }", 6),
        ("if 0 { r = 1 } else if 2 > 1 { r = 2 } else { r = 3 }", 2),
        ("if 0 {\n r = 1\n}\n# why not\nelse {\n r = 3\n}", 3),
        ("r = (1 +  # one\n\n 2)", 3),
        ("r = [1,  # one\n 2]", [1, 2]),
        ("i = 7\nr = [i for i in range(2)] + i", [7, 8]),
        ("r = twice(3)\ncell twice(a) { return 2 * a }", 6),
        ("const a = 5\ncell f(a, b,) { a += 1; return a - b }\nr = f(b=1, a=2) + a", 7),
        ("cell f(v) { v[0] = 9; return v }\nr = [1, 2]\nr = r + f(r)", [10, 4]),
        ("cell f(a) {\n for i in range(9) { if i * i >= a { return i } }\n return -1\n}\nr = [f(10), f(99)]", [4, -1]),
        ("cell f() { return [1, 2], 3 }\nr = f()[0][1] + f()[1]", 5),
        ("cell sign(a) { return 42 }\nr = sign(1)", 42),
        ("sum = 2; bit = 3; orange = 4; format = 5\nr = sum([sum, bit, orange, format])", 14),
        ("größe = 2; 高さ = 3; लंबाई = 4\nr = gro\u0308ße * 高さ * लंबाई", 24),
    ],
)
def test_statements(program, expected):
    assert value("r", program) == expected


def test_declarations():
    model = ic.parse(
        "const n = 2\nvar a: bit\nvar s: spin[n]\nvar i: int(-1, hi=n)[1, n]\nvar r: real(0, 1, 0.25)[1,]\n"
        "var c: choice(3)[i.shape]"
    )
    found = [(v.kind, v.shape, v.lo, v.count) for v in model.program.variables]
    assert found == [
        ("bit", (), 0, 2),
        ("spin", (2,), -1, 2),
        ("int", (1, 2), -1, 4),
        ("real", (1,), 0, 5),
        ("choice", (1, 2), 0, 3),
    ]


def test_requirements_and_preferences_keep_their_names():
    model = ic.parse("""
        var x: int(0, 3)[3]
        cell differ(a, b) { require proper: a != b }
        for u, v in [[0, 1], [1, 2]] { differ(x[u], x[v]) }
        prefer small: x <= 1 else [1, 10, 100]
        maximize sum(x)
    """)
    solution = model.evaluate({"x": [0, 2, 2]})
    assert (solution.violated, solution.missed, solution.objective) == (["proper[1]"], ["small[1]", "small[2]"], -106)


def test_constants_can_be_replaced():
    text = 'const n = 2\nconst w = load("absent.npy")\nif n > 2 { const k = 1 }\noutput y = n * w + k'
    model = ic.parse(text, consts={"n": np.int64(3), "w": np.float32([0.1, 2]), "k": Fraction(1, 10)})
    assert model.evaluate({})["y"].tolist() == [0.4, 6.1]
    with pytest.raises(ic.InputError, match=r"no constant `m`\nhint: its constants are: n, w, k"):
        ic.parse(text, consts={"m": 1})


def test_every_op_knows_its_line_and_cell():
    text = "var x: int(0, 3)[2]\ncell f(a) {\n  return a > 1\n}\noutput y = relu(f(x) - x)\nprefer x > 0 else 1"
    program = ic.parse(text, file="m.qnn").fix({"y": [0, 0]}).program
    assert {(op.loc.file, op.loc.line, op.loc.cell) for op in program.ops} == {
        ("m.qnn", 1, ""),
        ("m.qnn", 3, "f"),
        ("m.qnn", 5, ""),
        ("m.qnn", 6, ""),
    }


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "\xa0"),
        str.rstrip,
    ],
)
def test_text_as_editors_save_it(saved, tmp_path):
    text = saved("# déjà vu\nvar é: bit[2]\nif 1 {\n  minimize [3,\n 4] @ é\n}\n")
    path = tmp_path / "modèle 1.qnn"
    path.write_bytes(text.encode())
    assert [model.evaluate({"é": [1, 1]}).objective for model in (ic.load(path), ic.parse(text))] == [7, 7]


@pytest.mark.parametrize(
    "objective",
    [
        "total = " + " + ".join(f"{i}*x[{i}]*x[{i - 1}]" for i in range(10_000)),
        "total = 0\nfor i in range(10000) { total = i*x[i]*x[i - 1] + total }",
        "terms = [i*x[i]*x[i - 1] for i in range(10000)]\ntotal = sum(terms)",
        "terms = zeros(10000)\nfor i in range(10000) { terms[i] = i*x[i]*x[i - 1] }\ntotal = sum(terms)",
    ],
    ids=["flat", "loop", "list", "filled"],
)
def test_long_sums_become_a_few_ops(objective):
    model = ic.parse(f"var x: bit[10000]\n{objective}\nminimize total")
    x = np.random.default_rng(0).integers(2, size=10_000)
    assert model.evaluate({"x": x}).objective == np.arange(10_000) @ (x * np.roll(x, 1))
    assert len(model.program.ops) < 20


def test_indexes_from_replaced_constants_and_calls_stay_batched():
    text = "const n = 1\nvar x: bit[n]\nminimize sum(x[i] * x[abs(i - 3) % n] for i in range(n))"
    model = ic.parse(text, consts={"n": ic.const(100)})
    assert model.evaluate({"x": [1] * 4 + [0] * 96}).objective == 4
    assert len(model.program.ops) < 10


def test_a_list_of_mixed_scalars_keeps_its_order():
    items = "[x[0], 2, 0.5 * x[1], x[0] * x[1], x[0] + 1, 0.1, x[1], -x[0], x[0] > 3, 3 * x[0] * x[1]]"
    assert value(items, "var x: int(0, 9)[2]", x=[4, 7]) == [4, 2, 3.5, 28, 5, 0.1, 7, -4, 1, 84]


def test_a_row_holds_only_its_own_positions():
    row = ic.parse("var x: bit[300, 300]\noutput y = x[7]").program.outputs["y"]
    assert row.index.base is None
    assert row.index.tolist() == list(range(2100, 2400))


def test_a_large_literal():
    data = np.random.default_rng(0).normal(size=(100, 100))
    assert value("A", f"const A = {data.tolist()}") == data.tolist()


def test_parsing_leaves_no_state_behind():
    with pytest.raises(ic.ModelError):
        ic.parse("a = 1 / 0")
    assert gc.isenabled()
    assert ic.Model().bit("x").op.loc.file == __file__
