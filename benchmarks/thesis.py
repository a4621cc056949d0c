"""The decoding experiment of Muroya Lei's thesis (2021), on a simulated warm chip, and then larger ones.

Each figure is the share of seeded instances in which a method's best sequence is optimal. The annealer's reads are
taken raw: nothing is repaired or polished.
"""

import argparse
import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from cases import Case, rnn_decoder, thesis_decoder
from matplotlib.figure import Figure
from tabulate import tabulate
from tqdm import tqdm

from isingc.hardware.physics import CONTROL_NOISE
from isingc.ir.interpreter import run

FEW, MANY, BEAM = 10, 100, 2
TOLERANCE = 1e-9
PLOTTED = ["greedy", f"beam {BEAM}", f"random {FEW}", f"ideal {FEW}", f"chip {FEW}"]

Scores = dict[str, float]

_chains: dict[Any, Any] = {}


def beam_search(case: Case, width: int) -> float:
    """As language models decode: the best `width` sequences go on. A width of 1 is greedy."""
    (tokens,) = case.model.program.variables
    beam = [(0.0, case.start)]
    for _ in range(tokens.size):
        moves = [(score, *case.step(state, token)) for score, state in beam for token in range(tokens.count)]
        beam = sorted(((score + reward, state) for score, state, reward in moves), key=lambda each: -each[0])[:width]
    return beam[0][0]


def classical(case: Case, seed: int, reads: Iterable[int]) -> Scores:
    program = case.model.program
    guesses = run(program, program.random_levels(np.random.default_rng(seed), MANY)).objective
    searches = {"greedy": beam_search(case, 1), f"beam {BEAM}": beam_search(case, BEAM)}
    return searches | {f"random {count}": guesses[:count].max() for count in reads}


def on_chip(compiled: Any, chip: str) -> Any:
    """Instances of one size mostly share their graph, and so their chains."""
    graph = chip, tuple(compiled.labels), frozenset(map(frozenset, compiled.bqm.quadratic))
    embedded = compiled.embed(chip, chains=_chains.get(graph))
    _chains[graph] = embedded.chains
    return embedded


def raw_scores(model: Any, seed: int, reads: int, **options: Any) -> Any:
    """Of each read; minus infinity if its bits spell no sequence."""
    return np.nan_to_num(-model.solve(reads=reads, seed=seed, raw=True, **options).energies["raw"], nan=-np.inf)


def thesis_trial(case: Case, seed: int) -> tuple[Scores, Scores]:
    """As in the thesis: one job, with one copy of the model."""
    compiled = case.model.compile()
    best = classical(case, seed, (FEW, MANY)) | {f"ideal {FEW}": raw_scores(compiled, seed, FEW, rounds=1).max()}
    reads = raw_scores(on_chip(compiled, "chimera"), seed, MANY, rounds=1, noise=CONTROL_NOISE)
    best |= {f"chip {count}": reads[:count].max() for count in (FEW, MANY)}
    return best, {
        "greedy can be beaten": -case.optimum > best["greedy"] + TOLERANCE,
        f"chip {FEW} beats it": best[f"chip {FEW}"] > best["greedy"] + TOLERANCE,
        "valid reads": np.isfinite(reads).mean(),
    }


def larger_trial(case: Case, seed: int, plain: bool) -> tuple[Scores, Scores]:
    """With `plain`, the thesis's way too. The parts have as many anneals, in 25 jobs."""
    best = classical(case, seed, [MANY])
    options = {"target": "chimera", "noise": CONTROL_NOISE, "placement": "parts"}
    stages = case.model.compile("sampling").solve(reads=MANY, seed=seed, raw=True, **options).stats.stages
    for name, stage in (f"parts {MANY}", stages["raw"]), ("coins", stages["random, merged"]):
        best[name] = -np.inf if stage.best is None else stage.best
    if plain:
        embedded = on_chip(case.model.compile(), "chimera")
        best[f"chip {MANY}"] = raw_scores(embedded, seed, MANY, rounds=1, noise=CONTROL_NOISE).max()
    return best, {}


def measure(family: Callable[[int], Case], trial: Callable[..., tuple[Scores, Scores]], seeds: range) -> dict[str, Any]:
    rows = []
    for seed in tqdm(seeds, family(seeds[0]).name, disable=None, leave=False):
        case = family(seed)
        best, shares = trial(case, seed)
        rows.append({name: score >= -case.optimum - TOLERANCE for name, score in best.items()} | shares)
    return {"decoder": case.name} | {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def show(rows: list[dict[str, Any]]) -> None:
    print(tabulate(rows, headers="keys", floatfmt=".1%", tablefmt="github", missingval="-"), end="\n\n", flush=True)


def plot(results: dict[tuple[int, int], dict[str, Any]], path: str) -> None:
    tokens, steps = (sorted(set(sizes)) for sizes in zip(*results, strict=True))
    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = figure.subplots(1, len(tokens), sharey=True, squeeze=False)[0]
    for panel, m in zip(panels, tokens, strict=True):
        for name in PLOTTED:
            style = "o-" if name.startswith(("ideal", "chip")) else "s--"
            panel.plot(steps, [100 * results[m, T][name] for T in steps], style, label=name)
        panel.set(title=f"{m} tokens", xlabel="steps", xticks=steps, ylim=(0, 103))
    panels[0].set_ylabel("instances decoded optimally (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(PLOTTED), frameon=False)
    figure.suptitle(f"Simulated machines, best of {FEW} raw reads, against classical decoders")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--instances", type=int, default=100, help="of each of the thesis's sizes; 0 skips them")
    parser.add_argument("--larger", type=int, default=10, help="instances of each larger decoder; 0 skips them")
    parser.add_argument("--tokens", type=int, nargs="+", default=[2, 3, 4])
    parser.add_argument("--steps", type=int, nargs="+", default=[2, 3, 4, 5])
    parser.add_argument("--seed", type=int, default=0, help="of the first instance")
    parser.add_argument("--plot", metavar="FILE", help="draw the thesis's sizes")
    arguments = parser.parse_args()

    if seeds := range(arguments.seed, arguments.seed + arguments.instances):
        sizes = itertools.product(arguments.tokens, arguments.steps)
        results = {size: measure(partial(thesis_decoder, *size), thesis_trial, seeds) for size in sizes}
        rows = list(results.values())
        show([*rows, {"decoder": "all"} | {name: np.mean([row[name] for row in rows]) for name in list(rows[0])[1:]}])
        if arguments.plot:
            plot(results, arguments.plot)
    if seeds := range(arguments.seed, arguments.seed + arguments.larger):
        families = [(partial(thesis_decoder, 4, steps), True) for steps in (8, 16, 32)]
        families += [(partial(rnn_decoder, 3, 4, steps), steps <= 8) for steps in (8, 16, 32)]
        show([measure(family, partial(larger_trial, plain=plain), seeds) for family, plain in families])


if __name__ == "__main__":
    main()
