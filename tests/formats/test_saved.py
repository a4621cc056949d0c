"""The saved model, `isingc decode`, and pickles."""

import dataclasses
import inspect
import json
import math
import pickle
import random
import zipfile
from fractions import Fraction
from pathlib import Path

import dimod
import numpy as np
import pytest

import isingc as ic
from isingc.cli import main
from isingc.formats.data.samples import read_samples
from isingc.formats.exports.qubo import lp_names
from isingc.formats.saved.model import ARTIFACT, READOUT
from isingc.formats.saved.program import OPS, ORIGIN, PROGRAM
from isingc.ir import ops

FIXTURE = Path(__file__).with_name("version_1") / "every_op.isingc"
VALUES = {"k": 1, "n": 2, "r": 0.5, "s": [-1, 1]}


def every_op():
    model = ic.load(FIXTURE.with_suffix(".qnn"))
    model.output("parity", ic.table(lambda j: bin(j).count("1") % 2, model.int("j", 0, 3)))
    return model.fix({"held": 1})


@pytest.fixture(scope="module")
def compiled():
    return every_op().compile(encodings={"k": "one-hot"})


def decoded(compiled, samples):
    return [each.to_dict() | {"broken": []} for each in compiled.decode(samples)]


def some_samples(compiled):
    rng = np.random.default_rng(0)
    bits = compiled.encode_levels(compiled.program.random_levels(rng, 60)).T
    return dimod.SampleSet.from_samples_bqm((bits ^ (rng.random(bits.shape) < 0.03), compiled.labels), compiled.bqm)


def test_a_loaded_model_decodes_as_the_original(compiled, tmp_path):
    compiled.save(tmp_path / "a.isingc")
    loaded, samples = ic.load_compiled(tmp_path / "a.isingc"), some_samples(compiled)
    assert (loaded.bqm, loaded.labels) == (compiled.bqm, compiled.labels)
    assert decoded(loaded, samples) == decoded(compiled, samples)
    loaded.save(tmp_path / "b.isingc")
    assert (tmp_path / "a.isingc").read_bytes() == (tmp_path / "b.isingc").read_bytes()
    assert loaded.solve(seed=0).best.objective == pytest.approx(compiled.solve(seed=0).best.objective)


def test_keys_and_what_presolve_found_survive(tmp_path):
    model = ic.Model()
    x, k, n = model.bit("x", keys=["a", ("b", 1), 7.5]), model.choice("k", 5), model.int("n", 0, 9, 2)
    model.require((x.sum() == 1) & (k != 1) & (k <= 3) & (n[0] + n[1] == 4))
    model.minimize(ic.const([3, 1, 4, 1, 5])[k] + n[0] * x["a"])
    compiled = model.compile(tables=False)
    compiled.save(tmp_path / "m.isingc")
    loaded, samples = ic.load_compiled(tmp_path / "m.isingc"), dimod.ExactSolver().sample(compiled.bqm)
    assert decoded(loaded, samples) == decoded(compiled, samples)
    assert list(loaded.decode(samples.first.sample)["x"]) == ["a", ("b", 1), 7.5]
    assert loaded.verify().is_proof


def test_a_saved_model_with_other_weights_is_not_verified_in_their_absence(tmp_path):
    model = ic.parse("var x: bit[3]\nrequire few: sum(x) <= 1\nmaximize [5, 6, 7] @ x")
    model.compile(weights={"few": 1}).save(tmp_path / "m.isingc")
    with pytest.raises(ic.InputError, match="compiles to another BQM"):
        ic.load_compiled(tmp_path / "m.isingc").verify()


def test_a_tuned_model_keeps_its_biases_and_its_warning(tmp_path):
    model = ic.parse("var x: bit[5]\nrequire [2, 3, 4, 5, 6] @ x <= 9\nmaximize [3, 4, 5, 8, 9] @ x")
    tuned = model.compile().tuned(seed=0)
    tuned.save(tmp_path / "m.isingc")
    loaded = ic.load_compiled(tmp_path / "m.isingc")
    assert (loaded.bqm, loaded.notes) == (tuned.bqm, tuned.notes)
    assert loaded.report.soundness == tuned.report.soundness
    assert loaded.decode(tuned.encode({"x": [0, 0, 1, 1, 0]})).broken == []


