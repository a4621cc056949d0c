"""From text or a file to a Model."""

import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from isingc.errors import InputError, IsingcError, LimitError
from isingc.files import PathLike, note_input, read_text, recording_inputs
from isingc.formats.imports import READERS, import_model, load_compiled
from isingc.model.builtins import const
from isingc.model.context import current_location, placed_at, uncollected
from isingc.model.expr import Expr
from isingc.model.model import Model
from isingc.syntax import tree
from isingc.syntax.expressions import Evaluator
from isingc.syntax.parser import parse_expression, parse_program
from isingc.syntax.source import Source
from isingc.syntax.statements import Runner

_OTHER_FILES = {
    ".onnx": 'add `--property p.vnnlib`, or import it into a program with `const net = network("net.onnx")`',
    ".py": "run a model that is written in Python with `python`",
    **dict.fromkeys([".gz", ".bz2", ".zip"], "unpack it first"),
    **dict.fromkeys([".csv", ".npy", ".npz", ".safetensors"], "a program reads data with `load(path)`"),
}


def parse(text: str, consts: Mapping[str, Any] | None = None, *, file: PathLike = "<text>") -> Model:
    """The model that a program describes.

    Args:
        consts: Values in place of the program's own constants, by name.
        file: Where errors say that the text is from. Paths in the program start from its folder.
    """
    if not isinstance(text, str):
        raise InputError(f"`parse` takes a program's text, not a {type(text).__name__}", hint="`load` reads a file")
    source = Source(text, os.fspath(file))
    with placed_at(None), _running(), recording_inputs() as inputs:
        note_input(file)
        program = parse_program(source)
        model = Runner(source, Path(file).parent, _replacements(consts or {}, program, source)).run(program)
    model.origin = replace(model.origin, files=frozenset(inputs))
    return model


def load(path: PathLike, consts: Mapping[str, Any] | None = None) -> Model:
    """The model in a file: a `.qnn` program, or an `.lp`, `.mps`, `.cqm`, `.bqm`, `.qubo` or `.isingc` file.

    Args:
        path: The file. Its extension says which format it has.
        consts: Values in place of a program's constants, by name. Another tool's model has one: `step`, the spacing
            of its continuous variables' values.
    """
    suffix, options = Path(path).suffix.lower(), dict(consts or {})
    if suffix in _OTHER_FILES:
        raise InputError(f"{path} is not a .qnn program or a model in another format", hint=_OTHER_FILES[suffix])
    if suffix == ".isingc":
        if options:
            raise InputError(f"{path} is compiled, so it has no constants", hint="compile its program again")
        return Model.from_program(load_compiled(path).program)
    if suffix not in READERS:
        return parse(read_text(path), consts, file=path)
    if unknown := [name for name in options if name != "step"]:
        raise InputError(f"{path} has no constant `{unknown[0]}`", hint="such a file has only `step`")
    return import_model(path, suffix, **options)


def parse_constant(text: str, origin: str) -> Expr | str:
    """The value of one expression, such as `[0, 2, 1]` or `1/3`. Errors name `origin` as its file."""
    source = Source(text, origin)
    with placed_at(None), _running():
        expression, evaluator = parse_expression(source), Evaluator(source, Path())
        evaluator.point_at(expression.at)
        value = evaluator.value(expression)
        return value if isinstance(value, str) else const(value)


@contextmanager
def _running() -> Iterator[None]:
    """Gives each error the place that the program had reached."""
    try:
        with uncollected():
            yield
    except IsingcError as error:
        error.loc = error.loc or current_location.get()
        raise
    except RecursionError:
        raise LimitError("this is nested too deeply", current_location.get(), "give the inner parts names") from None
    except MemoryError:
        raise LimitError("this needs more memory than there is", current_location.get()) from None


def _replacements(consts: Mapping[str, Any], program: Sequence[tree.Node], source: Source) -> dict[str, Any]:
    known = list(_constant_names(program))
    replacements = {}
    for given, value in consts.items():
        name = unicodedata.normalize("NFC", str(given))
        if name not in known:
            hint = f"its constants are: {', '.join(known[:20])}" if known else None
            raise InputError(f"{source.file} has no constant `{name}`", hint=hint)
        if isinstance(value, os.PathLike):
            value = os.path.abspath(value)
        replacements[name] = int(value) if isinstance(value, Integral) else value
    return replacements


def _constant_names(statements: Sequence[tree.Node]) -> Iterator[str]:
    for node in statements:
        if isinstance(node, tree.Const):
            yield node.name
        elif isinstance(node, tree.For):
            yield from _constant_names(node.body)
        elif isinstance(node, tree.If):
            for body in (*(body for _, body in node.branches), node.otherwise):
                yield from _constant_names(body)
