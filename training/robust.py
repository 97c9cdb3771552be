"""The `robust` recipe: a sparse autoencoder, pretrained on three views and fine-tuned by a teacher.

A few hundred captures are too few for a network to learn from their labels: it finds cues that hold only at
the recorded speeds and loads. The teacher's answers to endless noisy blends of those captures are not.
"""

import math

import numpy as np

from edge.arrays import Indices
from edge.features.front_ends import ThreeViews
from training.evaluation.splits import sample_by_label
from training.learning import Learned, Material, scaling_of
from training.progress import Progress
from training.ssae.costs import Sparsity
from training.ssae.layers import Floats, softmax
from training.ssae.optimisers import Adam
from training.ssae.stack import Settings, fine_tune, pretrain
from training.teacher import Expert, fit_teacher

SETTINGS = Settings(
    hidden=(64, 24),
    sparsity=Sparsity(rho=0.3, beta=1),
    decay=0,
    pretraining=Adam(epochs=10, steps=15, rate=0.03),
    fine_tuning=Adam(epochs=40, steps=40, rate=0.1, shrinkage=0.1),
    patience=40,
)
_LEAD = 3.0
"""The logit by which the teacher typically prefers the true label, for the label where that is least."""
_NOISE = 3.0
"""In standard deviations of each input. With less, the network copies the teacher only near the data."""
_RESOLUTION_HZ = 65
_MOST_ROWS = 3000
_CHECK_ROWS = 512


def robust_front_end(rate_hz: float) -> ThreeViews:
    return ThreeViews(segment=min(max(2 ** round(math.log2(rate_hz / _RESOLUTION_HZ)), 128), 1024))


def experts_for(front_end: ThreeViews, width: int) -> list[Expert]:
    columns = np.arange(width).reshape(-1, sum(front_end.widths))
    ripple, floor, pulses = np.split(columns, np.cumsum(front_end.widths)[:-1], axis=1)
    return [
        Expert(ripple, bands=6, ridge=0.4, levelling=1, total_spread=True),
        Expert(ripple, bands=4, ridge=0.2, levelling=1, total_spread=True),
        Expert(ripple, bands=4, ridge=1.5, levelling=0.3),
        Expert(floor, bands=1, ridge=0.3),
        Expert(floor, bands=1, ridge=0.3, levelling=1, total_spread=True),
        Expert(pulses, bands=1, ridge=0.3),
    ]


def learn_robust(material: Material, rng: np.random.Generator, progress: Progress) -> Learned:
    assert isinstance(material.front_end, ThreeViews)
    rows = sample_by_label(material.labels, _MOST_ROWS, rng)
    scaling = scaling_of(material.inputs.mean(axis=0), material.inputs.std(axis=0))
    inputs, labels = scaling.apply(material.inputs[rows]), material.labels[rows]
    experts = experts_for(material.front_end, inputs.shape[1])
    teacher = fit_teacher(experts, inputs, labels, [groups[rows] for groups in material.groupings])
    noise = _NOISE * rng.standard_normal(1 << 20, np.float32)
    noises = np.lib.stride_tricks.sliding_window_view(noise, inputs.shape[1])

    def lesson(rows: Indices | slice) -> tuple[Floats, Floats]:
        blends = inputs[rows]
        shares = rng.beta(0.5, 1.5, (len(blends), 1)).astype(np.float32)
        blends = blends + shares * (inputs[rng.integers(len(inputs), size=len(blends))] - blends)
        blends += noises[rng.integers(len(noises), size=len(blends))]
        return blends, softmax(_LEAD * teacher(blends))

    check = lesson(rng.integers(len(inputs), size=_CHECK_ROWS))
    encoders, curves = pretrain(inputs, SETTINGS, rng, progress.part("", 0.1, 0.2))
    (*encoders, top), curve = fine_tune(
        encoders, lesson, len(inputs), check, SETTINGS, rng, progress.part("fine-tuning", 0.2, 1)
    )
    # At another speed or load, inputs lie further from the mean than in training.
    return Learned(scaling, tuple(encoders), top, (*curves, curve), np.concatenate((inputs, 2 * inputs)))
