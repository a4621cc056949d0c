"""How each kind of value is written in a saved model.

A *schema* lists the keys of one JSON object, each with the field that it holds and its codec. To keep a new field, add
one line to the schema of its class, and give the field a default: a file from before the key existed then opens with
that default. Files in use depend on the keys, so when a field is renamed, its key stays.
"""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from isingc.formats.saved.archive import Json, Reader, Writer


class Codec(NamedTuple):
    write: Callable[[Writer, Any], Json]
    read: Callable[[Reader, Json], Any]


Schema = Mapping[str, tuple[str, Codec]]


def write_fields(schema: Schema, source: Any, writer: Writer) -> dict[str, Json]:
    """A field that is None is left out."""
    values = ((key, codec, getattr(source, field)) for key, (field, codec) in schema.items())
    return {key: codec.write(writer, value) for key, codec, value in values if value is not None}


def read_fields(schema: Schema, entry: Json, reader: Reader) -> dict[str, Any]:
    """The keywords for the class."""
    return {field: codec.read(reader, entry[key]) for key, (field, codec) in schema.items() if key in entry}


def plain(kind: type) -> Codec:
    return Codec(lambda _, value: kind(value), lambda _, entry: kind(entry))


def each_of(codec: Codec) -> Codec:
    return Codec(
        lambda writer, values: [codec.write(writer, value) for value in values],
        lambda reader, entries: tuple(codec.read(reader, entry) for entry in entries),
    )


def by_name(codec: Codec) -> Codec:
    return Codec(
        lambda writer, values: {name: codec.write(writer, value) for name, value in values.items()},
        lambda reader, entries: {name: codec.read(reader, entry) for name, entry in entries.items()},
    )


def record(kind: type, schema: Schema) -> Codec:
    return Codec(
        lambda writer, value: write_fields(schema, value, writer),
        lambda reader, entry: kind(**read_fields(schema, entry, reader)),
    )


def _write_label(label: Any) -> Json:
    """Tuples become lists, as in dimod's files. What JSON cannot hold is kept as its text."""
    if isinstance(label, tuple):
        return [_write_label(each) for each in label]
    value = label.item() if hasattr(label, "item") else label  # a NumPy scalar
    return value if value is None or isinstance(value, int | float | str) else str(value)


def _read_label(entry: Json) -> Any:
    return tuple(map(_read_label, entry)) if isinstance(entry, list) else entry


TEXT, FLAG, COUNT, FLOAT = plain(str), plain(bool), plain(int), plain(float)
INTEGERS = Codec(Writer.array, Reader.integers)
NUMBERS = Codec(Writer.numbers, Reader.numbers)
LABEL = Codec(lambda _, label: _write_label(label), lambda _, entry: _read_label(entry))
FRACTION = Codec(
    lambda _, value: [hex(value.numerator), hex(value.denominator)],
    lambda _, entry: Fraction(int(entry[0], 16), int(entry[1], 16)),
)
