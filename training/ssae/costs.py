"""The two costs of a stacked sparse autoencoder, with their gradients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from training.ssae.layers import Dense, Floats, log_softmax, product, sigmoid, softmax, unflatten

_LEAST_ACTIVATION = 1e-6


@dataclass(frozen=True)
class Sparsity:
    rho: float
    """The mean activation that each unit should have."""
    beta: float


def autoencoder_cost(
    flat: Floats, sizes: Sequence[int], inputs: Floats, sparsity: Sparsity, decay: float
) -> tuple[float, Floats]:
    """Squared reconstruction error, weight decay and KL sparsity of a sigmoid encoder and linear decoder."""
    layers = encoder, decoder = unflatten(flat, sizes)
    codes = sigmoid(encoder(inputs))
    errors = decoder(codes) - inputs
    rho, means = sparsity.rho, codes.mean(axis=0).clip(_LEAST_ACTIVATION, 1 - _LEAST_ACTIVATION)
    divergence = rho * np.log(rho / means) + (1 - rho) * np.log((1 - rho) / (1 - means))
    cost = _inner(errors, errors) / len(inputs) + sparsity.beta * float(divergence.sum())
    pull = sparsity.beta / len(inputs) * ((1 - rho) / (1 - means) - rho / means)
    errors *= 2 / len(inputs)
    gradient = _backpropagate(layers, [inputs, codes], errors, pull)
    return cost + _add_decay(layers, unflatten(gradient, sizes), decay), gradient


def classifier_cost(
    flat: Floats, sizes: Sequence[int], inputs: Floats, targets: Floats, decay: float
) -> tuple[float, Floats]:
    """Cross-entropy and weight decay of sigmoid encoders under a softmax layer.

    A row of `targets` is the wanted probabilities times that row's weight.
    """
    layers = unflatten(flat, sizes)
    activations = [inputs]
    for layer in layers[:-1]:
        activations.append(sigmoid(layer(activations[-1])))
    logits = layers[-1](activations[-1])
    errors = (softmax(logits) * targets.sum(axis=1, keepdims=True) - targets) / len(inputs)
    gradient = _backpropagate(layers, activations, errors, 0.0)
    return cross_entropy(logits, targets) + _add_decay(layers, unflatten(gradient, sizes), decay), gradient


def cross_entropy(logits: Floats, targets: Floats) -> float:
    return -_inner(targets, log_softmax(logits)) / len(logits)


def _inner(one: Floats, other: Floats) -> float:
    return float(np.einsum("ij,ij", one, other))


def _backpropagate(
    layers: Sequence[Dense], activations: Sequence[Floats], errors: Floats, pull: Floats | float
) -> Floats:
    """`errors` is the cost's gradient at the last layer's sums, and `pull` an extra one at each sigmoid."""
    sizes = [len(layers[0].weights), *(len(layer.bias) for layer in layers)]
    gradient = np.empty(sum(layer.weights.size + layer.bias.size for layer in layers), errors.dtype)
    for depth, slope in reversed(list(enumerate(unflatten(gradient, sizes)))):
        below = activations[depth]
        np.matmul(below.T, errors, out=slope.weights)
        np.matmul(np.ones(len(errors), errors.dtype), errors, out=slope.bias)
        if depth:
            errors = product(errors, layers[depth].weights.T)
            errors += pull
            errors *= below * (1 - below)
    return gradient


def _add_decay(layers: Sequence[Dense], slopes: Sequence[Dense], decay: float) -> float:
    if not decay:
        return 0.0
    for layer, slope in zip(layers, slopes, strict=True):
        slope.weights[...] += decay * layer.weights
    return decay / 2 * sum(_inner(layer.weights, layer.weights) for layer in layers)
