"""Heads made of dense layers: the fine-tuned softmax layer, and the extreme learning machine."""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Indices
from training.export.graph import Graph, Tensor
from training.export.quantise import add_encoders, add_softmax
from training.ssae.costs import cross_entropy
from training.ssae.layers import Dense, Floats, encode, softmax

ELM_UNITS = 100
_ELM_RIDGE = 1e-3
"""Per row. Without it the output weights grow large and cancel, which int8 cannot follow."""


@dataclass(frozen=True)
class DenseHead:
    hidden: tuple[Dense, ...]
    top: Dense

    def probabilities(self, codes: Floats) -> Floats:
        return softmax(self.top(encode(self.hidden, codes)))

    def export(self, graph: Graph, source: Tensor, codes: Floats) -> Tensor:
        hidden = add_encoders(graph, source, self.hidden, codes)
        return add_softmax(graph, hidden, self.top, encode(self.hidden, codes))


def fit_elm(codes: Floats, labels: Indices, rng: np.random.Generator, units: int = ELM_UNITS) -> DenseHead:
    """Random sigmoid units, and output weights by least squares."""
    spread = float(np.sqrt(codes.var(axis=0).sum())) or 1.0
    weights = rng.normal(0, 2 / spread, (codes.shape[1], units))
    # Each unit's threshold passes through a training code, so that none is saturated everywhere.
    hidden = Dense(weights, -np.einsum("ij,ji->i", codes[rng.integers(len(codes), size=units)], weights))
    activations, targets = encode([hidden], codes), balanced_targets(labels)
    shares = targets.sum(axis=1) / len(labels)
    centre, prior = shares @ activations, targets.mean(axis=0)
    centred = activations - centre
    scatter = centred.T @ (centred * shares[:, np.newaxis]) + _ELM_RIDGE * np.eye(units)
    output = np.linalg.solve(scatter, centred.T @ targets / len(labels))
    return DenseHead((hidden,), calibrated(Dense(output, prior - centre @ output), activations, labels))


def calibrated(layer: Dense, inputs: Floats, labels: Indices) -> Dense:
    """The layer times the factor that makes its scores the best logits. No label changes."""
    scores, targets = layer(inputs), balanced_targets(labels)
    factor = min(np.geomspace(0.5, 10, 20), key=lambda factor: cross_entropy(factor * scores, targets))
    return Dense(factor * layer.weights, factor * layer.bias)


def balanced_targets(labels: Indices) -> Floats:
    """One-hot rows, weighted so that each label counts the same however much of it was recorded."""
    counts = np.bincount(labels)
    targets: Floats = np.diag(len(labels) / (len(counts) * np.maximum(counts, 1)))[labels]
    return targets
