"""A picture of a run: the progress of its rounds, and the energies that each stage reached."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure

from isingc.errors import InputError
from isingc.ir.numbers import Array
from isingc.sampling.rounds import Round
from isingc.sampling.stats import Stats

_BINS = 40
_PROGRESS_HEIGHT = 3.2  # inches


def save_histogram(sampled: Array | None, stages: Mapping[str, Array], stats: Stats, path: Path) -> None:
    heights = [_PROGRESS_HEIGHT] * bool(stats.rounds) + [1.5 + 0.8 * max(len(stages), 3)]
    figure = Figure(figsize=(11, sum(heights)), layout="constrained")
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    if stats.rounds:
        _draw_progress(parts[0], stats.rounds)
    _draw_energies(parts[-1], sampled, stages, stats)
    try:
        figure.savefig(path, format=path.suffix[1:] or "png")
    except ValueError as error:
        raise InputError(f"cannot draw the plot: {error}") from None


def _draw_progress(figure: SubFigure, rounds: Sequence[Round]) -> None:
    objective, weight, feasible = figure.subplots(1, 3, sharex=True, width_ratios=[2, 1, 1])
    numbers, kinds = np.arange(1, len(rounds) + 1), np.array([each.kind for each in rounds])
    best = np.array([each.best for each in rounds], np.float64)
    records = np.maximum.accumulate(np.where([each.is_record for each in rounds], numbers - 1, 0))
    objective.step(numbers, best[records], where="post", color="0.3", label="best so far")
    for kind in dict.fromkeys(kinds):
        shown = kinds == kind
        objective.plot(numbers[shown], best[shown], ".", label=kind)
        weight.semilogy(numbers[shown], np.array([each.weight for each in rounds])[shown], ".")
        feasible.plot(numbers[shown], np.array([each.feasible for each in rounds])[shown], ".")
    objective.set(title="Each round's best feasible read", xlabel="round", ylabel="objective")
    objective.legend(frameon=False)
    weight.set(title="Weights, over the proved ones", xlabel="round")
    feasible.set(title="Share of feasible reads", xlabel="round", ylim=(-0.05, 1.05))


def _draw_energies(figure: SubFigure, sampled: Array | None, stages: Mapping[str, Array], stats: Stats) -> None:
    """Penalties put raw energies on a scale of their own, so they have a panel of their own."""
    grid = figure.add_gridspec(len(stages), 1 if sampled is None else 2)
    if sampled is not None:
        left = figure.add_subplot(grid[:, 0])
        left.hist(sampled, _edges(sampled).tolist(), color="0.4")
        left.set(title=f"{stats.reads:,} reads from {stats.sampler}", xlabel="energy, with penalties", ylabel="reads")
    feasible = {name: energies[~np.isnan(energies)] for name, energies in stages.items()}
    edges = _edges(np.concatenate(list(feasible.values())))
    panels = [figure.add_subplot(grid[row, -1]) for row in range(len(stages))]
    for number, (panel, (name, energies)) in enumerate(zip(panels, feasible.items(), strict=True)):
        panel.hist(energies, edges.tolist(), color=f"C{number}", label=f"{name} ({len(energies):,})")
        panel.set(xlim=edges[[0, -1]], ylim=(0, None))
        panel.tick_params(labelbottom=panel is panels[-1])
        panel.legend(loc="upper right", frameon=False)
    panels[0].set_title("Feasible reads, by stage")
    panels[-1].set_xlabel("energy of the assignment (lower is better)")


def _edges(energies: Array) -> Array:
    low, high = (energies.min(), energies.max()) if len(energies) else (0, 0)
    margin = (high - low) / _BINS + 1e-9 * max(abs(low), abs(high)) if high > low else 0.5 + 1e-9 * abs(low)
    return np.linspace(low - margin, high + margin, _BINS + 1)
