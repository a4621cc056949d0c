import json

import pytest

from isingc.cli import main

THESIS = "examples/thesis_rnn.qnn"


def solved(capsys, *arguments, status=0):
    assert main(["solve", *map(str, arguments), "--json"]) == status
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("arguments", "goal"),
    [
        ([], "sampling"),
        (["--goal", "qubits"], "qubits"),
        (["--sampler", "exact"], "qubits"),
        (["--embed", "chimera:2", "--noise", "--raw", "--param", "beta_range=[0.5,50]"], "qubits"),
    ],
)
def test_the_goal_follows_the_sampler(capsys, arguments, goal):
    result = solved(capsys, THESIS, *arguments)
    assert result["best"]["values"] == {"tokens": [2, 1, 2]}
    assert result["best"]["objective"] == pytest.approx(3.46, abs=0.005)
    assert (result["stats"]["goal"], result["stats"]["noise"]) == (goal, 0.01 * ("--noise" in arguments))


def test_set_runs_a_circuit_backwards(capsys, tmp_path):
    (path := tmp_path / "sum.qnn").write_text("var x: bit[3]\noutput y = sum(x)\n")
    solutions = solved(capsys, path, "--set", "y=2", "--top", "3")["solutions"]
    assert sorted(each["values"]["x"] for each in solutions) == [[0, 1, 1], [1, 0, 1], [1, 1, 0]]


def test_nothing_feasible_is_a_clean_no(capsys, tmp_path):
    (path := tmp_path / "odd.qnn").write_text("var x: bit[3]\nrequire odd: x != roll(x, 1)\n")
    assert main(["solve", str(path), "--no-tables", "--plot", str(tmp_path / "energies.svg")]) == 1
    out, err = capsys.readouterr()
    assert "no feasible assignment was found" in out
    assert "isingc prove" in err


def test_the_table_and_the_plot(capsys, tmp_path):
    assert main(["solve", THESIS, "--plot", str(tmp_path / "energies.png")]) == 0
    assert capsys.readouterr().out.splitlines()[2].split() == ["3.462345525", "[2,1,2]"]
    assert (tmp_path / "energies.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--param", "annealing_time=20"], "no option `annealing_time`"),
        (["--param", "num_sweeps"], "NAME=VALUE"),
        (["--effort", "2"], "needs --embed"),
        (["--plot", "energies.txt"], "must end in .png"),
        (["--embed", "all"], "one chip at a time"),
        (["--param", "beta_range=5"], "two positive numbers"),
        (["--param", "beta_range=[10,0.1]"], "the smaller first"),
        (["--top", "0"], "--top"),
    ],
)
def test_bad_usage(capsys, arguments, message):
    assert main(["solve", THESIS, *arguments]) == 2
    assert message in capsys.readouterr().err
