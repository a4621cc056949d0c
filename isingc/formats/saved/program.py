"""The program in a saved model. A new op is one more line of `OPS`."""

from collections.abc import Mapping
from functools import cache
from pathlib import PureWindowsPath
from typing import Any

from isingc.errors import Location
from isingc.formats.saved.archive import Json, Reader, Writer
from isingc.formats.saved.checks import check_op
from isingc.formats.saved.codecs import (
    COUNT,
    FLAG,
    FRACTION,
    INTEGERS,
    LABEL,
    NUMBERS,
    TEXT,
    Schema,
    by_name,
    each_of,
    read_fields,
    record,
    write_fields,
)
from isingc.ir import ops
from isingc.ir.keys import Axis
from isingc.ir.op import Op, schedule
from isingc.ir.origin import Origin
from isingc.ir.program import Condition, Program

# By the format's name: the class and its schema.
OPS: dict[str, tuple[type[Op], Schema]] = {
    "constant": (ops.Const, {"value": ("data", NUMBERS)}),
    "variable": (
        ops.Variable,
        {
            "name": ("name", TEXT),
            "type": ("kind", TEXT),
            "first": ("lo", FRACTION),
            "step": ("step", FRACTION),
            "levels": ("count", COUNT),
            "domain": ("domain", INTEGERS),
        },
    ),
    "gather": (ops.Gather, {"index": ("index", INTEGERS)}),
    "add": (ops.Add, {}),
    "multiply": (ops.Multiply, {}),
    "reciprocal": (ops.Reciprocal, {}),
    "matmul": (ops.MatMul, {}),
    "sum": (ops.Sum, {}),
    "extreme": (ops.Extreme, {"largest": ("largest", FLAG)}),
    "argmax": (ops.ArgMax, {}),
    "compare": (ops.Compare, {"relation": ("relation", TEXT)}),
    "rank": (ops.Rank, {"cuts": ("cuts", NUMBERS)}),
    "floor": (ops.Floor, {}),
    "remainder": (ops.Remainder, {}),
    "onehot": (ops.OneHot, {}),
    "lookup": (
        ops.Lookup,
        {
            "base": ("base", INTEGERS),
            "picks": ("picks", each_of(INTEGERS)),
            "strides": ("strides", each_of(COUNT)),
            "lengths": ("lengths", each_of(COUNT)),
        },
    ),
    "function": (ops.Function, {"name": ("name", TEXT)}),
    "softmax": (ops.Softmax, {"log": ("log", FLAG)}),
    "table": (ops.Table, {"keys": ("keys", NUMBERS)}),
}
_OP_NAMES = {kind: name for name, (kind, _) in OPS.items()}

AXIS: Schema = {"keys": ("keys", each_of(LABEL)), "undirected": ("is_undirected", FLAG)}
_AXIS = record(
    Axis, {"keys": ("keys", each_of(LABEL)), "undirected": ("is_undirected", FLAG), "picked": ("is_picked", FLAG)}
)
# Its files stay behind: they are paths of this machine.
ORIGIN: Schema = {
    "labels": ("labels", by_name(LABEL)),
    "note": ("note", TEXT),
    "keys": ("keys", by_name(each_of(_AXIS))),
}
PROGRAM: Schema = {"held": ("held", by_name(INTEGERS)), "origin": ("origin", record(Origin, ORIGIN))}


def write_program(program: Program, writer: Writer) -> Json:
    order = schedule([*program.variables, *program.roots], lambda op: op.operands)
    numbers = {op: number for number, op in enumerate(order)}
    places: dict[tuple[str, int, int, str], int] = {}

    @cache
    def place(loc: Location | None) -> int | None:
        if loc is None:
            return None
        name = PureWindowsPath(loc.file).name  # which splits at either kind of slash
        return places.setdefault((name, loc.line, loc.column, loc.cell), len(places))

    def op_entry(op: Op) -> Json:
        name = _OP_NAMES[type(op)]
        own = write_fields(OPS[name][1], op, writer)
        shape, operands = [int(length) for length in op.shape], [numbers[each] for each in op.operands]
        return {"op": name, "operands": operands, "shape": shape, "place": place(op.loc), **own}

    def condition_entry(each: Condition) -> Json:
        holds = numbers[each.holds]
        return {"name": each.name, "holds": holds, "place": place(each.loc), "use": each.prefix, "rows": each.rows}

    return {
        "ops": list(map(op_entry, order)),
        "variables": [numbers[variable] for variable in program.variables],
        "requirements": list(map(condition_entry, program.requirements)),
        "preferences": list(map(condition_entry, program.preferences)),
        "objective": numbers[program.objective] if program.objective else None,
        "sense": "maximize" if program.maximize else "minimize",
        "outputs": {name: numbers[op] for name, op in program.outputs.items()},
        "places": list(places),
        **write_fields(PROGRAM, program, writer),
    }


def read_program(entry: Mapping[str, Json], reader: Reader) -> Program:
    # With no text of its own, a place would show a line of whatever file has that name on this machine.
    places = [
        Location(str(file), int(line), int(column), "", str(cell)) for file, line, column, cell in entry["places"]
    ]
    order: list[Any] = []

    def place(each: Json) -> Location | None:
        return None if each["place"] is None else places[each["place"]]

    def condition(each: Json) -> Condition:
        rows = tuple((str(name), int(line)) for name, line in each["rows"])
        return Condition(str(each["name"]), order[each["holds"]], place(each), tuple(map(int, each["use"])), rows)

    for each in entry["ops"]:
        kind, schema = OPS[each["op"]]
        operands = tuple(order[number] for number in each["operands"])
        order.append(kind(operands, tuple(each["shape"]), place(each), **read_fields(schema, each, reader)))
        check_op(order[-1])
    return Program(
        variables=tuple(order[number] for number in entry["variables"]),
        requirements=tuple(map(condition, entry["requirements"])),
        preferences=tuple(map(condition, entry["preferences"])),
        objective=None if entry["objective"] is None else order[entry["objective"]],
        maximize={"minimize": False, "maximize": True}[entry["sense"]],
        outputs={name: order[number] for name, number in entry["outputs"].items()},
        **read_fields(PROGRAM, entry, reader),
    )
