"""From float layers to int8 operators, with steps calibrated on training data."""

from collections.abc import Sequence

import numpy as np

from training.export.graph import SIGMOID_REACH, Graph, Steps, Tensor
from training.ssae.layers import Dense, Floats, sigmoid

_LOGIT_REACH = 12.0
"""Logits further than this below a row's best add nothing to an int8 probability."""


def add_encoders(graph: Graph, source: Tensor, layers: Sequence[Dense], inputs: Floats) -> Tensor:
    for layer in layers:
        sums = layer(inputs)
        margin = 0.1 * float(np.ptp(sums))
        low, high = np.clip([sums.min() - margin, sums.max() + margin], -SIGMOID_REACH, SIGMOID_REACH)
        source = graph.sigmoid(graph.dense(source, layer, inputs, Steps.spanning(float(low), float(high))))
        inputs = sigmoid(sums)
    return source


def add_softmax(graph: Graph, source: Tensor, layer: Dense, inputs: Floats) -> Tensor:
    # What all logits share changes no probability, and would use up steps.
    layer = Dense(layer.weights - layer.weights.mean(axis=1, keepdims=True), layer.bias - layer.bias.mean())
    logits = layer(inputs)
    low = max(logits.min(), logits.max(axis=1).min() - _LOGIT_REACH)
    return graph.softmax(graph.dense(source, layer, inputs, Steps.spanning(float(low), float(logits.max()))))
