"""Compile a program, sample it, and print the best assignments.

Reads are repaired and improved by local search unless --raw is given, and each stage is counted apart. A program that
does not compile is only searched. Ctrl-C prints the best so far. Only `--sampler qpu` and `--sampler hybrid` contact a
service.
"""

import argparse
import json
import sys
import time
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from isingc.cli import options
from isingc.cli.eval import read_saved_values
from isingc.cli.printing import print_json
from isingc.errors import InputError

if TYPE_CHECKING:
    from isingc.model.model import Model

_BY_SAMPLER = "sampling, unless size limits the sampler"
_CHIP_NOISE = object()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_arguments(parser)
    options.add_seed_argument(parser)
    options.add_json_argument(parser)
    parser.add_argument("--top", type=int, default=5, metavar="N", help="how many solutions to list (default: 5)")
    parser.add_argument(
        "--plot", type=options.picture, metavar="FILE", help="draw the histogram of energies, as .png, .svg or .pdf"
    )
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="search until then, and print the best")
    parser.add_argument("--start", metavar="FILE", help="values to go on from, as JSON, such as the output of --json")
    parser.add_argument(
        "--judge", metavar="FILE", help="a program that ranks and improves the answers; `original` drops the roundings"
    )
    parser.add_argument(
        "--reference", metavar="VALUE", help="the objective that counts as a hit; `prove` finds the optimum first"
    )
    group = parser.add_argument_group("sampling")
    group.add_argument(
        "--sampler", default="sa", metavar="NAME", help="sa (the default), tabu, sqa, exact, qaoa, qpu, hybrid or none"
    )
    group.add_argument("--reads", type=int, default=100, metavar="N", help="how many samples to draw (default: 100)")
    group.add_argument(
        "--rounds", type=int, metavar="N", help="adapt the weights over N jobs; 1 samples the compiled model as it is"
    )
    group.add_argument(
        "--param",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="one of the sampler's own options: num_sweeps=5000, annealing_time=20, beta_range=[0.1,10]",
    )
    group.add_argument(
        "--noise",
        type=float,
        nargs="?",
        default=0.0,
        const=_CHIP_NOISE,
        metavar="SIGMA",
        help="simulate a warm chip, with control errors of this size on every bias (0.01 if none is given)",
    )
    group.add_argument(
        "--temperature", type=float, metavar="T", help="the simulated chip's temperature (with --noise: 0.164)"
    )
    group.add_argument(
        "--placement", default="auto", metavar="HOW", help="on a chip: auto (the default), single, copies or parts"
    )
    group.add_argument("--gauges", type=int, default=0, metavar="N", help="use this many spin-reversal transforms")
    stages = group.add_mutually_exclusive_group()
    stages.add_argument("--raw", action="store_true", help="report the reads as they are")
    stages.add_argument(
        "--polish", type=float, default=1.0, metavar="X", help="multiplies the work of the search; 0 only repairs"
    )
    options.add_compile_arguments(parser, goal=_BY_SAMPLER)
    options.add_embed_arguments(parser)


def run(args: argparse.Namespace) -> int:
    began = time.time()
    from isingc.hardware.physics import CONTROL_NOISE
    from isingc.sampling import Request, Subject, solve
    from isingc.sampling.samplers import Sampler, opened

    if args.top < 1:
        raise InputError(f"--top must be at least 1, not {args.top}")
    if args.embed == "all":
        raise InputError("`solve` samples one chip at a time", hint="`compile --embed all` compares them")
    if args.embed and args.sampler == "none":
        raise InputError("--embed needs a sampler")
    options.check_outputs([args.plot], [args.file, args.embed, args.embedding, args.start, args.judge])
    params, model = _params(args.param), options.load_model(args)

    def prepare(sampler: Sampler) -> tuple[Any, Any]:
        compiled = options.compile_model(model, args)
        return compiled, compiled.embed(args.embed, **embed_options) if sets_chains else None

    with nullcontext() if args.sampler == "none" else opened(args.sampler) as sampler:
        if sampler:
            sampler.check(params, is_simulated=bool(args.noise or args.temperature), gauges=args.gauges)
            if args.goal == _BY_SAMPLER:
                args.goal = "qubits" if args.embed or sampler.is_size_limited else "sampling"
            if sampler.is_chip and args.embed is None:
                args.embed = sampler.dimod
        embed_options, judge = options.embed_options(args), _load_judge(args)
        # Without options for the chains, the model is embedded only if it is not to be sampled in parts.
        sets_chains = bool(embed_options.keys() - {"seed", "progress"})
        sets_chains |= bool(sampler and sampler.is_chip and args.embed is not sampler.dimod)
        request = Request(
            seed=args.seed,
            time_limit=args.time_limit,
            start=args.start and read_saved_values(args.start),
            judge=judge,
            reference=_find_reference(judge or model, args),
            sampler=sampler,
            reads=args.reads,
            rounds=args.rounds,
            raw=args.raw,
            polish=args.polish,
            target=None if sets_chains or (sampler and sampler.is_chip) else args.embed,
            placement=args.placement,
            noise=CONTROL_NOISE if args.noise is _CHIP_NOISE else args.noise,
            temperature=args.temperature,
            gauges=args.gauges,
            params=params,
            progress=True,
        )
        result = solve(Subject(model.program, prepare, needs_reads=args.embed is not None), request, began)
    if args.json:
        print_json(result.to_dict(args.top))
    else:
        print(f"{result.table(args.top)}\n\n{result.stats}")
    if not result.best.feasible:
        print("hint: `isingc prove` can tell whether a solution exists; --time-limit searches longer", file=sys.stderr)
    if args.plot:  # last, so that a failure here cannot lose reads that were paid for
        result.plot(args.plot)
    return 0 if result.best.feasible else 1


def _load_judge(args: argparse.Namespace) -> "Model | None":
    from isingc.model.roundings import unrounded

    if args.judge is None:
        return None
    if args.judge != "original":
        return options.load_model(argparse.Namespace(**vars(args) | {"file": args.judge}))
    if args.file.lower().endswith(".isingc"):
        raise InputError("a saved model cannot drop its roundings", hint="solve its program with --judge original")
    with unrounded():
        return options.load_model(args)


def _find_reference(model: Any, args: argparse.Namespace) -> Any:
    if args.reference == "prove":
        return model.prove(time_limit=args.time_limit and args.time_limit / 2)
    try:
        return None if args.reference is None else float(args.reference)
    except ValueError:
        raise InputError(f"--reference takes a number or `prove`, not {args.reference!r}") from None


def _params(settings: list[str]) -> dict[str, Any]:
    """Values are JSON, or else plain words."""
    params: dict[str, Any] = {}
    for setting in settings:
        name, _, text = (part.strip() for part in setting.partition("="))
        if not (name and text) or name in params:
            raise InputError(f"--param takes NAME=VALUE, once for each name, not {setting!r}")
        try:
            params[name] = json.loads(text.lower() if text in ("True", "False") else text)
        except (ValueError, RecursionError):
            params[name] = text
    return params
