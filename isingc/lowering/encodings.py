"""Which encodings a variable gets, and which others are worth a trial."""

from collections.abc import Container, Mapping

from isingc.circuit.encodings import ENCODINGS
from isingc.circuit.linear import is_linear
from isingc.ir import ops
from isingc.ir.op import Op
from isingc.ir.program import Program

_MOST_WALL_LEVELS = 16  # a table over two longer walls has far larger couplers than one over two one-hot groups
_MOST_UNARY_LEVELS = 256  # two such variables still fit one table


def settled_encodings(program: Program, given: Mapping[str, str]) -> dict[str, str]:
    """The user's choices, for each part that presolve made of a variable. A one-hot row of bits keeps its bits."""
    if (postsolve := program.postsolve) is None:
        return dict(given)
    rows = {name: "one-hot" for name, span in program.spans.items() if postsolve.entries[span.start] < 0}
    return {name: given[owner] for name, owner in postsolve.owners.items() if owner in given} | rows


def usual_encodings(program: Program) -> dict[str, str]:
    """Binary for a number. For a category, or a number that picks from a table, a bit for each value."""
    picks: set[Op] = set()
    for op in reversed(program.ops):
        if isinstance(op, ops.Lookup | ops.OneHot | ops.Table | ops.Unrounded):
            picks.update(op.exact_operands())
        elif op in picks and isinstance(op, ops.Gather):
            picks.update(op.operands)
        elif op in picks and is_linear(op) and sum(not operand.is_constant for operand in op.operands) == 1:
            picks.update(() if isinstance(op, ops.Sum | ops.MatMul) else op.operands)
    return {
        variable.name: _unary_encoding(variable.count)
        for variable in program.variables
        if 2 < variable.count <= _MOST_UNARY_LEVELS and (variable.kind == "choice" or variable in picks)
    }


def sampling_encodings(program: Program) -> dict[str, str]:
    """One-hot for every category. Rounds can give its equation a multiplier, and so a weak weight; a wall has none."""
    usual = usual_encodings(program)
    return {each.name: "one-hot" for each in program.variables if each.kind == "choice" and each.name in usual}


def table_encodings(program: Program) -> dict[str, str]:
    """For a model of tables: a bit for each value, so that a polynomial has no more terms than its table has rows."""
    return {
        variable.name: _unary_encoding(variable.count)
        for variable in program.variables
        if 2 < variable.count <= _MOST_UNARY_LEVELS
    }


def _unary_encoding(count: int) -> str:
    return "domain-wall" if count <= _MOST_WALL_LEVELS else "one-hot"


def other_encodings(program: Program, usual: Mapping[str, str], given: Container[str]) -> list[tuple[str, str]]:
    """Each variable with each encoding that might suit it better than the usual one; the largest variables first."""
    is_open = [
        v
        for v in program.variables
        if 2 < v.count <= _MOST_UNARY_LEVELS and v.name not in given and v.name not in program.held
    ]
    return [
        (variable.name, kind)
        for variable in sorted(is_open, key=lambda variable: -variable.size)
        for kind in ENCODINGS
        if kind != usual.get(variable.name, "binary")
        and (variable.name in usual or (kind != "one-hot" and variable.count <= _MOST_WALL_LEVELS))
    ]
