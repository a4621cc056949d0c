"""The syntax tree. Every node has a token, `at`, where its errors point."""

from dataclasses import dataclass
from typing import Any

from lark import Token


@dataclass(slots=True, eq=False)
class Node:
    at: Token


@dataclass(slots=True, eq=False)
class Literal(Node):
    value: Any  # a number, a list of numbers, a string or `...`


@dataclass(slots=True, eq=False)
class Name(Node):
    name: str


@dataclass(slots=True, eq=False)
class Array(Node):
    items: list[Node]


@dataclass(slots=True, eq=False)
class Several(Node):
    """Values with commas between them, which need not have one shape."""

    items: list[Node]


@dataclass(slots=True, eq=False)
class Loop(Node):
    """`for target in source`, of a statement or a comprehension."""

    target: Node
    source: Node


@dataclass(slots=True, eq=False)
class Comprehension(Node):
    item: Node
    clauses: list[Node]  # loops and conditions, outermost first


@dataclass(slots=True, eq=False)
class Chain(Node):
    """Operators of one precedence, applied from left to right."""

    first: Node
    rest: list[tuple[Token, Node]]


class Comparison(Chain):
    __slots__ = ()


class Logic(Chain):
    __slots__ = ()


@dataclass(slots=True, eq=False)
class Prefix(Node):
    operand: Node


@dataclass(slots=True, eq=False)
class Slice(Node):
    parts: list[Node | None]  # start, stop and step


@dataclass(slots=True, eq=False)
class Index(Node):
    array: Node
    keys: list[Node]


@dataclass(slots=True, eq=False)
class Attribute(Node):
    array: Node


@dataclass(slots=True, eq=False)
class Call(Node):
    name: str
    arguments: list[Node]
    keywords: dict[str, Node]


@dataclass(slots=True, eq=False)
class Const(Node):
    name: str
    value: Node


@dataclass(slots=True, eq=False)
class Var(Node):
    name: str
    type: Call
    shape: list[Node]


@dataclass(slots=True, eq=False)
class Assign(Node):
    target: Node
    value: Node


@dataclass(slots=True, eq=False)
class Cell(Node):
    name: str
    parameters: list[str]
    body: list[Node]


@dataclass(slots=True, eq=False)
class Return(Node):
    value: Node


@dataclass(slots=True, eq=False)
class For(Node):
    loop: Loop
    body: list[Node]


@dataclass(slots=True, eq=False)
class If(Node):
    branches: list[tuple[Node, list[Node]]]
    otherwise: list[Node]


@dataclass(slots=True, eq=False)
class Require(Node):
    """With a cost, a `prefer`."""

    name: str | None
    condition: Node
    cost: Node | None


@dataclass(slots=True, eq=False)
class Objective(Node):
    value: Node


@dataclass(slots=True, eq=False)
class Output(Node):
    name: str
    value: Node | None
