"""CPU seconds to read and to compile long `.qnn` programs, of the kinds that other programs write out.

python benchmarks/text.py [--size 9000] [--seed 0]
"""

import argparse
import time

import numpy as np
from tabulate import tabulate

import isingc as ic


def write_programs(size: int, rng: np.random.Generator) -> dict[str, str]:
    """Each has `size` terms, rules or variables."""
    n = max(2, size // 3)
    first = rng.integers(n, size=size)
    edges = np.column_stack([first, (first + rng.integers(1, n, size)) % n]).tolist()
    head = f"var x: bit[{n}]\n"
    return {
        "One sum of products": head + "minimize " + " + ".join(f"{u % 97 + 1}*x[{u}]*x[{v}]" for u, v in edges),
        "A line for each rule": head + "".join(f"require x[{u}] + x[{v}] <= 1\n" for u, v in edges) + "maximize sum(x)",
        "A loop over the rules": head + f"for u, v in {edges} {{ require x[u] + x[v] <= 1 }}\nmaximize sum(x)",
        "A line for each variable": "".join(f"var x{i}: bit\n" for i in range(size))
        + "minimize "
        + " - ".join(f"{i % 7}.5*x{i}" for i in range(size)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=9_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    ic.parse("var x: bit[2]\nminimize x[0] * x[1]").compile()  # the imports and the grammar are not what is measured
    table = []
    for name, text in write_programs(args.size, np.random.default_rng(args.seed)).items():
        start = time.process_time()
        model = ic.parse(text)
        read = time.process_time()
        model.compile()
        table.append(
            [name, f"{len(text) / 1000:.0f} kB", f"{read - start:.2f} s", f"{time.process_time() - read:.2f} s"]
        )
    print(tabulate(table, ["Program", "Text", "Reading", "Compiling"], tablefmt="github"))


if __name__ == "__main__":
    main()
