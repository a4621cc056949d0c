"""Options that several subcommands share, each group beside the function that acts on it."""

import argparse
import os
import re
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from isingc.errors import InputError, IsingcError
from isingc.files import picture_format

if TYPE_CHECKING:
    from isingc.compiled import Compiled
    from isingc.model.expr import Expr
    from isingc.model.model import Model

T = TypeVar("T")

_SHAPING_OPTIONS = ("set", "asked_goal", "encoding", "weight", "weight_scale", "no_tables", "no_presolve", "bits")
_SEARCH_OPTIONS = ("effort", "timeout", "chain_strength", "embedding")


def add_model_arguments(
    parser: argparse.ArgumentParser, set_help: str = "hold a variable or an output at a value"
) -> None:
    parser.add_argument("file", metavar="FILE", help="a .qnn program, or an .lp, .mps, .bqm, .qubo or .isingc model")
    repeated: dict[str, Any] = {"action": "append", "default": [], "type": _setting, "metavar": "NAME=VALUE"}
    parser.add_argument("--const", **repeated, help="replace a constant: n=8, w=[1,2], X=@test.npy or W=@net.npz:W")
    parser.add_argument(
        "--property",
        metavar="VNNLIB",
        help="FILE is an ONNX network: seek a counterexample, on a grid of --const step=S",
    )
    parser.add_argument("--set", **repeated, help=f"{set_help}, written as for --const")


def load_program(args: argparse.Namespace) -> "Model":
    """FILE, with --const and --property."""
    from isingc.interop import load_property
    from isingc.syntax import load

    consts = {name: _value("--const", name, text) for name, text in _unique("--const", args.const)}
    if args.property is None:
        return load(args.file, consts)
    if clash := consts.keys() & {"path", "source"}:
        raise InputError(f"a property has no constant `{clash.pop()}`")
    return load_property(args.property, args.file, **consts)


def set_values(args: argparse.Namespace) -> dict[str, Any]:
    """--set, as exact numbers."""
    from isingc.ir.op import constant
    from isingc.model.expr import as_op

    values = {name: as_op(_value("--set", name, text)) for name, text in _unique("--set", args.set)}
    return {name: constant(op)[..., 0].fractions() for name, op in values.items()}


def load_model(args: argparse.Namespace) -> "Model":
    """FILE, with --const and --set."""
    model = load_program(args)
    return model.fix(set_values(args)) if args.set else model


