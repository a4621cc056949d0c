"""Reading text and writing results, with failures told in the user's terms."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from isingc.errors import InputError, Location

PathLike = str | os.PathLike[str]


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
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def picture_format(path: PathLike) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"cannot write {path}: a picture's name must end in .png, .svg or .pdf")
    return kind
