"""The objective, the rows and the bounds of an LP file. The patterns are over the letters of `Tokens.kinds`."""

import re
from collections.abc import Sequence

import numpy as np

from isingc.circuit.affine import runs
from isingc.errors import LimitError, ParseError
from isingc.formats.imports.lp_sections import Section
from isingc.formats.imports.lp_tokens import Tokens
from isingc.formats.imports.problem import LOST_NUMBER, NO_COLUMN, OBJECTIVE, Columns, Rows, Terms, is_lost_in_float64
from isingc.ir.numbers import FLOAT64_EXACT, Array

NAMES = "vf"

_MAX_SIGNS = 8  # in a row; writers put at most two
_SIGNS, _SIGN = rf"[-+]{{0,{_MAX_SIGNS}}}+", rf"[-+]{{1,{_MAX_SIGNS}}}+"
_SCALED = rf"(?:[nN]\*?+)?+[{NAMES}]"
_PRODUCT = rf"{_SCALED}(?:\^[nN]|\*[{NAMES}])"
_OPEN = rf"\[(?:{_SIGNS}{_PRODUCT}(?:{_SIGN}{_PRODUCT})*+)?+"
_TERM = rf"(?:{_SCALED}|[nN]|{_OPEN}\](?:/[nN])?+)"
_SUM = rf"(?:{_SIGNS}{_TERM}(?:[-+]nv|{_SIGN}{_TERM})*+)?+"  # the usual term comes first, for speed
_VALUE = rf"{_SIGNS}[nNiI]"
_HEAD = r"L?+(?:[vf]=[nN][AE])?+"
_LIMIT = rf"[<>=]{_SIGNS}[NI]"
_ROW = rf"{_HEAD}(?:{_SUM}{_LIMIT}(?![<>=])|{_VALUE}[<>=]{_SUM}(?:{_LIMIT}|(?=L|\Z)))"
_BOUND = rf"{_VALUE}[<>=][vf](?:[<>=]{_VALUE})?+|[vf](?:[<>=]{_VALUE}|f)"


def _match(pattern: str, tokens: Tokens, start: int, stop: int) -> int:
    """Where the pattern ends, or `start` if it does not fit there."""
    match = re.compile(pattern.encode()).match(tokens.kinds, start, stop)
    return match.end() if match else start


def _split(pattern: str, tokens: Tokens, section: Section) -> tuple[Array, int | None]:
    """Where each statement of a section ends, and where the first that does not fit begins."""
    found = re.compile(f"{pattern}|.+".encode()).findall(tokens.kinds, section.start, section.stop)
    stops = section.start + np.cumsum(np.fromiter(map(len, found), np.int64))
    last = section.stop - len(found[-1]) if found else None
    return stops, last if last is not None and _match(pattern, tokens, last, section.stop) < section.stop else None


def _explain_sum(tokens: Tokens, at: int, stop: int, what: str, hint: str | None = None) -> ParseError:
    """Why a sum does not go on at a token."""
    if (inner := _match(f"{_SIGNS}{_OPEN}", tokens, at, stop)) > at:
        return tokens.expected(inner, "`]`, or a term such as `2 x * y` or `x ^ 2`")
    if (after := _match(_SIGN, tokens, at, stop)) > at:
        return tokens.expected(after, "a term")
    return tokens.expected(at, what, hint)


def _explain_row(tokens: Tokens, start: int, stop: int) -> ParseError:
    at = _match(rf"{_HEAD}(?:{_VALUE}[<>=])?{_SUM}", tokens, start, stop)
    if (limit := _match(f"[<>=]{_VALUE}", tokens, at, stop)) > at:
        return tokens.expected(limit, "the end of the row", "a row ends with one number, and decimals take a point")
    if (relation := _match(f"[<>=]{_SIGNS}", tokens, at, stop)) > at:
        return tokens.expected(relation, "a number", "a row has its variables on the left, and one number on the right")
    hint = "products go in brackets, as in `[ 2 x * y ]`"
    return _explain_sum(tokens, at, stop, "`+`, `-`, `<=`, `>=` or `=`", hint)


