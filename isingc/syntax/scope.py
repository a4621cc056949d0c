"""Names, and what may be done with them."""

from collections.abc import Iterable
from difflib import get_close_matches

from isingc.errors import ModelError
from isingc.syntax.values import Value, stored

_PREDEFINED = {"None": None, "True": 1, "False": 0}

# Functions that Python and NumPy have, and the way to write them here.
_INSTEAD = {
    "enumerate": "count with `for i in range(len(a))`",
    "zip": "pair rows with `stack([a, b], axis=1)`",
    "print": "`output y = ...` shows a value in the results",
    "round": "`quantize(x, 1)` rounds to the nearest whole number",
    "floor": "`x // 1` rounds down",
    "ceil": "`-(-x // 1)` rounds up",
    "dot": "write `a @ b`",
    "transpose": "write `a.T`",
    "concatenate": "write `concat([a, b])`",
    "arange": "write `range(n)`",
    "array": "a list is already an array",
}


class Scope:
    """The names of the top level, or of one call of a cell."""

    def __init__(self, cell: str = "", top: "Scope | None" = None) -> None:
        self.cell = cell
        self.top = top or self
        self.bound: dict[str, Value] = {}
        self.declared: dict[str, Value] = dict(top.declared) if top else {}  # constants, variables and cells
        self._origins: dict[str, str] = dict(top._origins) if top else {}

    def declare(self, name: str, value: Value, kind: str, line: int | None) -> None:
        if name in self.declared or name in self.bound:
            raise ModelError(f"`{name}` is already {self._origins.get(name, 'in use')}", hint="choose another name")
        self.declared[name] = value
        self._origins[name] = f"a {kind} (line {line})"

    def bind(self, name: str, value: Value) -> None:
        if name in self.declared and name not in self.bound:
            hint = f"choose another name; to constrain a variable, write `require {name} == ...`"
            raise ModelError(f"`{name}` is {self._origins[name]}, so it cannot be rebound", hint=hint)
        self.bound[name] = stored(value)

    def fallback(self, name: str, functions: Iterable[str]) -> Value:
        """The value of a name that is neither bound nor declared."""
        if name in _PREDEFINED:
            return _PREDEFINED[name]
        if name in functions:
            raise ModelError(f"`{name}` is a function, and no value has that name", hint=f"call it, as in `{name}(x)`")
        raise self.unknown(name, _PREDEFINED)

    def unknown(self, name: str, others: Iterable[str]) -> ModelError:
        if name in self.top.bound:
            return ModelError(
                f"the cell `{self.cell}` cannot see `{name}`: cells see only constants, variables and other cells",
                hint="pass it as an argument, or declare it with `const`",
            )
        close = get_close_matches(name, [*self.bound, *self.declared, *others], 1) if len(name) < 100 else []
        guess = f"did you mean `{close[0]}`?" if close else None
        return ModelError(f"`{name}` is not defined", hint=_INSTEAD.get(name, guess))
