"""From text to a syntax tree."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, UnexpectedInput
from lark.lark import PostLex

from isingc.errors import LimitError, ParseError
from isingc.limits import MAX_NESTING
from isingc.syntax.builder import Builder
from isingc.syntax.diagnosis import diagnose
from isingc.syntax.source import Refusal, Source
from isingc.syntax.tree import Node

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_BRACKETS = {"LPAR", "RPAR", "LSQB", "RSQB", "LBRACE", "RBRACE"}
_OPENS_A_STATEMENT = {"CONST", "VAR", "CELL", "RETURN", "REQUIRE", "PREFER", "MINIMIZE", "MAXIMIZE", "OUTPUT"}


class _Layout(PostLex):
    """Matches brackets, and drops the line ends that end no statement."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        opened: list[Token] = []
        end: Token | None = None  # held back until the next token shows whether it counts
        for token in stream:
            kind = token.type
            if kind == "_END" and token.value == "\n":
                end = end or token
                continue
            if end is not None:
                if not opened or opened[-1] == "{":
                    if kind != "ELSE":
                        yield end
                elif kind in _OPENS_A_STATEMENT:
                    raise _never_closed(opened[-1])
                end = None
            if kind in _BRACKETS:
                _match(token, opened)
            yield token
        if opened:
            raise _never_closed(opened[-1])


def _match(bracket: Token, opened: list[Token]) -> None:
    if bracket in _CLOSERS:
        opened.append(bracket)
        if len(opened) > MAX_NESTING:
            problem = f"brackets and blocks may be nested at most {MAX_NESTING} deep"
            raise Refusal(bracket, LimitError(problem, hint="give the inner parts names"))
    elif not opened:
        raise Refusal(bracket, ParseError(f"this `{bracket}` closes nothing"))
    elif _CLOSERS[opener := opened.pop()] != bracket:
        problem = f"expected `{_CLOSERS[opener]}`, to close the `{opener}` of line {opener.line}, but found `{bracket}`"
        raise Refusal(bracket, ParseError(problem))


def _never_closed(bracket: Token) -> Refusal:
    return Refusal(bracket, ParseError(f"this `{bracket}` is never closed", hint=f"add a `{_CLOSERS[bracket]}`"))


@cache
def _lark() -> Lark:
    grammar = files("isingc").joinpath("isingc.lark").read_text(encoding="utf-8")
    starts = ["program", "lone_expression"]
    return Lark(grammar, parser="lalr", lexer="basic", start=starts, postlex=_Layout(), transformer=Builder())


def _parse(source: Source, start: str) -> Any:
    try:
        return _lark().parse(source.text, start)
    except Refusal as refusal:
        refusal.error.loc = source.place(refusal.token)
        raise refusal.error from None
    except UnexpectedInput as error:
        raise diagnose(error, source) from None


def parse_program(source: Source) -> list[Node]:
    statements: list[Node] = _parse(source, "program")
    return statements


def parse_expression(source: Source) -> Node:
    expression: Node = _parse(source, "lone_expression")
    return expression
