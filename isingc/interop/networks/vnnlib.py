"""Reads the text of a VNN-LIB property, in version 1 or 2: its inputs, its outputs and its assertions."""

import functools
import itertools
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lark import Lark, Token, UnexpectedInput

from isingc.errors import InputError, Location, ParseError
from isingc.files import PathLike, read_text
from isingc.ir.op import blamed_on, check_shape

_GRAMMAR = r"""
    start: form*
    form: "(" (ATOM | form)* ")"
    ATOM: /[^\s()\[\];]+(\s*\[[^\]()]*\])?/
    %ignore /\s+|;[^\n]*/
"""
_PASSED_OVER = ("vnnlib-version", "set-logic", "set-info", "set-option", "check-sat", "get-model", "exit")


class Form(NamedTuple):
    """`(head argument ...)`, or a bare name or number, which has no arguments."""

    head: str
    arguments: tuple["Form", ...]
    loc: Location


@dataclass
class Property:
    """The assertions describe a counterexample. Names are in the order of the network's flattened tensors."""

    inputs: dict[str, Location] = field(default_factory=dict)
    outputs: dict[str, Location] = field(default_factory=dict)
    assertions: list[Form] = field(default_factory=list)


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


def read_property(path: PathLike) -> Property:
    text = read_text(path)
    lines = text.split("\n")

    def locate(line: int, column: int) -> Location:
        return Location(str(path), line, column, lines[line - 1])

    def convert(node: Any) -> Form:
        if isinstance(node, Token):
            return Form("".join(node.split()), (), locate(node.line or 1, node.column or 1))
        loc = locate(node.meta.line, node.meta.column)
        if not node.children or not isinstance(node.children[0], Token):
            raise ParseError("a bracket must open with a command or an operator", loc)
        return Form(str(node.children[0]), tuple(map(convert, node.children[1:])), loc)

    try:
        commands = [convert(node) for node in _parser().parse(text).children]
    except UnexpectedInput as error:
        is_cut_short = getattr(getattr(error, "token", None), "type", "") == "$END"
        problem = "the file ends inside a bracket" if is_cut_short else "this is not VNN-LIB: expected `(command ...)`"
        raise ParseError(problem, locate(max(error.line, 1), max(error.column, 1))) from None
    return _collect(commands)


def _collect(commands: list[Form]) -> Property:
    result, numbered = Property(), dict[str, dict[int, Location]](X={}, Y={})
    for command in commands:
        if command.head == "assert" and len(command.arguments) == 1:
            result.assertions.append(command.arguments[0])
        elif command.head == "declare-const":
            found = re.fullmatch(r"([XY])_(0|[1-9][0-9]{0,8})", command.arguments[0].head if command.arguments else "")
            if not found:
                raise ParseError("inputs are named X_0, X_1 and so on, and outputs Y_0, Y_1", command.loc)
            numbered[found[1]][int(found[2])] = command.loc
        elif command.head == "declare-network":
            _declare_network(command, result)
        elif command.head not in _PASSED_OVER:
            raise ParseError(f"expected `(assert condition)` or a declaration, not this `{command.head}`", command.loc)
    for (letter, places), names in zip(numbered.items(), (result.inputs, result.outputs), strict=True):
        for expected, (number, loc) in enumerate(sorted(places.items())):
            if number != expected:
                raise ParseError(f"`{letter}_{number}` is declared, but `{letter}_{expected}` is not", loc)
            names[f"{letter}_{number}"] = loc
    return result


def _declare_network(command: Form, result: Property) -> None:
    if result.inputs:
        raise InputError("a property of several networks is not supported", command.loc)
    for part in command.arguments[1:]:
        names = {"declare-input": result.inputs, "declare-output": result.outputs}.get(part.head)
        typed = part.arguments[1].head if len(part.arguments) > 1 else ""
        found = re.fullmatch(r"\w+\[((?:[0-9]{1,9},?)*)\]", typed)
        if names is None or not found:
            raise ParseError("expected an input or an output, as in `(declare-input X float32 [1, 5])`", part.loc)
        shape, name = tuple(int(length) for length in found[1].split(",") if length), part.arguments[0].head
        with blamed_on(part.loc):
            check_shape(shape)
        for index in itertools.product(*map(range, shape)):
            names[f"{name}[{','.join(map(str, index))}]" if shape else name] = part.loc