def test_numbers_keep_their_meaning(tmp_path):
    model = ic.Model()
    x = model.bit("x", 2)
    model.require(np.array([0.1, 0.2], np.float32) @ x <= 0.3)
    model.require(x[0] * ic.const(Fraction(10**30 + 1, 10**30)) > 1)
    model.compile().save(tmp_path / "m.isingc")
    loaded = ic.load_compiled(tmp_path / "m.isingc")
    assert loaded.decode(dict.fromkeys(loaded.labels, 1)).feasible


def test_the_format_has_every_op_and_every_field():
    concrete = {kind for kind in vars(ops).values() if inspect.isclass(kind) and issubclass(kind, ops.Op)}
    assert {kind for kind, _ in OPS.values()} == {kind for kind in concrete if "evaluate" in vars(kind)} - {ops.Op} | {
        ops.Variable
    }
    for kind, keys in OPS.values():
        own = {each.name for each in dataclasses.fields(kind) if each.init} - {"operands", "shape", "loc"}
        assert own == {field for field, _ in keys.values()}


def test_the_format_has_every_field_of_a_compiled_model(compiled):
    by_hand = {
        "compiled": {"program", "bqm", "readout", "lowering"},
        "readout": {"output_forms", "level_ranges"},
        "program": {"variables", "requirements", "preferences", "objective", "maximize", "outputs", "postsolve"},
        "origin": {"files", "implied"},
    }
    parts = compiled, compiled.readout, compiled.program, compiled.program.origin
    for part, schema, others in zip(parts, (ARTIFACT, READOUT, PROGRAM, ORIGIN), by_hand.values(), strict=True):
        assert {each.name for each in dataclasses.fields(part)} == {field for field, _ in schema.values()} | others


@pytest.mark.parametrize("name", ["state_machine", "knapsack", "rows"])
def test_files_that_the_first_release_wrote_decode_as_they_did(name, tmp_path):
    old = ic.load_compiled(FIXTURE.with_stem(name))
    old.save(tmp_path / "new.isingc")
    for loaded in old, ic.load_compiled(tmp_path / "new.isingc"):
        for bits, expected in json.loads(FIXTURE.with_name("decoded.json").read_text())[name].items():
            solution = loaded.decode(dict(zip(loaded.labels, map(int, bits), strict=True)))
            assert solution.to_dict() | {"broken": []} == expected | {"broken": []}


SECRET = 987_654


@pytest.mark.parametrize(
    "statement",
    [
        "maximize data[:, 0] @ x",
        "maximize data[k, 0]",
        "maximize sum((data * x[:, None])[:, 0])",
        "maximize (x @ data)[0]",
        "maximize (data @ [1, 0]) @ x",
        "maximize (x @ data) @ [1, 0]",
        "maximize [1, 0] @ (data.T @ x)",
        "maximize sum((x @ data) * (range(2) < 1))",
        "maximize sum(x) + 0 * (data[:, 1] @ x)",
        "maximize reshape(data, [6])[2 * k]",
        "maximize data[:, 1][0] * 0 + sum(data[:, 0] * x) / mean(data[:, 0])",
        "maximize concat([x, data[:, 1]])[1]",
        "maximize concat([data[:, 0], data[:, 1]])[k]",
        "maximize sum(log(data * (x[:, None] + 1) - [2, 900])[:, 0])",
        "require log(data)[:, 0] * x <= log(4)",
        "output y = (x[:, None] >= sqrt(data) - 2)[:, 0]",
    ],
)
def test_a_saved_model_holds_no_unused_data_and_no_path(statement, tmp_path):
    (tmp_path / "staff.csv").write_text(f"hours,salary\n3,{SECRET}\n4,{SECRET}\n5,{SECRET}\n")
    (tmp_path / "m.qnn").write_text(f'const data = load("staff.csv")\nvar x: bit[3]\nvar k: choice(3)\n{statement}')
    compiled = ic.load(tmp_path / "m.qnn").compile()
    compiled.save(tmp_path / "m.isingc")
    with zipfile.ZipFile(tmp_path / "m.isingc") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    for private in (
        np.int64(SECRET).tobytes(),
        np.float64(SECRET).tobytes(),
        f"{SECRET:x}".encode(),
        tmp_path.name.encode(),
    ):
        assert private not in content
    samples = some_samples(compiled)
    assert decoded(ic.load_compiled(tmp_path / "m.isingc"), samples) == decoded(compiled, samples)


