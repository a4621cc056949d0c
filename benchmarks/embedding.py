"""isingc's embedder against Ocean's, on the same graphs.

    python benchmarks/embedding.py [CHIP ...] [--methods ...] [--graphs ...] [--seed N] [--effort E]

A CHIP is chimera, pegasus, zephyr, a size such as pegasus:6, or the path of a real chip's properties.
"""

import argparse
import itertools
import os
import time
from statistics import geometric_mean
from typing import NamedTuple

import dimod
import minorminer
import minorminer.layout
import networkx as nx
from minorminer.busclique import find_clique_embedding
from minorminer.utils.diagnostic import verify_embedding
from tabulate import tabulate

from isingc.errors import EmbeddingError
from isingc.hardware import TOPOLOGIES, as_target, embed


def penalty_network(widths, slack):
    """The couplers of squared penalties: each neuron forms a clique with its slack bits and the layer before it."""
    layers = [[(depth, n) for n in range(width)] for depth, width in enumerate(widths)]
    return nx.compose_all(
        nx.complete_graph([*inputs, neuron, *((*neuron, bit) for bit in range(slack))])
        for inputs, outputs in itertools.pairwise(layers)
        for neuron in outputs
    )


def graphs(seed):
    named = {
        "recurrent": penalty_network([5] * 7, slack=3),
        "feed-forward": penalty_network([14, 8, 4], slack=4),
        "one-hot": nx.cartesian_product(nx.complete_graph(7), nx.complete_graph(7)),
        "random": nx.gnp_random_graph(50, 0.3, seed),
        "scale-free": nx.barabasi_albert_graph(120, 3, seed),
        "cubic": nx.random_regular_graph(3, 180, seed),
        "lattice": nx.grid_graph([6, 6, 6]),
        "biclique": nx.complete_bipartite_graph(24, 36),
        "clique": nx.complete_graph(40),
    }
    return {name: nx.convert_node_labels_to_integers(graph) for name, graph in named.items()}


def by_isingc(graph, chip, seed, effort=1):
    try:
        bqm = dimod.BQM(dict.fromkeys(graph, 0), dict.fromkeys(graph.edges, 1), 0, "SPIN")
        return embed(bqm, chip, seed=seed, effort=effort).chains
    except EmbeddingError:
        return {}


def by_minorminer(graph, chip, seed, **options):
    return minorminer.find_embedding(graph, chip.graph, random_seed=seed, **options)


def by_layout(graph, chip, seed, **options):
    return minorminer.layout.find_embedding(graph, chip.graph, random_seed=seed, **options)


def by_busclique(graph, chip, seed):
    """Graphs of up to 8 variables are given a clique of 9: on smaller ones, busclique can exhaust the memory."""
    chains = find_clique_embedding(max(len(graph), 9), chip.graph, use_cache=False, seed=seed)
    return dict(zip(graph, chains.values(), strict=False))


def by_seeded_minorminer(graph, chip, seed):
    chains = by_busclique(graph, chip, seed)
    return chains and by_minorminer(graph, chip, seed, initial_chains=chains, skip_initialization=True)


METHODS = {
    "isingc": by_isingc,
    "minorminer": by_minorminer,
    "layout": by_layout,
    "clique-seeded": by_seeded_minorminer,
    "busclique": by_busclique,
}


class Result(NamedTuple):
    qubits: int
    longest: int
    seconds: float
    cpu_seconds: float

    def __str__(self):
        return f"{self.qubits} / {self.longest} / {self.cpu_seconds:.2f}"


def measure(method, graph, chip, seed, **options):
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    chains = METHODS[method](graph, chip, seed, **options)
    wall, cpu = time.perf_counter() - wall, sum(os.times()[:4]) - cpu
    if not chains:
        return None
    verify_embedding(chains, graph, chip.graph)
    lengths = [len(chain) for chain in chains.values()]
    return Result(sum(lengths), max(lengths), wall, max(cpu, 0.01))


def ratios(theirs, ours):
    """Geometric means over the graphs that both embedded. Above 1, isingc does better."""
    pairs = [(a, b) for a, b in zip(theirs, ours, strict=True) if a and b]
    means = [geometric_mean(a[n] / b[n] for a, b in pairs) for n in range(4)] if pairs else [None] * 4
    return [f"{sum(map(bool, theirs))} of {len(theirs)}", *means]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("chips", nargs="*", default=list(TOPOLOGIES))
    parser.add_argument("--methods", nargs="*", choices=list(METHODS)[1:], default=list(METHODS)[1:])
    parser.add_argument("--graphs", nargs="+", choices=graphs(0), default=list(graphs(0)))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1)
    args = parser.parse_args()
    cases = {name: graph for name, graph in graphs(args.seed).items() if name in args.graphs}
    for chip in map(as_target, args.chips):
        by_isingc(nx.complete_graph(24), chip, 0, effort=0.1)  # start-up is not timed
        results = {"isingc": [measure("isingc", g, chip, args.seed, effort=args.effort) for g in cases.values()]}
        results |= {method: [measure(method, g, chip, args.seed) for g in cases.values()] for method in args.methods}
        names = [f"{name} ({len(graph)}, {graph.size()})" for name, graph in cases.items()]
        print(f"\n{chip}: qubits / longest chain / CPU seconds\n")
        cells = {method: [result and str(result) for result in column] for method, column in results.items()}
        print(tabulate({"graph (variables, couplers)": names} | cells, "keys", "github", missingval="none"), end="\n\n")
        rows = [[method, *ratios(results[method], results["isingc"])] for method in args.methods]
        headers = ["their cost / isingc's", "embedded", "qubits", "longest chain", "wall time", "CPU time"]
        print(tabulate(rows, headers, "github", floatfmt=".2f"), flush=True)


if __name__ == "__main__":
    main()
