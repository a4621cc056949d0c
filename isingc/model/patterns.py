"""`matches`: a regular expression as a condition on a sequence of tokens."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from isingc.errors import ModelError
from isingc.ir.numbers import Array
from isingc.ir.op import check_shape
from isingc.model.builtins import builtin, const, ones, stack, zeros
from isingc.model.expr import Expr
from isingc.model.guards import guard_index


@builtin
def matches(tokens: Any, pattern: str, alphabet: str | Sequence[str], separator: str | None = None) -> Expr:
    """1 if the text that the tokens spell matches the whole of a regular expression, as in `re.fullmatch`.

    Args:
        tokens: Indexes into the alphabet. Each row along the last axis is one sequence.
        pattern: In Python's syntax, without backreferences, lookarounds and word boundaries.
        alphabet: A string with one character for each token, or a list of words.
        separator: What stands between two tokens. By default words have a space between them, unless all are single
            characters or some hold white space themselves.
    """
    from isingc.model.automata import unroll_automaton

    words, rows = _read_alphabet(alphabet), const(tokens)
    if not isinstance(pattern, str) or not isinstance(separator, str | None):
        raise ModelError("the pattern and the separator of `matches` must be strings")
    if not rows.ndim or not rows.shape[-1]:
        raise ModelError(f"`matches` takes a sequence of one token or more, but this has shape {list(rows.shape)}")
    rows = Expr(guard_index(rows.op, len(words)))
    are_words = any(len(word) > 1 for word in words) and not any(map(str.isspace, itertools.chain(*words)))
    between = " " * are_words if separator is None else separator
    tables = unroll_automaton(pattern, words, between, rows.shape[-1])
    if tables is not None:
        return _follow(tables, rows)
    if between and separator is None and unroll_automaton(pattern, words, "", rows.shape[-1]):
        raise ModelError(
            "this pattern never matches with spaces between the words, but it can without them",
            hint='say which is meant, with `separator=""` or `separator=" "`',
        )
    return zeros(rows.shape[:-1])


def _read_alphabet(alphabet: Any) -> list[str]:
    words = list(alphabet) if isinstance(alphabet, str | Sequence | np.ndarray) else []
    if not words or not all(isinstance(word, str) for word in words):
        raise ModelError("an alphabet must be a string or a list of words, and not empty")
    return [str(word) for word in words]


def _follow(tables: list[Array], tokens: Expr) -> Expr:
    """Whether no step leaves the paths to a match.

    After a step that does, the walk goes on as if an allowed token had come. Each step is then a requirement of its
    own, and a search sees how many tokens are wrong, where one verdict at the end would show it nothing.
    """
    states, allowed = ones((*tokens.shape[:-1], 1)), []
    for step, table in enumerate(tables):
        token, is_closed = tokens[..., step], table < 0
        guarded = np.flatnonzero(is_closed.any(0))
        allowed.append(_take_edges(states, token, guarded, is_closed[:, guarded]).sum(-1) == 0)
        states = _advance(states, token, np.where(is_closed, table.max(0), table))
    return stack(allowed, -1).all(-1)


def _advance(states: Expr, token: Expr, table: Array) -> Expr:
    """The next states, as a flag each. All the tokens that lead from one state to another share an edge."""
    count = int(table.max()) + 1
    if count == 1:
        return ones((*token.shape, 1))
    targets, sources = np.divmod(np.unique(table * table.shape[1] + np.arange(table.shape[1])), table.shape[1])
    check_shape((len(table), len(sources)))
    edges = _take_edges(states, token, sources, table[:, sources] == targets)
    firsts, lengths = np.searchsorted(targets, np.arange(count)), np.bincount(targets)
    places = np.arange(lengths.max())
    return (edges[..., firsts[:, None] + places * (places < lengths[:, None])] * (places < lengths[:, None])).sum(-1)


def _take_edges(states: Expr, token: Expr, sources: Array, fits: Array) -> Expr:
    """For each edge, whether the walk is at its source and the token is one that `fits` it."""
    if not len(sources):
        return zeros((*token.shape, 1))
    taken: Expr = states[..., sources] + const(fits)[token] >= 2
    return taken
