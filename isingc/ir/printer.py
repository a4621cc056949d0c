"""The IR as text, one op to a line, for people and tests."""

from dataclasses import fields

import numpy as np

from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, blamed_on, bounds, constant, loose_constant
from isingc.ir.program import Program

_COMMON_FIELDS = {each.name for each in fields(Op)}


def format_program(program: Program) -> str:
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
