"""Compiled models on a chip: the longest RNN that each method fits, and how often embedded models are solved.

    python benchmarks/embedding_models.py longest [CHIP ...] [--seconds 10]
    python benchmarks/embedding_models.py hits [CHIP ...]

Sampling is simulated annealing of the physical model, without noise or repair. No QPU is used.
"""

import argparse
import functools
import signal
from statistics import geometric_mean

import networkx as nx
import numpy as np
from cases import rnn_decoder, suite
from dwave.samplers import SimulatedAnnealingSampler
from embedding import METHODS, by_isingc, by_minorminer
from tabulate import tabulate

from isingc.hardware import TOPOLOGIES, as_target, embed

STEPS = (2, 3, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128)
READS = 200


def graph_of(bqm):
    graph = nx.empty_graph(bqm.variables)
    graph.add_edges_from(bqm.quadratic)
    return graph


@functools.cache
def rnn_graph(steps, seed):
    return nx.convert_node_labels_to_integers(graph_of(rnn_decoder(4, 6, steps, seed).model.compile().bqm))


def fits(method, graph, chip, args):
    """Every method gets the same CPU time, and minorminer stops at its first embedding."""
    options = {} if method in ("isingc", "busclique") else {"chainlength_patience": 0}
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, args.seconds)
    try:
        return bool(METHODS[method](graph, chip, args.seed, **options))
    except KeyboardInterrupt:
        if signal.getitimer(signal.ITIMER_PROF)[0]:
            raise
        return False
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def longest(chip, args):
    """Clique-seeded minorminer is left out: it fits exactly what busclique does."""
    by_isingc(nx.complete_graph(24), chip, 0, effort=0.1)  # start-up is not counted
    rows = []
    for method in ("isingc", "minorminer", "layout", "busclique"):
        best = None
        for steps in STEPS:
            graph = rnn_graph(steps, args.seed)
            if not fits(method, graph, chip, args):
                break
            best = steps, len(graph), graph.size()
        rows.append([method, *(best or [])])
    return tabulate(rows, ["method", "steps", "variables", "couplers"], "github")


def hit_rate(embedding, optimum, seed):
    samples = SimulatedAnnealingSampler().sample(embedding.bqm, num_reads=READS, num_sweeps=1000, seed=seed)
    return 100 * np.mean(embedding.unembed(samples).record.energy < optimum + 1e-6)


def hits(chip, args):
    tables = []
    for goal in ("qubits", "sampling"):
        rows = []
        for case in (case for case in suite(args.seed) if case.optimum is not None):
            bqm = case.model.compile(goal).bqm
            row = [case.name]
            for chains in (embed(bqm, chip, seed=args.seed).chains, by_minorminer(graph_of(bqm), chip, args.seed)):
                embeddings = [embed(bqm, chip, chains=chains, chain_strength=each) for each in ("proved", "torque")]
                row += [embeddings[0].report.qubits, *(hit_rate(each, case.optimum, args.seed) for each in embeddings)]
            rows.append(row)
        half_a_hit = 50 / READS
        rows.append(
            ["geometric mean", *(geometric_mean(np.maximum(c, half_a_hit)) for c in list(zip(*rows, strict=True))[1:])]
        )
        headers = [
            f"goal={goal}",
            "isingc: qubits",
            "proved %",
            "torque %",
            "minorminer: qubits",
            "proved %",
            "torque %",
        ]
        tables.append(tabulate(rows, headers, "github", floatfmt=".3g"))
    return "\n\n".join(tables)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["longest", "hits"])
    parser.add_argument("chips", nargs="*", default=list(TOPOLOGIES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=10, help="CPU time for one embedding, in `longest`")
    args = parser.parse_args()
    for chip in map(as_target, args.chips):
        print(f"\n{chip}\n\n{ {'longest': longest, 'hits': hits}[args.measure](chip, args) }", flush=True)


if __name__ == "__main__":
    main()
