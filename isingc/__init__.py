"""An optimising compiler for Ising machines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isingc.api import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # The API loads on first use, so that `isingc --help` does not wait for NumPy.
    if name.startswith("_") and name != "__all__":
        raise AttributeError(name)
    api = import_module("isingc.api")
    if name != "__all__" and name not in api.__all__:
        raise AttributeError(f"module 'isingc' has no attribute {name!r}")
    globals()[name] = getattr(api, name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
