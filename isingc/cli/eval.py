"""Run a program on one assignment, without compiling it."""

import argparse
from typing import Any

from isingc.cli import options
from isingc.cli.printing import format_solution, print_json
from isingc.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_arguments(parser, set_help="give a variable its value")
    parser.add_argument(
        "--from", dest="saved", metavar="JSON", help="take values from what `solve --json` or `eval --json` printed"
    )
    options.add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    model, given = options.load_program(args), options.set_values(args)
    program = model.program
    # An output that is set is a claim to check, so it must not be passed over as those in a saved solution are.
    model = model.fix({name: value for name, value in given.items() if name in program.outputs})
    solution = model.evaluate((read_saved_values(args.saved) if args.saved else {}) | given)
    if args.json:
        print_json(solution.to_dict())
    else:
        print(format_solution(solution, program.objective is not None))
    return 0 if solution.feasible else 1


def read_saved_values(path: str) -> dict[str, Any]:
    from isingc.files import read_json

    saved = read_json(path)
    for wrapper in ("best", "values"):
        if isinstance(saved, dict) and isinstance(saved.get(wrapper), dict):
            saved = saved[wrapper]
    if not isinstance(saved, dict) or saved.get("best", True) is None:
        raise InputError(f"{path} holds no solution", hint='give values by name, as in {"x": [0, 1]}')
    return saved
