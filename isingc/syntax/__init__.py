"""The text front end: parses a program, then runs its statements against `model/`."""

from isingc.syntax.loading import load, parse, parse_constant

__all__ = ["load", "parse", "parse_constant"]
