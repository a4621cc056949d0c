"""Reading text and writing results, with failures told in the user's terms."""

import json
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any

from isingc.errors import InputError, IsingcError, Location

PathLike = str | os.PathLike[str]

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_recordings: ContextVar[tuple[set[str], ...]] = ContextVar("recordings", default=())


def read_text(path: PathLike) -> str:
    """UTF-8 text, without a byte order mark and with `\\n` line ends."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(
            "this file is not UTF-8 text", Location(str(path), line, text=""), "save it as UTF-8"
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def read_json(path: PathLike) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, value in pairs:
            if name in fields:
                raise ValueError(f"the key {name!r} appears twice")
            fields[name] = value
        return fields

    text = read_text(path)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        place = Location(str(path), error.lineno, error.colno, text.split("\n")[error.lineno - 1])
        raise InputError(f"this is not JSON: {error.msg}", place) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


@contextmanager
def decoding(path: PathLike) -> Iterator[None]:
    """Around a library's reader. NumPy, zipfile, dimod and safetensors report damage through many unrelated classes."""
    try:
        yield
    except (IsingcError, MemoryError):
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"it is damaged, or not a {Path(path).suffix} file ({error})"
        raise InputError(f"cannot read {path}: {reason:.300}") from None


@contextmanager
def recording_inputs() -> Iterator[set[str]]:
    """Collects the files that `note_input` names within the block. Until it ends, `replacing` refuses them."""
    inputs = set[str]()
    token = _recordings.set((*_recordings.get(), inputs))
    try:
        yield inputs
    finally:
        _recordings.reset(token)


def note_input(path: PathLike) -> None:
    """For every reader of a program, a model or its data."""
    for inputs in _recordings.get():
        inputs.add(os.path.abspath(path))


def check_not_input(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuses to write to one of `inputs` or to a recorded file, under whatever name or link."""
    if os.path.isfile(path):
        for each in chain(inputs, *_recordings.get()):
            if os.path.isfile(each) and os.path.samefile(each, path):
                raise InputError(
                    f"cannot write {path}: the model was loaded from that file", hint="choose another name"
                )


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes the place of `path` only if the block succeeds."""
    check_not_input(path)
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must stay what it is
            yield Path(path)
            return
        target = Path(os.path.realpath(path))
        with _scratch_file(target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")) as scratch:
            if target.exists():
                _copy_access(target, scratch)
            yield scratch
            scratch.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def _copy_access(old: Path, new: Path) -> None:
    """Before anything is written, so that private data is never open to others, and a read-only file stays."""
    status = old.stat()
    new.touch(0o600)
    if hasattr(os, "chown"):
        for owner in (-1, status.st_uid):
            with suppress(PermissionError):  # anyone may pass a file to a group of theirs, but only root to a user
                os.chown(new, owner, status.st_gid)
    shutil.copymode(old, new)


@contextmanager
def _scratch_file(path: Path) -> Iterator[Path]:
    """Removes the file after the block, and also on the signals that end Python without unwinding it."""

    def remove() -> None:
        if os.path.lexists(path):
            path.unlink()

    def remove_and_die(number: int, _: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_handle = threading.current_thread() is threading.main_thread()
    fatal = [each for each in _ENDINGS if may_handle and signal.getsignal(each) is signal.SIG_DFL]
    for each in fatal:
        signal.signal(each, remove_and_die)
    try:
        yield path
    finally:
        remove()
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)


def picture_format(path: PathLike) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"cannot write {path}: a picture's name must end in .png, .svg or .pdf")
    return kind
