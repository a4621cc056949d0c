"""A program's text, and places in it."""

from lark import Token

from isingc.errors import IsingcError, Location


class Source:
    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.lines = self.text.split("\n")

    def place(self, token: Token, cell: str = "") -> Location:
        line = token.line or 1
        return tuple.__new__(Location, (self.file, line, token.column, self.lines[line - 1], cell))


class Refusal(Exception):
    """An error at a token, from a stage that does not know the token's file."""

    def __init__(self, token: Token, error: IsingcError) -> None:
        self.token = token
        self.error = error
