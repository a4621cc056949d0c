"""The operators that scikit-learn's exporter puts around a network."""

from typing import Any

import numpy as np

from isingc.interop.networks.affine import Tensor, reshaped
from isingc.interop.networks.layers import multiply, subtract
from isingc.interop.networks.operators import Step, operator
from isingc.interop.networks.shapes import gather


@operator("ai.onnx.ml.Scaler")
def scaler(step: Step, x: Tensor, *, offset: Any = 0.0, scale: Any = 1.0) -> Tensor:
    return multiply(step, subtract(step, x, np.array(offset)), np.array(scale))


@operator("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor(step: Step, x: Tensor, indices: Tensor) -> Tensor:
    return gather(step, reshaped(x, (1, -1)) if x.ndim == 1 else x, reshaped(indices, (-1,)), axis=-1)


@operator("ai.onnx.ml.ZipMap")
def zip_map(step: Step, x: Tensor, *, classlabels_int64s: Any = None, classlabels_strings: Any = None) -> Tensor:
    """A model has no dictionaries, so the probabilities stay an array, in the order of the labels."""
    return x
