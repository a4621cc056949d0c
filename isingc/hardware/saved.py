"""Chains that the user keeps: writing them, reading them back, and placing them on a chip."""

import json
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from isingc.errors import EmbeddingError, InputError
from isingc.files import PathLike, read_json, replacing
from isingc.hardware.graphs import FREE, Ints
from isingc.hardware.targets import Target

Chains = Mapping[Hashable, Iterable[Hashable]]

FORMAT = "isingc-embedding"
VERSION = 1

_LINE_IN_LABEL = re.compile(r"(#.*@)(\d+)(\D.*)")  # as in `#sum@12.0` and `#slack:require@7.3`


def save_chains(chains: Chains, target: Target, path: PathLike) -> None:
    from dimod.variables import serialize_variable

    try:
        pairs = [serialize_variable((label, tuple(chain))) for label, chain in chains.items()]
        text = json.dumps({"format": FORMAT, "version": VERSION, "target": target.name, "chains": pairs})
        faithful = _chains_from(json.loads(text)["chains"]) == {label: tuple(chain) for label, chain in chains.items()}
    except (TypeError, ValueError):
        faithful = False
    if not faithful:
        raise InputError(f"cannot write {path}: labels must be strings, numbers or tuples of these")
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def load_chains(path: PathLike) -> tuple[Chains, object]:
    """With the name of the chip that they were saved for."""
    saved = read_json(path)
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved embedding", hint="`--save-embedding` or `Embedding.save` writes one")
    if saved.get("version") != VERSION:
        raise InputError(f"{path} has version {saved.get('version')!r}, and this isingc reads version {VERSION}")
    try:
        return _chains_from(saved["chains"]), saved.get("target")
    except (KeyError, TypeError, ValueError, RecursionError):
        raise InputError(f"{path} is damaged: 'chains' must list one [label, qubits] pair for each variable") from None


def _chains_from(pairs: list[object]) -> Chains:
    from dimod.variables import deserialize_variable

    chains = dict(map(deserialize_variable, pairs))
    if len(chains) != len(pairs) or not all(isinstance(chain, tuple) for chain in chains.values()):
        raise ValueError
    return chains


def follow_moved_lines(chains: Chains, labels: Sequence[Hashable]) -> Chains:
    """The chains under the model's labels, if those differ from theirs only in the numbers of source lines.

    An ancilla's label names its line, which a comment added above it changes. The order of the lines stays.
    """
    old, new = _number_lines_in_order(chains), _number_lines_in_order(labels)
    return {new[key]: chains[label] for key, label in old.items()} if old.keys() == new.keys() else chains


def _number_lines_in_order(labels: Iterable[Hashable]) -> dict[Hashable, Hashable]:
    lines: dict[str, dict[str, int]] = {}
    keyed: dict[Hashable, Hashable] = {}
    for label in labels:
        if isinstance(label, str) and (parts := _LINE_IN_LABEL.fullmatch(label)):
            seen = lines.setdefault(parts[1], {})
            keyed[parts[1], seen.setdefault(parts[2], len(seen)), parts[3]] = label
        else:
            keyed[label,] = label
    return keyed


def owners_from(chains: Chains, labels: Sequence[Hashable], target: Target) -> Ints:
    """Each qubit's variable. The chains of variables that the model does not have are left out."""
    owners = np.full(len(target.qubits), FREE)
    for variable, label in enumerate(labels):
        try:
            numbers = {qubit: target.index.get(qubit) for qubit in chains.get(label, ())}
        except TypeError:
            raise InputError(f"the chain of {label!r} must be a list of qubits") from None
        for qubit, number in numbers.items():
            if number is None:
                raise EmbeddingError(f"the chain of {label!r} needs qubit {qubit!r}, which is missing or dead")
            if owners[number] != FREE:
                raise EmbeddingError(f"the chains of {labels[owners[number]]!r} and {label!r} share qubit {qubit!r}")
            owners[number] = variable
    return owners
