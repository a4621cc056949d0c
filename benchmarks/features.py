"""CPU seconds and peak memory of each feature, through Python, through text and through the command.

    python benchmarks/features.py [--seed 0] [--only rnn]

Python and text are timed inside one process per input, after a run on the small input has paid for the imports; their
memory is the process's peak so far. Each command is a process of its own, start-up included.
"""

import argparse
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dimod
import numpy as np
from peers import TEXTS, permutation
from tabulate import tabulate

import isingc as ic

SAMPLES, READS, MOST_EMBEDDED = 10_000, 10, 200

RNN = """var tokens: choice(len(U))[T]
h = ones(len(W))
score = 0
for token in tokens {
    score += (V @ h)[token]
    h = sign(W @ h + U[token])
}
maximize score
"""


def rnn(W: Any, U: Any, V: Any, T: int) -> ic.Model:
    model, h, score = ic.Model(), ic.ones(len(W)), 0
    for token in model.choice("tokens", len(U), T):
        h, score = ic.sign(W @ h + ic.const(U)[token]), score + (V @ h)[token]
    model.maximize(score)
    return model


def tsp(D: Any) -> ic.Model:
    model = ic.Model()
    x = permutation(model, len(D))
    model.minimize(ic.sum((x @ D) * ic.roll(x, -1, 0)))
    return model


def problem(name: str, seed: int) -> tuple[Callable[..., ic.Model], str, dict[str, Any], dict[str, Any]]:
    """A builder, the same as text, its data, and a feasible assignment."""
    rng, (family, *sizes) = np.random.default_rng(seed), name.split()
    if family == "tsp":
        n = int(sizes[0])
        return tsp, TEXTS["tsp"], {"D": rng.integers(1, 100, (n, n))}, {"x": np.eye(n, dtype=int).tolist()}
    neurons, steps = map(int, sizes)
    W, U, V = (rng.integers(-7, 8, (rows, neurons)) for rows in (neurons, 4, 4))
    return rnn, RNN, {"W": W, "U": U, "V": V, "T": steps}, {"tokens": [0] * steps}


def written(name: str, seed: int, folder: str) -> Path:
    _, text, data, values = problem(name, seed)
    np.savez(Path(folder, "data.npz"), **data)
    Path(folder, "values.json").write_text(json.dumps(values))
    path = Path(folder, "model.qnn")
    path.write_text("".join(f'const {key} = load("data.npz", "{key}")\n' for key in data) + text)
    return path


def in_process(name: str, seed: int, warm: bool = False) -> dict[str, str]:
    if not warm:
        in_process("rnn 3 4", seed, warm=True)
    build, _, data, values = problem(name, seed)
    figures = {}

    def timed(feature: str, run: Callable[[], Any]) -> Any:
        start = time.process_time()
        result = run()
        figures[feature] = figure(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        return result

    with tempfile.TemporaryDirectory() as folder:
        path = written(name, seed, folder)
        model = timed("Python: build", lambda: build(**data))
        timed("text: load", lambda: ic.load(path))
        timed("evaluate", lambda: model.evaluate(values))
        compiled = timed("compile", model.compile)
        timed("report", lambda: compiled.report.explain())
        sample = timed("encode", lambda: compiled.encode(values))
        timed("export .bqm", lambda: compiled.save(Path(folder, "model.bqm")))
        # Samples as an annealer leaves them: a good state, with three bits wrong.
        bits = np.tile(np.array(list(sample.values()), np.int8), (SAMPLES, 1))
        bits[np.arange(SAMPLES)[:, None], np.random.default_rng(seed).integers(len(sample), size=(SAMPLES, 3))] ^= 1
        samples = dimod.SampleSet.from_samples((bits, list(sample)), "BINARY", 0, sort_labels=False)
        timed(f"decode {SAMPLES:,}", lambda: compiled.decode(samples))
        if len(sample) <= MOST_EMBEDDED:
            timed("embed", lambda: compiled.embed("pegasus"))
        timed("verify", compiled.verify)
        timed(f"solve, {READS} reads", lambda: compiled.solve(reads=READS, seed=seed))
    return figures


def by_command(name: str, seed: int, embeds: bool) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        path = written(name, seed, folder)
        commands = {
            "--help": ["--help"],
            "eval": ["eval", path, "--from", Path(folder, "values.json")],
            "compile -o": ["compile", path, "-o", Path(folder, "model.bqm")],
            **({"compile --embed": ["compile", path, "--embed", "pegasus"]} if embeds else {}),
            "verify": ["verify", path],
            "solve": ["solve", path, "--reads", READS],
        }
        figures = {}
        for label, arguments in commands.items():
            process = subprocess.Popen(
                [sys.executable, "-m", "isingc", *map(str, arguments)], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            cost = figure(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
            figures[f"`isingc {label}`"] = f"exit {os.waitstatus_to_exitcode(status)}" if status else cost
    return figures


def figure(seconds: float, kilobytes: int) -> str:
    return f"{seconds:.2g} s, {kilobytes / 1024:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the inputs whose name has this in it")
    args = parser.parse_args()
    names = [name for name in ("rnn 4 6", "rnn 32 40", "tsp 6", "tsp 60") if args.only in name]
    columns = {}
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in names:
            figures = pool.apply(in_process, (name, args.seed))
            columns[name] = figures | by_command(name, args.seed, "embed" in figures)
    features = dict.fromkeys(feature for column in columns.values() for feature in column)
    rows = [[feature, *(column.get(feature, "") for column in columns.values())] for feature in features]
    print(tabulate(rows, ["", *columns], tablefmt="github"))


if __name__ == "__main__":
    main()
