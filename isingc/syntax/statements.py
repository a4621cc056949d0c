"""Runs statements against a Model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from isingc.errors import LimitError, ModelError
from isingc.limits import MAX_CELL_DEPTH
from isingc.model.builtins import const
from isingc.model.expr import Expr, as_shape
from isingc.model.model import Model
from isingc.syntax import tree
from isingc.syntax.expressions import Evaluator
from isingc.syntax.functions import wrong_arguments
from isingc.syntax.scope import Scope
from isingc.syntax.source import Source
from isingc.syntax.tree import Node
from isingc.syntax.values import Draft, Key, Value, assigned, is_element, is_scalar, is_words, plain, stored

_TYPES = {"bit": [], "spin": [], "int": ["lo", "hi"], "real": ["lo", "hi", "step"], "choice": ["n"]}


@dataclass(frozen=True)
class Returned:
    value: Value


class Runner(Evaluator):
    def __init__(self, source: Source, folder: Path, consts: Mapping[str, Value]) -> None:
        super().__init__(source, folder)
        self.model = Model()
        self._consts = consts
        self._running_cells: list[str] = []
        self._runners: dict[type[Node], Callable[[Any], Returned | None]] = {
            tree.Const: self._const,
            tree.Var: self._var,
            tree.Assign: self._assign,
            tree.Call: self._call_statement,
            tree.Cell: self._nested_cell,
            tree.Return: self._return,
            tree.For: self._for,
            tree.If: self._if,
            tree.Require: self._require,
            tree.Objective: self._objective,
            tree.Output: self._output,
        }

    def run(self, program: Sequence[Node]) -> Model:
        for node in program:
            if isinstance(node, tree.Cell):  # first, so that a cell can be used above its definition
                self.point_at(node.at)
                self.scope.declare(node.name, partial(self._inline, node), "cell", node.at.line)
        self._block([node for node in program if not isinstance(node, tree.Cell)])
        self._check_guards()
        return self.model

    def _check_guards(self) -> None:
        """A value that has a name must be defined even if nothing uses it."""
        values = [*self.scope.declared.values(), *self.scope.bound.values()]
        self.model.check_guards(each.op for each in values if type(each) is Expr and not each.is_deferred)

    def _block(self, statements: Sequence[Node]) -> Returned | None:
        for node in statements:
            self.statement = node.at
            self.point_at(node.at)
            if returned := self._runners[type(node)](node):
                return returned
        return None

    def _const(self, node: tree.Const) -> None:
        is_replaced = node.name in self._consts and not self.scope.cell
        value = self._consts[node.name] if is_replaced else self.value(node.value)
        self.point_at(node.at)
        if is_words(value):
            value = tuple(value)
        elif not (type(value) in (int, str) or callable(value)):
            array = const(value)
            if not array.is_constant:
                hint = f"without `const`, `{node.name} = ...` names any value"
                raise ModelError(f"the constant `{node.name}` depends on a variable", hint=hint)
            value = plain(Expr(array.op))
        self.scope.declare(node.name, value, "constant", node.at.line)

    def _var(self, node: tree.Var) -> None:
        kind = node.type
        arguments, shape = self.values(kind.arguments), self.values(node.shape)
        keywords = {name: self.value(value) for name, value in kind.keywords.items()}
        self.point_at(kind.at)
        if kind.name not in _TYPES:
            hint = "the types are bit, spin, int(lo, hi), real(lo, hi, step) and choice(n)"
            raise ModelError(f"`{kind.name}` is not a type", hint=hint)
        parameters = _matched(kind.name, _TYPES[kind.name], arguments, keywords)
        self.point_at(node.at)
        if self.scope.cell:
            raise ModelError("a cell cannot declare a variable", hint="declare it outside, and pass it in")
        self.scope.declare(node.name, None, "variable", node.at.line)
        declare = getattr(self.model, kind.name)
        self.scope.declared[node.name] = self.counted(declare(node.name, **parameters, shape=as_shape(tuple(shape))))

    def _assign(self, node: tree.Assign) -> None:
        self._store(node.target, self.value(node.value))

    def _store(self, pattern: Node, whole: Value) -> None:
        for target, value in self.unpacked(pattern, whole):
            name, keys = self.subscripts(target)
            new = self._changed(name, keys, value) if keys else value
            self.point_at(name.at)
            self.scope.bind(name.name, new)

    def _changed(self, name: tree.Name, keys: list[Key], part: Value) -> Value:
        old = self.scope.bound.get(name.name)
        draft = Draft(old) if type(old) is Expr else old
        if type(draft) is Draft and len(keys) == 1 and is_element(draft.array.shape, keys[0]) and is_scalar(part):
            draft[keys[0]] = part
            return draft
        array = self.value(name)
        self.point_at(name.at)
        return self.counted(assigned(array, keys, part))

    def _call_statement(self, node: tree.Call) -> None:
        if self.call(node) is not None and node.name not in self.scope.declared:
            self.point_at(node.at)
            raise ModelError(f"the result of `{node.name}` is not used", hint="begin the line with `require` or a name")

    def _nested_cell(self, node: tree.Cell) -> None:
        self.point_at(node.at)
        raise ModelError("a cell must be defined at the top level", hint="move it out of this block")

    def _inline(self, cell: tree.Cell, /, *arguments: Value, **keywords: Value) -> Value:
        if cell.name in self._running_cells:
            path = " -> ".join([*self._running_cells[self._running_cells.index(cell.name) :], cell.name])
            raise ModelError(f"a cell cannot be recursive: {path}", hint="use a `for` loop")
        if len(self._running_cells) == MAX_CELL_DEPTH:
            raise LimitError(f"cells may call one another at most {MAX_CELL_DEPTH} deep")
        self.budget.call()
        caller = self.scope, self.statement, self.repeats
        scope = Scope(cell.name, self.scope.top)
        for name, value in _matched(cell.name, cell.parameters, arguments, keywords).items():
            scope.bound[name] = stored(value)
        self.scope, self.repeats = scope, 1
        self._running_cells.append(cell.name)
        returned = self._block(cell.body)
        self._running_cells.pop()
        self.scope, self.statement, self.repeats = caller
        return returned and returned.value

    def _return(self, node: tree.Return) -> Returned:
        value = self.value(node.value)
        self.point_at(node.at)
        if not self.scope.cell:
            raise ModelError("`return` belongs in a cell", hint="to read a value from a sample, use `output`")
        return Returned(stored(value))

    def _for(self, node: tree.For) -> Returned | None:
        for row in self.passes(node.loop):
            self._store(node.loop.target, row)
            if returned := self._block(node.body):
                return returned
        return None

    def _if(self, node: tree.If) -> Returned | None:
        body = next((body for condition, body in node.branches if self.holds(condition)), node.otherwise)
        outer, self.repeats = self.repeats, 1
        returned = self._block(body)
        self.repeats = outer
        return returned

    def _require(self, node: tree.Require) -> None:
        condition, cost = self.value(node.condition), node.cost and self.value(node.cost)
        self.point_at(node.at)
        if node.cost:
            self.model.prefer(condition, cost, node.name)
        else:
            self.model.require(condition, node.name)

    def _objective(self, node: tree.Objective) -> None:
        value = self.value(node.value)
        self.point_at(node.at)
        (self.model.maximize if node.at == "maximize" else self.model.minimize)(value)

    def _output(self, node: tree.Output) -> None:
        value = self.value(node.value or tree.Name(node.at, node.name))
        self.point_at(node.at)
        if node.value:
            self.scope.bind(node.name, value)
        self.model.output(node.name, value)


def _matched(
    name: str, parameters: Sequence[str], arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> dict[str, Value]:
    """The arguments by parameter, where every parameter needs one."""
    given = len(arguments) + len(keywords)
    if given != len(parameters):
        raise wrong_arguments(name, parameters, f"it takes {len(parameters)}, and got {given}")
    for keyword in keywords:
        if keyword not in parameters[len(arguments) :]:
            raise wrong_arguments(name, parameters, f"`{keyword}` is unknown or given twice")
    return {**dict(zip(parameters, arguments, strict=False)), **keywords}
