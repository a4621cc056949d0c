"""Decision regions, with the flowers on top."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from isingc.files import replacing

from .annealing import Scorer
from .flowers import SPECIES, Split


def plot_regions(scorers: dict[str, Scorer], split: Split, path: Path) -> None:
    """One panel for each classifier."""
    sepals = np.concatenate([part.sepals for part in split])
    lengths, widths = np.meshgrid(*np.linspace(sepals.min(0) - 3, sepals.max(0) + 3, 60).T)
    figure = Figure(figsize=(5 * len(scorers), 4), layout="constrained")
    panels = figure.subplots(1, len(scorers), sharey=True, squeeze=False)[0]
    for panel, (title, score) in zip(panels, scorers.items(), strict=True):
        scores = score(np.column_stack([lengths.ravel(), widths.ravel()])).reshape(lengths.shape)
        panel.contourf(lengths, widths, scores, np.linspace(-1.2, 1.2, 13), cmap="RdBu", alpha=0.5, extend="both")
        panel.contour(lengths, widths, scores, [0], colors="black")
        for (label, species), colour in zip(SPECIES.items(), ["darkred", "darkblue"], strict=True):
            for name, part, marker in zip(split._fields, split, ".^", strict=True):
                panel.scatter(*part.sepals[part.labels == label].T, c=colour, marker=marker, label=f"{species}, {name}")
        panel.set(title=title, xlabel="sepal length (mm)")
    panels[0].set_ylabel("sepal width (mm)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=80)
