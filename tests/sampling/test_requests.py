"""What `solve` takes besides a sampler: a time limit, a start, a judge and a reference."""

import inspect
import json
import signal
import threading
import time

import dimod
import numpy as np
import pytest

import isingc as ic
from isingc.cli import main
from isingc.sampling import jobs, reading
from isingc.sampling.deadline import OutOfTime, call_within
from isingc.sampling.improving import Stages
from isingc.sampling.rounds import Tuner
from isingc.search import workers

ROUNDED = "var k: choice(3)\nmaximize quantize([0.6, 1.4, 0.9], 1)[k] - [0, 0.2, 0.1][k]\n"
FLOATS = "var x: spin[40]\nminimize (tanh(sqrt(range(40)) @ tanh(x + roll(x, 1) / 3) / 50) - 0.5) ** 2\n"


def partition():
    """Its optimum is far above its bound, and no two runs agree on it."""
    model = ic.Model()
    model.minimize((model.spin("s", 60) @ np.random.default_rng(0).integers(10**4, 10**5, 60) + 0.5) ** 2)
    return model


def test_a_program_that_does_not_compile_is_only_searched(capsys, tmp_path):
    model = ic.parse(FLOATS)
    with pytest.raises(ic.PrecisionError):
        model.compile()
    result = model.solve(polish=0.2)
    assert result.best.objective == model.evaluate(result.best.values).objective < 1e-3
    assert "does not compile" in result.stats.not_sampled and result.sampleset is None
    assert list(result.stats.stages) == ["searched"] and result.best.energy is None
    for options in {"sampler": "tabu"}, {"raw": True}, {"num_sweeps": 10}:
        with pytest.raises(ic.PrecisionError):
            model.solve(**options)
    (path := tmp_path / "floats.qnn").write_text(FLOATS)
    assert main(["solve", str(path), "--polish", "0.1", "--plot", str(tmp_path / "runs.svg")]) == 0
    assert "only searched" in capsys.readouterr().out
    assert main(["solve", str(path), "--embed", "chimera:2"]) == 2


def test_the_answer_is_never_worse_than_the_start(knapsack, optimum):
    best = knapsack.solve().best
    for options in {"raw": True}, {"polish": 0}, {"time_limit": 1e-9}:
        result = knapsack.solve(start=best, reads=1, num_sweeps=1, **options)
        assert (result.best.objective, result.stats.found_by) == (optimum(knapsack), "start")
    assert knapsack.solve(start={"take": [1] * 6}).best.objective == optimum(knapsack)


def test_a_time_limit_returns_the_best_so_far():
    model = partition()
    for limit in 1e-9, 0.3:
        result = model.solve(time_limit=limit, reads=10_000)
        assert result.stats.stopped == "the time limit" and result.stats.reads < 10_000
        assert result.best.objective == model.evaluate(result.best.values).objective


def test_work_that_overruns_is_stopped():
    has_ended = threading.Event()

    def endless():
        try:
            while True:
                time.sleep(0.001)
        finally:
            has_ended.set()

    with pytest.raises(OutOfTime):
        call_within(0.02, endless)
    assert has_ended.wait(60) and call_within(60, lambda: 5) == 5


def interrupt_at(monkeypatch, owner, name, call):
    original, calls = getattr(owner, name), iter(range(1, 10**9))

    def interrupted(*arguments, **options):
        if next(calls) == call:
            raise KeyboardInterrupt
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, interrupted)


def test_ctrl_c_keeps_the_runs_so_far(monkeypatch):
    interrupt_at(monkeypatch, workers, "perform", 3)
    result = partition().solve(sampler=None, polish=0.01)
    assert (result.stats.stopped, len(result.energies["searched"])) == ("Ctrl-C", 2)


def test_ctrl_c_keeps_the_reads_so_far(monkeypatch, knapsack):
    interrupt_at(monkeypatch, jobs.Session, "_run_all", 3)
    result = knapsack.solve(reads=40, rounds=10)
    assert (result.stats.stopped, result.stats.reads, list(result.stats.stages)) == ("Ctrl-C", 8, ["raw", "repaired"])


class Stalling(dimod.Sampler):
    """Its third job does not end until it is released."""

    parameters = properties = None

    def __init__(self, on_stalling=lambda: None):
        self.parameters, self.properties, self.limits = {}, {}, []
        self.on_stalling, self.release = on_stalling, threading.Event()

    def sample(self, bqm, num_reads, seed, time_limit):
        self.limits.append(time_limit)
        if len(self.limits) == 3:
            self.on_stalling()
            self.release.wait(60)
        return dimod.RandomSampler().sample(bqm, num_reads=num_reads, seed=seed)


@pytest.mark.parametrize("options", [{"rounds": 10}, {"rounds": 1, "gauges": 10}], ids=["rounds", "plain"])
@pytest.mark.parametrize("is_ctrl_c", [True, False])
def test_an_abandoned_job_takes_no_earlier_reads_with_it(knapsack, options, is_ctrl_c):
    def end_the_wait(number, frame):
        raise KeyboardInterrupt if is_ctrl_c else OutOfTime

    sampler = Stalling(lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1))
    before = signal.signal(signal.SIGUSR1, end_the_wait)
    try:
        stats = knapsack.solve(sampler=sampler, reads=40, time_limit=400, **options).stats
    finally:
        sampler.release.set()
        signal.signal(signal.SIGUSR1, before)
    assert (stats.reads, stats.jobs, stats.not_sampled) == (8, 2, None)
    assert stats.failure.startswith("Ctrl-C" if is_ctrl_c else "its share of the time limit")
    assert 0 < sampler.limits[0] <= 400 / 4 / 10  # a job's part of the quarter that is for sampling


