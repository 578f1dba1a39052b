import numpy as np
import pytest

import numba_dnm
from numba_dnm.rules import synapse_states, to_circuit

GRID = np.array([[a, b] for a in range(0, 101, 10) for b in range(11)], float)
LABELS = (GRID[:, 0] > 50) & (GRID[:, 1] <= 2)


def neuron(w, theta):
    return numba_dnm.fit(GRID, LABELS, preset="paper", init=(w, theta), epochs=0)


def test_states_pruning_and_comparators():
    model = neuron([[20, -20], [1, 4], [-1, 20]], [[11, -5], [2, 2], [-9, 19]])
    assert synapse_states(model, GRID).tolist() == [
        ["direct", "inverse"],
        ["constant 0", "direct"],
        ["constant 1", "direct"],
    ]
    circuit = to_circuit(model, GRID, LABELS)
    assert circuit.to_frame()["if"].tolist() == ["x1 > 50 AND x2 <= 2", "x2 > 9"]
    np.testing.assert_array_equal(circuit.predict(GRID), LABELS | (GRID[:, 1] == 10))


@pytest.mark.parametrize(("theta", "answer"), [(-3, True), (3, False)])
def test_constant_neurons(theta, answer):
    circuit = to_circuit(neuron([[1, 1]], [[theta, theta]]), GRID, LABELS)
    assert len(circuit) == 0
    assert set(circuit.predict(GRID)) == {answer}


@pytest.mark.parametrize("name", ["sonar", "vertebral"])
def test_the_circuit_is_the_neuron_with_hard_synapses(name):
    X, y = numba_dnm.datasets.load(name)
    model = numba_dnm.fit(X, y, preset="paper", random_state=0, n_jobs=1)
    inputs = model.transform(X).astype(float)
    hard = (inputs[:, None] * model.w > model.theta).all(axis=2).any(axis=1)
    circuit = to_circuit(model, X, y)
    np.testing.assert_array_equal(circuit.predict(X), hard)
    assert circuit.scores["training"]["agreement"] == np.mean(hard == model.predict(X))


def test_a_weighted_soma_is_no_circuit():
    with pytest.raises(ValueError, match="weighted soma"):
        to_circuit(numba_dnm.fit(GRID, LABELS, epochs=1), GRID, LABELS)
