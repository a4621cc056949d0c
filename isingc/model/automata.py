"""From a regular expression to the least automaton for sequences of one length.

Python's own parser reads the pattern, and `re` decides what each character class holds, because the parsers of the
automaton libraries differ from it in silence. automata-lib builds the nondeterministic automaton. It is made
deterministic one step at a time, since the whole may be exponentially larger than the part that a sequence can reach.
"""

import re
from collections.abc import Sequence
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np
from automata.fa.nfa import NFA
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from isingc.errors import LimitError, ModelError
from isingc.ir.numbers import Array
from isingc.ir.op import check_shape
from isingc.limits import MAX_PATTERN_LENGTH, MAX_PATTERN_STATES

_FIRST_SYMBOL = 0xF0000  # private code points, which have no meaning in automata-lib's syntax
_NOTHING = chr(_FIRST_SYMBOL - 1)  # a symbol that no text holds
_CHARACTERS = ("LITERAL", "NOT_LITERAL", "ANY", "IN")


def unroll_automaton(pattern: str, words: Sequence[str], separator: str, length: int) -> list[Array] | None:
    """For each step, the next state by token and state, or -1 where no match can follow. None if nothing matches."""
    characters = sorted({*"".join(words), *separator})
    longest = length * (max(map(len, words)) + len(separator))
    start, finals, moves = _build_matrices(pattern, characters, longest)
    states, tables = start[None], []
    for step in range(length):
        check_shape((len(words), *states.shape))
        before = _read(states, separator if step else "", moves)
        reached = np.concatenate([_read(before, word, moves) for word in words])
        _, firsts, numbers = np.unique(np.packbits(reached, 1), axis=0, return_index=True, return_inverse=True)
        if len(firsts) > MAX_PATTERN_STATES:
            raise LimitError(f"a pattern may have at most {MAX_PATTERN_STATES:,} states at one step")
        states = reached[firsts]
        tables.append(numbers.reshape(len(words), -1))
    return _minimise(tables, np.asarray((states & finals).any(1)))


def _read(states: Array, text: str, moves: dict[str, Any]) -> Array:
    for character in text:
        states = (moves[character] @ states.T).T
    return states


def _minimise(tables: list[Array], accepts: Array) -> list[Array] | None:
    """From the last step back, drops the states that cannot reach a match, and merges those with equal futures."""
    names, least = np.where(accepts, 0, -1), []
    for table in reversed(tables):
        futures = names[table]
        is_live = (futures >= 0).any(0)
        if not is_live.any():
            return None
        merged, numbers = np.unique(futures[:, is_live], axis=1, return_inverse=True)
        names = np.full(futures.shape[1], -1)
        names[is_live] = numbers.ravel()
        least.append(merged)
    return least[::-1]


def _build_matrices(pattern: str, characters: list[str], longest: int) -> tuple[Array, Array, dict[str, Any]]:
    """The first state and the final ones as flags, and for each character the matrix of its moves."""
    symbols = {character: chr(_FIRST_SYMBOL + number) for number, character in enumerate(characters)}
    try:
        parsed = _parser.parse(pattern)
        plain, _ = _Translator(symbols, longest).translate(parsed, parsed.state.flags, True, True)
    except (re.error, OverflowError, RecursionError) as error:
        raise ModelError(f"this pattern is not a regular expression: {error}") from None
    automaton = NFA.from_regex(plain, input_symbols={*symbols.values(), _NOTHING})
    numbers = {state: number for number, state in enumerate(automaton.states)}

    def matrix(symbol: str) -> Any:
        pairs = [(numbers[b], numbers[a]) for a, out in automaton.transitions.items() for b in out.get(symbol, ())]
        places = tuple(np.array(pairs, int).reshape(-1, 2).T)
        return sparse.csr_array((np.ones(len(pairs), bool), places), (len(numbers), len(numbers)))

    moves = {character: matrix(symbol) for character, symbol in symbols.items()}
    finals = np.array([state in automaton.final_states for state in numbers])
    # Empty moves are followed here, since the library's own way takes cubic time. Only the states that read a
    # character or accept are kept, so that equal futures have equal flags.
    any_move, empty = sum(moves.values(), matrix(_NOTHING)), matrix("").T.tocsr().astype(float)
    is_kept, first = finals | (any_move.sum(0) > 0), numbers[automaton.initial_state]
    closure = sparse.lil_array(empty.shape, dtype=bool)
    for state in (first, *np.flatnonzero(any_move.sum(1))):
        reached = np.sort(breadth_first_order(empty, state, return_predecessors=False))
        closure.rows[state], closure.data[state] = reached[is_kept[reached]].tolist(), [True] * is_kept[reached].sum()
    follow, kept = closure.T.tocsr()[is_kept], np.flatnonzero(is_kept)
    start = follow[:, [first]].toarray().ravel()
    return start, finals[kept], {character: follow @ move[:, kept] for character, move in moves.items()}


class _Translator:
    """From Python's parse tree to a pattern of only symbols, brackets, `|` and repeats."""

    def __init__(self, symbols: dict[str, str], longest: int) -> None:
        self._symbols, self._longest = symbols, longest

    def translate(self, items: Any, flags: int, is_first: bool, is_last: bool) -> tuple[str, int]:
        """The pattern, and how many characters it has once its repeats are written out."""
        parts = [
            self._translate_item(item, flags, is_first and place == 0, is_last and place == len(items) - 1)
            for place, item in enumerate(items)
        ]
        size = sum(size for _, size in parts)
        if size > MAX_PATTERN_LENGTH:
            raise LimitError(f"a pattern may have at most {MAX_PATTERN_LENGTH:,} characters, with repeats written out")
        return f"({''.join(text for text, _ in parts)})", size

    def _translate_item(self, item: Any, flags: int, is_first: bool, is_last: bool) -> tuple[str, int]:
        kind, value = str(item[0]), item[1]
        if kind in _CHARACTERS:
            test = _compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags).fullmatch
            members = "".join(symbol for character, symbol in self._symbols.items() if test(character))
            return f"[{members or _NOTHING}]", 1
        if kind == "SUBPATTERN":
            _, added, removed, items = value
            return self.translate(items, (flags | added) & ~removed, is_first, is_last)
        if kind == "BRANCH":
            branches = [self.translate(items, flags, is_first, is_last) for items in value[1]]
            return f"({'|'.join(text for text, _ in branches)})", sum(size for _, size in branches)
        if kind in ("MAX_REPEAT", "MIN_REPEAT"):
            least, most, items = value
            text, size = self.translate(items, flags, False, False)
            is_open = most >= max(self._longest, least + 1)  # no text is long enough to tell its limit from none
            copies = least + 1 if is_open else most
            if copies * max(size, 1) > MAX_PATTERN_LENGTH:
                return "", MAX_PATTERN_LENGTH + 1  # which the caller refuses
            rest = f"{text}*" if is_open else f"{text}{{0,{most - least}}}" * (most > least)
            return f"({text * least}{rest})", copies * max(size, 1)
        if kind == "AT" and (is_first if "BEGINNING" in str(value) else is_last and "END" in str(value)):
            return "()", 0
        raise ModelError(
            "a pattern cannot have backreferences, lookarounds, word boundaries, possessive repeats or inner anchors",
            hint="the pattern must match the whole text; combine several `matches` with `and`, `or` and `not`",
        )
