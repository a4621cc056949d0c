"""docs/language.md against the implementation."""

import re
from pathlib import Path

from isingc import limits
from isingc.syntax.functions import functions

PAGE = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def test_each_builtin_is_listed():
    assert set(functions(Path())) <= set(re.findall(r"\w+", section("Built-ins")))


def test_each_stated_limit_is_in_force():
    stated = {int(number.replace(",", "")) for number in re.findall(r"\| ([\d,]+) \|", section("Limits"))}
    assert stated
    assert stated <= {value for name, value in vars(limits).items() if name.startswith("MAX_")}
