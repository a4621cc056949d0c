import math

import dimod
import numpy as np
import pytest

import isingc as ic

SOURCE = """
var x: bit[3]
var k: choice(3)
require proper: x[1:] != x[:-1]
prefer low: k < 2 else 5
output y = sigmoid(sum(x) + k - 2, levels=4)
maximize sum(x) + k
"""


def test_a_solution_names_what_failed():
    solution = ic.parse(SOURCE).evaluate({"x": [1, 0, 0], "k": 2})
    assert (solution.feasible, solution.violated, solution.missed, solution.objective) == (
        False,
        ["proper[1]"],
        ["low"],
        -2,
    )


@pytest.mark.parametrize(
    "values", [{"x": [1, 0, 1]}, {"x": [1, 0], "k": 0}, {"x": [1, 0, 2], "k": 0}, {"x": [0] * 3, "k": 0.5}, {"z": 1}]
)
def test_bad_assignments_are_refused(values):
    with pytest.raises(ic.InputError):
        ic.parse(SOURCE).evaluate(values)


def test_fixing_a_variable_removes_its_bits_and_leaves_the_original():
    model = ic.parse(SOURCE)
    compiled = model.fix({"k": 2}).compile()
    assert not any(label.startswith("k") for label in compiled.labels)
    assert compiled.decode(compiled.encode({"x": [1, 0, 1]}))["k"] == 2
    assert any(label.startswith("k") for label in model.compile().labels)


def test_fixing_an_output_runs_the_program_backwards():
    compiled = ic.parse(SOURCE).fix({"y": 1 / 3}).compile()
    best = compiled.decode(dimod.ExactSolver().sample(compiled.bqm).first.sample)
    assert best.feasible and (best["x"].tolist(), best["k"]) == ([0, 1, 0], 0)


def test_decoding_reads_the_bits_and_never_repairs():
    compiled = ic.parse(SOURCE).compile(encodings={"k": "one-hot"})
    sample = compiled.encode({"x": [1, 0, 1], "k": 1})
    solution = compiled.decode(sample | {"k=0": 1})
    assert math.isnan(solution["k"]) and not solution.feasible and "one-hot k" in solution.broken
    flipped = [compiled.decode(sample | {label: 1 - bit}) for label, bit in sample.items() if label.startswith("#")]
    assert any(each["y"] != compiled.decode(sample)["y"] and each.feasible and each.broken for each in flipped)


@pytest.mark.parametrize("density", [0.05, 0.5])
def test_samplesets_of_either_vartype_decode_alike(density):
    compiled = ic.parse(SOURCE).compile()
    bits = (np.random.default_rng(0).random((40, len(compiled.labels))) < density).astype(np.int8)
    samples = dimod.SampleSet.from_samples_bqm((bits, compiled.labels), compiled.bqm)
    decoded = [solution.to_dict() for solution in compiled.decode(samples)]
    assert decoded == [
        solution.to_dict() for solution in compiled.decode(samples.change_vartype("SPIN", inplace=False))
    ]
    assert [solution["energy"] for solution in decoded] == samples.record.energy.tolist()


def test_a_sample_of_another_model_is_refused():
    with pytest.raises(ic.InputError, match="no value"):
        ic.parse(SOURCE).compile().decode({"a": 1})


def test_an_expression_of_another_model_is_refused():
    model = ic.Model()
    model.minimize(ic.Model().bit("x") + model.bit("x"))
    with pytest.raises(ic.ModelError, match="another model"):
        model.compile()


@pytest.mark.parametrize(
    "requirements", ["sum(x) >= 4", "2 * sum(x) == 3", "sum(x) <= 1\nrequire sum(x) >= 2", "1 > 2"]
)
def test_an_impossible_requirement_is_named(requirements):
    with pytest.raises(ic.InfeasibleError, match="can never hold"):
        ic.parse(f"var x: bit[3]\nrequire {requirements}").compile()


def test_the_ir_as_text():
    assert ic.parse("var x: bit[2]\noutput y = x >= 0.5").ir().splitlines()[-2:] == [
        "%3 = compare %2 relation=>= : [2] in 0..1  # line 2",
        "output y = %3",
    ]


def test_python_cells_are_named_in_the_report():
    @ic.cell
    def neuron(x):
        return ic.sign(x.sum() - 2)

    model = ic.Model()
    model.output("y", neuron(model.bit("x", 4)))
    assert "neuron" in model.compile().report.explain()


