import os
import select
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import networkx as nx
import pytest

from isingc.clock import Clock
from isingc.errors import EmbeddingError
from isingc.hardware import embed
from isingc.hardware.search.annealing import schedule
from isingc.hardware.search.running import Runner, Try

CHIP = "pegasus:4"


@pytest.fixture(scope="module")
def model(model_of):
    return model_of(nx.gnp_random_graph(26, 0.7, seed=0))


@pytest.fixture(scope="module")
def chains(model):
    return embed(model, CHIP, effort=0.1).chains


def test_the_seed_fixes_the_result_whatever_the_cores(model, chains):
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(5) as five:
        assert embed(model, CHIP, effort=0.1, executor=one).chains == chains
        assert embed(model, CHIP, effort=0.1, executor=five).chains == chains
    assert embed(model, CHIP, effort=0.1, timeout=3600).chains == chains
    assert embed(model, CHIP, effort=0.1, seed=1).chains != chains


def test_a_dask_cluster_gives_the_same_chains(model, chains):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        assert embed(model, CHIP, effort=0.1, executor=client.get_executor()).chains == chains
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 2


def test_the_progress_bar(model, capsys):
    embed(model, CHIP, effort=0.1, progress=True)
    assert "2/2" in capsys.readouterr().err


def test_a_timeout_ends_a_search_of_many_minutes(model_of, chains, checked):
    bqm = model_of(nx.gnp_random_graph(40, 0.3, seed=0))
    try:
        assert checked(embed(bqm, "pegasus:8", effort=1000, timeout=0.7)).variables == 40
    except EmbeddingError as error:  # on a very busy machine
        assert "time ran out" in error.message


def test_a_timeout_with_nothing_found_is_an_error(model):
    with pytest.raises(EmbeddingError, match="time ran out"):
        embed(model, CHIP, timeout=1e-9)


def test_an_anneal_that_is_short_of_time_still_ends_cold(monkeypatch):
    now = iter(range(1000))
    monkeypatch.setattr(time, "time", lambda: next(now))
    progress = [progress for progress, _ in schedule(10**6, 10**6, Clock(100))]
    assert len(progress) < 100
    assert progress == sorted(progress)
    assert progress[-1] == 1


@pytest.fixture
def endless(tmp_path, monkeypatch):
    """A try that ignores the clock."""
    (tmp_path / "endless.py").write_text("import time\ndef search(clock): time.sleep(3600)\n")
    monkeypatch.syspath_prepend(tmp_path)
    return Try(import_module("endless").search, "process")


def test_a_timeout_kills_a_search_that_ignores_it(endless):
    with Runner(Clock(time.time() + 0.2), None, progress=False) as runner:
        future = runner.start(endless)
        assert runner.gather([future]) == []
    assert future.result(timeout=60) is None


def test_ctrl_c_stops_every_search(model, chains, endless):
    def interrupted():
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        return pytest.raises(KeyboardInterrupt)

    with interrupted():
        embed(model, CHIP, effort=1000)
    with interrupted(), Runner(Clock(), None, progress=False) as runner:
        runner.run([endless])
    for thread in threading.enumerate():
        if thread.name.startswith("isingc"):
            thread.join(60)
            assert not thread.is_alive()


def test_a_search_gives_up_when_its_cpu_time_is_spent(tmp_path, monkeypatch):
    (tmp_path / "busy.py").write_text("def search(clock):\n    while True: pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert Try(import_module("busy").search, "process", cpu_seconds=0.05)(Clock()) is None


def test_a_worker_does_not_outlive_a_terminated_parent(tmp_path):
    os.mkfifo(alive := tmp_path / "alive")
    # The pattern takes hours to fail, and holds the GIL as the real searches do.
    search = f"def search(clock):\n    f = open({str(alive)!r}, 'w')\n    print(os.getpid(), file=f, flush=True)\n"
    (tmp_path / "stuck.py").write_text(f"import os, re\n{search}    re.match('(a+)+b', 'a' * 40)\n")
    script = f"""
import sys
sys.path.append({str(tmp_path)!r})
import stuck
from isingc.hardware.search.running import Clock, Try
Try(stuck.search, "process")(Clock())
"""
    with subprocess.Popen([sys.executable, "-c", script]) as parent, alive.open() as pipe:
        worker = int(pipe.readline())
        parent.terminate()
        has_ended = select.select([pipe], [], [], 60)[0]
        if not has_ended:
            os.kill(worker, signal.SIGKILL)
    assert has_ended


def test_a_small_model_does_not_import_numba():
    script = """
import sys, dimod
from isingc.hardware import embed
assert embed(dimod.generators.ran_r(1, 16), "chimera:4").report.qubits <= 80
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
