"""`isingc compile` and `isingc verify`."""

import json
from pathlib import Path

import dimod
import pytest

from isingc import hardware


def test_json_describes_the_model_that_is_written(isingc):
    status, out, _ = isingc("compile m.qnn --json -o m.bqm --embed chimera:2")
    report = json.loads(out)
    with open("m.bqm", "rb") as stream:
        bqm = dimod.BQM.from_file(stream)
    assert status == 0
    assert (report["variables"], report["couplers"], report["ancillas"]) == (*bqm.shape, len(bqm) - 3)
    assert report["embedding"]["topology"] == "chimera"
    assert report["embedding"]["qubits"] >= len(bqm) + report["embedding"]["max_chain"] - 1
    assert dimod.ExactSolver().sample(bqm).first.energy == -9


def test_text_reports(isingc):
    assert "require fits" not in isingc("compile m.qnn").out
    assert "require fits" in isingc("compile m.qnn --explain").out
    assert "of 32" in isingc("compile m.qnn --embed chimera:2").out
    assert "require fits: %" in isingc("compile m.qnn --emit ir").out


def test_options_reach_the_compiler(isingc):
    Path("m.qnn").write_text("var k: choice(8)\nvar b: bit\nminimize k + b")

    def variables(options):
        return json.loads(isingc(f"compile m.qnn --json {options}").out)["variables"]

    assert [variables(f"--encoding k={kind}") for kind in ("one-hot", "domain-wall", "binary")] == [9, 8, 4]
    assert variables("--set k=5 --goal sampling --no-tables") == 1


def test_verify_fails_when_a_weight_is_too_small(isingc):
    assert isingc("verify m.qnn").status == 0
    status, out, _ = isingc("verify m.qnn --weight fits=0.01 --json")
    assert (status, json.loads(out)["ok"]) == (1, False)


def test_an_embedding_is_saved_drawn_and_reused(isingc):
    first = isingc("compile m.qnn --json --embed pegasus:2 --save-embedding e.json --plot e.svg --html e.html")
    again = isingc("compile m.qnn --json --embed pegasus:2 --embedding e.json --chain-strength 2.5")
    before, after = (json.loads(each.out)["embedding"] for each in (first, again))
    assert (after["method"], after["qubits"], after["chain_strength"]) == ("reused", before["qubits"], "fixed")
    assert "<svg" in Path("e.svg").read_text()
    assert "<html" in Path("e.html").read_text()


def test_chips_are_compared(isingc, monkeypatch):
    for topology, size in {"chimera": 1, "pegasus": 3, "zephyr": 2}.items():
        monkeypatch.setitem(hardware.TOPOLOGIES, topology, size)
    Path("m.qnn").write_text("var x: bit[9]\nminimize (sum(x) - 4) ** 2")
    status, out, err = isingc("compile m.qnn --embed all")
    assert status == 0
    assert [line.split()[:2] for line in out.splitlines()[-3:]] == [
        ["chimera", "does"],
        ["pegasus", "P3"],
        ["zephyr", "Z2"],
    ]
    assert err.startswith("chimera: ")
    report = json.loads(isingc("compile m.qnn --embed all --json").out)
    assert report["embeddings"]["chimera"] is None
    assert report["embedding"]["qubits"] == min(report["embeddings"][chip]["qubits"] for chip in ("pegasus", "zephyr"))


@pytest.mark.parametrize(
    ("program", "options"),
    [("var x: bit[9]\nminimize sum(x) ** 2", "--embed chimera:1"), ("var x: bit\nrequire x == 2", "")],
)
def test_a_clean_no(isingc, program, options):
    Path("m.qnn").write_text(program)
    status, out, err = isingc(f"compile m.qnn --json {options}")
    assert (status, out) == (1, "")
    assert "m.qnn:" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plot e.png", "--plot needs --embed"),
        ("--embed chimera --plot e.txt -o m.bqm", "must end in .png"),
        ("--effort 2", "--effort needs --embed"),
        ("--embed all --save-embedding e.json", "cannot be used with --embed all"),
        ("--emit ir -o m.bqm", "cannot be used with --emit"),
        ("--html m.qnn", "already uses that file"),
        ("--embed chimera --embedding e.json -o e.json", "already uses that file"),
        ("--html .", "it is a folder"),
        ("-o none/m.bqm", "no folder"),
        ("-o m.doc", "unknown kind of file"),
        ("--embed kimera", "neither a chip nor a file"),
        ("--weight fits=heavy", "expected a number"),
        ("--weight fit=1", "no constraint `fit`"),
        ("--goal speed", "invalid choice"),
    ],
)
def test_bad_usage_prints_and_writes_nothing(isingc, options, message):
    status, out, err = isingc(f"compile m.qnn {options}")
    assert (status, out, [path.name for path in Path().iterdir()]) == (2, "", ["m.qnn"])
    assert message in err


def test_a_failed_run_leaves_the_old_output(isingc):
    Path("m.bqm").write_text("old")
    assert isingc("compile m.qnn -o m.bqm --const value=[1,2]").status == 2
    assert Path("m.bqm").read_text() == "old"


def test_a_saved_model_has_no_constants(isingc):
    isingc("compile m.qnn -o m.isingc")
    status, _, err = isingc("solve m.isingc --const room=1")
    assert status == 2
    assert "compile its program again" in err
