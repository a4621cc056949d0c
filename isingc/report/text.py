"""Numbers, places and tables, as the terminal shows them."""

import os
from collections.abc import Iterable, Sequence

from isingc.errors import Location

NO_CELL = "(outside cells)"

_SOURCE_WIDTH = 56


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def span(least: float, most: float) -> str:
    return number(least) if least == most else f"{number(least)} to {number(most)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def place(loc: Location | None) -> str:
    return f"{os.path.basename(loc.file)}:{loc.line}" if loc else "(no line)"


def place_fields(loc: Location | None) -> dict[str, str | int | None]:
    """For JSON."""
    return {"file": loc.file, "line": loc.line} if loc else {"file": None, "line": None}


def excerpt(loc: Location | None) -> str:
    """The start of a line, with nothing in it that would steer a terminal."""
    text = " ".join(loc.source.split()) if loc else ""
    text = text if len(text) <= _SOURCE_WIDTH else text[: _SOURCE_WIDTH - 3] + "..."
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def table(rows: Iterable[Sequence[str]], headers: Sequence[str] = (), figures: int = 0) -> str:
    """After the first column, `figures` columns are set flush right."""
    from tabulate import tabulate

    alignment = ["left", *["right"] * figures]
    return tabulate(list(rows), headers, "simple" if headers else "plain", disable_numparse=True, colalign=alignment)
