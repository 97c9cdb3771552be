from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from training.progress import SILENT, Progress
from training.recipes import TIME_ENTROPY
from training.ssae.costs import Sparsity, cross_entropy
from training.ssae.layers import encode
from training.ssae.optimisers import Adam, ScaledConjugateGradient
from training.ssae.stack import Settings, fine_tune, pretrain


def test_scaled_conjugate_gradient_crosses_rosenbrocks_valley_without_going_uphill():
    flat = np.array([-1.2, 1.0, -0.5, 0.8])
    run = ScaledConjugateGradient(600).run(lambda x, _: (rosen(x), rosen_der(x)), flat, (), 1, None)
    costs = list(run)
    np.testing.assert_allclose(flat, 1, atol=1e-3)
    assert (np.diff(costs) <= 0).all()


def test_pretrained_codes_are_sparse_and_keep_the_input():
    rng = np.random.default_rng(0)
    inputs = rng.random((400, 3)) @ rng.random((3, 8)) / 2
    encoders, curves = pretrain(inputs, TIME_ENTROPY, rng, SILENT)
    assert [layer.weights.shape for layer in encoders] == [(8, 7), (7, 6)]
    for depth in (1, 2):
        np.testing.assert_allclose(encode(encoders[:depth], inputs).mean(axis=0), 0.05, atol=0.01)
    assert min(curve.explained for curve in curves) > 0.7


def test_a_collapsed_code_shows_in_the_curve():
    rng = np.random.default_rng(0)
    _, curves = pretrain(rng.random((200, 8)), replace(TIME_ENTROPY, decay=1.0), rng, SILENT)
    assert curves[0].explained < 0.01


@pytest.mark.parametrize("optimiser", [ScaledConjugateGradient(300), Adam(30, 40, 0.1)])
def test_a_stack_of_any_size_learns_exclusive_or(optimiser):
    rng, shares = np.random.default_rng(1), []
    inputs = rng.uniform(-2, 2, (600, 2))
    targets = np.eye(2)[(inputs.prod(axis=1) > 0).astype(int)]
    settings = Settings((12, 8, 5), Sparsity(0.3, 0.1), 1e-5, optimiser, optimiser, 100)
    encoders, _ = pretrain(inputs[:400], settings, rng, SILENT)
    progress = Progress(lambda _stage, done: shares.append(done))
    check = inputs[400:], targets[400:]
    (*encoders, top), _ = fine_tune(
        encoders, lambda rows: (inputs[:400][rows], targets[:400][rows]), 400, check, settings, rng, progress
    )
    assert np.mean(top(encode(encoders, check[0])).argmax(axis=1) == check[1].argmax(axis=1)) > 0.93
    assert shares == sorted(shares)


def test_fine_tuning_stops_early_and_keeps_the_best_epoch():
    rng = np.random.default_rng(2)
    inputs, targets = rng.random((80, 8)), np.eye(2)[rng.integers(2, size=80)]
    settings = replace(TIME_ENTROPY, patience=20)
    encoders, _ = pretrain(inputs[:40], settings, rng, SILENT)
    check = inputs[40:], targets[40:]
    (*encoders, top), curve = fine_tune(
        encoders, lambda _: (inputs[:40], targets[:40]), 40, check, settings, rng, SILENT
    )
    assert len(curve.validation) == np.argmin(curve.validation) + 21
    assert cross_entropy(top(encode(encoders, check[0])), check[1]) == pytest.approx(min(curve.validation))
