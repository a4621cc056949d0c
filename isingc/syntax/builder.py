"""Builds the syntax tree as the parser goes: one method for each rule of the grammar."""

import unicodedata
from typing import Any

from lark import Token, Transformer

from isingc.errors import LimitError, ParseError
from isingc.syntax import tree
from isingc.syntax.numerals import Number, number
from isingc.syntax.source import Refusal
from isingc.syntax.tree import Node

Parts = list[Any]
Arguments = tuple[list[Node], dict[str, Node]]


def _name(token: Token) -> str:
    """Composed, so that an accent means the same however an editor stores it."""
    name: str = token.value
    if name.isascii():
        return name
    if not name.isidentifier():
        stray = next(name[end - 1] for end in range(1, len(name) + 1) if not name[:end].isidentifier())
        problem = f"`{stray}` ({unicodedata.name(stray, 'a control character').lower()}) has no meaning here"
        raise Refusal(token, ParseError(problem, hint="write operators and quotation marks in plain ASCII"))
    return unicodedata.normalize("NFC", name)


def _numbers(token: Token, text: str) -> list[Number]:
    try:
        return [number(item) for item in text.replace(",", " ").split()]
    except LimitError as error:
        raise Refusal(token, error) from None


def _links(parts: Parts) -> tuple[Token, Node, list[tuple[Token, Node]]]:
    return parts[0].at, parts[0], list(zip(parts[1::2], parts[2::2], strict=True))


def _target(node: Node) -> Node:
    array = node
    while isinstance(array, tree.Index):
        array = array.array
    if isinstance(node, tree.Several):
        for item in node.items:
            _target(item)
    elif not isinstance(array, tree.Name):
        hint = "to constrain a value, write `require a == b`"
        raise Refusal(node.at, ParseError("only a name, or an element of one, can be assigned to", hint=hint))
    return node


def _distinct(tokens: list[Token]) -> list[str]:
    names: dict[str, None] = {}
    for token in tokens:
        if _name(token) in names:
            raise Refusal(token, ParseError(f"`{token}` is given twice"))
        names[_name(token)] = None
    return list(names)


class Builder(Transformer[Token, Any]):
    def program(self, statements: Parts) -> Parts:
        return statements

    block = program

    def lone_expression(self, parts: Parts) -> Any:
        return parts[0]

    filter = lone_expression

    def const(self, parts: Parts) -> Node:
        return tree.Const(parts[0], _name(parts[0]), parts[1])

    def var(self, parts: Parts) -> Node:
        name, kind, arguments, subscript = parts
        declared = tree.Call(kind, _name(kind), *(arguments or ([], {})))
        return tree.Var(name, _name(name), declared, subscript or [])

    def assignment(self, parts: Parts) -> Node:
        return tree.Assign(parts[0].at, _target(parts[0]), parts[2])

    def update(self, parts: Parts) -> Node:
        target, token, value = parts
        operator = token.update(value=token[0])
        return tree.Assign(target.at, _target(target), tree.Chain(token, target, [(operator, value)]))

    def call_statement(self, parts: Parts) -> Node:
        if not isinstance(parts[0], tree.Call):
            hint = "begin the line with `require`, `minimize` or `name =`; to go on from the line above, use ( )"
            raise Refusal(parts[0].at, ParseError("this value is not used", hint=hint))
        return parts[0]

    def cell(self, parts: Parts) -> Node:
        name, *parameters, body = parts
        return tree.Cell(name, _name(name), _distinct(parameters), body)

    def return_(self, parts: Parts) -> Node:
        return tree.Return(*parts)

    def for_(self, parts: Parts) -> Node:
        return tree.For(parts[0].at, *parts)

    def loop(self, parts: Parts) -> Node:
        return tree.Loop(parts[0], parts[1], parts[3])

    def if_(self, parts: Parts) -> Node:
        *branches, otherwise = parts
        return tree.If(branches[0][0], [(condition, body) for _, condition, body in branches], otherwise or [])

    branch = program

    def require(self, parts: Parts) -> Node:
        return tree.Require(parts[0], parts[1], parts[2], None)

    def prefer(self, parts: Parts) -> Node:
        return tree.Require(parts[0], parts[1], parts[2], parts[4])

    def label(self, parts: Parts) -> str:
        return _name(parts[0])

    def objective(self, parts: Parts) -> Node:
        return tree.Objective(*parts)

    def output(self, parts: Parts) -> Node:
        return tree.Output(parts[0], _name(parts[0]), parts[1])

    def several(self, items: Parts) -> Node:
        return tree.Several(items[0].at, items)

    def disjunction(self, parts: Parts) -> Node:
        return tree.Logic(*_links(parts))

    conjunction = disjunction

    def comparison(self, parts: Parts) -> Node:
        return tree.Comparison(*_links(parts))

    def sum(self, parts: Parts) -> Node:
        return tree.Chain(*_links(parts))

    product = power = sum

    def prefix(self, parts: Parts) -> Node:
        return tree.Prefix(*parts)

    def name(self, parts: Parts) -> Node:
        return tree.Name(parts[0], _name(parts[0]))

    def number(self, parts: Parts) -> Node:
        return tree.Literal(parts[0], _numbers(parts[0], parts[0])[0])

    def numbers(self, parts: Parts) -> Node:
        return tree.Literal(parts[0], _numbers(parts[0], parts[0][1:-1]))

    def string(self, parts: Parts) -> Node:
        return tree.Literal(parts[0], parts[0][1:-1])

    def ellipsis(self, parts: Parts) -> Node:
        return tree.Literal(parts[0], ...)

    def array(self, parts: Parts) -> Node:
        return tree.Array(parts[0], parts[1:])

    def comprehension(self, parts: Parts) -> Node:
        return tree.Comprehension(parts[0].at, parts[0], parts[1:])

    def index(self, parts: Parts) -> Node:
        array, keys = parts
        return tree.Index(array.at, array, keys)

    def subscript(self, parts: Parts) -> list[Node]:
        return parts[1:]

    def number_subscript(self, parts: Parts) -> list[Node]:
        return [tree.Literal(parts[0], value) for value in _numbers(parts[0], parts[0][1:-1])]

    def slice(self, parts: Parts) -> Node:
        start, colon, stop, *rest = parts
        return tree.Slice(colon, [start, stop, rest[-1]])

    def attribute(self, parts: Parts) -> Node:
        return tree.Attribute(parts[1], parts[0])

    def call(self, parts: Parts) -> Node:
        return tree.Call(parts[0], _name(parts[0]), *parts[1])

    def keyword(self, parts: Parts) -> Parts:
        return parts

    def arguments(self, parts: Parts) -> Arguments:
        count = sum(isinstance(part, Node) for part in parts)
        for part in parts[count:]:
            if isinstance(part, Node):
                raise Refusal(part.at, ParseError("an argument without a name cannot follow one with a name"))
        names = _distinct([name for name, _ in parts[count:]])
        return parts[:count], {name: value for name, (_, value) in zip(names, parts[count:], strict=True)}