def test_a_loaded_model_marks_every_wrong_output(tmp_path):
    model = ic.parse("var x: bit[4]\nrequire x[0] <= x[1]\noutput y = sign([2, 3, -4, 1] @ x - 1)\nminimize x[2]")
    model.compile(tables=False).save(tmp_path / "m.isingc")
    loaded = ic.load_compiled(tmp_path / "m.isingc")
    solutions = loaded.decode(dimod.ExactSolver().sample(loaded.bqm))
    are_wrong = [each["y"] != model.evaluate({"x": each["x"]})["y"] for each in solutions]
    assert any(are_wrong)
    assert ["a gadget of the output y" in each.broken for each in solutions] == are_wrong
    assert all(bool(each.broken) == (each.energy != each.objective) for each in solutions if each.feasible)


def test_version_1_stays_readable():
    loaded = ic.load_compiled(FIXTURE)
    with zipfile.ZipFile(FIXTURE) as archive:
        assert len({each["op"] for each in json.loads(archive.read("model.json"))["program"]["ops"]}) == 19
    solution = loaded.decode(json.loads(FIXTURE.with_suffix(".json").read_text()))
    assert solution.to_dict()["values"] == VALUES | {
        "held": 1,
        "j": 2,
        "mixed": [1, -3],
        "best": 0,
        "level": 1,
        "parity": 1,
    }
    objective = 2 + 2 + 1 / (1 + math.exp(-0.5)) + 1 / (1 + math.exp(-1)) + 1 - 0.75
    assert (solution.objective, solution.energy) == pytest.approx((objective, -objective))
    assert (solution.feasible, solution.missed) == (True, ["small"])


def rewritten(path, edit):
    with zipfile.ZipFile(FIXTURE) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, edit(source.read(name)) if name == "model.json" else source.read(name))
    return path


def test_a_later_version_is_named(tmp_path):
    with pytest.raises(ic.InputError, match="has format version 9, and this isingc reads versions up to 2"):
        ic.load_compiled(rewritten(tmp_path / "m.isingc", lambda text: text.replace(b'"version":1', b'"version":9')))


def test_damaged_files_raise_only_our_errors(tmp_path):
    rng, original, path, refused = random.Random(0), FIXTURE.read_bytes(), tmp_path / "m.isingc", 0

    def mutated(data, places, values):
        at = rng.choice(places)
        return data[:at] + bytes([rng.choice(values)]) + data[at + 1 :]

    for trial in range(300):
        if trial % 2:
            path.write_bytes(mutated(original, range(len(original)), range(256))[: rng.choice([None, 2000])])
        else:
            rewritten(path, lambda text: mutated(text, [k for k, c in enumerate(text) if 48 <= c < 58], b"0123456789"))
        try:
            loaded = ic.load_compiled(path)
            loaded.decode_bits(np.random.default_rng(0).integers(0, 2, (len(loaded.labels), 20), np.uint8))
        except ic.IsingcError:
            refused += 1
    assert refused > 150


def table(header, rows, delimiter=",", end="\n"):
    lines = [delimiter.join(f'"{name}"' for name in header), *(delimiter.join(map(str, row)) for row in rows)]
    return end.join(lines)


def as_dimod(labels, rows):
    return json.dumps(dimod.SampleSet.from_samples((2 * rows - 1, labels), "SPIN", 0 * rows[:, 0]).to_serializable())


SAMPLE_FILES = {
    "dimod.json": as_dimod,
    "records.json": lambda labels, rows: json.dumps(
        [dict(zip(labels, row, strict=True)) for row in rows.tolist()], sort_keys=True
    ),
    "positions.json": lambda labels, rows: json.dumps([dict(enumerate(row)) for row in rows.tolist()], sort_keys=True),
    "rows.json": lambda labels, rows: json.dumps((rows == 1).tolist()),
    "pandas.csv": lambda labels, rows: table(["", *labels[::-1], "energy"], [[7, *row[::-1], -1.5] for row in rows]),
    "sheet.csv": lambda labels, rows: "\ufeffRun 4\r\n;;\r\n" + table(labels, 2 * rows - 1, ";", "\r\n\r\n"),
    "mip.tsv": lambda labels, rows: table(lp_names(labels), rows - 1e-9, "\t"),
    "bits.txt": lambda labels, rows: table([], rows, ""),
    "spaced.txt": lambda labels, rows: table([], 2 * rows - 1, "  "),
}


