"""`isingc eval`, and through it the options that every subcommand shares."""

import json
from pathlib import Path

import numpy as np
import pytest

from isingc.limits import MAX_NUMBER_BITS


def test_text(isingc):
    assert isingc("eval m.qnn --set take=[0,1,1]") == (
        0,
        "take = [0, 1, 1]\ncount = 2\n\nobjective  9\nfeasible   yes\n",
        "",
    )


def test_an_infeasible_assignment_is_a_no(isingc):
    status, out, _ = isingc("eval m.qnn --set take=ones(3) --json")
    assert (status, json.loads(out)["violated"]) == (1, ["fits"])


def test_an_output_that_is_set_is_checked(isingc):
    assert [isingc(f"eval m.qnn --set take=[0,1,1] --set count={count}").status for count in (2, 1)] == [0, 1]


@pytest.mark.parametrize("value", ["[1/2,0.25,2**3]", "@v.npy", "@v.npz:v", "@v.csv:v"])
def test_constants_from_text_and_files(isingc, value):
    np.save("v.npy", [0.5, 0.25, 8])
    np.savez("v.npz", u=0, v=[0.5, 0.25, 8])
    Path("v.csv").write_text("u,v\n0,0.5\n0,0.25\n0,8\n")
    status, out, _ = isingc(f"eval m.qnn --const value={value} --const room=3 --set take=[1,1,1] --json")
    assert (status, json.loads(out)["objective"]) == (0, 8.75)


def test_printed_values_can_be_given_back(isingc):
    Path("m.qnn").write_text("var r: real(0, 1, 1/3)\nminimize 3 * r")
    first = isingc("eval m.qnn --set r=2/3")
    assert "objective  2\n" in first.out
    assert isingc(f"eval m.qnn --set {first.out.splitlines()[0].replace(' ', '')}") == first


def test_values_from_saved_solutions(isingc):
    for saved in (
        isingc("solve m.qnn --json").out,
        isingc("eval m.qnn --set take=[0,1,1] --json").out,
        '{"take": [0,1,1]}',
    ):
        Path("s.json").write_text(saved)
        assert json.loads(isingc("eval m.qnn --from s.json --json").out)["objective"] == 9
    assert json.loads(isingc("eval m.qnn --from s.json --set take=[1,0,0] --json").out)["objective"] == 3


def test_the_largest_numbers(isingc):
    Path("m.qnn").write_text(f"output y = 2 ** {MAX_NUMBER_BITS - 1}")
    assert json.loads(isingc("eval m.qnn --json").out)["values"]["y"] == 2 ** (MAX_NUMBER_BITS - 1)
    Path("m.qnn").write_text("minimize 10 ** 400")
    assert isingc("eval m.qnn").err.startswith("m.qnn:1:13: a number is too large for float64")


def test_an_lp_file_takes_its_step_as_a_constant(isingc):
    Path("m.lp").write_text("Maximize\n obj: 2 x\nSubject To\n c: x <= 0.8\nBounds\n 0 <= x <= 1\nEnd\n")
    assert json.loads(isingc("eval m.lp --const step=0.25 --set x=0.75 --json").out)["objective"] == 1.5
    assert "only `step`" in isingc("eval m.lp --const n=1").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "m.qnn:4:5: no value is given for `take`"),
        ("--set take=[0,1,2]", "`take[2]` cannot be 2"),
        ("--set take=1", "has shape [3]"),
        ("--set take=[0,1", "--set take:1:1: this `[` is never closed"),
        ("--set took=1", "no variable or output `took`"),
        ("--set take=0,1,1", "`--set 'take=[0,1,1]'`"),
        ("--set take[0]=1", "give all of `take`"),
        ("--const value=data/v.npz:v", "`--const value=@data/v.npz:v`"),
        ("--set take", "expected NAME=VALUE"),
        ("--const rooms=1", "no constant `rooms`"),
        ("--const room=1 --const room=2", "twice"),
        ("--const room=@none.npy", "isingc: cannot read none.npy"),
        ("--from m.qnn", "not JSON"),
    ],
)
def test_bad_input(isingc, arguments, message):
    status, out, err = isingc(f"eval m.qnn {arguments}")
    assert (status, out) == (2, "")
    assert message in err
