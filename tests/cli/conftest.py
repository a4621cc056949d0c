from typing import NamedTuple

import pytest

from isingc.cli import main

PROGRAM = """
const value = [3, 4, 5]
const room = 2
var take: bit[3]
require fits: sum(take) <= room
maximize value @ take
output count = sum(take)
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def isingc(capsys, tmp_path, monkeypatch):
    """Runs the command in a folder that holds `m.qnn`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.qnn").write_text(PROGRAM)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as exit:
            status = exit.code
        return Outcome(status, *capsys.readouterr())

    return run