def _refuse_first(tokens: Tokens, faults: Array, message: str) -> None:
    if len(faults):
        raise tokens.error(int(faults[0]), message)


def _read_numbers(tokens: Tokens, at: Array) -> Array:
    """With their signs."""
    values = tokens.values(at)
    for token in at[values >= FLOAT64_EXACT].tolist():
        if tokens.codes[token] in b"nN" and is_lost_in_float64(text := tokens.text(token), float(text)):
            raise LimitError(LOST_NUMBER, tokens.place(token))
    return np.asarray(values * tokens.signs(at))


def read_rows(tokens: Tokens, sections: Sequence[Section], column_of: Array) -> tuple[Rows, Terms]:
    """`column_of` gives the column for each of `tokens.texts`."""
    objective = sections[0]
    if (end := _match(f"L?{_SUM}", tokens, objective.start, objective.stop)) < objective.stop:
        raise _explain_sum(tokens, end, objective.stop, "`+`, `-` or `Subject To`")
    spans = [np.array([[objective.start], [objective.stop]])]
    for section in (each for each in sections if each.kind == "rows"):
        ends, fault = _split(_ROW, tokens, section)
        if fault is not None:
            raise _explain_row(tokens, fault, section.stop)
        spans.append(np.array([np.append(section.start, ends)[:-1], ends]))
    starts, stops = np.concatenate(spans, axis=1)

    has_label = (tokens.codes[starts] == ord("L")) & (starts < stops)
    labels = enumerate(np.where(has_label, tokens.ids[starts], -1).tolist())
    names = [tokens.texts[text][:-1] if text >= 0 else f"R{k}" if k else "objective" for k, text in labels]
    rows = Rows(names, tokens.lines(np.minimum(starts, stops - 1)))
    starts = starts + has_label
    starts[1:] += 4 * _read_indicators(tokens, rows, starts[1:], stops[1:], column_of)
    _read_limits(tokens, rows, starts, stops)
    return rows, _read_terms(tokens, rows, starts, stops, column_of)


def _read_indicators(tokens: Tokens, rows: Rows, starts: Array, stops: Array, column_of: Array) -> Array:
    """Which constraints begin with the four tokens of `b = 1 ->`."""
    arrows = np.minimum(starts + 3, stops - 1)
    has_arrow = tokens.mark("AE")[arrows]
    which, arrows = np.flatnonzero(has_arrow) + 1, arrows[has_arrow]
    values = tokens.values(arrows - 1)
    _refuse_first(tokens, arrows[(values != 0) & (values != 1)] - 1, "an indicator must be compared with 0 or 1")
    rows.indicator[which], rows.indicator_value[which] = column_of[tokens.ids[arrows - 3]], values
    rows.is_equivalence[which] = tokens.codes[arrows] == ord("E")
    return np.asarray(has_arrow)


def _read_limits(tokens: Tokens, rows: Rows, starts: Array, stops: Array) -> None:
    """Narrows `starts` and `stops` to each row's sum."""
    relations = np.flatnonzero(tokens.mark("<>="))
    owners = np.searchsorted(starts, relations, side="right") - 1
    is_own = relations < stops[owners]
    relations, owners = relations[is_own], owners[is_own]
    after = tokens.skip_signs(relations + 1)
    is_last = (after == stops[owners] - 1) & tokens.mark("NI")[after]
    at = np.where(is_last, after, relations - 1)
    values = _read_numbers(tokens, at)
    sides = _find_sides(tokens, relations, is_last, at, values)
    for limits, is_set in zip((rows.lo, rows.hi), sides, strict=True):
        limits[owners[is_set]] = values[is_set]
        _refuse_first(
            tokens, at[is_set][1:][np.diff(owners[is_set]) == 0], "a range takes one lower limit and one upper"
        )
    starts[owners[~is_last]], stops[owners[is_last]] = relations[~is_last] + 1, relations[is_last]


def _find_sides(tokens: Tokens, relations: Array, is_after: Array, at: Array, values: Array) -> tuple[Array, Array]:
    """Whether each value is a lower limit, and whether it is an upper one. It stands after its relation, or before."""
    codes = tokens.codes[relations]
    is_lower, is_upper = (codes != np.where(is_after, ord(a), ord(b)) for a, b in ("<>", "><"))
    is_unmet = (is_lower & (values == np.inf)) | (is_upper & (values == -np.inf))
    _refuse_first(tokens, at[is_unmet], "no value meets this infinite limit")
    return is_lower, is_upper