@pytest.mark.parametrize(
    ("owner", "name", "kept"), [(Tuner, "observe", 8), (reading, "_most_broken", 40), (Stages, "add_raw", 40)]
)
def test_ctrl_c_outside_a_job_keeps_the_reads(monkeypatch, knapsack, owner, name, kept):
    interrupt_at(monkeypatch, owner, name, 1)
    stats = knapsack.solve(reads=40, rounds=10).stats
    assert (stats.stopped, stats.reads) == ("Ctrl-C", kept)


def test_every_gauge_is_counted(knapsack):
    stats = knapsack.solve(reads=40, rounds=10, gauges=3, raw=True).stats
    assert stats.gauges == stats.jobs == 10


def test_a_keyed_answer_in_json_serves_as_a_start():
    model = ic.Model()
    model.maximize(model.bit("x", [("a", 1), ("b", 2)]).sum() - model.int("n", 0, 3, {10: 0, 20: 0}.keys()).sum())
    best = model.solve(sampler=None).best
    start = json.loads(json.dumps(best.to_dict()))["values"]
    assert model.solve(sampler=None, start=start).stats.stages["start"].best == best.objective == 2


def test_a_tuned_model_claims_no_energy_and_is_not_tuned_again(knapsack):
    tuned = knapsack.compile("sampling").tuned(reads=40)
    assert tuned.solve(reads=4).best.energy is None
    with pytest.raises(ic.InputError, match="tuned already"):
        tuned.tuned()


def test_a_judge_has_the_last_word(capsys, tmp_path):
    compiled = ic.parse(ROUNDED).compile()
    with ic.unrounded():
        original = ic.parse(ROUNDED)
    assert compiled.solve().best["k"] == 0
    best = compiled.solve(judge=original).best
    assert (best["k"], best.objective, best.own_objective, best.energy) == pytest.approx((1, 1.2, 0.8, -0.8))
    (path := tmp_path / "rounded.qnn").write_text(ROUNDED)
    assert main(["solve", str(path), "--judge", "original"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert (lines[0], lines[2]) == (["objective", "own", "k"], ["1.2", "0.8", "1"])


def test_a_judge_may_declare_its_variables_in_another_order_and_follows_what_is_held():
    model = ic.parse("var a: int(0, 3)\nvar b: bit\nrequire a <= 1\nminimize a + b").fix({"b": 1})
    best = model.solve(judge=ic.parse("var b: bit\nvar a: int(0, 3)\nmaximize a - b")).best
    assert (best.values, best.feasible, best.own_feasible, best.energy) == ({"a": 3, "b": 1}, True, False, None)


def test_hits_are_counted_against_a_reference(knapsack, optimum):
    proved = knapsack.solve(reference=knapsack.prove()).stats
    assert proved.reference == optimum(knapsack) and proved.stages["searched"].hits == 1
    beyond = knapsack.solve(reference=optimum(knapsack) + 1).stats
    assert beyond.found_by and not any(stage.hits for stage in beyond.stages.values())


def test_the_command_goes_on_from_its_own_output(capsys, tmp_path):
    solve = ["solve", "examples/knapsack.qnn", "--json"]
    assert main([*solve, "--sampler", "none", "--time-limit", "60"]) == 0
    (saved := tmp_path / "best.json").write_text(capsys.readouterr().out)
    assert main([*solve, "--start", str(saved), "--reference", "prove"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["stats"]["found_by"], result["stats"]["reference"]) == ("start", result["best"]["objective"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_limit": 0}, "above 0"),
        ({"time_limit": "soon"}, "above 0"),
        ({"start": [1, 0]}, "by name"),
        ({"start": {"take": [2] * 6}}, "cannot be 2"),
        ({"judge": "original"}, "must be a model"),
        ({"judge": ic.parse("var take: bit[5]")}, "another shape"),
        ({"judge": ic.parse("var take: bit[6]\nvar z: bit")}, "`z` is a variable of the judge alone"),
        ({"reference": "best"}, "must be an objective"),
        ({"executor": 4}, "Executor"),
        ({"sampler": None, "raw": True}, "`raw` needs a sampler"),
    ],
)
def test_bad_requests_are_named(knapsack, options, message):
    with pytest.raises(ic.InputError, match=message):
        knapsack.solve(**options)


def test_solve_has_a_real_signature(knapsack):
    for subject in knapsack, knapsack.compile():
        assert {"reads", "time_limit", "start", "judge", "executor"} <= set(inspect.signature(subject.solve).parameters)


def test_what_presolve_leaves_of_a_program_beats_an_infeasible_start():
    result = ic.parse("var x: int(0, 9)\nrequire 3 * x == 12").solve(sampler=None, start={"x": 1})
    assert (result.best["x"], result.stats.method) == (4, "presolve")
