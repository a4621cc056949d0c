"""A program as a graph of scalar nodes, which is what local search and CP-SAT both work on."""

from isingc.flat.flattening import flatten
from isingc.flat.graph import Constraints, Graph, Kind, Relation, Sums

__all__ = ["Constraints", "Graph", "Kind", "Relation", "Sums", "flatten"]
