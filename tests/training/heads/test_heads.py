import numpy as np
import pytest

from edge.diagnosis.network.inference import Network
from training.export.graph import UNIT_STEPS, Graph
from training.heads.dense import fit_elm
from training.heads.svm import fit_pso_svm, particle_swarm


def rings(rng, count):
    """Three labels that no straight line parts."""
    labels, angles = rng.integers(3, size=count), rng.uniform(0, 2 * np.pi, count)
    radii = 0.2 * labels + rng.normal(0.03, 0.02, count)
    return (0.5 + radii * [np.cos(angles), np.sin(angles)]).T.astype(np.float32), labels


@pytest.mark.parametrize("fit", [fit_elm, fit_pso_svm])
def test_a_head_parts_rings_in_float_and_in_int8(fit):
    rng = np.random.default_rng(0)
    (codes, labels), (others, truth) = rings(rng, 500), rings(rng, 300)
    head = fit(codes, labels, rng)
    graph = Graph(2, UNIT_STEPS)
    graph.output("probabilities", head.export(graph, graph.input, codes))
    graph.output("code", graph.sigmoid(graph.input))
    network = Network(graph.serialise(b""))
    in_float, in_int8 = head.probabilities(others), network.run(network.quantise(others))
    assert np.mean(in_float.argmax(axis=1) == truth) > 0.97
    assert np.mean(in_int8.argmax(axis=1) == in_float.argmax(axis=1)) > 0.99
    assert np.abs(in_int8 - in_float).mean() < 0.02


def test_the_swarm_finds_the_lowest_of_many_valleys_within_its_bounds():
    def cost(position):
        assert (np.abs(position) <= 4).all()
        return np.sum((position - 1) ** 2 - 3 * np.cos(2 * np.pi * (position - 1)))

    best = particle_swarm(cost, np.array([[-4.0, -4], [4, 4]]), np.random.default_rng(0), 20, 50)
    np.testing.assert_allclose(best, 1, atol=0.05)
