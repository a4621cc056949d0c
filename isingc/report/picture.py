"""The chip, with each chain in the colour of the line or cell that made its bit."""

from pathlib import Path
from typing import IO, TYPE_CHECKING

from isingc.errors import InputError
from isingc.files import PathLike, picture_format, replacing
from isingc.hardware import Embedding
from isingc.report import text
from isingc.report.costs import cell_of
from isingc.report.summary import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each with the metadata to leave out, so that the same model gives the same file.
_FORMATS: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
}


def chip_figure(report: Report, embedding: Embedding, by: str = "line", whole_chip: bool = False) -> "Figure":
    """A saved model has no lines, so each of its chains gets a colour of its own."""
    from isingc.hardware.drawing import draw

    if by not in ("line", "cell"):
        raise InputError(f"a picture is coloured by line or by cell, not by {by!r}")
    groups = None
    if ledger := report.ledger:
        names = [
            f"{text.place(each.loc)}  {text.excerpt(each.loc)}" if by == "line" else cell_of(each) or text.NO_CELL
            for each in ledger.accounts
        ]
        groups = {label: names[n] for label, n in zip(embedding.logical.variables, ledger.of_bit.tolist(), strict=True)}
    return draw(embedding, groups, whole_chip=whole_chip)


def render(figure: "Figure", file: Path | IO[bytes], kind: str) -> None:
    from matplotlib import rc_context

    with rc_context({"svg.hashsalt": "isingc"}):
        figure.savefig(file, format=kind, metadata=_FORMATS[kind])


def save_figure(figure: "Figure", path: PathLike) -> None:
    kind = picture_format(path)
    with replacing(path) as scratch:
        render(figure, scratch, kind)
