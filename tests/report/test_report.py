import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import isingc as ic

EXAMPLES = Path(__file__).parents[2] / "examples"
SOURCE = """var x: bit[6]
var k: choice(4)
cell gate(a) {
    return [3, -5, 2, 7, 4, -6] @ a >= 2
}
require pair: x[0] + x[1] == 1
output y = gate(x)
minimize 3 * x[2] * k - x[0] * x[3] - x[1] * x[4]
"""


@pytest.fixture(scope="module")
def compiled():
    return ic.parse(SOURCE).compile(tables=False, encodings={"x": "binary", "k": "one-hot"})


def by_number(report):
    return {loc.line: cost for loc, cost in report.lines.items()}


def test_the_figures_are_those_of_the_bqm(compiled):
    report, bqm = compiled.report, compiled.bqm
    sizes = [abs(bias) for bias in bqm.quadratic.values()]
    assert (report.variables, report.declared, report.couplers) == (len(bqm.variables), 10, len(sizes))
    assert report.ancillas == sum(label.startswith("#") for label in bqm.variables) > 0
    assert report.coupler_range == (min(sizes), max(sizes))
    assert report.max_degree == max(map(bqm.degree, bqm.variables))
    assert report.encodings == {"x": "binary", "k": "one-hot"} and report.objective_step == 1
    assert report.gadgets["threshold"].ancillas == report.ancillas
    assert json.loads(json.dumps(report.to_dict())) == report.to_dict()


def test_each_line_and_cell_gets_its_own_cost(compiled):
    lines, cells = by_number(compiled.report), compiled.report.cells
    assert (lines[1].declared, lines[2].declared, lines[2].couplers, lines[2].gadgets) == (6, 4, 6, {"one-hot": 1})
    assert (lines[8].couplers, lines[8].largest_bias) == (3, 9)
    assert lines[4].ancillas == cells["gate"].ancillas == compiled.report.ancillas
    assert "1 threshold return [3, -5," in " ".join(compiled.report.explain().split())
    assert compiled.report.costliest_lines().splitlines()[1].split()[0] == "<text>:4"


@pytest.mark.parametrize("name", ["rnn", "argmax", "knapsack", "thesis_rnn"])
@pytest.mark.parametrize("goal", ["qubits", "sampling"])
def test_the_parts_add_up(name, goal):
    report = ic.load(EXAMPLES / f"{name}.qnn").compile(goal).report
    for costs in (report.lines, report.cells):
        for figure in ("declared", "ancillas", "couplers"):
            assert sum(getattr(cost, figure) for cost in costs.values()) == getattr(report, figure)
    assert sum(use.ancillas for use in report.gadgets.values()) == report.ancillas
    assert {Path(loc.file).name for loc in report.lines} == {f"{name}.qnn"}


def test_a_coupler_that_cancels_is_laid_to_no_line():
    source = "var x: bit[3]\nrequire one: sum(x) == 2\nminimize -4 * x[0] * x[1] + x[2]"
    report = ic.parse(source).compile(weights={"one": 2}).report
    assert (report.couplers, by_number(report)[2].couplers, by_number(report)[3].couplers) == (2, 2, 0)


def test_the_rows_of_an_lp_file_keep_their_lines(tmp_path):
    file = tmp_path / "rows.lp"
    rows = " one: a + b + c = 1\n two: 9 d + 14 e + 23 f + 31 g + 17 h <= 50\n"
    file.write_text(f"Maximize\n a + d + e\nSubject To\n{rows}Binary\n a b c d e f g h\nEnd\n")
    report = ic.load(file).compile().report
    assert (by_number(report)[4].couplers, by_number(report)[5].ancillas) == (3, report.ancillas)


def test_tables_and_state_machines_are_disclosed():
    report = ic.load(EXAMPLES / "rnn.qnn").compile("sampling").report
    assert report.machine_edges == report.variables and f"state machine of {report.variables} edges" in str(report)
    assert report.largest_table > 1 and f"{report.largest_table:,} rows" in str(report)


def test_soundness_follows_the_users_weights(compiled):
    assert compiled.report.soundness == "proved"
    assert compiled.reweighted({"pair": 1e4}).report.soundness == "proved, with your weight for pair"
    weak = compiled.reweighted({"pair": 1e-3}).report
    assert "no longer proved: your weight for pair" in str(weak) and weak.to_dict()["is_proved"] is False


def test_a_weight_that_would_round_the_objective_away_is_refused(compiled):
    with pytest.raises(ic.PrecisionError, match="smaller weight"):
        compiled.reweighted({"pair": 1e30})


def test_a_saved_model_reports_what_it_knows(compiled, tmp_path):
    saved = replace(compiled, lowering=None)
    data, whole = saved.report.to_dict(), compiled.report.to_dict()
    assert all(data[name] == whole[name] for name in ("variables", "declared", "ancillas", "couplers", "encodings"))
    assert data["is_proved"] is None and "saved model" in saved.report.explain() and "unknown" in str(saved.report)
    embedded = saved.embed("chimera:4")
    embedded.html(tmp_path / "page.html")
    assert embedded.report.cause is None and "resolution" in str(embedded.report)


def test_an_empty_model_has_a_report(tmp_path):
    compiled = ic.parse("const nothing = 1").compile()
    assert compiled.report.to_dict()["variables"] == 0 and compiled.report.explain() == "no line adds to the model"
    compiled.embed("chimera:1").html(tmp_path / "page.html")
    assert "0 of 8" in (tmp_path / "page.html").read_text()


def test_a_line_cannot_steer_the_terminal():
    assert "\x1b" not in ic.parse("var x: bit  # \x1b[2J").compile().report.explain()


def test_the_chip_report_names_the_line_that_drowns_the_rest():
    source = "var x: bit[9]\nvar y: bit[3]\nrequire sum(y) == 1\nrequire (range(1, 10) ** 3 + 7) @ x == 901\n"
    embedded = ic.parse(source).compile(tables=False).embed("chimera:4")
    report, data = embedded.report, embedded.report.to_dict()
    assert report.scaled_gap == pytest.approx(report.scale) and report.scaled_gap < report.noise
    assert "`solve` will" in str(report) and "<text>:4" in dict(report.rows())["cause"]
    assert data["cause"]["line"] == 4 and json.loads(json.dumps(data)) == data
    assert sum(line["qubits"] for line in data["qubits_by_line"]) == data["qubits"] == embedded.bqm.num_variables


def test_the_objective_can_be_too_fine_when_the_penalties_are_not():
    source = "var x: bit[3]\nrequire sum(x) <= 1\nmaximize {} @ x"
    fine, coarse = (
        ic.parse(source.format(w)).compile().embed("pegasus:2").report for w in ([1000, 1001, 999], [1, 2, 3])
    )
    assert fine.scaled_step < fine.temperature < fine.scaled_gap and "objective" in fine.verdict
    assert coarse.is_resolved and "cause" not in dict(coarse.rows())


def test_a_model_that_does_not_fit_names_its_costliest_line():
    model = ic.Model()
    x = model.bit("x", 30)
    model.require(np.arange(30) @ x == 100)
    with pytest.raises(ic.EmbeddingError, match=r"costliest lines are:\n.*test_report.py:\d+.*model.require"):
        model.compile().embed("chimera:1")