class _GoalAction(argparse.Action):
    """Tells a goal that was asked for from the default."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        namespace.goal = namespace.asked_goal = values


def add_compile_arguments(parser: argparse.ArgumentParser, goal: str = "qubits") -> None:
    group = parser.add_argument_group("compiling")
    group.add_argument(
        "--goal",
        choices=["qubits", "sampling"],
        default=goal,
        action=_GoalAction,
        help="the smallest model, or the one that anneals best (default: %(default)s)",
    )
    repeated: dict[str, Any] = {"action": "append", "default": []}
    group.add_argument(
        "--encoding", **repeated, type=_setting, metavar="VAR=KIND", help="one-hot, domain-wall or binary"
    )
    group.add_argument(
        "--weight",
        **repeated,
        type=_weight,
        metavar="NAME=W",
        help="a constraint's weight, in place of the proved one; NAME may be a pattern, such as cap*",
    )
    group.add_argument("--weight-scale", type=float, metavar="X", help="multiplies all the weights")
    group.add_argument("--bits", type=int, metavar="N", help="make every bias a signed integer of this width")
    group.add_argument("--no-presolve", action="store_true", help="keep what the requirements rule out")
    group.add_argument("--no-tables", action="store_true", help="lower gate by gate wherever that is possible")


def is_used_as_saved(args: argparse.Namespace) -> bool:
    """A saved model is used as it is, bit for bit, unless an option asks for another model of its program."""
    return args.file.lower().endswith(".isingc") and not any(vars(args).get(name) for name in _SHAPING_OPTIONS)


def compile_model(model: "Model", args: argparse.Namespace) -> "Compiled":
    if is_used_as_saved(args):
        from isingc.formats.imports import load_compiled

        return load_compiled(args.file)
    encodings, weights = dict(_unique("--encoding", args.encoding)), dict(_unique("--weight", args.weight))
    compiled = model.compile(
        args.goal,
        encodings=encodings,
        weights=weights,
        tables=not args.no_tables,
        bits=args.bits,
        presolve=not args.no_presolve,
    )
    return compiled if args.weight_scale is None else compiled.reweighted(scale=args.weight_scale)


def add_seed_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="fixes every random choice (default: 0)")


def add_embed_arguments(parser: argparse.ArgumentParser, more_targets: str = "") -> None:
    """These go with `add_seed_argument`."""
    group = parser.add_argument_group("embedding")
    group.add_argument(
        "--embed",
        metavar="TARGET",
        help=f"chimera, pegasus, zephyr, a size such as pegasus:6, or a chip's JSON file{more_targets}",
    )
    group.add_argument("--effort", type=float, metavar="X", help="multiplies the work of the search (default: 1)")
    group.add_argument("--timeout", type=float, metavar="SECONDS", help="then take the best embedding so far")
    group.add_argument(
        "--chain-strength", type=_chain_strength, metavar="S", help="proved (the default), torque or a number"
    )
    group.add_argument("--embedding", metavar="FILE", help="reuse saved chains instead of searching")


def embed_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `compiled.embed(args.embed, ...)`. Call it early: it refuses options that lack --embed."""
    need_embed(args, _SEARCH_OPTIONS)
    given = {"chains" if name == "embedding" else name: getattr(args, name) for name in _SEARCH_OPTIONS}
    options = {name: value for name, value in given.items() if value is not None}
    return options | {"seed": args.seed, "progress": sys.stderr.isatty()}


def need_embed(args: argparse.Namespace, names: Sequence[str]) -> None:
    for name in names:
        if getattr(args, name) is not None and args.embed is None:
            raise InputError(f"--{name.replace('_', '-')} needs --embed", hint="add `--embed pegasus`, or another chip")


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Refuses, before any work is done, files that cannot be written or that would replace one in use."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken:
            raise InputError(f"cannot write {path}: this command already uses that file")
        if os.path.isdir(path):
            raise InputError(f"cannot write {path}: it is a folder", hint="name a file in it")
        if not os.path.isdir(Path(path).parent):
            raise InputError(f"cannot write {path}: there is no folder {Path(path).parent}")
        taken.add(os.path.realpath(path))


def picture(path: str) -> str:
    """The type of --plot, so that a wrong name is refused before the work that it would show."""
    picture_format(path)
    return path


def _setting(text: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not (name and value):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return unicodedata.normalize("NFC", name), value


def _weight(text: str) -> tuple[str, float]:
    name, value = _setting(text)
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number, not {value!r}") from None


def _chain_strength(text: str) -> str | float:
    try:
        return text if text in ("proved", "torque") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected proved, torque or a number, not {text!r}") from None


def _unique(option: str, settings: Sequence[tuple[str, T]]) -> Sequence[tuple[str, T]]:
    names = [name for name, _ in settings]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{option} gives `{name}` twice")
    return settings


def _value(option: str, name: str, text: str) -> "Expr | str":
    from isingc.formats.data.arrays import load_array
    from isingc.syntax import parse_constant

    if not text.startswith("@"):
        try:
            return parse_constant(text, f"{option} {name}")
        except IsingcError as error:
            if re.fullmatch(r"[^()]+\.(?!shape)[A-Za-z]{3,}(:.+)?", text):
                error.hint = f"to read a file, write `{option} {name}=@{text}`"
            elif re.fullmatch(r"[-\d./]+([, ]+[-\d./]+)+", text):
                error.hint = f"an array goes in brackets: `{option} '{name}=[{re.sub('[, ]+', ',', text)}]'`"
            raise
    file = os.path.expanduser(text[1:])  # a shell leaves `~` alone after `@`
    path, _, key = file.rpartition(":")
    return load_array(path, key) if os.path.isfile(path) else load_array(file)
