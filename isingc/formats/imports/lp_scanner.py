"""A place in an LP file's text, and the words and numbers that can stand there."""

import bisect
import re
from decimal import Decimal
from fractions import Fraction

from isingc.errors import LimitError, Location, ParseError
from isingc.limits import MAX_NUMBER_BITS

NUMBER = r"(?>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
_STOPS = r"\s+\-*^<>=:\[\]"
NAME = rf"(?>[^{_STOPS}\d.,;/](?:[^{_STOPS}]+|\[[^\s\[\]]*\])*)"  # Gurobi writes names such as x[1,2]

# PuLP and GLPK write `\* ... *\`, always on one line.
_COMMENT = re.compile(r"\\.*")
_SPACE = re.compile(r"\s*")
_WORD = re.compile(r"\S{1,40}")
_MAX_DIGITS = MAX_NUMBER_BITS // 8


class Scanner:
    """Reads `text[at:stop]`, from which the comments are gone."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.text = _COMMENT.sub("", text)
        self.at, self.stop = 0, len(self.text)
        self._line_ends = [match.start() for match in re.finditer("\n", self.text)]
        self._numbers: dict[tuple[str | None, str | None, int | Fraction], int | Fraction] = {}

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.at, self.stop)
        if match:
            self.at = match.end()
        return match

    def need(self, pattern: re.Pattern[str], what: str, hint: str | None = None) -> re.Match[str]:
        match = self.take(pattern)
        if not match:
            raise self.expected(what, hint)
        return match

    def has_more(self) -> bool:
        """Skips white space."""
        self.take(_SPACE)
        return self.at < self.stop

    def number(self, signs: str | None, digits: str | None, divisor: int | Fraction = 1) -> int | Fraction:
        """Exactly as written. With no digits it is 1."""
        key = signs, digits, divisor
        if key not in self._numbers:
            mantissa, _, exponent = (digits or "1").lower().partition("e")
            if len(mantissa) > _MAX_DIGITS or len(exponent) > 8 or abs(int(exponent or 0)) > 308:
                raise LimitError("this number is too long, or outside the range of float64", self.place(self.at))
            top, bottom = Decimal(digits or 1).as_integer_ratio()
            value = Fraction(-top if (signs or "").count("-") % 2 else top, bottom * divisor)
            self._numbers[key] = value.numerator if value.denominator == 1 else value
        return self._numbers[key]

    def line(self, at: int) -> int:
        return bisect.bisect_left(self._line_ends, at) + 1

    def place(self, at: int) -> Location:
        start, stop = self.text.rfind("\n", 0, at) + 1, self.text.find("\n", at)
        return Location(self.file, self.line(at), at - start + 1, self.text[start : None if stop < 0 else stop])

    def error(self, message: str, hint: str | None = None, at: int | None = None) -> ParseError:
        return ParseError(message, self.place(self.at if at is None else at), hint)

    def expected(self, what: str, hint: str | None = None) -> ParseError:
        word = _WORD.search(self.text, self.at)
        if not word:
            return self.error(f"expected {what}, but the file ends", hint)
        return self.error(f"expected {what}, not `{word[0]}`", hint, word.start())
