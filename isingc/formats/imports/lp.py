"""The LP file format, as CPLEX, DOcplex, Gurobi, HiGHS, SCIP, Pyomo, PuLP and dimod write it.

The readers in dimod and HiGHS lose the sense or the quadratic rows, take junk for an empty model, and give no line.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from isingc.files import PathLike, read_text
from isingc.formats.imports.lp_rows import NAMES, read_bounds, read_rows
from isingc.formats.imports.lp_sections import Section, find_sections
from isingc.formats.imports.lp_tokens import NUMBER, Tokens
from isingc.formats.imports.problem import FUNCTIONS, NO_COLUMN, Columns, Definition, OrderedSet, Problem
from isingc.ir.numbers import Array

_SET = re.compile(rb"(?P<name>L?)(?P<order>L):(?P<members>(?:L[-+]?[nN])*)")
_MEMBER = re.compile(rb"L[-+]?[nN]")
_DEFINITION = re.compile(r"\s*(?:(\S+):)?\s*(\S+)\s*=\s*([A-Z]+)\s*\(\s(.*)\s\)\s*")


def read_lp(path: PathLike) -> Problem:
    tokens = Tokens(read_text(path), str(path))
    sections = find_sections(tokens)
    for section in sections:
        if section.kind == "unsupported":
            raise tokens.error(section.at, f"the section `{section.heading}` is not supported")
    if "multi-objectives" in tokens.source_lines[int(tokens.lines(0)) - 1].lower():
        raise tokens.error(1, "several objectives are not supported", "add them into one, each with its weight")
    columns, column_of = _find_columns(tokens, sections)
    rows, terms = read_rows(tokens, sections, column_of)
    problem = Problem(str(path), "mip", columns, rows, terms, sections[0].heading.lower().startswith("max"))

    is_binary = np.zeros(len(columns.names), bool)
    marks = {"integers": columns.is_integer, "binaries": is_binary, "semis": columns.is_semi}
    for section in sections:
        if section.kind == "bounds":
            read_bounds(tokens, section, columns, column_of)
        elif section.kind in marks:
            for at in np.flatnonzero(~tokens.mark(NAMES)[section.start : section.stop])[:1]:
                raise tokens.expected(section.start + at, "the name of a variable")
            marks[section.kind][column_of[tokens.ids[section.start : section.stop]]] = True
        elif section.kind == "sets":
            problem.sets += _read_sets(tokens, section, columns.numbers)
        elif section.kind == "definitions":
            problem.definitions += _read_definitions(tokens, section, columns.numbers)
    columns.is_integer |= is_binary
    columns.lo[is_binary], columns.hi[is_binary] = columns.lo[is_binary].clip(0), columns.hi[is_binary].clip(None, 1)
    return problem


def _find_columns(tokens: Tokens, sections: Sequence[Section]) -> tuple[Columns, Array]:
    """The variables in the order in which they first appear, and for each of `tokens.texts` its column."""
    is_name, is_word = np.zeros(len(tokens.codes), bool), tokens.mark(NAMES)
    for kind, _, _, start, stop, _ in sections:
        if kind not in ("sets", "definitions"):
            is_name[start:stop] = is_word[start:stop]
        if kind == "bounds":  # where `free` is the keyword, unless a relation stands beside it
            free, is_relation = start + np.flatnonzero(tokens.mark("f")[start:stop]), tokens.mark("<>=")
            is_name[free] = is_relation[free - 1] | is_relation[free + 1]
    at = np.flatnonzero(is_name)[::-1]
    firsts = np.full(len(tokens.texts), -1)
    firsts[tokens.ids[at]] = at
    firsts = np.sort(firsts[firsts >= 0])
    column_of = np.full(len(tokens.texts), NO_COLUMN)
    column_of[tokens.ids[firsts]] = np.arange(len(firsts))
    return Columns([tokens.texts[k] for k in tokens.ids[firsts].tolist()], tokens.lines(firsts)), column_of


def _look_up(tokens: Tokens, at: int, name: str, numbers: Mapping[str, int]) -> int:
    if name not in numbers:
        raise tokens.error(at, f"`{name}` is not a variable of any row, bound or list")
    return numbers[name]


def _read_sets(tokens: Tokens, section: Section, numbers: Mapping[str, int]) -> Iterator[OrderedSet]:
    """Such as `name: S2:: x:1 y:2 z:3`, where the numbers give the order."""
    at = section.start
    while at < section.stop:
        match = _SET.match(tokens.kinds, at, section.stop)
        if not match or (order := tokens.text(match.start("order")).upper()) not in ("S1:", "S2:"):
            raise tokens.expected(at, "a set, such as `name: S1:: x:1 y:2`")
        found = _MEMBER.finditer(tokens.kinds, *match.span("members"))
        labels, weights = np.array([(each.start(), each.end() - 1) for each in found], np.int64).reshape(-1, 2).T
        ordered = labels[np.argsort(tokens.values(weights) * tokens.signs(weights), kind="stable")].tolist()
        members, line = [_look_up(tokens, k, tokens.text(k)[:-1], numbers) for k in ordered], int(tokens.lines(at))
        yield OrderedSet(tokens.text(at)[:-1] if match["name"] else f"SOS@{line}", line, int(order[1]), members)
        at = match.end()


def _read_definitions(tokens: Tokens, section: Section, numbers: Mapping[str, int]) -> Iterator[Definition]:
    """Such as `name: r = MAX ( x , y , 2 )`, which may go on for several lines."""
    at = section.start
    while at < section.stop:
        stop = next((k + 1 for k in range(at, section.stop) if tokens.text(k) == ")"), section.stop)
        first, last = int(tokens.lines(at)), int(tokens.lines(stop - 1))
        match = _DEFINITION.fullmatch(" ".join(tokens.source_lines[first - 1 : last]))
        if not match or match[3] not in FUNCTIONS or not (words := match[4].split()[::2]):
            hint = f"those that can be read are indicators and {', '.join(FUNCTIONS)}, as in `r = MAX ( x , y )`"
            raise tokens.error(at, "this general constraint is not supported", hint)
        constants = [word for word in words if re.fullmatch(f"[-+]?{NUMBER}", word)]
        result, *arguments = (
            _look_up(tokens, at, word, numbers) for word in (match[2], *words) if word not in constants
        )
        yield Definition(
            match[1] or f"{match[3]}@{first}", first, match[3], result, arguments, [*map(float, constants)]
        )
        at = stop
