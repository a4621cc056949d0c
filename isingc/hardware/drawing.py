"""A picture of the chains on the chip."""

from collections import Counter
from collections.abc import Hashable, Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from isingc.hardware.embedding import Embedding
from isingc.hardware.graphs import Floats
from isingc.hardware.lattice import Lattice
from isingc.hardware.targets import Target

_PALETTE = [colormaps["tab20"](shade) for shade in [*range(0, 14, 2), 16, 18, *range(1, 14, 2), 17, 19]]
_IDLE, _OTHER = "#e4e4e4", "#555555"
_LEGEND_WIDTH = 60  # characters
_INCHES = 7.0


def draw(embedding: Embedding, groups: Mapping[Hashable, str] | None = None, *, whole_chip: bool = False) -> Figure:
    """Qubits are strokes, as on the chip, and a dot joins two qubits of a chain.

    With `groups`, which names a group for each label, chains take their group's colour and a legend gives each
    group's qubits. The view closes in on the chains unless `whole_chip` is set.
    """
    target, report = embedding.target, embedding.report
    strokes = _lattice_strokes(target.lattice) if target.lattice else _free_strokes(target)
    colours, legend = _colours(embedding, groups)
    tints = {target.index[qubit]: colours[label] for label, chain in embedding.chains.items() for qubit in chain}
    owner = {target.index[qubit]: label for label, chain in embedding.chains.items() for qubit in chain}
    links = [(p, q) for p in owner for q in target.couplers.neighbours(p).tolist() if p < q and q in owner]
    links = [(p, q) for p, q in links if owner[p] == owner[q]]
    joints = np.array([_joint(strokes[p], strokes[q]) for p, q in links]).reshape(-1, 2, 2)

    shown = (strokes if whole_chip or not tints else strokes[list(tints)]).reshape(-1, 2)
    centre, reach = (shown.min(0) + shown.max(0)) / 2, 0.55 * np.ptp(shown, axis=0).max() + 2
    width = float(np.clip(0.55 * 72 * _INCHES / (2 * reach), 0.4, 6))  # tracks are one unit apart

    figure = Figure(figsize=(_INCHES, _INCHES + 0.4), dpi=130)
    axes = figure.add_axes((0, 0, 1, _INCHES / (_INCHES + 0.4)))
    axes.set(xlim=(centre[0] - reach, centre[0] + reach), ylim=(centre[1] + reach, centre[1] - reach), aspect="equal")
    axes.set_axis_off()
    link_tints = [tints[p] for p, _ in links]
    axes.add_collection(LineCollection(list(strokes), colors=_IDLE, linewidths=0.6 * width, capstyle="round"))
    for segments, shades, weight in [(strokes[list(tints)], list(tints.values()), 1), (joints, link_tints, 0.5)]:
        axes.add_collection(LineCollection(list(segments), colors=shades, linewidths=weight * width, capstyle="round"))
    x, y = joints.mean(axis=1).T
    axes.scatter(x, y, s=(1.8 * width) ** 2, color=link_tints, linewidths=0, zorder=3)
    title = f"{target.name}: {report.qubits:,} of {report.chip_qubits:,} qubits, longest chain {report.max_chain}"
    axes.set_title(title, parse_math=False, usetex=False)
    if legend:
        handles = [Line2D([], [], color=colour, linewidth=4) for colour, _ in legend]
        box = axes.legend(handles, ["-"] * len(legend), loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
        for text, (_, name) in zip(box.get_texts(), legend, strict=True):
            text.set(text=name, parse_math=False, usetex=False, fontsize=9)
        inches = _INCHES + 0.3 + box.get_window_extent().width / figure.dpi
        figure.set_figwidth(inches)
        axes.set_position((0, 0, _INCHES / inches, _INCHES / (_INCHES + 0.4)))
    return figure


Colour = str | tuple[float, float, float, float]


def _colours(
    embedding: Embedding, groups: Mapping[Hashable, str] | None
) -> tuple[dict[Hashable, Colour], list[tuple[Colour, str]]]:
    """Each chain's colour, and the legend. The groups with the most qubits get the colours; the rest share grey."""
    if groups is None:
        return {label: _PALETTE[n % len(_PALETTE)] for n, label in enumerate(embedding.chains)}, []
    qubits = Counter(groups.get(label) for label, chain in embedding.chains.items() for _ in chain)
    ranked = [group for group, _ in qubits.most_common() if group is not None]
    shades: dict[str | None, Colour] = dict(zip(ranked, _PALETTE, strict=False))
    legend = [(shade, f"{_one_line(str(group))}  ({qubits[group]:,})") for group, shade in shades.items()]
    if rest := sum(count for group, count in qubits.items() if group not in shades):
        legend.append((_OTHER, f"other  ({rest:,})"))
    return {label: shades.get(groups.get(label), _OTHER) for label in embedding.chains}, legend


def _one_line(text: str) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= _LEGEND_WIDTH else text[: _LEGEND_WIDTH - 1] + "…"


def _lattice_strokes(lattice: Lattice) -> Floats:
    """(qubit, end, xy), in units of the distance between tracks."""
    tracks = lattice.track.max() + 1
    pitch = tracks + (2 if tracks > 2 else 1)
    across = lattice.line * pitch + lattice.track
    ends = [lattice.start * pitch - 0.3, (lattice.start + lattice.span - 1) * pitch + tracks - 0.7]
    vertical = np.stack([np.stack([across, end], axis=1) for end in ends], axis=1)
    return np.where(lattice.axis[:, None, None] == 0, vertical, vertical[:, :, ::-1])


def _free_strokes(target: Target) -> Floats:
    """A graph without a geometry has dots for qubits, at their distances from two far-apart pairs of qubits."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import shortest_path

    starts, heads = (each.astype(np.int32) for each in target.couplers)  # SciPy 1.14 takes no wider indices
    matrix = csr_array((np.ones(len(heads)), heads, starts), shape=(len(starts) - 1,) * 2)
    distances = [np.nan_to_num(shortest_path(matrix, indices=0), posinf=-1)]
    for _ in range(4):
        distances.append(np.nan_to_num(shortest_path(matrix, indices=np.min(distances, axis=0).argmax()), posinf=-1))
    centred = np.array(distances).T - np.mean(distances, axis=1)
    points = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -2:]
    points = 3 * points + np.random.default_rng(0).uniform(-1, 1, points.shape)  # twins would hide each other
    return np.stack([points - 0.05, points + 0.05], axis=1)


def _joint(first: Floats, second: Floats) -> Floats:
    """The shortest segment between two strokes that follow the axes: a point, where they cross."""
    middle = (np.maximum(first[0], second[0]) + np.minimum(first[1], second[1])) / 2
    return np.stack([np.clip(middle, *first), np.clip(middle, *second)])
