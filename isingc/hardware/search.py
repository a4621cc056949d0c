"""Finding chains."""

from concurrent.futures import Executor

from isingc.errors import EmbeddingError
from isingc.hardware.graphs import Graph, Ints, owners_of
from isingc.hardware.targets import Target


def find_chains(
    source: Graph,
    target: Target,
    seed: int,
    effort: float,
    timeout: float | None,
    executor: Executor | None,
    progress: bool,
) -> tuple[Ints, str]:
    """Each qubit's variable, and the name of the method that found them."""
    import minorminer

    def edges(graph: Graph) -> list[tuple[int, int]]:
        loops = [(v, v) for v in range(graph.order)]
        return loops + list(zip(*(ends.tolist() for ends in graph.edges()), strict=True))

    chains = {}
    if 0 < source.order <= target.couplers.order and source.size <= target.couplers.size:
        chains = minorminer.find_embedding(
            edges(source), edges(target.couplers), random_seed=seed, timeout=timeout or 60, chainlength_patience=2
        )
    if len(chains) < source.order:
        raise EmbeddingError(f"the model ({source.order:,} variables, {source.size:,} couplers) does not fit {target}")
    return owners_of(chains, target.couplers.order), "minorminer"
