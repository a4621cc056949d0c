"""The `isingc` command.

Each subcommand is a module with `add_arguments(parser)` and `run(args) -> int`, and its docstring is its help.
They import NumPy and the compiler only inside `run`, so that `--help` is quick.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from isingc import __version__
from isingc.errors import EmbeddingError, InfeasibleError, IsingcError
from isingc.files import recording_inputs

_COMMANDS = ["compile", "eval", "verify", "solve", "prove", "decode"]

_NO, _BAD_INPUT = 1, 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="isingc",
        description="An optimising compiler for Ising machines.",
        epilog="Exit status: 0 success; 1 a clean no (does not fit, infeasible, not verified); 2 bad input or usage.",
    )
    parser.add_argument("--version", action="version", version=f"isingc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS:
        module = import_module(f"isingc.cli.{name}")
        summary = (module.__doc__ or name).splitlines()[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if sys.stdout is None:
        print("isingc: cannot write to standard output: it is closed", file=sys.stderr)
        return _BAD_INPUT
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may have letters that the terminal lacks
    try:
        try:
            args = _parser().parse_args(argv)
            with recording_inputs():  # so that no output replaces a file that the command has read
                return int(args.run(args))
        finally:
            sys.stdout.flush()
    except IsingcError as error:
        print(error if error.loc else f"isingc: {error}", file=sys.stderr)
        return _NO if isinstance(error, EmbeddingError | InfeasibleError) else _BAD_INPUT
    except MemoryError:
        print("isingc: this model needs more memory than there is", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("isingc: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except OSError as error:  # every file that is read or written by name reports its own failures
        subject = error.filename or "cannot write to standard output"
        print(f"isingc: {subject}: {error.strerror or error}", file=sys.stderr)
        _discard_output()
        return _BAD_INPUT


def _discard_output() -> None:
    """Or Python's last flush would fail again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
