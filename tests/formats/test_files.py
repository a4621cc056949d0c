"""Writing a file loses nothing: no input, no permission, and no scratch file stays."""

import os
import signal
import stat
import subprocess
import sys

import numpy as np
import pytest

import isingc as ic
from isingc.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.json").write_text("[3, 4]")
    np.savez(tmp_path / "v.npz", v=[1, 2])
    (tmp_path / "link.json").symlink_to("w.json")
    (tmp_path / "m.lp").write_text("Maximize\n x\nBinary\n x\nEnd\n")
    (tmp_path / "m.qnn").write_text('const v = [1, 1]\nvar x: bit[2]\nmaximize load("w.json") @ x + v @ x * x[0]')
    return tmp_path


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


@pytest.mark.parametrize(
    "line",
    [
        "m.qnn -o w.json",
        "m.qnn -o link.json",
        "m.qnn -o new.bqm --html ./w.json",
        "m.qnn --embed chimera:1 --save-embedding w.json",
        "m.qnn --const v=@v.npz:v -o v.npz",
        "m.qnn --set x=@bits.json -o bits.json",
        "m.lp -o m.lp",
    ],
)
def test_no_command_writes_over_what_it_loaded(line, folder, capsys):
    (folder / "bits.json").write_text("[0, 1]")
    before = contents(folder)
    assert main(["compile", *line.split()]) == 2
    assert "cannot write" in capsys.readouterr().err
    assert contents(folder) == before


def test_nor_does_python(folder):
    before, compiled = contents(folder), ic.load("m.qnn").fix({}).compile()
    for write in compiled.save, compiled.html, compiled.embed("chimera:1").save:
        with pytest.raises(ic.InputError, match="the model was loaded from that file"):
            write(folder / "w.json")
    with pytest.raises(ic.InputError, match="the model was loaded from that file"):
        ic.load_lp("m.lp").compile().save("m.lp")
    assert contents(folder) == before
    compiled.save("m.lp")  # another model's input


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o750])
def test_a_replaced_file_keeps_its_permissions(mode, folder):
    (folder / "out.bqm").touch()
    (folder / "out.bqm").chmod(mode)
    assert main(["compile", "m.qnn", "-o", "out.bqm"]) == 0
    status = (folder / "out.bqm").stat()
    assert (stat.S_IMODE(status.st_mode), status.st_size > 0) == (mode, True)


def test_a_pipe_is_written_to_and_not_replaced(folder):
    os.mkfifo("out.qubo")
    reader = os.open("out.qubo", os.O_RDONLY | os.O_NONBLOCK)
    assert main(["compile", "m.qnn", "-o", "out.qubo"]) == 0
    assert b"p qubo" in os.read(reader, 1000)
    os.close(reader)


def test_sigterm_leaves_the_old_file_and_no_scratch(folder):
    before = contents(folder)
    script = """if True:
        import signal
        from isingc.files import replacing
        with replacing("w.json") as scratch:
            scratch.write_text("half")
            signal.raise_signal(signal.SIGTERM)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert contents(folder) == before


@pytest.mark.parametrize("redirection", ["1</dev/null", ">&-"])
def test_an_unwritable_standard_output(redirection, folder):
    command = f'"{sys.executable}" -m isingc eval m.lp --set x=1 {redirection}'
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "cannot write to standard output" in result.stderr
