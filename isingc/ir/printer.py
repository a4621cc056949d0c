"""The IR as text, one op to a line, for people and tests."""

from dataclasses import fields

import numpy as np

from isingc.errors import Location
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, blamed_on, bounds, constant, loose_constant
from isingc.ir.ops import Variable
from isingc.ir.program import Program

_COMMON_FIELDS = {each.name for each in fields(Op)}


def format_program(program: Program) -> str:
    """Each op with its operands, shape, bounds and line, and then the statements."""
    names = {op: f"%{number}" for number, op in enumerate(program.ops)}
    lines = []
    for op, name in names.items():
        with blamed_on(op.loc):
            lines.append(f"{name} = {_definition(op, program, names)}")
    lines += [f"hold {name} at levels {_brief(levels)}" for name, levels in program.held.items()]
    lines += [f"require {each.name}: {names[each.holds]}" for each in program.requirements]
    lines += [f"prefer {each.name}: {names[each.holds]}" for each in program.preferences]
    if program.objective:
        lines.append(f"{'maximize' if program.maximize else 'minimize'} {names[program.objective]}")
    lines += [f"output {name} = {names[op]}" for name, op in program.outputs.items()]
    return "\n".join(lines) + "\n"


def list_parts(program: Program) -> list[tuple[str, str, str, str, str]]:
    """For a table: the statement, name, shape, values or source text, and line of each part of a program."""

    def row(statement: str, name: str, op: Op, loc: Location | None, what: str = "") -> tuple[str, str, str, str, str]:
        shape = " x ".join(map(str, op.shape))
        return statement, name, shape, what or (loc.source.strip() if loc else ""), str(loc.line) if loc else ""

    def describe(variable: Variable) -> str:
        lo, hi = bounds(variable).moved(lambda data: np.array([data.min(), data.max()])).plain().tolist()
        span = "" if variable.kind in ("bit", "spin") else f" from {lo} to {hi}"
        step = f" in steps of {float(variable.step):g}" if variable.kind == "real" else ""
        keys = "".join(f", keys {axis}" for axis in program.origin.keys.get(variable.name, ()))
        return f"{variable.kind}{span}{step}{keys}{', held' if variable.name in program.held else ''}"

    rows = [row("var", each.name, each, each.loc, describe(each)) for each in program.variables]
    if program.objective:
        rows.append(row("maximize" if program.maximize else "minimize", "", program.objective, program.objective.loc))
    rows += [row("output", name, op, op.loc) for name, op in program.outputs.items()]
    rows += [row("require", each.name, each.holds, each.loc) for each in program.requirements]
    return rows + [row("prefer", each.name, each.holds, each.loc) for each in program.preferences]


def _definition(op: Op, program: Program, names: dict[Op, str]) -> str:
    if op.is_constant:
        value = constant(op) if op in program.exact else loose_constant(op)
        return f"const {_brief(value[..., 0])} : {list(op.shape)}"
    values = {each.name: getattr(op, each.name) for each in fields(op) if each.name not in _COMMON_FIELDS}
    own = [f"{name}={_brief(value)}" for name, value in values.items() if value is not None]
    parts = " ".join([type(op).__name__.lower(), *(names[operand] for operand in op.operands), *own])
    limits = bounds(op).plain() if op.size else np.zeros(1, int)
    place = f"  # line {op.loc.line}" if op.loc else ""
    return f"{parts} : {list(op.shape)} in {_brief(limits.min())}..{_brief(limits.max())}{place}"


def _brief(value: Numbers | Array | object) -> str:
    if isinstance(value, Numbers):
        value = value.plain()
    if isinstance(value, tuple):
        return f"({','.join(map(_brief, value))})"
    if isinstance(value, np.ndarray) and value.ndim:
        return f"[{','.join(map(_brief, value.flat[:8]))}{',...' if value.size > 8 else ''}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
