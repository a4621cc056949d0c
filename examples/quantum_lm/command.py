"""What the three commands share."""

import argparse
import sys
from collections.abc import Callable

import torch

from isingc.errors import IsingcError


def at_least(least: int) -> Callable[[str], int]:
    """An argparse type."""

    def integer(text: str) -> int:
        if not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"must be from {least} to {2**31 - 1}, not {text}")
        return int(text)

    return integer


def run(main: Callable[[], None]) -> None:
    # The tensors are too small to share out, and a fixed thread count keeps seeded results the same.
    torch.set_num_threads(1)
    try:
        main()
    except IsingcError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
