import numpy as np
import pytest
from interop.onnx_models import model_of

import isingc as ic

torch = pytest.importorskip("torch")
nn = torch.nn


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def assert_same(module, x, lo=-2, batched=False):
    ours = model_of(ic.network(module), x.shape, lo).evaluate({"x": x.numpy()})["y0"]
    with torch.no_grad():
        expected = module.eval()(x[None])[0] if batched else module.eval()(x)
    assert ours.shape == expected.shape
    np.testing.assert_allclose(ours, expected.numpy(), atol=1e-5)


@pytest.mark.parametrize("layer", [nn.RNN, nn.GRU, nn.LSTM])
@pytest.mark.parametrize("shape", [(4,), (1, 4)])
def test_language_models(layer, shape):
    torch.manual_seed(0)
    recurrent = layer(2, 3, num_layers=2, batch_first=True)
    module = nn.Sequential(nn.Embedding(3, 2), recurrent, Applying(lambda y: y[0]), nn.Linear(3, 3), nn.LogSoftmax(-1))
    assert_same(module, torch.randint(3, shape), lo=0)


def test_convolutional_network_without_its_batch_axis():
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout()
    module = nn.Sequential(*layers, nn.Linear(8, 3))
    module(torch.randn(5, 1, 4, 4))
    ic.network(module)
    assert module.training
    assert_same(module, torch.randint(-2, 3, (1, 4, 4)).float(), batched=True)


def test_straight_through_estimators_leave_whole_weights():
    torch.manual_seed(0)
    weights = torch.randn(5, 4)
    module = Applying(lambda x: binary(x @ binary(weights)))

    def binary(x):
        return x + (x.sign() - x).detach()

    x = np.array([1, -1, 1, 1, -1])
    assert ic.network(module)(x).value.tolist() == np.sign(x @ weights.sign().detach().numpy()).tolist()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "`__bool__` on a value that depends on its input"),
        (lambda x: x.data.sign(), "`data` on a value"),
        (torch.cos, "not supported: Cos"),
        (lambda x: x @ torch.ones(7), r"does not run on inputs of shape \[3\]"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(ic.InputError, match=message):
        ic.network(Applying(function))(np.ones(3))