@pytest.mark.parametrize("name", [*SAMPLE_FILES, "rows.npy"])
def test_decode_reads_samples_from_elsewhere(name, compiled, tmp_path, capsys):
    samples, model, path = some_samples(compiled), tmp_path / "m.isingc", tmp_path / name
    rows = compiled.bits(samples).T.astype(int)
    compiled.save(model)
    if name in SAMPLE_FILES:
        path.write_bytes(SAMPLE_FILES[name](compiled.labels, rows).encode())
    else:
        np.save(path, rows)
    assert main(["decode", str(model), str(path), "--all", "--json"]) == 0
    printed, expected = json.loads(capsys.readouterr().out), compiled.decode(samples)
    assert [each | {"broken": []} for each in printed["solutions"]] == decoded(compiled, samples)
    assert printed["best"]["objective"] == max(each.objective for each in expected if each.feasible)
    flagged = [
        (bool(ours["broken"]), bool(e.broken))
        for ours, e in zip(printed["solutions"], expected, strict=True)
        if e.feasible
    ]
    assert set(flagged) == {(False, False), (True, True)}


@pytest.mark.parametrize(
    ("name", "text", "status", "message"),
    [
        ("s.txt", "0" * 1000, 2, "s.txt:1: this row has 1,000 values"),
        ("s.csv", "k=0,k=1\n0,1", 2, "s.csv:1: the samples have no value for `k=2`"),
        ("s.json", "[]", 2, "not rows of the model's"),
        ("s.json", "3", 2, "does not hold samples"),
        ("s.txt", "{twos}", 2, "must be 0 and 1, or -1 and +1"),
        ("s.txt", "{zeros}", 1, "0 of 1 samples are feasible"),
        ("s.xlsx", "", 2, "unknown kind of file"),
    ],
)
def test_decode_says_what_is_wrong(name, text, status, message, tmp_path, capsys):
    count = len(ic.load_compiled(FIXTURE).labels)
    (tmp_path / name).write_text(text.format(twos="2" * count, zeros="0" * count))
    assert main(["decode", str(FIXTURE), str(tmp_path / name)]) == status
    assert message in "".join(capsys.readouterr())


@pytest.mark.parametrize("name", ["dimod.json", "records.json", "sheet.csv", "bits.txt"])
def test_mutated_samples_raise_only_our_errors(name, tmp_path):
    rng, labels, refused = random.Random(0), ["x[0]", "x[1]", "#and@3.0"], 0
    text = SAMPLE_FILES[name](labels, np.array([[0, 1, 1], [1, 0, 0]]))
    for _ in range(150):
        at = rng.randrange(len(text))
        stray = rng.choice([*'"[]{},;\n\0 -179', "null", "1e999", ""])
        (tmp_path / name).write_bytes((text[:at] + stray + text[at + rng.randint(0, 3) :]).encode())
        try:
            assert list(read_samples(str(tmp_path / name), labels).variables) == labels
        except ic.IsingcError:
            refused += 1
    assert refused > 50


def test_compiled_models_pickle(compiled):
    copy, samples = pickle.loads(pickle.dumps(compiled)), some_samples(compiled)
    assert [each.to_dict() for each in copy.decode(samples)] == [each.to_dict() for each in compiled.decode(samples)]
    assert copy.labels == compiled.labels
    assert copy.encode(VALUES | {"j": 2}) == compiled.encode(VALUES | {"j": 2})


def test_a_chain_ten_thousand_deep_pickles_and_saves(tmp_path):
    model = ic.Model()
    total = x = model.bit("x", 2)
    for _ in range(10_000):
        total = total + x
    model.maximize(total.sum())
    compiled = model.compile()
    compiled.save(tmp_path / "m.isingc")
    for copy in (pickle.loads(pickle.dumps(compiled)), ic.load_compiled(tmp_path / "m.isingc")):
        assert copy.decode({"x[0]": 1, "x[1]": 0}).objective == 10_001
