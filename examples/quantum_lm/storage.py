"""Tensors and the words that number their rows, as a safetensors file."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from isingc.errors import InputError
from isingc.files import replacing

from .corpus import BOUNDARY, UNKNOWN, Vocabulary
from .training import WIDTH


def save_tensors(path: Path, tensors: dict[str, Tensor], vocabulary: Vocabulary) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, metadata={"words": json.dumps(vocabulary.words)}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], Vocabulary]:
    """The tensors are finite, and include `embeddings`, with a row for each word."""
    hint = "give a file that examples.quantum_lm.train wrote"
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
            words = json.loads((file.metadata() or {}).get("words", "[]"))
    except (OSError, SafetensorError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}", hint=hint) from None
    if not (isinstance(words, list) and words[:2] == [BOUNDARY, UNKNOWN] and all(isinstance(w, str) for w in words)):
        raise InputError(f"{path} has no list of words", hint=hint)
    if "embeddings" not in tensors or tensors["embeddings"].shape != (len(words), WIDTH):
        raise InputError(f"{path} has no {len(words)} x {WIDTH} tensor called 'embeddings'", hint=hint)
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} holds NaN or infinity", hint=hint)
    return tensors, Vocabulary(words)
