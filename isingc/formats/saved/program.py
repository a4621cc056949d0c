"""The program in a saved model.

The names in `OPS` are the file format's, and files in use depend on them: when a class or a field of the IR changes,
change the Python side of its entry only.
"""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from isingc.errors import Location
from isingc.formats.saved.archive import Json, Reader, Writer
from isingc.ir import ops
from isingc.ir.op import Op, schedule
from isingc.ir.program import Condition, Program


class _Codec(NamedTuple):
    write: Callable[[Writer, Any], Json]
    read: Callable[[Reader, Json], Any]


def _plain(kind: type) -> _Codec:
    return _Codec(lambda _, value: kind(value), lambda _, entry: kind(entry))


def _each(codec: _Codec) -> _Codec:
    return _Codec(
        lambda writer, values: [codec.write(writer, value) for value in values],
        lambda reader, entries: tuple(codec.read(reader, entry) for entry in entries),
    )


_TEXT, _FLAG, _COUNT = _plain(str), _plain(bool), _plain(int)
_ARRAY, _NUMBERS = _Codec(Writer.array, Reader.array), _Codec(Writer.numbers, Reader.numbers)
_FRACTION = _Codec(
    lambda _, value: [hex(value.numerator), hex(value.denominator)],
    lambda _, entry: Fraction(int(entry[0], 16), int(entry[1], 16)),
)

# By the format's name: the class, and for each of the format's keys the field and how it is written.
OPS: dict[str, tuple[type[Op], dict[str, tuple[str, _Codec]]]] = {
    "constant": (ops.Const, {"value": ("data", _NUMBERS)}),
    "variable": (
        ops.Variable,
        {
            "name": ("name", _TEXT),
            "type": ("kind", _TEXT),
            "first": ("lo", _FRACTION),
            "step": ("step", _FRACTION),
            "levels": ("count", _COUNT),
        },
    ),
    "gather": (ops.Gather, {"index": ("index", _ARRAY)}),
    "add": (ops.Add, {}),
    "multiply": (ops.Multiply, {}),
    "reciprocal": (ops.Reciprocal, {}),
    "matmul": (ops.MatMul, {}),
    "sum": (ops.Sum, {}),
    "extreme": (ops.Extreme, {"largest": ("largest", _FLAG)}),
    "argmax": (ops.ArgMax, {}),
    "compare": (ops.Compare, {"relation": ("relation", _TEXT)}),
    "rank": (ops.Rank, {"cuts": ("cuts", _NUMBERS)}),
    "floor": (ops.Floor, {}),
    "remainder": (ops.Remainder, {}),
    "onehot": (ops.OneHot, {}),
    "lookup": (
        ops.Lookup,
        {
            "base": ("base", _ARRAY),
            "picks": ("picks", _each(_ARRAY)),
            "strides": ("strides", _each(_COUNT)),
            "lengths": ("lengths", _each(_COUNT)),
        },
    ),
    "function": (ops.Function, {"name": ("name", _TEXT)}),
    "softmax": (ops.Softmax, {"log": ("log", _FLAG)}),
    "table": (ops.Table, {"keys": ("keys", _NUMBERS)}),
}
_OP_NAMES = {kind: name for name, (kind, _) in OPS.items()}


def write_program(program: Program, writer: Writer) -> Json:
    order = schedule([*program.variables, *program.roots], lambda op: op.operands)
    numbers = {op: number for number, op in enumerate(order)}
    places: dict[Location, int] = {}

    def place(loc: Location | None) -> int | None:
        return None if loc is None else places.setdefault(loc, len(places))

    def op_entry(op: Op) -> Json:
        name = _OP_NAMES[type(op)]
        own = {key: codec.write(writer, getattr(op, field)) for key, (field, codec) in OPS[name][1].items()}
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
        "held": {name: writer.array(levels) for name, levels in program.held.items()},
        "places": [[loc.file, loc.line, loc.column, loc.cell] for loc in places],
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
        return Condition(str(each["name"]), order[each["holds"]], place(each), tuple(each["use"]), rows)

    for each in entry["ops"]:
        kind, keys = OPS[each["op"]]
        own = {field: codec.read(reader, each[key]) for key, (field, codec) in keys.items()}
        order.append(
            kind(tuple(order[number] for number in each["operands"]), tuple(each["shape"]), place(each), **own)
        )
    return Program(
        variables=tuple(order[number] for number in entry["variables"]),
        requirements=tuple(map(condition, entry["requirements"])),
        preferences=tuple(map(condition, entry["preferences"])),
        objective=None if entry["objective"] is None else order[entry["objective"]],
        maximize={"minimize": False, "maximize": True}[entry["sense"]],
        outputs={name: order[number] for name, number in entry["outputs"].items()},
        held={name: reader.array(levels) for name, levels in entry["held"].items()},
    )
