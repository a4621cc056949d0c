import itertools
import subprocess
import sys
from pathlib import Path

import dimod
import numpy as np
import pytest

import isingc as ic
from isingc.errors import InputError, IsingcError, LimitError
from isingc.gate_model import QAOASampler, cost_hamiltonian
from isingc.gate_model.angles import Landscape
from isingc.limits import MAX_QAOA_WIRES

qml = pytest.importorskip("pennylane")

THESIS = Path(__file__).parents[2] / "examples" / "thesis_rnn.qnn"


def random_bqm(labels, vartype="BINARY", seed=0):
    rng = np.random.default_rng(seed)
    couplings = {pair: rng.normal() for pair in itertools.combinations(labels, 2)}
    bqm = dimod.BinaryQuadraticModel(vartype)
    bqm.add_linear_from((label, rng.normal()) for label in labels)
    bqm.add_quadratic_from(couplings)
    bqm.offset = 2.5
    return bqm


def energies_in_order(bqm, wires):
    states = itertools.product(sorted(bqm.vartype.value), repeat=len(wires))
    return np.array([bqm.energy(dict(zip(wires, state, strict=True))) for state in states])


@pytest.mark.parametrize("vartype", ["BINARY", "SPIN"])
@pytest.mark.parametrize("labels", [["x"], ["z", "x[0]", "é", "a"], [2, 0, 1], [("q", 1), ("q", 0), 7]])
def test_every_basis_state_has_its_samples_energy(labels, vartype):
    bqm = random_bqm(labels, vartype)
    bqm.add_variable("idle")
    hamiltonian, wires = cost_hamiltonian(bqm)
    assert wires == list(hamiltonian.wires) == [*labels, "idle"]
    expected = np.diag(energies_in_order(bqm, wires))
    np.testing.assert_allclose(qml.matrix(hamiltonian, wire_order=wires), expected, atol=1e-12)


def test_a_model_without_variables_keeps_its_offset():
    bqm = dimod.BinaryQuadraticModel({}, {}, 3.0, "BINARY")
    hamiltonian, wires = cost_hamiltonian(bqm)
    assert (hamiltonian.terms()[0], wires) == ([3.0], [])
    assert QAOASampler().sample(bqm, num_reads=2).record.energy.tolist() == [3.0, 3.0]


def test_the_loss_is_the_expected_best_shot():
    energies = np.array([1.0, -2.0, 1.0, 0.5])
    landscape = Landscape(energies, best_of=3)
    angles = np.array([0.3, -0.4])
    chances = np.abs(landscape.state(angles)) ** 2
    draws = np.array(list(itertools.product(range(4), repeat=3)))
    assert landscape.loss(angles) == pytest.approx(chances[draws].prod(1) @ energies[draws].min(1))


@pytest.mark.parametrize("best_of", [1, 10])
def test_the_gradient_matches_finite_differences(best_of):
    rng = np.random.default_rng(0)
    landscape, angles = Landscape(rng.normal(size=64).round(1), best_of), rng.normal(size=6)
    slopes = [(landscape.loss(angles + step) - landscape.loss(angles - step)) / 2e-6 for step in 1e-6 * np.eye(6)]
    np.testing.assert_allclose(landscape.loss_and_gradient(angles)[1], slopes, atol=1e-7)


def test_shots_follow_the_state_that_was_tuned():
    bqm = random_bqm("edcba")
    shots = QAOASampler().sample(bqm, num_reads=20_000, seed=0, layers=2)
    state = Landscape(energies_in_order(bqm, "abcde"), 1).state(np.ravel(shots.info["angles"]))
    bits = shots.record.sample[:, [shots.variables.index(label) for label in "abcde"]]
    seen = np.bincount(bits @ [16, 8, 4, 2, 1], minlength=32) / len(shots)
    np.testing.assert_allclose(seen, np.abs(state) ** 2, atol=0.012)


@pytest.mark.parametrize(("vartype", "scale"), [("BINARY", 1), ("SPIN", 1e9), ("SPIN", 1e-9)])
def test_many_shots_are_optimal_at_any_scale(vartype, scale):
    bqm = random_bqm([("x", i) for i in range(7)], vartype)
    bqm.scale(scale)
    original = bqm.copy()
    shots = QAOASampler().sample(bqm, num_reads=200, seed=1)
    assert bqm == original
    assert (len(shots), shots.vartype) == (200, bqm.vartype)
    optimum = dimod.ExactSolver().sample(bqm).first.energy
    assert np.isclose(shots.record.energy, optimum, atol=0).mean() > 0.3  # guessing gives 1 in 128


def test_a_compiled_models_lowest_basis_state_decodes_to_its_optimum():
    compiled = ic.load(THESIS).compile()
    hamiltonian, wires = compiled.to_pennylane()
    lowest = qml.matrix(hamiltonian, wire_order=wires).diagonal().real.argmin()
    bits = np.unravel_index(lowest, [2] * len(wires))
    assert list(compiled.decode(dict(zip(wires, bits, strict=True)))["tokens"]) == [2, 1, 2]


def test_ten_raw_shots_decode_the_thesis_network():
    model = ic.load(THESIS, consts={"T": 4})
    optimum = max(model.evaluate({"tokens": list(each)}).objective for each in itertools.product(range(3), repeat=4))
    compiled = model.compile()
    solutions = compiled.decode(QAOASampler().sample(compiled.bqm, num_reads=10, seed=0))
    assert max(each.objective for each in solutions if each.feasible) == pytest.approx(optimum)


def test_the_seed_decides_the_shots():
    flat = dimod.BinaryQuadraticModel(dict.fromkeys("abc", 0), {}, 0, "BINARY")
    first, again, other = (QAOASampler().sample(flat, seed=seed).record.sample.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_it_is_a_dimod_sampler():
    sampler = QAOASampler()
    dimod.testing.assert_sampler_api(sampler)
    assert sampler.sample_ising({"a": 1}, {}, **dict.fromkeys(sampler.parameters, 3)).first.sample == {"a": -1}
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning):
        sampler.sample_ising({"a": 1}, {}, sweeps=3)


def test_too_many_wires_are_refused():
    with pytest.raises(LimitError, match=f"needs {MAX_QAOA_WIRES + 1} wires"):
        QAOASampler().sample(dimod.BinaryQuadraticModel(MAX_QAOA_WIRES + 1, "SPIN"))


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("layers", 0, InputError),
        ("layers", 10**9, LimitError),
        ("steps", "many", InputError),
        ("num_reads", 2.5, InputError),
        ("seed", -1, InputError),
        ("best_of", True, InputError),
    ],
)
def test_bad_parameters_are_named(name, value, error):
    with pytest.raises(error, match=name):
        QAOASampler().sample(random_bqm("ab"), **{name: value})


def test_nan_is_refused():
    with pytest.raises(InputError, match="NaN"):
        QAOASampler().sample_qubo({("a", "b"): float("nan")})


@pytest.mark.parametrize("use", [cost_hamiltonian, QAOASampler().sample])
def test_without_pennylane_the_error_names_the_extra(use, monkeypatch):
    monkeypatch.setitem(sys.modules, "pennylane", None)
    with pytest.raises(IsingcError, match=r"isingc\[pennylane\]"):
        use(random_bqm("ab"))


def test_importing_the_bridge_does_not_import_pennylane():
    subprocess.run(
        [sys.executable, "-c", "import sys; sys.modules['pennylane'] = None; import isingc.gate_model"], check=True
    )
