"""What to do about numbers that are too wide, in the terms of the kind of file that the program came from."""

from isingc.errors import Location

_MODEL_FILES = (".lp", ".mps", ".cqm", ".bqm", ".qubo", ".json")  # which hold numbers, and cannot call `quantize`


def suggest_coarser_numbers(loc: Location | None, wide_variable: str | None = None) -> str:
    """The hint of a PrecisionError.

    Args:
        loc: The line that is blamed.
        wide_variable: The variable whose range is the cause, if that and not the coefficients is.
    """
    is_imported = loc is not None and (loc.file.lower().endswith(_MODEL_FILES) or "from_cqm" in loc.source)
    if wide_variable and is_imported:
        return f"give `{wide_variable}` tighter bounds, or measure it in larger units"
    if wide_variable:
        return f"declare `{wide_variable}` with a narrower range or a larger step"
    if is_imported:
        return "round its coefficients to fewer significant digits, or give its variables tighter bounds"
    prefix = "ic." if loc and loc.text is None else ""  # only a Python line's text is looked up later
    return f"round its coefficients to fewer digits with `{prefix}quantize(weights, step)`, or use narrower ranges"
