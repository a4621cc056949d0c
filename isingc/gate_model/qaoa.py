"""The quantum approximate optimisation algorithm, as a dimod sampler."""

from numbers import Integral
from typing import Any

import dimod
import numpy as np
from numpy.typing import NDArray

from isingc.errors import InputError, LimitError
from isingc.gate_model.hamiltonian import cost_hamiltonian, import_pennylane
from isingc.limits import MAX_QAOA_LAYERS, MAX_QAOA_READS, MAX_QAOA_STEPS, MAX_QAOA_WIRES


class QAOASampler(dimod.Sampler):  # type: ignore[misc]
    """Simulated QAOA, with one wire for each variable."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {"num_reads": [], "seed": [], "layers": [], "steps": [], "best_of": []}

    @property
    def properties(self) -> dict[str, int]:
        return {"max_wires": MAX_QAOA_WIRES}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        *,
        num_reads: int = 100,
        seed: int | None = None,
        layers: int = 20,
        steps: int = 50,
        best_of: int = 10,
        **unknown: Any,
    ) -> dimod.SampleSet:
        """Tune a circuit of `layers` layers for at most `steps` L-BFGS steps, and measure it `num_reads` times.

        Tuning lowers the expected best energy of `best_of` shots; 1 gives the textbook's mean energy. Each row is one
        shot, unselected. `info["angles"]` has each layer's gamma and beta, as PennyLane's `qaoa.cost_layer` and
        `qaoa.mixer_layer` take them.
        """
        from isingc.gate_model.angles import tune_angles

        self.remove_unknown_kwargs(**unknown)
        _check_count("num_reads", num_reads, 1, MAX_QAOA_READS)
        _check_count("layers", layers, 1, MAX_QAOA_LAYERS)
        _check_count("steps", steps, 0, MAX_QAOA_STEPS)
        _check_count("best_of", best_of, 1, MAX_QAOA_READS)
        if seed is not None:
            _check_count("seed", seed, 0, 2**64 - 1)
        if bqm.num_variables > MAX_QAOA_WIRES:
            raise LimitError(
                f"this model needs {bqm.num_variables:,} wires, and QAOA is simulated on at most {MAX_QAOA_WIRES}",
                hint="each wire doubles the time and the memory; make the model smaller, or use an annealer",
            )
        import_pennylane()  # Its absence should not come to light only after the tuning.

        # Lightning's gates do not take every label that dimod does, so the wires are numbered.
        numbered = dimod.BinaryQuadraticModel(bqm, dtype=np.float64).change_vartype(dimod.BINARY)
        numbered.relabel_variables_as_integers()
        if numbered.num_variables:
            angles = tune_angles(_basis_energies(numbered), layers, steps, best_of)
            bits = _measure(numbered, angles, num_reads, seed)
        else:
            angles, bits = np.zeros((layers, 2)), np.zeros((num_reads, 0), np.int8)
        values = bits if bqm.vartype is dimod.BINARY else 2 * bits - 1
        return dimod.SampleSet.from_samples_bqm((values, bqm.variables), bqm, info={"angles": angles.tolist()})


def _check_count(name: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"QAOA's {name} must be a whole number, at least {least}, not {value!r}")
    if int(value) > most:
        raise LimitError(f"QAOA's {name} can be at most {most:,}, not {int(value):,}")


def _basis_energies(bqm: dimod.BinaryQuadraticModel) -> NDArray[np.float64]:
    states = np.indices([2] * bqm.num_variables, np.int8).reshape(bqm.num_variables, -1).T
    energies: NDArray[np.float64] = bqm.energies((states, bqm.variables))
    if not np.isfinite(energies).all():
        raise InputError("this model has an energy that is NaN or infinite")
    return energies


def _measure(
    bqm: dimod.BinaryQuadraticModel, angles: NDArray[np.float64], shots: int, seed: int | None
) -> NDArray[np.int8]:
    qml = import_pennylane()
    cost, wires = cost_hamiltonian(bqm)
    mixer = qml.qaoa.x_mixer(wires)

    def circuit() -> Any:
        for wire in wires:
            qml.Hadamard(wire)
        for gamma, beta in angles:
            qml.qaoa.cost_layer(gamma, cost)
            qml.qaoa.mixer_layer(beta, mixer)
        return qml.sample(wires=wires)

    device = qml.device("lightning.qubit", wires=wires, seed=np.random.default_rng(seed))
    bits = qml.set_shots(qml.QNode(circuit, device, diff_method=None), shots=int(shots))()
    return np.asarray(bits, np.int8).reshape(shots, len(wires))
