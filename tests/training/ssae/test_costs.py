from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from training.ssae.costs import Sparsity, autoencoder_cost, classifier_cost
from training.ssae.layers import flatten, random_layer, unflatten

WIDTH = st.integers(1, 6)


def weights_for(sizes, rng):
    flat = flatten([random_layer(*pair, rng) for pair in pairwise(sizes)])
    return flat + rng.normal(0, 0.3, len(flat))


def assert_gradient(cost, flat):
    nudges = 1e-6 * np.eye(len(flat))
    numerical = [(cost(flat + nudge)[0] - cost(flat - nudge)[0]) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(cost(flat)[1], numerical, rtol=1e-5, atol=1e-7)


@settings(max_examples=25)
@given(WIDTH, WIDTH, st.sampled_from("CF"), st.integers(0, 99))
def test_the_autoencoders_gradient_is_the_numerical_one(width, units, order, seed):
    rng, sizes = np.random.default_rng(seed), (width, units, width)
    inputs = np.asarray(rng.random((9, width)), order=order)
    assert_gradient(
        lambda flat: autoencoder_cost(flat, sizes, inputs, Sparsity(0.05, 4), 0.01), weights_for(sizes, rng)
    )


@settings(max_examples=25)
@given(st.lists(WIDTH, min_size=2, max_size=6), st.sampled_from("CF"), st.integers(0, 99))
def test_the_classifiers_gradient_is_the_numerical_one(sizes, order, seed):
    rng = np.random.default_rng(seed)
    inputs, targets = (np.asarray(rng.random((9, width)), order=order) for width in (sizes[0], sizes[-1]))
    assert_gradient(lambda flat: classifier_cost(flat, sizes, inputs, targets, 0.01), weights_for(sizes, rng))


def test_the_autoencoders_cost_is_the_published_formula():
    rng, sizes = np.random.default_rng(0), (8, 7, 8)
    flat, inputs = weights_for(sizes, rng), rng.random((20, 8))
    encoder, decoder = unflatten(flat, sizes)
    codes = 1 / (1 + np.exp(-(inputs @ encoder.weights + encoder.bias)))
    error = np.mean(
        [
            np.sum((code @ decoder.weights + decoder.bias - x) ** 2)
            for code, x in zip(codes, inputs, strict=True)
        ]
    )
    decay = 1e-2 / 2 * (np.sum(encoder.weights**2) + np.sum(decoder.weights**2))
    divergence = sum(0.05 * np.log(0.05 / q) + 0.95 * np.log(0.95 / (1 - q)) for q in codes.mean(axis=0))
    cost, _ = autoencoder_cost(flat, sizes, inputs, Sparsity(0.05, 4), 1e-2)
    assert cost == pytest.approx(error + decay + 4 * divergence)
