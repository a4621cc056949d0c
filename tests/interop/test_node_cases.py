"""The operators against ONNX's own node tests."""

import importlib

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as cases

import isingc as ic

MODULES = (
    "round floor ceil pad max min reducemax reducemin gatherelements prelu elu gelu softplus hardsigmoid hardswish "
    "layernormalization quantizelinear dequantizelinear qlinearmatmul qlinearconv matmulinteger convinteger exp log "
    "sqrt erf and_ or_ xor rangeop size scatterelements scatternd clip abs leakyrelu reciprocal cumsum "
    "ai_onnx_ml.array_feature_extractor"
)
# What a model cannot hold, and is refused: infinities, 4-bit to 16-bit floats, and scattering that adds or compares.
REFUSED = (
    "empty_set",
    "e4m3",
    "e5m2",
    "float4",
    "float6",
    "elements_with_dup",
    "elements_mean",
    "with_reduction",
    "scatternd_",
)

for _name in MODULES.split():
    with np.errstate(divide="ignore"):  # they make infinities so
        importlib.import_module(f"{cases.__name__}.{_name}")
CASES = {case.name: case for case in cases._NodeTestCases if "expanded" not in case.name}


def array_of(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


@pytest.mark.parametrize("name", CASES)
def test_node_case(name, tmp_path):
    """With every input stored in the file, and with the first passed to the call."""
    ((inputs, expected),) = CASES[name].data_sets
    for passed in (0, 1)[: 1 if name.startswith("test_range") else 2]:
        model = onnx.ModelProto()
        model.CopyFrom(CASES[name].model)
        for declared, value in list(zip(model.graph.input, inputs, strict=True))[passed:]:
            model.graph.initializer.append(onnx.numpy_helper.from_array(array_of(value), declared.name))
        onnx.save(model, tmp_path / "net.onnx")
        try:
            results = ic.network(tmp_path / "net.onnx")(*(array_of(x).astype(float) for x in inputs[:passed]))
        except ic.IsingcError:
            assert any(part in name for part in REFUSED)
            continue
        for ours, theirs in zip(results if isinstance(results, tuple) else [results], expected, strict=True):
            theirs = array_of(theirs)
            assert ours.shape == theirs.shape
            tolerance = 1e-2 if theirs.dtype.name in ("float16", "bfloat16") else 1e-4
            np.testing.assert_allclose(ours.value, theirs.astype(float), rtol=tolerance, atol=tolerance / 10)
