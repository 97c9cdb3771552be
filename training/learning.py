"""What a recipe is given and what it hands back, and the way in which both published recipes learn."""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Float32, Indices
from edge.diagnosis.network.model_file import Array, Scaling
from edge.features.front_ends import FrontEnd
from training.evaluation.splits import sample_by_label, split_by_label
from training.heads.dense import balanced_targets
from training.progress import Progress
from training.ssae.layers import Dense, Floats
from training.ssae.optimisers import ScaledConjugateGradient
from training.ssae.stack import Curve, Settings, fine_tune, pretrain

VALIDATION_SHARE = 0.15
_MOST_ROWS = 8000
"""More add nothing to the 8-7-6 network but time, and cost the large one its memory."""


@dataclass(frozen=True, eq=False)
class Material:
    """The training side of a split, and nothing else."""

    inputs: Float32
    labels: Indices
    front_end: FrontEnd
    groupings: tuple[Indices, ...]
    """Ways to group the rows by how they were recorded: by speed, by load, by run."""


@dataclass(frozen=True, eq=False)
class Learned:
    scaling: Scaling
    encoders: tuple[Dense, ...]
    top: Dense
    curves: tuple[Curve, ...]
    calibration: Floats
    """Scaled inputs that span what the int8 network has to hold."""


def scaling_of(offset: Floats, spread: Floats) -> Scaling:
    """An input that never varied in training says nothing, and gets a factor of 0."""
    varies = spread > 1e-6 * np.abs(offset)
    return Scaling(Array.of(offset), Array.of(np.divide(1, spread, out=np.zeros_like(spread), where=varies)))


def learn_plainly(
    material: Material,
    scaling: Scaling,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
) -> Learned:
    rows = sample_by_label(material.labels, _MOST_ROWS, rng)
    inputs, labels = scaling.apply(material.inputs[rows]), material.labels[rows]
    targets = balanced_targets(labels).astype(np.float32)
    fit, check = split_by_label(labels, VALIDATION_SHARE, rng)
    fit_inputs: Floats = inputs[fit]
    fit_targets: Floats = targets[fit]
    if isinstance(settings.fine_tuning, ScaledConjugateGradient):
        # Its differences of gradients need double precision, and whole columns suit its full batches.
        fit_inputs, fit_targets = (np.asfortranarray(part, np.float64) for part in (fit_inputs, fit_targets))
    encoders, curves = pretrain(fit_inputs, settings, rng, progress.part("", 0, 0.5))
    (*encoders, top), curve = fine_tune(
        encoders,
        lambda rows: (fit_inputs[rows], fit_targets[rows]),
        len(fit),
        (inputs[check], targets[check]),
        settings,
        rng,
        progress.part("fine-tuning", 0.5, 1),
    )
    return Learned(scaling, tuple(encoders), top, (*curves, curve), inputs)
