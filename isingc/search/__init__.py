"""Local search and beam search on a program itself. Neither needs a BQM."""

from isingc.search.guessing import glance
from isingc.search.searcher import Searcher

__all__ = ["Searcher", "glance"]
