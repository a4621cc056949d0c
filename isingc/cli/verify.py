"""Check that the compiled model's ground states are the program's optima."""

import argparse

from isingc.cli import options
from isingc.cli.printing import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_arguments(parser)
    options.add_json_argument(parser)
    options.add_compile_arguments(parser)
    parser.add_argument("--method", help="in place of the first that reaches the model; a wrong name lists them")


def run(args: argparse.Namespace) -> int:
    verdict = options.compile_model(options.load_model(args), args).verify(method=args.method)
    if args.json:
        print_json(verdict.to_dict())
    else:
        print(verdict)
    return 0 if verdict.ok else 1
