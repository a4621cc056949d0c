"""An LP file as an array of tokens.

`kinds` has one letter for each token, so a regular expression over it is a grammar, and NumPy can then pick out all
the terms at once. No Python code runs for each token, and each distinct word is taken apart only once.

| Letter | Token |
|---|---|
| `v`, `f` | A name; the name `free` |
| `n`, `i` | A number; `inf` or `infinity` |
| `N`, `I` | A number or `inf` that could end a row: the last on its line, or one before a label |
| `L` | A label, with its colon |
| `<`, `>`, `=` | A relation, however it is spelt |
| `A`, `E` | `->` and `<->` |
| `+-*^/[]:` | Themselves |
"""

import re
from collections import defaultdict
from functools import cached_property
from itertools import count

import numpy as np

from isingc.circuit.affine import runs
from isingc.errors import Location, ParseError
from isingc.ir.numbers import Array

NUMBER = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_STOPS = r"\s+\-*^<>=:\[\]"
_SUBSCRIPT = r"\[[^\s\[\]]*+\]"  # Gurobi writes names such as x[1,2]
_NAME = rf"[^{_STOPS}\d.,;/\\](?:[^{_STOPS}]++|{_SUBSCRIPT})*+"
_LABEL = rf"(?<!\S)(?:[^\s:<>=\[]++|{_SUBSCRIPT}|\[)++:"
_TOKEN = re.compile(rf"{_LABEL}|\n|{_NAME}|{NUMBER}|<->|->|[<>=]=|=[<>]|\S")
_LINE_END = "\\"  # it begins a comment, so no other is left in the text

# A line of the list of distinct words that is more than one token, such as `x+y<=3`.
_COMPOUND = re.compile(rf"\n(?!(?:{NUMBER}|{_NAME}|{_LABEL}|[<>]=|.)\n)(.+)")
_CHUNK = re.compile(r".{0,30000}\S*\s", re.DOTALL)  # so few words that they stay in the processor's cache
_SPECIAL = re.compile(r" (free|inf|infinity)(?= )", re.IGNORECASE | re.ASCII)

_SIGNS = {"<=": "<", "=<": "<", ">=": ">", "=>": ">", "==": "=", "->": "A", "<->": "E", ".": "?", ",": "?", ";": "?"}
_SIGNS |= {each: each for each in "+-*^/[]:<>=\n\\"}


class _Vocabulary(defaultdict[str, int]):
    """Numbers texts in the order in which they come."""

    def __init__(self) -> None:
        super().__init__(count().__next__)

    def number(self, texts: list[str]) -> Array:
        return np.fromiter(map(self.__getitem__, texts), np.int64, len(texts))

    def tokenise(self, text: str) -> Array:
        """The number of each token, line ends included. Each distinct word is taken apart once."""
        chunks = _CHUNK.findall(f"{text}\n")
        words = np.concatenate([self.number(chunk.replace("\n", f" {_LINE_END} ").split()) for chunk in chunks])
        if not (compounds := _COMPOUND.findall("\n".join(["", *self, ""]))):
            return words
        which, known = self.number(compounds), len(self)
        pieces = self.number(_TOKEN.findall("\n".join([*compounds, ""])))
        stops = np.flatnonzero(pieces == self["\n"])
        firsts, lengths = np.arange(known), np.ones(known, np.int64)
        lengths[which] = np.diff(stops, prepend=-1) - 1
        firsts[which] = known + stops - lengths[which]
        return np.append(np.arange(known), pieces)[runs(firsts[words], lengths[words])]

    def find_kinds(self) -> Array:
        """The letter for each text that is a token."""
        listed = " ".join(["", *self, ""])
        letters = np.frombuffer(listed.encode(), np.uint8)
        spaces = np.flatnonzero(letters == ord(" "))
        kinds = np.full(len(self), ord("v"), np.uint8)
        kinds[np.isin(letters[spaces[:-1] + 1], list(b"0123456789."))] = ord("n")
        kinds[letters[spaces[1:] - 1] == ord(":")] = ord("L")
        for text, kind in (_SIGNS | {word: word[0].lower() for word in _SPECIAL.findall(listed)}).items():
            if text in self:
                kinds[self[text]] = ord(kind)
        return kinds


