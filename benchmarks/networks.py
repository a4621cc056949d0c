"""Imported networks: the size of their models, and how well they agree with the originals.

Run it from the repository's root, as `python -m benchmarks.networks`.
"""

import argparse
import itertools
import logging
import tempfile
import time
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from onnxruntime import quantization
from scipy.special import rel_entr, softmax
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier
from tabulate import tabulate

import isingc as ic
from examples.char_rnn import training

Row = dict[str, Any]
Steps = list[tuple[str, list[Any], dict[str, Any]]]


def write_network(path: Path, shape: list[Any], steps: Steps, out: list[Any]) -> Path:
    """A chain of operators, each with its constants and attributes."""
    nodes, stored = [], []
    for k, (operator, constants, attributes) in enumerate(steps):
        names = [f"c{k}_{n}" for n in range(len(constants))]
        stored += [numpy_helper.from_array(each.astype("f"), name) for each, name in zip(constants, names, strict=True)]
        nodes.append(helper.make_node(operator, [f"t{k}", *names], [f"t{k + 1}"], **attributes))
    x, y = (
        helper.make_tensor_value_info(f"t{k}", onnx.TensorProto.FLOAT, s) for k, s in ((0, shape), (len(steps), out))
    )
    graph = helper.make_graph(nodes, "benchmark", [x], [y], stored)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9), path)
    return path


def compile_classifier(
    path: Path, shape: list[int], grid: tuple[Any, ...] = (-1, 1, 2), **options: int
) -> tuple[Row, Any]:
    model, started = ic.Model(), time.process_time()
    model.output("y", ic.argmax(ic.network(path, **options)(model.real("x", *grid, shape))))
    imported = time.process_time()
    compiled = model.compile()
    seconds = {"import, s": imported - started, "compile, s": time.process_time() - imported}
    return seconds | {"variables": compiled.bqm.num_variables, "couplers": compiled.bqm.num_interactions}, compiled


def size(folder: Path) -> Iterator[Row]:
    """With random weights, spins as the inputs, and the class as the output."""
    rng, path, rounding = np.random.default_rng(0), folder / "net.onnx", {"weight_bits": 4, "levels": 3}
    for sizes in ((64, 16, 10), (784, 100, 10)):
        binarized, smooth = Steps(), Steps()
        for inputs, width in itertools.pairwise(sizes):
            norm = [*rng.normal(size=(3, width)), rng.uniform(0.5, 2, width) * inputs]
            binarized += [("MatMul", [rng.choice([-1, 1], (inputs, width))], {}), ("BatchNormalization", norm, {})]
            binarized += [("Sign", [], {})]
            layer = [rng.normal(size=(inputs, width)) / inputs**0.5, rng.normal(size=width) / 4]
            smooth += [("Gemm", layer, {}), ("Tanh", [], {})]
        for name, steps, options in (("binarized", binarized, {}), ("tanh, rounded", smooth, rounding)):
            write_network(path, [1, sizes[0]], steps[:-1], [1, sizes[-1]])
            compile_classifier(path, [sizes[0]], **options)  # so that no timing includes loading a library
            yield {"network": f"{name} {sizes}"} | compile_classifier(path, [sizes[0]], **options)[0]
    for n in (4, 16):
        weights = list(rng.normal(size=(2, 1, 4 * n, n)) / n**0.5)
        write_network(path, [n, 1, n], [("LSTM", weights, {"hidden_size": n})], [n, 1, 1, n])
        yield {"network": f"LSTM, rounded, {n} steps of {n}"} | compile_classifier(path, [n, n], **rounding)[0]


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, rows: Any) -> None:
        self._batches = iter([{"t0": rows}])

    def get_next(self) -> Any:
        return next(self._batches, None)


def quantised(folder: Path) -> Iterator[Row]:
    """A trained 24-8-3 network on bytes, quantised to 8 bits. The class is read from the BQM's own bits."""
    data, labels = make_classification(2000, 24, n_informative=8, n_classes=3, random_state=0)
    pixels = np.rint(255 * (data - data.min(0)) / np.ptp(data, axis=0))
    rows = (pixels / 255).astype(np.float32)
    trained = MLPClassifier(8, max_iter=500, learning_rate_init=0.01, random_state=0).fit(rows[:1000], labels[:1000])
    first, second = (("Gemm", list(layer), {}) for layer in zip(trained.coefs_, trained.intercepts_, strict=True))
    floats, path = (
        write_network(folder / "net.onnx", ["n", 24], [first, ("Relu", [], {}), second], ["n", 3]),
        folder / "q.onnx",
    )
    for form in ("QDQ", "QOperator"):
        quantization.quantize_static(floats, path, Calibration(rows[:1000]), quantization.QuantFormat[form])
        expected = onnxruntime.InferenceSession(path).run(None, {"t0": rows[1000:]})[0].argmax(1)
        row, compiled = compile_classifier(path, [24], (0, 1, Fraction(1, 255)))
        bits = compiled.encode_levels(pixels[1000:].T.astype(int)).T
        states = [dict(zip(compiled.labels, each.tolist(), strict=True)) for each in bits]
        solutions = [compiled.decode(state) for state in states]
        agreed = [not found.broken and found["y"] == label for found, label in zip(solutions, expected, strict=True)]
        yield {"form": form} | row | {"same class as onnxruntime": np.mean(agreed)}


def recurrent(folder: Path) -> Iterator[Row]:
    """Character GRUs, trained in floats, on held-out text."""
    rows = training.windows(training.words_of(None))
    seen, held_out = rows[: len(rows) * 9 // 10], rows[len(rows) * 9 // 10 :][::20, :8][:300]
    for hidden in (8, 32):
        speller = training.train(seen, hidden, steps=500, seed=0)
        theirs = speller(held_out).numpy()
        for bits, levels in ((3, 3), (4, 3), (4, 5), (5, 5), (6, 9)):
            net = ic.network(speller, weight_bits=bits, levels=levels)
            ours = np.concatenate([net(part.numpy()).value for part in held_out.split(100)])
            yield {
                "units": hidden,
                "weight_bits": bits,
                "levels": levels,
                "same likeliest character": np.mean(ours.argmax(-1) == theirs.argmax(-1)),
                "divergence, nats": rel_entr(softmax(theirs, -1), softmax(ours, -1)).sum(-1).mean(),
            }


def main() -> None:
    parts = {part.__name__: part for part in (size, quantised, recurrent)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    logging.disable(logging.WARNING)  # the quantiser's advice on speed
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().only:
            print(tabulate(list(parts[name](Path(folder))), headers="keys", floatfmt=".3f", intfmt=","), end="\n\n")


if __name__ == "__main__":
    main()
