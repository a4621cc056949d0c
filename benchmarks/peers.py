"""CPU seconds and peak memory from NumPy data to a dimod BQM: isingc beside dimod, Amplify and PyQUBO.

    python benchmarks/peers.py [--scale 1] [--seed 0] [--only tsp] [--tools isingc,dimod]

Each peer is written the fastest way that we found, and is handed its penalty weight; isingc proves its own. Each
measurement is the best of a few runs in a process of its own, with the imports and a tiny first run left out.
"""

import argparse
import gc
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dimod
import numpy as np
from tabulate import tabulate

import isingc as ic

Data = dict[str, Any]
WEIGHT = 1e4


def tsp_data(rng: np.random.Generator, scale: float, whole: bool = True) -> Data:
    points = 100 * rng.random((max(3, round(100 * scale ** (1 / 3))), 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return {"D": distances.round().astype(int) if whole else distances}


def qap_data(rng: np.random.Generator, scale: float) -> Data:
    n = max(3, round(30 * scale**0.25))
    flows, distances = np.triu(rng.integers(1, 10, (2, n, n)), 1)
    return {"F": flows + flows.T, "D": distances + distances.T}


def knapsack_data(rng: np.random.Generator, scale: float) -> Data:
    sizes = rng.integers(1, 100, (10, max(20, round(500 * scale**0.5))))
    return {"A": sizes, "b": sizes.sum(axis=1) // 2, "v": rng.integers(1, 100, sizes.shape[1])}


def sat_data(rng: np.random.Generator, scale: float) -> Data:
    n = max(20, round(500 * scale))
    clauses = np.array([rng.choice(n, 3, replace=False) for _ in range(round(4.2 * n))])
    return {"C": clauses, "S": rng.integers(2, size=clauses.shape), "n": n}


def graph_data(rng: np.random.Generator, scale: float) -> Data:
    n = max(20, round(3000 * scale))
    first = rng.integers(n, size=3 * n)
    return {"E": np.column_stack([first, (first + rng.integers(1, n, 3 * n)) % n]), "n": n}


# isingc


def permutation(model: ic.Model, n: int) -> ic.Expr:
    x = model.bit("x", (n, n))
    model.require(x.sum(0) == 1)
    model.require(x.sum(1) == 1)
    return x


def isingc_tsp(D: Any) -> Any:
    model = ic.Model()
    x = permutation(model, len(D))
    model.minimize(ic.sum((x @ D) * ic.roll(x, -1, 0)))
    return model.compile().bqm


def isingc_tsp_loops(D: Any) -> Any:
    model, n, distances = ic.Model(), len(D), D.tolist()
    x = [list(row) for row in permutation(model, n)]
    model.minimize(tour_length(x, distances))
    return model.compile().bqm


def tour_length(x: Any, distances: list[list[float]]) -> Any:
    n, total = len(distances), 0
    for t in range(n):
        for i in range(n):
            for j in range(n):
                total += distances[i][j] * x[t][i] * x[(t + 1) % n][j]
    return total


def isingc_qap(F: Any, D: Any) -> Any:
    model = ic.Model()
    x = permutation(model, len(D))
    model.minimize(ic.sum((F @ x) * (x @ D)))
    return model.compile().bqm


def isingc_independent_loops(E: Any, n: int) -> Any:
    model = ic.Model()
    x = list(model.bit("x", n))
    for u, v in E.tolist():
        model.require(x[u] + x[v] <= 1)
    model.maximize(sum(x))
    return model.compile().bqm


def isingc_independent(E: Any, n: int) -> Any:
    model = ic.Model()
    x = model.bit("x", n)
    model.require(x[E].sum(1) <= 1)
    model.maximize(x.sum())
    return model.compile().bqm


def isingc_sat_loops(C: Any, S: Any, n: int) -> Any:
    model = ic.Model()
    model.minimize(clauses_missed(list(model.bit("x", n)), C, S))
    return model.compile().bqm


def clauses_missed(x: Any, C: Any, S: Any) -> Any:
    literals = x, [1 - each for each in x]
    return sum(literals[s][a] * literals[t][b] * literals[u][c] for a, b, c, s, t, u in np.hstack([C, S]).tolist())


def isingc_knapsack(A: Any, b: Any, v: Any) -> Any:
    model = ic.Model()
    x = model.bit("x", len(v))
    model.require(A @ x <= b)
    model.maximize(v @ x)
    return model.compile().bqm


def isingc_sat(C: Any, S: Any, n: int) -> Any:
    model = ic.Model()
    false = S + (1 - 2 * S) * model.bit("x", n)[C]
    model.minimize(ic.sum(false[:, 0] * false[:, 1] * false[:, 2]))
    return model.compile().bqm


PERMUTATION = "var x: bit[len(D), len(D)]\nrequire sum(x, axis=0) == 1\nrequire sum(x, axis=1) == 1\n"
TEXTS = {
    "tsp": PERMUTATION + "minimize sum((x @ D) * roll(x, -1, 0))",
    "qap": PERMUTATION + "minimize sum((F @ x) * (x @ D))",
    "knapsack": "var x: bit[len(v)]\nrequire A @ x <= b\nmaximize v @ x",
    "independent": "var x: bit[n]\nrequire sum(x[E], axis=1) <= 1\nmaximize sum(x)",
    "sat": "var x: bit[n]\nf = S + (1 - 2 * S) * x[C]\nminimize sum(f[:, 0] * f[:, 1] * f[:, 2])",
}


def as_file(family: str, data: Data, folder: str) -> Path:
    np.savez(Path(folder, "data.npz"), **data)
    path = Path(folder, "model.qnn")
    path.write_text("".join(f'const {name} = load("data.npz", "{name}")\n' for name in data) + TEXTS[family])
    return path


# dimod's constrained model


def dimod_assignment(n: int, rows: Any, cols: Any, biases: Any) -> Any:
    cqm, places = dimod.CQM(), np.arange(n * n).reshape(n, n)
    cqm.set_objective(dimod.BQM.from_numpy_vectors(np.zeros(n * n), (rows, cols, biases), 0, "BINARY"))
    for line in [*places.tolist(), *places.T.tolist()]:
        cqm.add_constraint_from_iterable([(v, 1) for v in line], "==", 1)
    return dimod.cqm_to_bqm(cqm, WEIGHT)[0]


def dimod_tsp(D: Any) -> Any:
    n = len(D)
    t, i, j = np.nonzero(np.broadcast_to(D, (n, n, n)))
    return dimod_assignment(n, t * n + i, (t + 1) % n * n + j, D[i, j])


def dimod_qap(F: Any, D: Any) -> Any:
    costs = np.triu(2 * np.kron(F, D), 1)
    return dimod_assignment(len(D), *np.nonzero(costs), costs[costs != 0])


def dimod_knapsack(A: Any, b: Any, v: Any) -> Any:
    cqm = dimod.CQM()
    cqm.set_objective(dimod.BQM.from_numpy_vectors(-v, ([], [], []), 0, "BINARY"))
    for row, capacity in zip(A.tolist(), b.tolist(), strict=True):
        cqm.add_constraint_from_iterable(enumerate(row), "<=", capacity)
    return dimod.cqm_to_bqm(cqm, WEIGHT)[0]


def dimod_sat(C: Any, S: Any, n: int) -> Any:
    polynomial: dict[tuple[int, ...], int] = {}
    for clause, signs in zip(C.tolist(), S.tolist(), strict=True):
        terms = [((), 1)]
        for v, s in sorted(zip(clause, signs, strict=True)):
            terms = [((*term, v), (1 - 2 * s) * c) for term, c in terms] + (terms if s else [])
        for term, c in terms:
            polynomial[term] = polynomial.get(term, 0) + c
    return dimod.make_quadratic(polynomial, WEIGHT, "BINARY")


# Amplify


def amplify_bqm(model: Any) -> Any:
    import amplify

    quadratic = amplify.AcceptableDegrees(objective={"Binary": "Quadratic"})
    polynomial = model.to_intermediate_model(quadratic)[0].to_unconstrained_poly()
    terms = polynomial.as_dict()
    offset = terms.pop((), 0)
    return dimod.BQM.from_qubo({(term[0], term[-1]): bias for term, bias in terms.items()}, offset)


def amplify_assignment(n: int, objective: Callable[[Any], Any]) -> Any:
    import amplify

    x = amplify.VariableGenerator().array("Binary", n, n)
    return amplify_bqm(objective(x) + WEIGHT * (amplify.one_hot(x, axis=0) + amplify.one_hot(x, axis=1)))


def amplify_tsp(D: Any) -> Any:
    import amplify

    return amplify_assignment(len(D), lambda x: amplify.einsum("ij,ti,tj->", D.astype(float), x, x.roll(-1, axis=0)))


def amplify_qap(F: Any, D: Any) -> Any:
    import amplify

    return amplify_assignment(len(D), lambda x: amplify.einsum("ij,kl,ik,jl->", 1.0 * F, 1.0 * D, x, x))


def amplify_knapsack(A: Any, b: Any, v: Any) -> Any:
    import amplify

    x = amplify.VariableGenerator().array("Binary", len(v))
    rows = [amplify.less_equal((row * x).sum(), capacity) for row, capacity in zip(A, b.tolist(), strict=True)]
    return amplify_bqm(-(v * x).sum() + WEIGHT * amplify.ConstraintList(rows))


def amplify_sat(C: Any, S: Any, n: int) -> Any:
    import amplify

    x = amplify.VariableGenerator().array("Binary", n)
    a, b, c = (S[:, k] + (1 - 2 * S[:, k]) * x.take(C[:, k].tolist()) for k in range(3))
    return amplify_bqm(amplify.Model((a * b * c).sum()))


# PyQUBO, which has scalar expressions only


def pyqubo_assignment(n: int, objective: Callable[[Any], Any]) -> Any:
    from pyqubo import Binary

    x = [[Binary(f"x{i}_{j}") for j in range(n)] for i in range(n)]
    penalty = sum((sum(line) - 1) ** 2 for line in [*x, *zip(*x, strict=True)])
    return (objective(x) + WEIGHT * penalty).compile().to_bqm()


def pyqubo_tsp(D: Any) -> Any:
    return pyqubo_assignment(len(D), lambda x: tour_length(x, D.tolist()))


def pyqubo_qap(F: Any, D: Any) -> Any:
    def objective(x: Any) -> Any:
        variables = np.array(x, object)
        return ((F.astype(object) @ variables) * (variables @ D.astype(object))).sum()

    return pyqubo_assignment(len(D), objective)


def pyqubo_knapsack(A: Any, b: Any, v: Any) -> Any:
    from pyqubo import Binary, LogEncInteger

    x = np.array([Binary(f"x{i}") for i in range(len(v))], object)
    slacks = [LogEncInteger(f"s{row}", (0, capacity)) for row, capacity in enumerate(b.tolist())]
    penalty = sum((load - slack) ** 2 for load, slack in zip(A.astype(object) @ x, slacks, strict=True))
    return (WEIGHT * penalty - v.astype(object) @ x).compile().to_bqm()


def pyqubo_sat(C: Any, S: Any, n: int) -> Any:
    from pyqubo import Binary

    return clauses_missed([Binary(f"x{i}") for i in range(n)], C, S).compile(WEIGHT).to_bqm()


def pyqubo_independent(E: Any, n: int) -> Any:
    from pyqubo import Binary, Constraint

    x = [Binary(f"x{i}") for i in range(n)]
    clashes = sum(Constraint(x[u] * x[v], f"edge{number}") for number, (u, v) in enumerate(E.tolist()))
    return (WEIGHT * clashes - sum(x)).compile().to_bqm()


ROWS: dict[str, tuple[str, Callable[..., Data]]] = {
    "tsp": ("tsp", tsp_data),
    "tsp, float distances": ("tsp", lambda rng, scale: tsp_data(rng, scale, whole=False)),
    "qap": ("qap", qap_data),
    "knapsack": ("knapsack", knapsack_data),
    "sat": ("sat", sat_data),
    "independent set": ("independent", graph_data),
}
TOOLS = ("isingc", "text", "loops", "dimod", "amplify", "pyqubo")
PEERS = TOOLS[3:]


def measure(tool: str, row: str, scale: float, seed: int) -> tuple[float, float] | None:
    """Seconds and megabytes, if the tool has a way to write the row."""
    family, make = ROWS[row]
    build = globals().get(f"isingc_{family}_loops" if tool == "loops" else f"{tool}_{family}")
    if build is None and tool != "text":
        return None
    with tempfile.TemporaryDirectory() as folder:

        def timed(data: Data) -> float:
            path = as_file(family, data, folder)
            gc.collect()
            start = time.process_time()
            ic.load(path).compile() if build is None else build(**data)
            return time.process_time() - start

        timed(make(np.random.default_rng(seed), 1e-4))
        before, data = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, make(np.random.default_rng(seed), scale)
        seconds = [timed(data)]
        megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
        while sum(seconds) < 2 and len(seconds) < 15:
            seconds.append(timed(data))
    return min(seconds), megabytes


def describe(results: dict[str, tuple[float, float] | None]) -> list[str]:
    """A cell for each tool, and then how many times faster isingc's arrays are than the fastest peer."""
    ours, peers = results.get("isingc"), [each[0] for tool, each in results.items() if each and tool in PEERS]
    cells = ["{:.3g} s, {:.0f} MB".format(*each) if each else "" for each in results.values()]
    return [*cells, f"{min(peers) / ours[0]:.1f}x" if ours and peers else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of couplers")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the rows whose name has this in it")
    parser.add_argument("--tools", default=",".join(TOOLS))
    args = parser.parse_args()
    tools = args.tools.split(",")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        table = [
            [row, *describe({tool: pool.apply(measure, (tool, row, args.scale, args.seed)) for tool in tools})]
            for row in ROWS
            if args.only in row
        ]
    print(tabulate(table, ["", *tools, "faster by"], tablefmt="github"))


if __name__ == "__main__":
    main()