class Tokens:
    def __init__(self, text: str, file: str) -> None:
        self.file = file
        text = re.sub(r"\\.*", "", text) if "\\" in text else text  # PuLP and GLPK keep `\* ... *\` on one line
        self._text = re.sub(r"(?<![^\S\n])[^\S\n]++:", ":", text) if re.search(r":(?<=\s:)", text) else text
        vocabulary = _Vocabulary()
        ids = vocabulary.tokenise(self._text)
        self.texts, kinds = list(vocabulary), vocabulary.find_kinds()
        is_end = kinds[ids] == ord(_LINE_END)
        ends = np.flatnonzero(is_end)
        self.line_stops = ends - np.arange(len(ends))  # for each line, the first token after it
        self.ids = ids[~is_end]  # for each token, which of `texts` it is
        # Two more letters, so that looking ahead of the last token or behind the first finds something.
        self.codes = np.append(kinds[self.ids], np.frombuffer(b"$$", np.uint8))
        last = np.concatenate([self.line_stops, np.flatnonzero(self.codes == ord("L"))]) - 1
        for inner, final in "nN", "iI":
            self.codes[last[self.codes[last] == ord(inner)]] = ord(final)
        self.kinds = self.codes.tobytes()
        self._values = np.where(kinds == ord("i"), np.inf, np.nan)
        numerals = np.flatnonzero((kinds == ord("n")) & (np.bincount(ids, minlength=len(kinds)) > 0))
        self._values[numerals] = np.array([self.texts[k] for k in numerals.tolist()], float)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def source_lines(self) -> list[str]:
        """Without their comments."""
        return self._text.split("\n")

    def mark(self, letters: str) -> Array:
        """For each token, whether it is of one of these kinds."""
        return np.frombuffer(self.kinds.translate(bytes(chr(code) in letters for code in range(256))), bool)

    def text(self, at: int) -> str:
        return self.texts[int(self.ids[at])]

    def values(self, at: Array) -> Array:
        return np.asarray(self._values[self.ids[at]])

    def signs(self, at: Array) -> Array:
        """The product of the run of signs before each token."""
        signs, left, before = np.ones(len(at)), np.arange(len(at)), at - 1
        while len(left):
            codes = self.codes[before]
            signs[left[codes == ord("-")]] *= -1
            is_sign = (codes == ord("-")) | (codes == ord("+"))
            left, before = left[is_sign], before[is_sign] - 1
        return signs

    def skip_signs(self, at: Array) -> Array:
        """The first token at or after each that is not a sign."""
        is_sign = self.mark("+-")
        while (waiting := is_sign[at]).any():
            at = at + waiting
        return at

    def lines(self, at: Array | int) -> Array:
        return np.asarray(np.searchsorted(self.line_stops, at, side="right") + 1)

    def place(self, at: int) -> Location:
        """Of a token, or of the end of the last one."""
        if not len(self):
            return Location(self.file, 1, 1, "")
        line = int(self.lines(min(at, len(self) - 1)))
        text, first = self.source_lines[line - 1], self.line_stops[line - 2] if line > 1 else 0
        starts = [*(match.start() for match in _TOKEN.finditer(text)), len(text.rstrip())]
        return Location(self.file, line, starts[at - first] + 1, text)

    def error(self, at: int, message: str, hint: str | None = None) -> ParseError:
        return ParseError(message, self.place(at), hint)

    def expected(self, at: int, what: str, hint: str | None = None) -> ParseError:
        if at >= len(self):
            return self.error(at, f"expected {what}, but the file ends", hint)
        place = self.place(at)
        return self.error(at, f"expected {what}, not `{place.source[place.column - 1 :].split()[0]:.40}`", hint)


def count_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))
