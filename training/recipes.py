"""The recipes: a front end, a network and a way to train it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.features.front_ends import FrontEnd, Spectrum, TimeEntropy
from training.learning import Learned, Material, learn_plainly, scaling_of
from training.progress import Progress
from training.robust import learn_robust, robust_front_end
from training.ssae.costs import Sparsity
from training.ssae.optimisers import Adam, ScaledConjugateGradient
from training.ssae.stack import Settings

TIME_ENTROPY = Settings(
    hidden=(7, 6),
    sparsity=Sparsity(rho=0.05, beta=4),
    decay=1e-5,
    pretraining=ScaledConjugateGradient(epochs=400),
    fine_tuning=ScaledConjugateGradient(epochs=1000),
    patience=100,
)
SPECTRUM = Settings(
    hidden=(1000, 500, 200, 8),
    sparsity=Sparsity(rho=0.2, beta=0.1),
    decay=0,
    pretraining=Adam(epochs=8, steps=10, rate=0.04, shrinkage=0.01),
    fine_tuning=Adam(epochs=30, steps=16, rate=0.04, shrinkage=0.01),
    patience=10,
)


@dataclass(frozen=True)
class Recipe:
    front_end: Callable[[float], FrontEnd]
    """For a sample rate."""
    learn: Callable[[Material, np.random.Generator, Progress], Learned]
    shuffled_share: float = 0.3
    """The test side of the shuffled split."""
    scored_folds: int | None = None
    """How many of the folds of recordings `train` takes the time to score. None: all."""


def _learn_time_entropy(material: Material, rng: np.random.Generator, progress: Progress) -> Learned:
    scaling = scaling_of(material.inputs.min(axis=0), np.ptp(material.inputs, axis=0))
    return learn_plainly(material, scaling, TIME_ENTROPY, rng, progress)


def _spectrum_front_end(rate_hz: float) -> Spectrum:
    """Windows of up to a quarter of a second, but long enough for 2,000 points."""
    return Spectrum(window=max(4096, 2 ** math.floor(math.log2(rate_hz / 4))))


def _learn_spectrum(material: Material, rng: np.random.Generator, progress: Progress) -> Learned:
    scaling = scaling_of(material.inputs.mean(axis=0), material.inputs.std(axis=0))
    return learn_plainly(material, scaling, SPECTRUM, rng, progress)


RECIPES = {
    "robust": Recipe(robust_front_end, learn_robust),
    "time-entropy": Recipe(lambda _rate_hz: TimeEntropy(), _learn_time_entropy),
    "spectrum": Recipe(_spectrum_front_end, _learn_spectrum, shuffled_share=0.25, scored_folds=1),
}
