"""Dense layers as views of one flat vector, which is what the optimisers work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class Dense:
    weights: Floats
    """A row per input and a column per unit."""
    bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        sums = product(inputs, self.weights)
        sums += self.bias
        return sums


def product(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix` in the memory order of `rows`: NumPy is far quicker on narrow arrays kept by column."""
    result: Floats = (matrix.T @ rows.T).T if rows.flags.f_contiguous else rows @ matrix
    return result


def sigmoid(sums: Floats) -> Floats:
    # By way of tanh, which cannot overflow.
    values: Floats = np.tanh(0.5 * sums)
    values += 1
    values *= 0.5
    return values


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    logs: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return logs


def softmax(logits: Floats) -> Floats:
    # Smaller probabilities mean nothing, and as denormal numbers they slow every product that they enter.
    probabilities: Floats = np.exp(np.maximum(log_softmax(logits), -30))
    return probabilities


def encode(encoders: Sequence[Dense], inputs: Floats) -> Floats:
    for layer in encoders:
        inputs = sigmoid(layer(inputs))
    return inputs


def random_layer(inputs: int, units: int, rng: np.random.Generator) -> Dense:
    bound = np.sqrt(6 / (inputs + units))
    return Dense(rng.uniform(-bound, bound, (inputs, units)).astype(np.float32), np.zeros(units, np.float32))


def flatten(layers: Sequence[Dense]) -> Floats:
    return np.concatenate([values.ravel() for layer in layers for values in (layer.weights, layer.bias)])


def unflatten(flat: Floats, sizes: Sequence[int]) -> list[Dense]:
    layers, start = [], 0
    for inputs, units in pairwise(sizes):
        middle = start + inputs * units
        layers.append(Dense(flat[start:middle].reshape(inputs, units), flat[middle : middle + units]))
        start = middle + units
    return layers
