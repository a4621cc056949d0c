"""Each format, read back by a reader that is not ours."""

import json
import re

import dimod
import highspy
import numpy as np
import pytest
from dimod.serialization import coo
from scipy import sparse

import isingc as ic


@pytest.fixture(scope="module")
def compiled():
    model = ic.Model()
    x, k = model.bit("x", (2, 2)), model.choice("k", 3)
    odd = [model.bit(name) for name in ("end", "e1", "größe", "x(0,1)", "_0", 'a "b"\nc \\', "unused")]
    model.require(x.sum() + 2 * k <= 4)
    model.minimize(x[0, 0] / 3 + 1e-9 * odd[0] * odd[1] + np.pi * x[0, 1] * odd[2] - 1e-7 * sum(odd[3:6]) + k + 1 / 7)
    return model.compile()


def written(compiled, folder, name):
    compiled.save(folder / name)
    assert [each.name for each in folder.iterdir()] == [name]
    return folder / name


def assert_identical(bqm, original):
    assert bqm.vartype is original.vartype
    assert (dict(bqm.linear), bqm.offset) == (dict(original.linear), original.offset)
    assert {frozenset(pair): bias for pair, bias in bqm.quadratic.items()} == {
        frozenset(pair): bias for pair, bias in original.quadratic.items()
    }


def test_bqm(compiled, tmp_path):
    with written(compiled, tmp_path, "m.BQM").open("rb") as file:
        assert_identical(dimod.BQM.from_file(file), compiled.bqm)


@pytest.mark.parametrize(
    ("name", "vartype"),
    [("m.json", "BINARY"), ("m.qubo.json", "BINARY"), ("m.ising.json", "SPIN"), ("ising.json", "SPIN")],
)
def test_json(name, vartype, compiled, tmp_path):
    document = json.loads(written(compiled, tmp_path, name).read_text())
    assert document["variable_labels"] == compiled.labels
    assert_identical(dimod.BQM.from_serializable(document), compiled.bqm.change_vartype(vartype, inplace=False))


def test_qbsolv(compiled, tmp_path):
    text = written(compiled, tmp_path, "m.qubo").read_text()
    bqm = coo.loads(text, vartype="BINARY")
    bqm.offset = float(re.search(r"^c offset (.*)", text, re.M)[1])
    bqm.relabel_variables({int(k): json.loads(label) for k, label in re.findall(r"^c label (\d+) (.*)", text, re.M)})
    assert_identical(bqm, compiled.bqm)
    assert f"\np qubo 0 {len(bqm)} {len(bqm)} {bqm.num_interactions}\n" in text


def test_lp(compiled, tmp_path):
    path = written(compiled, tmp_path, "m.lp")
    labels = {name: json.loads(label) for name, label in re.findall(r"^\\ label (\S+) (.*)", path.read_text(), re.M)}
    cqm = dimod.lp.load(str(path))
    assert (cqm.objective.offset, cqm.lower_bound("_constant"), cqm.upper_bound("_constant")) == (0, 1, 1)
    cqm.fix_variable("_constant", 1)
    bqm = dimod.BQM(cqm.objective.linear, cqm.objective.quadratic, cqm.objective.offset, "BINARY")
    assert_identical(bqm.relabel_variables(labels, inplace=False), compiled.bqm)
    assert labels["x(0,1)"] == "x[0,1]"
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    assert (list(highs.getLp().col_names_), highs.getLp().offset_) == ([*labels, "_constant"], 0)


@pytest.mark.parametrize("constant", [7.5, -7.5])
def test_the_optimum_of_an_exported_lp_file(constant, tmp_path):
    model = ic.Model()
    x = model.bit("x", 3)
    model.require(x.sum() == 2)
    model.minimize([3, 1, 2] @ x + constant)
    path = written(model.compile(), tmp_path, "m.lp")
    assert dimod.ExactCQMSolver().sample_cqm(dimod.lp.load(str(path))).first.energy == 3 + constant
    assert ic.load(path).compile().solve(seed=0).best.objective == 3 + constant


def test_npz(compiled, tmp_path):
    path = written(compiled, tmp_path, "m.npz")
    bqm = dimod.BQM(sparse.load_npz(path).toarray(), "BINARY")
    with np.load(path) as arrays:
        bqm.offset = arrays["offset"]
        bqm.relabel_variables(dict(enumerate(arrays["labels"].tolist())))
    assert_identical(bqm, compiled.bqm)


@pytest.mark.parametrize("name", ["m.isingc", "m.bqm", "m.ising.json", "m.qubo", "m.lp", "m.npz"])
def test_a_model_with_no_bits(name, tmp_path):
    model = ic.Model()
    model.minimize(model.bit("x") + 2)
    path = written(model.fix({"x": 1}).compile(), tmp_path, name)
    if name == "m.isingc":
        assert ic.load_compiled(path).decode({}).objective == 3


def test_a_failed_write_keeps_the_old_file(compiled, tmp_path, monkeypatch):
    path = written(compiled, tmp_path, "m.isingc")
    before = path.read_bytes()
    monkeypatch.setattr("isingc.formats.saved.archive.MAX_SAVED_BYTES", 100)
    for action in (lambda: compiled.save(path), lambda: ic.load_compiled(path)):
        with pytest.raises(ic.LimitError, match="at most 100 bytes"):
            action()
    with pytest.raises(ic.InputError, match=r"unknown kind of file\nhint: .*\.bqm"):
        compiled.save(tmp_path / "m.mps")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
