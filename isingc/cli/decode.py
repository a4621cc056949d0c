"""Read samples from any machine, with the model that `compile -o model.isingc` saved."""

import argparse

from isingc.cli import options
from isingc.cli.printing import format_solution, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_arguments(parser)
    parser.add_argument("samples", metavar="SAMPLES", help="a .json, .csv, .txt or .npy file, of bits or of spins")
    parser.add_argument("--all", action="store_true", help="print every sample in the file's order, not only the best")
    options.add_json_argument(parser)
    options.add_compile_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from isingc.formats.data.samples import read_samples
    from isingc.formats.imports import load_compiled

    is_saved = options.is_used_as_saved(args) and not args.const
    compiled = load_compiled(args.file) if is_saved else options.compile_model(options.load_model(args), args)
    program = compiled.program
    solutions = compiled.decode(read_samples(args.samples, compiled.labels))
    sense = -1 if program.maximize else 1
    best = min(solutions, key=lambda s: (not s.feasible, sense * s.objective if s.feasible else 0, s.energy))
    stats = {"samples": len(solutions), "feasible": sum(solution.feasible for solution in solutions)}
    if args.json:
        every = {"solutions": [solution.to_dict() for solution in solutions]} if args.all else {}
        print_json({"best": best.to_dict(), "stats": stats} | every)
    else:
        for number, solution in enumerate(solutions, 1):
            if args.all or solution is best:
                print(f"# sample {number}, energy {solution.energy:.12g}{', the best' if solution is best else ''}")
                print(format_solution(solution, program.objective is not None), end="\n\n")
        print(f"{stats['feasible']:,} of {stats['samples']:,} samples are feasible")
    return 0 if best.feasible else 1
