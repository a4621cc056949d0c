"""The report as one web page, which runs no script and fetches nothing."""

import base64
import io
import os
from collections import defaultdict
from typing import NamedTuple

from isingc.errors import InputError, Location
from isingc.files import PathLike, read_text, replacing
from isingc.hardware import Embedding
from isingc.report import text
from isingc.report.chip import ChipReport, chain_lengths
from isingc.report.costs import Cost, cell_of, costs_by, costs_by_line
from isingc.report.picture import chip_figure, render
from isingc.report.summary import Report

_MOST_LINES = 2_000  # of a file: of a longer one, the page shows this many of the costliest
_LINE_WIDTH = 400
_WHOLE_FILES = ".qnn", ".lp"  # a Python file may hold much that is not the model, so only its costly lines are shown


class _Line(NamedTuple):
    number: int
    text: str
    cost: Cost | None


def write_page(path: PathLike, report: Report, embedding: Embedding | None = None) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    lines, cells, chip, picture = report.lines, report.cells, None, None
    if embedding and isinstance(embedding.report, ChipReport):
        chip, image = embedding.report, io.BytesIO()
        render(chip_figure(report, embedding), image, "png")
        picture = base64.b64encode(image.getvalue()).decode()
        if report.ledger:
            lengths = chain_lengths(embedding)
            lines, cells = costs_by_line(report.ledger, lengths), costs_by(report.ledger, cell_of, lengths)
    by_file = defaultdict[str, dict[Location, Cost]](dict)
    for loc, cost in lines.items():
        loc = loc or Location(text.place(None), 0, text="")
        by_file[loc.file][loc] = cost

    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"number": text.number, "count": "{:,}".format}
    page = environment.get_template("page.html.jinja").render(
        title=", ".join(map(os.path.basename, by_file)) or "model",
        report=report,
        files=[(os.path.basename(file), _listing(file, costs)) for file, costs in by_file.items()],
        cells={name or text.NO_CELL: cost for name, cost in cells.items()} if any(cells) else {},
        largest=max((cost.size for cost in lines.values()), default=0) or 1,
        chip=chip,
        picture=picture,
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _listing(file: str, costs: dict[Location, Cost]) -> list[_Line]:
    """The whole file if it is still what was compiled; else the lines that cost something, as they were then."""
    costliest = sorted(costs, key=lambda loc: -costs[loc].size)[:_MOST_LINES]
    shown = {loc.line: _Line(loc.line, _cut(loc.source), costs[loc]) for loc in costliest}
    try:
        source = read_text(file).rstrip().split("\n") if file.lower().endswith(_WHOLE_FILES) else []
    except InputError:
        source = []
    whole = {number: _Line(number, _cut(line), None) for number, line in enumerate(source[: _MOST_LINES + 1], 1)}
    is_current = all(number in whole and whole[number].text == line.text for number, line in shown.items())
    return [line for _, line in sorted((whole | shown if is_current and len(whole) <= _MOST_LINES else shown).items())]


def _cut(line: str) -> str:
    line = line.rstrip()
    return line if len(line) <= _LINE_WIDTH else f"{line[:_LINE_WIDTH]}..."