def _read_terms(tokens: Tokens, rows: Rows, starts: Array, stops: Array, column_of: Array) -> Terms:
    codes, is_inside = tokens.codes, np.zeros(len(tokens.codes), bool)
    is_inside[runs(starts, stops - starts)] = True
    is_name, is_number = tokens.mark(NAMES) & is_inside, tokens.mark("nN") & is_inside

    def find_owners(at: Array) -> Array:
        return np.searchsorted(starts, at, side="right") - 1

    names = np.flatnonzero(is_name)
    is_starred = codes[names - 1] == ord("*")
    is_first = ~(is_starred & is_name[names - 2])  # and not the second factor of a product
    names, factors = names[is_first], (names - 1 - is_starred)[is_first]
    has_factor = is_number[factors]
    coefficients = np.empty(len(names))
    coefficients[has_factor] = _read_numbers(tokens, factors[has_factor])
    coefficients[~has_factor] = tokens.signs(names[~has_factor])

    left, right = column_of[tokens.ids[names]], np.full(len(names), NO_COLUMN)
    if len(products := np.flatnonzero(tokens.mark("*^")[names + 1])):
        last, is_square = names[products] + 2, codes[names[products] + 1] == ord("^")
        _refuse_first(tokens, last[is_square & (tokens.values(last) != 2)], "expected `]`, or a term such as `x ^ 2`")
        right[products] = np.where(is_square, left[products], column_of[tokens.ids[last]])
        opens, closes = (np.flatnonzero(is_inside & (codes == ord(each))) for each in "[]")
        is_divided = codes[closes + 1] == ord("/")
        for close in closes[~is_divided & (find_owners(closes) == OBJECTIVE)][:1]:
            raise tokens.expected(close + 1, "`/ 2`", "in the objective, products are written `[ ... ] / 2`")
        divisors = np.ones(len(closes))
        divisors[is_divided] = _read_numbers(tokens, closes[is_divided] + 2)
        _refuse_first(tokens, closes[divisors < 1] + 2, "a bracket must be divided by a number of at least 1")
        coefficients[products] /= (divisors * tokens.signs(opens))[np.searchsorted(closes, last)]

    is_number[factors[has_factor]] = False
    constants = np.flatnonzero(is_number)
    constants = constants[~tokens.mark("^/")[constants - 1]]
    rows.constant += np.bincount(find_owners(constants), _read_numbers(tokens, constants), len(starts))
    return Terms(find_owners(names), left, right, coefficients)


def read_bounds(tokens: Tokens, section: Section, columns: Columns, column_of: Array) -> None:
    """Of two bounds on one side, the later stands."""
    stops, fault = _split(_BOUND, tokens, section)
    if fault is not None:
        end = _match(rf"(?:{_VALUE}[<>=])?(?:[vf](?:[<>=]{_SIGNS})?)?", tokens, fault, section.stop)
        raise tokens.expected(end, "a bound, such as `0 <= x <= 5`, `x >= 1` or `x free`")
    is_name, free = tokens.mark(NAMES), stops[tokens.codes[stops - 1] == ord("f")] - 2
    free = free[is_name[free]]
    relations = section.start + np.flatnonzero(tokens.mark("<>=")[section.start : section.stop])
    is_after = is_name[relations - 1]
    at = np.where(is_after, tokens.skip_signs(relations + 1), relations - 1)
    values, names = tokens.values(at) * tokens.signs(at), np.where(is_after, relations - 1, relations + 1)
    sides = _find_sides(tokens, relations, is_after, at, values)
    for ends, is_set, none in zip((columns.lo, columns.hi), sides, (-np.inf, np.inf), strict=True):
        named, bounds = np.append(names[is_set], free), np.append(values[is_set], np.full(len(free), none))
        order = np.argsort(named, kind="stable")
        ends[column_of[tokens.ids[named[order]]]] = bounds[order]
