"""CPU time and peak memory of each importer and exporter, on a small and a large input."""

import argparse
import pickle
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import dimod
import highspy
import numpy as np
from tabulate import tabulate

import isingc as ic
from isingc.formats.data.arrays import load_array
from isingc.formats.data.samples import read_samples

Timing = tuple[str, float]


def timed(action: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return action(*arguments), time.process_time() - started


def fastest(action: Callable[..., Any], *arguments: Any) -> float:
    return min(timed(action, *arguments)[1] for _ in range(5))


def read_with_highs(path: Path) -> Any:
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    return highs


def constrained(folder: Path, variables: int, rows: int, terms: int, *, is_measured: bool = False) -> Iterator[Timing]:
    """Knapsack rows over bits. Measured sizes are floats with all their digits."""
    rng, cqm = np.random.default_rng(0), dimod.CQM()
    names = np.array([f"x{k}" for k in range(variables)], object)
    cqm.add_variables("BINARY", names)
    cqm.set_objective(zip(names, rng.integers(-99, 0, variables) / 4, strict=True))
    for row in range(rows):
        chosen, sizes = names[rng.choice(variables, terms, replace=False)], rng.integers(1, 10, terms)
        sizes = sizes + rng.random(terms) if is_measured else sizes
        cqm.add_constraint(zip(chosen, sizes, strict=True), "<=", sizes.sum() // 2, label=f"c{row}")
    lp, mps = folder / "model.lp", folder / "model.mps"
    lp.write_text(dimod.lp.dumps(cqm))
    read_with_highs(lp).writeModel(str(mps))
    yield "load the LP file", fastest(ic.load, lp)
    yield "peer: dimod.lp.load", fastest(dimod.lp.load, str(lp))
    yield "load the MPS file", fastest(ic.load, mps)
    yield "peer: HiGHS reads the MPS file", fastest(read_with_highs, mps)
    model, seconds = timed(ic.from_cqm, cqm)
    yield "from_cqm", seconds
    yield "to_cqm", timed(model.to_cqm)[1]
    if not is_measured:
        yield "compile", timed(model.compile)[1]
        yield "peer: dimod.cqm_to_bqm", timed(dimod.cqm_to_bqm, cqm)[1]


def measured(folder: Path, *sizes: int) -> Iterator[Timing]:
    yield from constrained(folder, *sizes, is_measured=True)


def table(folder: Path, rows: int, columns: int) -> Iterator[Timing]:
    path, header = folder / "data.csv", ",".join(f"c{k}" for k in range(columns))
    np.savetxt(path, np.random.default_rng(0).normal(size=(rows, columns)), "%.6f", ",", header=header, comments="")
    yield "load the CSV file", fastest(load_array, path)
    yield "peer: numpy.loadtxt", fastest(lambda: np.loadtxt(path, delimiter=",", skiprows=1))


def exports(folder: Path, cities: int) -> Iterator[Timing]:
    """A travelling salesman with float distances."""
    rng, model = np.random.default_rng(0), ic.Model()
    tour = model.choice("tour", cities, cities)
    model.require(ic.all_different(tour))
    model.minimize(ic.const(rng.random((cities, cities)))[tour, ic.roll(tour, 1)].sum())
    compiled = model.compile(encodings={"tour": "one-hot"})
    for ending in (".bqm", ".ising.json", ".qubo.json", ".qubo", ".lp", ".npz", ".isingc"):
        seconds = timed(compiled.save, path := folder / f"model{ending}")[1]
        yield f"{compiled.bqm.num_interactions:,} couplers to {ending}, {path.stat().st_size / 1e6:.2f} MB", seconds
    for ending in ".bqm", ".qubo":
        yield f"load the {ending} file", timed(ic.load, folder / f"model{ending}")[1]
    loaded, seconds = timed(ic.load_compiled, path)
    yield "load_compiled", seconds
    yield "pickle and unpickle", timed(lambda: pickle.loads(pickle.dumps(compiled)))[1]
    tours = np.array([rng.permutation(cities) for _ in range(1000)])
    np.savetxt(folder / "samples.txt", compiled.encode_levels(tours.T).T, "%d", delimiter="")
    samples, seconds = timed(read_samples, str(folder / "samples.txt"), loaded.labels)
    yield "read 1,000 samples as text", seconds
    yield "decode them", timed(loaded.decode, samples)[1]


CASES: list[tuple[Callable[..., Iterator[Timing]], tuple[int, ...], tuple[int, ...]]] = [
    (constrained, (100, 20, 10), (20_000, 20_000, 10)),
    (measured, (100, 20, 10), (20_000, 20_000, 10)),
    (table, (100, 10), (100_000, 10)),
    (exports, (10,), (100,)),
]


def measure(case: Callable[..., Iterator[Timing]], warm_up: tuple[int, ...], sizes: tuple[int, ...]) -> list[list[Any]]:
    with tempfile.TemporaryDirectory() as folder:
        list(case(Path(folder), *warm_up))  # so that no timing includes an import
        return [
            [f"{case.__name__}{list(sizes)}", step, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024]
            for step, seconds in case(Path(folder), *sizes)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[case.__name__ for case, _, _ in CASES])
    only = parser.parse_args().only
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:  # each has its own peak memory
        jobs = [(case, small, sizes) for case, small, large in CASES for sizes in (small, large)]
        rows = [
            row for job in jobs if not only or job[0].__name__ in only for row in pool.submit(measure, *job).result()
        ]
    print(tabulate(rows, headers=["input", "step", "CPU s", "peak MB so far"], floatfmt=".3f"))


if __name__ == "__main__":
    main()
