"""HTML for notebooks. All text is escaped, so a user's names and source lines stay text."""

from collections.abc import Iterable, Sequence
from html import escape

_MOST_ROWS = 60  # as pandas shows
_MOST_COLUMNS = 30
_MOST_LETTERS = 2_000  # of one cell; a notebook stores whatever it shows


def html_table(rows: Iterable[Sequence[object]], headers: Sequence[object] = ()) -> str:
    """A table for `_repr_html_`, cut short if it is long or wide."""
    listed = list(rows)
    shown = listed if len(listed) <= _MOST_ROWS else [*listed[:_MOST_ROWS], [f"and {len(listed) - _MOST_ROWS:,} more"]]
    head = f"<thead>{_html_row(headers, 'th')}</thead>" if headers else ""
    # The class keeps MathJax from typesetting what stands between two dollar signs.
    body = "".join(_html_row(row, "td") for row in shown)
    return f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'


def _html_row(cells: Sequence[object], tag: str) -> str:
    texts = [*map(str, cells[:_MOST_COLUMNS]), *(["..."] if len(cells) > _MOST_COLUMNS else [])]
    cut = (text if len(text) <= _MOST_LETTERS else f"{text[:_MOST_LETTERS]}..." for text in texts)
    inner = "".join(f'<{tag} style="text-align: left; white-space: pre-wrap">{escape(text)}</{tag}>' for text in cut)
    return f"<tr>{inner}</tr>"
