"""How many copies of a model fit one chip: `Embedding.pack` beside `minorminer.utils.parallel_embeddings`.

Ocean's `find_multiple_embeddings` runs minorminer on what is left of the chip, until that fails. isingc's time
includes finding the first embedding. Every copy of both is verified.
"""

import argparse
import time
from statistics import geometric_mean

import dimod
import minorminer
import networkx as nx
from cases import rnn_decoder, thesis_decoder
from minorminer.utils.diagnostic import verify_embedding
from minorminer.utils.parallel_embeddings import find_multiple_embeddings
from tabulate import tabulate

import isingc as ic
from isingc.hardware import as_target


def graphs(seed):
    return {
        "clique 10": nx.complete_graph(10),
        "clique 20": nx.complete_graph(20),
        "random 30, density 0.25": nx.gnp_random_graph(30, 0.25, seed),
        "cubic 50": nx.random_regular_graph(3, 50, seed),
        **{
            case.name: nx.Graph(list(case.model.compile().bqm.quadratic))
            for case in (thesis_decoder(4, 8, seed), rnn_decoder(3, 4, 6, seed))
        },
    }


def by_isingc(graph, chip, seed):
    bqm = dimod.BQM({}, dict.fromkeys(graph.edges, 1.0), 0, "SPIN")
    return ic.embed(bqm, chip, seed=seed).pack(seed=seed)


def by_ocean(graph, chip, seed):
    search = {"embedder": minorminer.find_embedding, "embedder_kwargs": {"random_seed": seed, "tries": 2}}
    return find_multiple_embeddings(graph, chip.graph, max_num_emb=None, one_to_iterable=True, **search)


def measure(method, graph, chip, seed):
    """Copies, qubits for each, and CPU seconds."""
    started = time.process_time()
    copies = method(graph, chip, seed)
    seconds = time.process_time() - started
    qubits = [qubit for chains in copies for chain in chains.values() for qubit in chain]
    assert len(qubits) == len(set(qubits))
    for chains in copies:
        verify_embedding(chains, graph, chip.graph)
    return len(copies), len(qubits) / len(copies), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", default="pegasus", help="as for --embed")
    parser.add_argument("--seed", type=int, default=7)
    args = parser.parse_args()
    chip, rows = as_target(args.target), []
    by_isingc(nx.complete_graph(12), as_target("pegasus:3"), 0)  # leaves numba's start-up out of the times
    for name, graph in graphs(args.seed).items():
        graph.remove_nodes_from(list(nx.isolates(graph)))
        ours, theirs = (measure(method, graph, chip, args.seed) for method in (by_isingc, by_ocean))
        rows.append([name, *(figure for pair in zip(ours, theirs, strict=True) for figure in pair)])
    headers = ["model", "copies", "Ocean's", "qubits a copy", "Ocean's", "CPU s", "Ocean's"]
    print(tabulate(rows, headers, "github", floatfmt=".1f"))
    copies, seconds = (geometric_mean(row[column] / row[column + 1] for row in rows) for column in (1, 5))
    print(f"\n{copies:.2f} times the copies, in {seconds:.2f} of the time (geometric means)")


if __name__ == "__main__":
    main()
