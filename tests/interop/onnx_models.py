"""Small ONNX files, and both sides of a comparison with onnxruntime."""

from itertools import pairwise

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import isingc as ic


def node(operator, inputs, outputs="y", **attributes):
    return helper.make_node(operator, [name.strip("_") for name in inputs.split()], outputs.split(), **attributes)


def saved(folder, nodes, shape, constants=(), *, outputs="y", opset=18, tokens=False):
    """A network with the one input `x`. Float constants become float32."""
    arrays = {name: np.asarray(value) for name, value in dict(constants).items()}
    stored = [numpy_helper.from_array(a.astype("f") if a.dtype.kind == "f" else a, name) for name, a in arrays.items()]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.INT64 if tokens else onnx.TensorProto.FLOAT, shape)
    graph = helper.make_graph(nodes, "test", [x], [onnx.ValueInfoProto(name=name) for name in outputs.split()], stored)
    imports = [helper.make_opsetid(domain, 1 if domain else opset) for domain in {"", *(n.domain for n in nodes)}]
    model = helper.make_model(graph, opset_imports=imports, ir_version=9)
    model = onnx.shape_inference.infer_shapes(model)
    for output in model.graph.output:
        output.type.tensor_type.elem_type = output.type.tensor_type.elem_type or onnx.TensorProto.FLOAT
        output.type.tensor_type.shape.SetInParent()
    onnx.save(model, folder / "net.onnx")
    return folder / "net.onnx"


def runtime(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # The operators as ONNX defines them: some of onnxruntime's fused kernels round in their own way.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    kind = np.int64 if "int64" in session.get_inputs()[0].type else np.float32
    return lambda x: session.run(None, {"x": np.asarray(x, kind)})


def model_of(net, shape, lo=-2, hi=2, step=1):
    model = ic.Model()
    results = net(model.real("x", lo, hi, step, shape))
    for number, result in enumerate(results if isinstance(results, tuple) else [results]):
        model.output(f"y{number}", result)
    return model


def assert_matches_runtime(path, shape, lo=-2, hi=2, step=1, trials=6):
    model, original, rng = model_of(ic.network(path), shape, lo, hi, step), runtime(path), np.random.default_rng(0)
    for _ in range(trials):
        x = lo + step * rng.integers(round((hi - lo) / step) + 1, size=shape)
        solution = model.evaluate({"x": x})
        for number, expected in enumerate(original(x)):
            assert np.shape(solution[f"y{number}"]) == expected.shape
            np.testing.assert_allclose(solution[f"y{number}"], expected, atol=2e-5, rtol=2e-5)


def binarized(folder, rng, sizes, *, last_norm=False):
    """Weights of -1 and +1, and a float batch norm before each Sign."""
    nodes, constants, x = [], {}, "x"
    for k, (inputs, width) in enumerate(pairwise(sizes)):
        is_last = k == len(sizes) - 2
        constants[f"w{k}"] = rng.choice([-1.0, 1.0], (inputs, width))
        nodes.append(node("MatMul", f"{x} w{k}", x := f"s{k}"))
        if last_norm or not is_last:
            constants |= {f"g{k}": rng.normal(size=width), f"b{k}": rng.normal(size=width) / 2}
            constants |= {f"m{k}": rng.normal(size=width), f"v{k}": rng.uniform(0.5, 2, width) * inputs}
            nodes.append(node("BatchNormalization", f"{x} g{k} b{k} m{k} v{k}", x := f"n{k}"))
        nodes.append(node("Identity", x) if is_last else node("Sign", x, x := f"h{k}"))
    return saved(folder, nodes, [1, sizes[0]], constants)


def quantised(path, rows, form, **options):
    """By onnxruntime's own quantiser, to 8 bits."""
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"x": rows.astype(np.float32)}])

        def get_next(self):
            return next(self.batches, None)

    result = path.with_name("quantised.onnx")
    quantization.quantize_static(path, result, Reader(), quantization.QuantFormat[form], **options)
    return result


def compiled_outputs(model, rows):
    """As the BQM's own bits spell them, in a state of zero energy."""
    compiled = model.compile()
    samples = [compiled.encode({"x": x}) for x in rows]
    assert [compiled.bqm.energy(sample) for sample in samples] == pytest.approx([0] * len(rows), abs=1e-6)
    return np.array([compiled.decode(sample)["y0"] for sample in samples])
