"""The text front end: parses a program, then runs its statements against `model/`."""

from isingc.syntax.data import load_array
from isingc.syntax.loading import load, parse, parse_constant

__all__ = ["load", "load_array", "parse", "parse_constant"]
