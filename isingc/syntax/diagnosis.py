"""Syntax errors in the user's terms."""

import re

from lark import Token, UnexpectedInput, UnexpectedToken

from isingc.errors import Location, ParseError
from isingc.syntax.source import Source

_LOGIC = "logic is written `and`, `or`, `not` and `xor(a, b)`"
_STRAY_HINTS = {
    "&": _LOGIC,
    "|": _LOGIC,
    "~": _LOGIC,
    "!": _LOGIC,
    "^": "a power is `a ** b`, and exclusive or is `xor(a, b)`",
    "\\": "to go on in the next line, put the expression in ( )",
    "?": "use `where(condition, a, b)`",
    '"': "close the string on the same line",
    "'": "close the string on the same line; a transpose is `x.T`",
    "\0": "save the file as UTF-8",
}

# What is missing, by the first of these tokens that would have fitted.
_WANTED = {
    "NUMBER": "a value",
    "NAME": "a name",
    "LBRACE": "`{`",
    "IN": "`in`",
    "RPAR": "`)` or `,`",
    "RSQB": "`]` or `,`",
    "_END": "the end of the line",
    "$END": "the end of the line",
    "COLON": "`:`",
    "EQUAL": "`=`",
    "ELSE": "`else` and a cost",
    "LPAR": "`(`",
}

# Habits from other languages: a pattern for the line, with ¦ at the error, and the way to write it here.
_HABITS = {
    r"^\s*(def|fn|function) ¦": "a reusable block is `cell f(a, b) { ... }`",
    r"\belif\b": "write `else if`",
    r"^\s*while\b": "loops are unrolled, so they need a count: `for i in range(n) { ... }`",
    r"^\s*(minimise|maximise|min|max) ¦": "an objective begins with `minimize` or `maximize`",
    r"^\s*(for|if|cell|else|\})\b.*¦\s*(:|$)": "a block goes in `{ }`, with the `{` on this line",
    r"^\s*var\b[^:]*¦": "declare an unknown as in `var x: bit[8]` or `var n: int(0, 9)`",
    r"^\s*var\b.*\]\s*¦\[": "a shape goes in one pair of brackets, as in `bit[3, 4]`",
    r"[-=]¦>": "a implies b is `not a or b`",
    r"^(?!.*\bfor\b).*¦(not\s+)?in\b": "to test membership, write `any(x == [1, 2])`",
    r"^\s*prefer\b(?!.*\belse\b)": "write `prefer condition else cost`",
    r"¦[^\w\x00-\x7f]": "write operators and quotation marks in plain ASCII",
    r"¦//": "a comment begins with `#`",
    r"\.\w+\s*¦\(": "there are no methods: write `sum(x)` for `x.sum()`",
    r"^\s*(require|prefer|if)\b.*¦=": "equality is `==`",
    r"\S\s*¦if\b": "choose between values with `where(condition, a, b)`",
    r"[-+*/@,=<>]\s*¦\s*(#|$)": "to go on in the next line, put the expression in ( )",
    r"^\s*¦[*/@<>]|^\s*¦(and|or)\b": "to go on from the line above, put the expression in ( )",
    r"\d\s*¦[\w(]": "write `*` to multiply, and commas between items",
}


def diagnose(error: UnexpectedInput, source: Source) -> ParseError:
    if not isinstance(error, UnexpectedToken):
        stray = source.text[error.pos_in_stream or 0]
        place = Location(source.file, error.line, error.column, source.lines[error.line - 1])
        shown = f"`{stray}`" if stray.isprintable() else f"the character {stray!r}"
        return ParseError(f"{shown} has no meaning here", place, _STRAY_HINTS.get(stray))
    token: Token = error.token
    place = source.place(token)
    if token.type == "$END":  # it has the place of the last real token
        line = token.end_line or 1
        place = Location(source.file, line, token.end_column or 1, source.lines[line - 1])
    fitting = error.accepts or error.expected
    wanted = "a statement" if "REQUIRE" in fitting else next((_WANTED[t] for t in _WANTED if t in fitting), "more")
    found = "the end of the line" if token in ("", "\n") else f"`{token[:30].splitlines()[0]}`"
    marked = f"{place.source[: place.column - 1][-200:]}¦{place.source[place.column - 1 :][:200]}"
    hint = next((hint for pattern, hint in _HABITS.items() if re.search(pattern, marked)), None)
    if "NAME" in fitting and "REQUIRE" not in fitting and token.type != "NAME" and token.isalpha():
        hint = f"`{token}` is a keyword, so it cannot be a name"
    return ParseError(f"expected {wanted}, but found {found}", place, hint)
