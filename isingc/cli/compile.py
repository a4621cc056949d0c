"""Compile a program to a binary quadratic model, and report what it costs."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from isingc.cli import options
from isingc.cli.printing import print_json
from isingc.errors import EmbeddingError, InputError
from isingc.files import check_not_input

if TYPE_CHECKING:
    from isingc.compiled import Compiled


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_arguments(parser)
    options.add_seed_argument(parser)
    options.add_json_argument(parser)
    options.add_compile_arguments(parser)
    options.add_embed_arguments(parser, more_targets="; `all` compares the three families")
    parser.add_argument(
        "--tune",
        type=int,
        nargs="?",
        const=1000,
        metavar="READS",
        help="learn weights that anneal well, but are not proved, from simulated reads (1000 if no number is given)",
    )
    group = parser.add_argument_group("the chip that the forecast assumes")
    group.add_argument("--noise", type=float, metavar="SIGMA", help="the control error on every bias (default: 0.01)")
    group.add_argument("--temperature", type=float, metavar="T", help="where the anneal freezes (default: 0.164)")
    group = parser.add_argument_group("results")
    group.add_argument(
        "--explain", action="store_true", help="break the cost down by line and cell, and list the rules that fired"
    )
    group.add_argument("--emit", choices=["ir", "circuit"], help="print the array IR or the circuit, and stop there")
    group.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help="write the model, in the format of the file's extension; may be repeated",
    )
    group.add_argument("--html", metavar="FILE", help="write the report as a web page")
    group.add_argument(
        "--plot", type=options.picture, metavar="FILE", help="draw the chains on the chip (.png, .svg or .pdf)"
    )
    group.add_argument("--colour-by", choices=("line", "cell"), default="line", help="what the plot's colours show")
    group.add_argument("--save-embedding", metavar="FILE", help="write the chains as JSON, for --embedding")


def run(args: argparse.Namespace) -> int:
    search = options.embed_options(args) | {"noise": args.noise, "temperature": args.temperature}
    _check_usage(args)
    model = options.load_model(args)
    for path in filter(None, (*args.output, args.html, args.plot, args.save_embedding)):
        check_not_input(path)  # now that the program's data files are known, and before anything is written
    if args.emit:
        print(model.ir() if args.emit == "ir" else options.compile_model(model, args).circuit(), end="")
        return 0
    compiled = options.compile_model(model, args)
    if args.tune is not None:
        compiled = compiled.tuned(reads=args.tune, seed=args.seed, progress=True)
    for path in args.output:
        compiled.save(path)
    if not args.json:
        print(compiled.report, flush=True)
        if args.explain:
            print(f"\n{compiled.report.explain()}", flush=True)
    if args.embed == "all":
        return _compare_chips(compiled, args, search)
    embedded = None if args.embed is None else compiled.embed(args.embed, **search)
    if embedded and args.save_embedding:
        embedded.save(args.save_embedding)
    if embedded and args.plot:
        embedded.plot(args.plot, by=args.colour_by)
    if args.html:
        (embedded or compiled).html(args.html)
    if args.json:
        print_json(compiled.report.to_dict() | ({"embedding": embedded.report.to_dict()} if embedded else {}))
    elif embedded:
        print(f"\n{embedded.report}")
    return 0


def _check_usage(args: argparse.Namespace) -> None:
    options.need_embed(args, ("plot", "save_embedding", "noise", "temperature"))
    if args.emit:
        _refuse_with("--emit", args, ("embed", "output", "html", "json", "explain", "tune"))
    if args.embed == "all":
        _refuse_with("--embed all", args, ("plot", "html", "embedding", "save_embedding"))
    options.check_outputs([*args.output, args.html, args.plot, args.save_embedding], [args.file, args.embed])
    options.check_outputs([*args.output, args.html, args.plot], [args.embedding])  # it may be saved over itself
    if args.embed not in (None, "all"):
        from isingc.hardware import as_target

        args.embed = as_target(args.embed)
    for path in args.output:
        from isingc.formats.exports import writer_for

        writer_for(path)  # refuses an unknown format before the work of compiling


def _refuse_with(option: str, args: argparse.Namespace, names: tuple[str, ...]) -> None:
    for name in names:
        if getattr(args, name):
            raise InputError(f"--{name.replace('_', '-')} cannot be used with {option}")


def _compare_chips(compiled: "Compiled", args: argparse.Namespace, search: dict[str, Any]) -> int:
    from tabulate import tabulate

    from isingc.hardware import TOPOLOGIES

    reports: dict[str, dict[str, Any] | None] = dict.fromkeys(TOPOLOGIES)
    for topology in TOPOLOGIES:
        try:
            reports[topology] = compiled.embed(topology, **search).report.to_dict()
        except EmbeddingError as error:
            print(f"{topology}: {error}", file=sys.stderr)
    smallest = min(filter(None, reports.values()), key=lambda report: report["qubits"], default=None)
    if args.json:
        print_json(compiled.report.to_dict() | {"embedding": smallest, "embeddings": reports})
    else:
        headers = ["chip", "qubits", "of", "longest chain", "mean chain", "scale"]
        rows = [_row(report) if report else [topology, "does not fit"] for topology, report in reports.items()]
        padded = [row + [""] * (len(headers) - len(row)) for row in rows]
        print(f"\n{tabulate(padded, headers, disable_numparse=True, colalign=['left', *['right'] * 5])}")
    return 0 if smallest else 1


def _row(report: dict[str, Any]) -> list[str]:
    columns = "{topology} {target}|{qubits:,}|{chip_qubits:,}|{max_chain}|{mean_chain:.2f}|{scale:.3g}"
    return [column.format_map(report) for column in columns.split("|")]
