"""docs/language.md against the implementation."""

import re
from pathlib import Path

import pytest

import isingc as ic
from isingc import limits
from isingc.syntax.functions import functions

PAGE = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


@pytest.mark.parametrize("program", re.findall(r"```qnn\n(.*?)```", PAGE, re.DOTALL), ids=lambda text: text[:20])
def test_each_program_has_a_solution(program):
    assert ic.parse(program).compile().solve(reads=20).best.feasible


def test_each_builtin_is_listed():
    assert set(functions(Path())) <= set(re.findall(r"\w+", section("Built-ins")))


def test_each_stated_limit_is_in_force():
    stated = {int(number.replace(",", "")) for number in re.findall(r"\| ([\d,]+) \|", section("Limits"))}
    assert stated
    assert stated <= {value for name, value in vars(limits).items() if name.startswith("MAX_")}
