"""Places in a user's program, and the errors that point at them."""

import linecache
from typing import NamedTuple


class Location(NamedTuple):
    """Where something was written. Lines and columns count from 1; column 0 means unknown."""

    file: str
    line: int
    column: int = 0
    text: str | None = None  # None: look it up in `file` when it is needed
    cell: str = ""  # the innermost cell that was running

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.column else f"{self.file}:{self.line}"

    @property
    def source(self) -> str:
        """The text of the line, or nothing if its file is gone."""
        return linecache.getline(self.file, self.line).rstrip() if self.text is None else self.text

    def excerpt(self, width: int = 100) -> str:
        """The line, cut to `width` around the column, with a caret under the column."""
        start = max(0, self.column - width // 2) if len(self.source) > width else 0
        shown = self.source[start : start + width].replace("\t", " ")
        if not shown.strip():
            return ""
        caret = f"\n    {' ' * (self.column - 1 - start)}^" if self.column else ""
        return f"\n    {shown}{caret}"


class IsingcError(Exception):
    """The root of every error that isingc raises on purpose."""

    def __init__(self, message: str, loc: Location | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.loc = loc
        self.hint = hint

    def __str__(self) -> str:
        text = f"{self.loc}: {self.message}{self.loc.excerpt()}" if self.loc else self.message
        return f"{text}\nhint: {self.hint}" if self.hint else text


class InputError(IsingcError):
    """A file, an option or an argument cannot be used as it is."""


class ParseError(InputError):
    """The text is not a program."""


class ModelError(IsingcError):
    """The program has no meaning: a wrong shape, an index out of range, an undefined value."""


class PrecisionError(IsingcError):
    """The program cannot be encoded exactly, or not within float64 biases."""


class LimitError(IsingcError):
    """The input is past one of the stated limits."""


class InfeasibleError(IsingcError):
    """No assignment satisfies the program's requirements."""


class EmbeddingError(IsingcError):
    """The model does not fit the chip."""
