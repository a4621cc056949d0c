"""Evaluates expressions."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lark import Token

from isingc.errors import ModelError
from isingc.ir.numbers import Array
from isingc.ir.op import Op
from isingc.limits import MAX_LOOP_PASSES
from isingc.model.builtins import const
from isingc.model.checks import check_boolean
from isingc.model.context import current_location, may_be_guarded
from isingc.model.expr import Expr, element_of
from isingc.syntax import tree
from isingc.syntax.budget import Budget
from isingc.syntax.functions import called, functions
from isingc.syntax.numerals import tidy
from isingc.syntax.scope import Scope
from isingc.syntax.source import Source
from isingc.syntax.tree import Node
from isingc.syntax.values import (
    OPERATORS,
    Draft,
    Key,
    Value,
    flat_position,
    folded,
    indexed,
    is_element,
    is_scalar,
    plain,
    plain_data,
    rows,
    stored,
)

_PLAIN = (int, float)


class Evaluator:
    """Before each step that can fail or build an op, it points `current_location` at the step's token."""

    def __init__(self, source: Source, folder: Path) -> None:
        self.source = source
        self.scope = Scope()
        self.budget = Budget()
        self.statement: Token | None = None
        self.repeats = 1  # how often the code now running is sure to run
        self._functions = functions(folder)
        self._bound_reads = 0
        self._data: dict[Op, Array | None] = {}
        self._token: Token | None = None  # the last one pointed at
        self._token_scope = self.scope
        self._evaluators: dict[type[Node], Callable[[Any], Value]] = {
            tree.Literal: lambda node: node.value,
            tree.Name: self._name,
            tree.Array: lambda node: self.values(node.items),
            tree.Several: self._several,
            tree.Comprehension: self._comprehension,
            tree.Chain: self._chain,
            tree.Logic: lambda node: _guarding(self._chain, node),
            tree.Comparison: self._comparison,
            tree.Prefix: self._prefix,
            tree.Slice: lambda node: slice(*(part and self.value(part) for part in node.parts)),
            tree.Index: self._index,
            tree.Attribute: self._attribute,
            tree.Call: self._call_for_value,
        }

    def point_at(self, token: Token) -> None:
        """Makes the token the place of the ops and errors that follow."""
        if token is not self._token or self.scope is not self._token_scope:
            self._token, self._token_scope = token, self.scope
            current_location.set(self.source.place(token, self.scope.cell))

    def value(self, node: Node) -> Value:
        return self._evaluators[type(node)](node)

    def values(self, nodes: Sequence[Node]) -> list[Value]:
        evaluators = self._evaluators
        return [evaluators[type(node)](node) for node in nodes]

    def counted(self, value: Value) -> Value:
        if type(value) is Expr and not value.is_deferred:
            self.budget.operation(value.size)
        return value

    def holds(self, node: Node) -> bool:
        """A constant condition. `and` and `or` stop early here, so that `i > 0 and a[i - 1]` is safe."""
        if not isinstance(node, tree.Logic):
            return self._truth(node, is_operand=False)
        operands = [node.first, *(operand for _, operand in node.rest)]
        truths = (self.holds(each) if type(each) is tree.Logic else self._truth(each, True) for each in operands)
        return all(truths) if node.rest[0][0] == "and" else any(truths)

    def _truth(self, node: Node, is_operand: bool) -> bool:
        value = self.value(node)
        if type(value) is int and (value in (0, 1) or not is_operand):
            return bool(value)
        self.point_at(node.at)
        condition = const(value)
        if not condition.is_constant:
            raise ModelError(
                "the condition of an `if` must be a constant, but this depends on a variable",
                hint="choose between values with `where(condition, a, b)`",
            )
        if is_operand:
            check_boolean(condition.op, "logic")
        return bool(condition)

    def passes(self, loop: tree.Loop) -> Iterator[Value]:
        """The rows that a loop goes through, counted against the limit before the first."""
        reads, outer = self._bound_reads, self.repeats
        source = self.value(loop.source)
        self.point_at(loop.source.at)
        # A source that reads no bound name is the same each time that an enclosing loop comes round.
        times = outer if reads == self._bound_reads else 1
        length = _length(source) or 0
        self.budget.loop(length, times)
        for row in rows(source):
            self.repeats = length * times
            yield row
        self.repeats = outer

    def unpacked(self, target: Node, value: Value) -> list[tuple[Any, Value]]:
        """Each single target with its part of the value."""
        if type(target) is not tree.Several:
            return [(target, value)]
        self.point_at(target.at)
        if (length := _length(value)) != len(target.items):
            found = "a single number" if length is None else f"{length:,}"
            raise ModelError(f"expected {len(target.items)} values to unpack, but found {found}")
        return [pair for item, row in zip(target.items, rows(value), strict=True) for pair in self.unpacked(item, row)]

    def _name(self, node: tree.Name) -> Value:
        scope, name = self.scope, node.name
        if name in scope.bound:
            self._bound_reads += 1
            value = scope.bound[name]
            if type(value) is Draft:
                self.point_at(node.at)
                value = scope.bound[name] = self.counted(value.finished())
            return value
        if name in scope.declared:
            return scope.declared[name]
        self.point_at(node.at)
        return scope.fallback(name, self._functions)

    def _several(self, node: tree.Several) -> Value:
        items = self.values(node.items)
        self.point_at(node.at)
        return tuple(const(item) if type(item) is tuple else stored(item) for item in items)

    def _comprehension(self, node: tree.Comprehension) -> Value:
        items: list[Value] = []
        bound = self.scope.bound
        hidden = dict(bound)

        def expand(depth: int) -> None:
            if depth == len(node.clauses):
                item = self.value(node.item)
                items.append(self.counted(stored(item)) if type(item) is list or type(item) is range else item)
            elif type(clause := node.clauses[depth]) is tree.Loop:
                for row in self.passes(clause):
                    for target, part in self.unpacked(clause.target, row):
                        bound[target.name] = stored(part)
                    expand(depth + 1)
            elif self.holds(clause):
                self.repeats = 1
                expand(depth + 1)

        expand(0)
        bound.clear()
        bound.update(hidden)
        return items

    def _apply(self, operator: Token, a: Value, b: Value) -> Value:
        symbol = operator.value
        if type(a) in _PLAIN and type(b) in _PLAIN and (result := folded(symbol, a, b)) is not None:
            return result
        # Scalar products are batched by their place, so those of one statement share its place.
        is_batched = symbol == "*" and is_scalar(a) and is_scalar(b)
        self.point_at(self.statement if is_batched and self.statement else operator)
        return self.counted(OPERATORS[symbol](a, b))

    def _chain(self, node: tree.Chain) -> Value:
        evaluators = self._evaluators
        result = evaluators[type(node.first)](node.first)
        for operator, operand in node.rest:
            result = self._apply(operator, result, evaluators[type(operand)](operand))
        return result

    def _comparison(self, node: tree.Comparison) -> Value:
        left, result = self.value(node.first), None
        for operator, operand in node.rest:
            right = self.value(operand)
            link = self._apply(operator, left, right)
            result = link if result is None else self._apply(operator.update(value="and"), result, link)
            left = right
        return result

    def _prefix(self, node: tree.Prefix) -> Value:
        operand, symbol = self.value(node.operand), node.at.value
        if type(operand) in _PLAIN and (symbol != "not" or operand in (0, 1)):
            return 1 - operand if symbol == "not" else -operand if symbol == "-" else operand
        self.point_at(node.at)
        array = const(operand)
        return self.counted(~array if symbol == "not" else -array if symbol == "-" else array)

    def subscripts(self, node: Node) -> tuple[Any, list[Key]]:
        """For `a[i][j, k]`: the node `a`, and the keys in order. Keys of integers are joined, so no row is built."""
        keys: list[Key] = []
        while type(node) is tree.Index:
            key = tuple(self.values(node.keys))
            if keys and all(type(item) is int for item in key + keys[0]):
                keys[0] = key + keys[0]
            else:
                keys.insert(0, key)
            node = node.array
        return node, keys

    def _index(self, node: tree.Index) -> Value:
        base = node.array
        if type(base) is tree.Name:  # one element of a constant or a variable is what a loop nearly always asks for
            keys = [tuple(self.values(node.keys))]
            if base.name not in self.scope.bound and (found := self._element(base.name, keys[0])) is not None:
                return found
        else:
            base, keys = self.subscripts(node)
        draft = self.scope.bound.get(base.name) if type(base) is tree.Name else None
        if type(draft) is Draft and len(keys) == 1 and is_element(draft.array.shape, keys[0]):
            self._bound_reads += 1
            return draft[keys[0]]
        value = self.value(base)
        self.point_at(node.at)
        for key in keys:
            value = self.counted(indexed(value, key))
        return value

    def _element(self, name: str, key: Key) -> Value:
        """One element of a declared array, by whole numbers within range; None for any other index."""
        array = self.scope.declared.get(name)
        if type(array) is not Expr or array.op.is_curved:
            return None
        if array.op not in self._data:
            self._data[array.op] = plain_data(array)
        data, flat = self._data[array.op], flat_position(array.shape, key)
        return None if flat is None else element_of(array.op, flat) if data is None else tidy(data.item(flat))

    def _attribute(self, node: tree.Attribute) -> Value:
        value = self.value(node.array)
        self.point_at(node.at)
        if node.at == "T":
            return self.counted(const(value).T)
        if node.at == "shape":
            return const(value).shape
        hint = f"write `{node.at}(x)`" if node.at in self._functions else None
        raise ModelError(f"an array has `.T` and `.shape`, but no `.{node.at}`", hint=hint)

    def call(self, node: tree.Call) -> Value:
        """None from a cell that returns nothing."""
        scope, name = self.scope, node.name
        own = scope.bound.get(name, scope.declared.get(name))
        function = own if callable(own) else self._functions.get(name)
        if function is None:
            self.point_at(node.at)
            if own is None:
                raise scope.unknown(name, self._functions)
            raise ModelError(f"`{name}` is not a function", hint=f"index with `{name}[i]`, or multiply with `*`")
        arguments = _guarding(self.values, node.arguments) if name == "where" else self.values(node.arguments)
        keywords = {keyword: self.value(value) for keyword, value in node.keywords.items()}
        self.point_at(node.at)
        return plain(self.counted(called(name, function, arguments, keywords)))

    def _call_for_value(self, node: tree.Call) -> Value:
        result = self.call(node)
        if result is None:
            self.point_at(node.at)
            raise ModelError(f"`{node.name}` returns nothing", hint="end the cell with `return`")
        return result


def _guarding(evaluate: Callable[[Any], Any], operands: Any) -> Any:
    """Evaluates operands of which one may guard another, as in `where(i + 1 < n, a[i + 1], 0)`."""
    token = may_be_guarded.set(True)
    try:
        return evaluate(operands)
    finally:
        may_be_guarded.reset(token)


def _length(value: Value) -> int | None:
    """How many rows it has, as far as a loop could go."""
    if type(value) is range:
        return len(value[: MAX_LOOP_PASSES + 1])
    return len(value) if type(value) in (list, tuple) else next(iter(const(value).shape), None)