def test_a_sum_used_twice_at_each_step_stays_small():
    model = ic.Model()
    total = model.bit("a") + model.bit("b")
    for _ in range(100):
        total = total + total
    model.output("y", total)
    assert model.evaluate({"a": 1, "b": 0})["y"] == 2**100


def test_a_constraint_on_a_hundred_thousand_terms_stays_sparse():
    model = ic.Model()
    x = model.bit("x", 100_000)
    model.require(sum(x) <= 3)
    compiled = model.compile()
    assert compiled.bqm.num_interactions < 1_000_000
    assert compiled.bqm.energy(compiled.encode({"x": np.arange(100_000) % 40_000 == 0})) == 0


@pytest.mark.parametrize(
    "source",
    [
        "var x: bit[10**7]",
        "var x: bit[20000]\nminimize sum(x) ** 2",
        "var x: bit[9000]\noutput y = sum(x * sum(x[::-1] * x))",
    ],
)
def test_models_past_a_limit_are_refused(source):
    with pytest.raises(ic.LimitError, match=r"^<text>:\d"):
        ic.parse(source).compile()


def test_evaluate_takes_a_batch():
    model = ic.parse(SOURCE)
    points = [{"x": [1, 0, 1], "k": 1}, {"x": [1, 1, 0], "k": 1}]
    singly = [model.evaluate(point).to_dict() for point in points]
    assert [each.to_dict() for each in model.evaluate(points)] == singly
    assert [each.to_dict() for each in model.evaluate({"x": np.array([[1, 0, 1], [1, 1, 0]]), "k": 1})] == singly
    assert model.evaluate([]) == []
    with pytest.raises(ic.InputError, match=r"`x\[1,2\]` cannot be 2"):
        model.evaluate({"x": [[1, 0, 1], [1, 1, 2]], "k": [0, 1]})


def test_a_model_shows_as_a_table_in_which_names_stay_text():
    model = ic.Model()
    model.require(model.int("<b>", 1, 4, ["<i>"]) >= 2, name="<script>")
    page = model._repr_html_()
    assert "int from 1 to 4" in page and "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<script>"))


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_cumsum_is_numpys(axis):
    model, point = ic.Model(), np.arange(15).reshape(3, 5) % 4
    model.output("y", ic.cumsum(model.int("x", 0, 3, (3, 5)), axis))
    assert model.evaluate({"x": point})["y"].tolist() == point.cumsum(axis).tolist()


def test_no_overlap_with_unknown_durations_and_machines():
    model = ic.parse("var s: int(0, 3)[3]\nvar d: int(0, 2)[3]\nvar m: bit[3]\nrequire no_overlap(s, d, m)")
    s, d, m = np.random.default_rng(0).integers([[[4]], [[3]], [[2]]], size=(3, 300, 3))
    for solution in model.evaluate({"s": s, "d": d, "m": m}):
        tasks = zip(solution["s"], solution["d"], solution["m"], strict=True)
        slots = [(machine, time) for start, length, machine in tasks for time in range(start, start + length)]
        assert solution.feasible == (len(slots) == len(set(slots)))


def test_a_job_shop():
    model = ic.parse("""
        const duration = [[2, 1], [1, 2]]
        const machine = [[0, 1], [0, 1]]
        var start: int(0, 4)[2, 2]
        end = start + duration
        require start[:, 1:] >= end[:, :-1]
        require no_overlap(start, duration, machine)
        minimize max(end)
    """)
    assert model.compile().solve(reads=50, seed=0).best.objective == 4


@pytest.mark.parametrize(("label", "name"), [("", "require@9"), ("apart: ", "apart[7]")])
def test_conditions_on_very_many_lines_share_their_ops_but_keep_their_names_and_lines(label, name):
    text = "var x: bit[601]\n" + "".join(f"require {label}x[{i}] + x[{i + 1}] <= 1\n" for i in range(600))
    model = ic.parse(text)
    assert len(model.program.ops) < 20
    assert model.evaluate({"x": np.isin(np.arange(601), [7, 8])}).violated == [name]
    with pytest.raises(ic.InfeasibleError) as error:
        ic.parse(text.replace("x[8] <= 1", "x[8] <= -1")).compile()
    assert error.value.loc.line == 9 and "x[0]" not in str(error.value)


def test_scalar_calls_may_form_a_chain_as_long_as_a_loop():
    model = ic.Model()
    parity = 0
    for bit in model.bit("x", 1500):
        parity = parity + bit == 1
    model.output("parity", parity)
    assert model.evaluate({"x": np.arange(1500) < 777})["parity"] == 1
