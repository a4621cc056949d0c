"""Find a program's optimum and prove it, or prove that nothing is feasible.

No BQM is built. When the time is up, or at Ctrl-C, the best assignment and the bound so far are printed.
"""

import argparse

from isingc.cli import options
from isingc.cli.printing import format_values, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_arguments(parser)
    options.add_seed_argument(parser)
    options.add_json_argument(parser)
    parser.add_argument(
        "--time-limit", type=float, default=60.0, metavar="SECONDS", help="for the proof, or inf (default: 60)"
    )


def run(args: argparse.Namespace) -> int:
    proof = options.load_model(args).prove(time_limit=args.time_limit, seed=args.seed)
    if args.json:
        print_json(proof.to_dict())
    else:
        print(f"{format_values(proof.best)}\n{proof}".lstrip("\n") if proof.best else proof)
    return 0 if proof.best else 1
