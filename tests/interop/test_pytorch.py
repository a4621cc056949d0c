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


@pytest.mark.parametrize(("layer", "shape"), [(nn.RNN, (4,)), (nn.GRU, (1, 4)), (nn.LSTM, (4,))])
def test_language_models(layer, shape):
    torch.manual_seed(0)
    recurrent = layer(2, 3, num_layers=2, batch_first=True)
    module = nn.Sequential(nn.Embedding(3, 2), recurrent, Applying(lambda y: y[0]), nn.Linear(3, 3), nn.LogSoftmax(-1))
    assert_same(module, torch.randint(3, shape), lo=0)


def test_a_cell_in_a_loop_keeps_a_coarse_state():
    torch.manual_seed(0)
    cell, model = nn.GRUCell(2, 3), ic.Model()
    net, x, ours, theirs = ic.network(cell, weight_bits=6, levels=9), model.spin("x", (6, 2)), np.zeros(3), None
    for row in x:
        ours, theirs = net(row, ours), cell(torch.ones(2), theirs)
    model.output("h", ours)
    compiled = model.compile()
    found = compiled.decode(compiled.encode({"x": np.ones((6, 2))}))["h"]
    np.testing.assert_allclose(found, theirs.detach(), atol=0.2)
    assert (found * 16 == np.rint(found * 16)).all()


def test_convolutional_network_without_its_batch_axis():
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout()
    module = nn.Sequential(*layers, nn.Linear(8, 3), nn.LayerNorm(3), nn.GELU(), nn.Softplus(), nn.PReLU(), nn.ELU())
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


def test_a_layer_that_binarizes_its_own_weights():
    class Binarized(nn.Linear):
        def forward(self, x):
            self.weight.data = self.weight.data.sign()
            return super().forward(x)

    assert_same(Binarized(4, 2), torch.tensor([1.0, -2, 0, 2]))


def writes_and_booleans(x):
    signed, viewed, sliced = 2 * x, 2 * x, 2 * x
    signed.detach().sign_()
    view = viewed.view(-1)
    view += 1
    sliced[1:3] = 0
    sliced[sliced < 0] = 3
    sliced[0] += sliced[4]
    wrapped = (x * 50).to(torch.int8) + (x * 60).to(torch.int8)
    return torch.stack([signed, viewed, sliced, ((x > 0) + (x > 1)).float(), wrapped.float()])


def test_writes_through_views_and_narrow_types_mean_what_they_do_in_pytorch():
    assert_same(Applying(writes_and_booleans), torch.tensor([2.0, -2, 1, 0, 2]))


class Counting(nn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls


@pytest.mark.parametrize(
    "module",
    [Counting(), Applying(lambda x: x.clamp(max=1) if torch.onnx.is_in_onnx_export() else x)],
    ids=["state", "another export"],
)
def test_a_different_function_is_refused(module):
    with pytest.raises(ic.InputError, match=r"would import as a different function: on \[.*PyTorch gives"):
        model_of(ic.network(module, weight_bits=4), 3)


def test_a_tie_that_float32_misses_is_no_disagreement():
    model = model_of(ic.network(Applying(lambda x: (x[0] + x[1] - x[2]).sign())), 3, 0, 1, 0.1)
    assert (torch.tensor(0.1) + torch.tensor(0.6) - torch.tensor(0.7)).sign() != 0
    assert model.evaluate({"x": [0.1, 0.6, 0.7]})["y0"] == 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "`__bool__` on a value that depends on its input"),
        (lambda x: x.data.sign(), "`data` on a value"),
        (lambda x: x if torch.equal(x, 0 * x) else -x, "`equal` on a value"),
        (torch.cos, "not supported: Cos"),
        (lambda x: x @ torch.ones(7), r"does not run on inputs of shape \[3\]"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(ic.InputError, match=message):
        ic.network(Applying(function))(np.ones(3))
