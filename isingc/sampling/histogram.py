"""A picture of the energies that each stage reached."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from isingc.errors import InputError
from isingc.ir.numbers import Array
from isingc.sampling.stats import Stats

_BINS = 40


def save_histogram(sampled: Array | None, stages: Mapping[str, Array], stats: Stats, path: Path) -> None:
    """Penalties put raw energies on a scale of their own, so they have a panel of their own."""
    figure = Figure(figsize=(11, 1.5 + 0.8 * max(len(stages), 3)), layout="constrained")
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
    try:
        figure.savefig(path, format=path.suffix[1:] or "png")
    except ValueError as error:
        raise InputError(f"cannot draw the plot: {error}") from None


def _edges(energies: Array) -> Array:
    low, high = (energies.min(), energies.max()) if len(energies) else (0, 0)
    margin = (high - low) / _BINS + 1e-9 * max(abs(low), abs(high)) if high > low else 0.5 + 1e-9 * abs(low)
    return np.linspace(low - margin, high + margin, _BINS + 1)
