"""Where the sections of an LP file begin. Writers let a variable be called `gen` or `bin`, so a keyword alone does
not tell."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from isingc.formats.imports.lp_tokens import Tokens, count_tokens

_SECTIONS = {
    "objective": r"m(?:in|ax)(?:imi[sz]e|imum)?",
    "rows": r"subject\s+to|such\s+that|s\.t\.|st\.?|lazy\s+constraints(?:\s+[123]\s*$)?|user\s+cuts",
    "definitions": r"general\s+constraints|gencons",
    "unsupported": r"pwlobj|scenario",
    "bounds": r"bounds?",
    "integers": r"generals?|gen|integers?",
    "binaries": r"binary|binaries|bin",
    "semis": r"semi-continuous|semis?",
    "sets": r"sos[12]?",
    "end": r"end",
}
_KEYWORD = re.compile(
    r"\s*(?:" + "|".join(f"(?P<{kind}>{words})" for kind, words in _SECTIONS.items()) + r")(?!\S)", re.IGNORECASE
)
_LISTS = "integers", "binaries", "semis"


class Section(NamedTuple):
    kind: str
    heading: str
    at: int  # the heading's first token
    start: int  # the first token after the heading
    stop: int
    indent: int

    @property
    def is_short(self) -> bool:
        """Such as `gen` or `semi`, which people also choose as names."""
        return self.heading.islower() and len(self.heading) <= 4


def find_sections(tokens: Tokens) -> list[Section]:
    """The objective comes first. `End` is checked, and left out."""
    candidates = _find_candidates(tokens)
    if not candidates or candidates[0].at or candidates[0].kind not in ("objective", "rows"):
        hint = "an LP file begins with one of these, and no colon; `\\` begins a comment"
        raise tokens.expected(0, "`Minimize` or `Maximize`", hint)
    candidates = [each for each in candidates if not each.at or not _is_operand(tokens, each, candidates[0])]
    uses, repeats = np.bincount(tokens.ids), Counter(each.heading for each in candidates)
    sections = candidates[:1]
    for each in candidates[1:]:
        # It is a name somewhere if it also stands within a line, or is a word such as `gen` that opens two lines.
        is_variable = each.start == each.at + 1 and uses[tokens.ids[each.at]] > (
            1 if each.is_short else repeats[each.heading]
        )
        if _is_heading(tokens, each, sections[-1], candidates[0], is_variable):
            sections.append(each)
    if sections[0].kind == "rows":  # dimod leaves out an objective that is empty
        sections.insert(0, Section("objective", "", 0, 0, 0, 0))
    for each in sections[1:]:
        if each.kind == "objective":
            raise tokens.error(each.at, "there is already an objective")
        if each.kind == "end" and each.start < len(tokens):
            raise tokens.error(each.start, "nothing may follow `End`")
    if sections[-1].kind != "end":
        raise tokens.error(len(tokens), "the file stops without `End`", "it may have been cut short")
    return [each._replace(stop=following.at) for each, following in pairwise(sections)]


def _find_candidates(tokens: Tokens) -> list[Section]:
    """The keywords that open a line."""
    firsts = np.append(0, tokens.line_stops[:-1])
    lines = np.flatnonzero((firsts < tokens.line_stops) & (tokens.codes[firsts] == ord("v")))
    found = []
    for line, at in zip(lines.tolist(), firsts[lines].tolist(), strict=True):
        if (match := _KEYWORD.match(tokens.source_lines[line])) and (kind := match.lastgroup):
            found.append(Section(kind, match[kind].strip(), at, at + count_tokens(match[kind]), 0, match.start(kind)))
    return found


def _is_operand(tokens: Tokens, word: Section, first: Section) -> bool:
    """Whether an operator beside the keyword makes it a name. A heading may have a signed number after it."""
    if word.start > word.at + 1:
        return False
    before, after = chr(tokens.codes[word.at - 1]), chr(tokens.codes[word.start])
    if before in "+-*[<>=AE" or after in "<>=*^]":
        return True
    may_take_sign = word.kind in ("rows", "bounds") and word.indent <= first.indent
    is_beside = tokens.lines(word.start) == tokens.lines(word.at)
    return bool(is_beside and (after == "f" or (after in "+-" and not may_take_sign)))


def _is_heading(tokens: Tokens, word: Section, last: Section, first: Section, is_variable: bool) -> bool:
    """By how the keyword is laid out, compared with the last heading. `is_variable`: it is a name somewhere else."""
    if word.kind == "end" and word.start == len(tokens):
        return True
    is_deeper, has_other_case = word.indent > last.indent, word.heading.islower() != last.heading.islower()
    if not is_variable:  # it may still be a variable that only this list names
        is_listed = last.kind in _LISTS and word.is_short and tokens.codes[word.start] != ord("L")
        return not (is_listed and is_deeper and has_other_case)
    body = tokens.source_lines[int(tokens.lines(first.start)) - 1]
    if is_deeper or len(body) - len(body.lstrip()) > first.indent:  # the file indents what is under its headings
        return not is_deeper
    if has_other_case or last.kind not in _LISTS:
        return not has_other_case
    problem = f"`{word.heading}` is ambiguous here: it is both a heading and the name of a variable"
    raise tokens.error(word.at, problem, "indent it if it is the variable, or else write the heading in another way")
