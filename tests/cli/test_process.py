"""The command as a process."""

import os
import subprocess
import sys

import pytest

from isingc.cli import options

COMMAND = [sys.executable, "-m", "isingc"]


def test_help_loads_no_heavy_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert all(f"    {name} " in result.stdout for name in ("compile", "eval", "verify", "solve", "decode"))
    assert "argparse" in imported
    assert not imported & {"numpy", "lark", "dimod", "tabulate"}


@pytest.mark.usefixtures("isingc")
def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "eval", "m.qnn", "--set", "take=[0,0,0]"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_a_terminal_that_lacks_a_letter(tmp_path):
    (tmp_path / "m.qnn").write_text("output 高 = 1", encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run([*COMMAND, "eval", tmp_path / "m.qnn"], capture_output=True, env=environment)
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, rb"\u9ad8 = 1")


def test_ctrl_c(isingc, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(options, "compile_model", interrupt)
    assert isingc("compile m.qnn") == (130, "", "isingc: interrupted\n")


@pytest.mark.usefixtures("isingc")
def test_ctrl_c_does_not_wait_for_a_read():
    script = """if True:
        import signal, sys, threading, time
        from isingc.cli import main
        from isingc.sampling import jobs

        def endless_read(*_):
            time.sleep(0.5)  # Python misses a signal that comes just as a thread begins to wait
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            threading.Event().wait()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        jobs.Session._call = endless_read
        sys.exit(main(["solve", "m.qnn", "--reads", "1"]))"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=30)
    assert (result.returncode, result.stderr) == (130, b"isingc: interrupted\n")


def test_no_command_is_bad_usage(isingc):
    assert isingc("").status == 2
