"""Greedy pretraining and fine-tuning of a stacked sparse autoencoder of any size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Indices
from training.progress import Progress
from training.ssae.costs import Sparsity, autoencoder_cost, classifier_cost, cross_entropy
from training.ssae.layers import Dense, Floats, encode, flatten, random_layer, unflatten
from training.ssae.optimisers import Cost, Optimiser

Lesson = Callable[[Indices | slice], tuple[Floats, Floats]]
"""The inputs and targets to learn from some rows of the training data."""


@dataclass(frozen=True)
class Settings:
    hidden: tuple[int, ...]
    sparsity: Sparsity
    decay: float
    pretraining: Optimiser
    fine_tuning: Optimiser
    patience: int
    """Epochs without a better validation cost before fine-tuning stops."""


@dataclass(frozen=True)
class Curve:
    """The cost after each epoch of one stage."""

    stage: str
    training: tuple[float, ...]
    validation: tuple[float, ...] = ()
    explained: float | None = None
    """The share of its input's variance that a pretrained layer reconstructs; 0 if its code collapsed."""


def pretrain(
    inputs: Floats, settings: Settings, rng: np.random.Generator, progress: Progress
) -> tuple[list[Dense], list[Curve]]:
    encoders, curves, depth = [], [], len(settings.hidden)
    for number, units in enumerate(settings.hidden):
        stage = f"pretraining layer {number + 1}"
        encoder, curve = _pretrain_layer(
            inputs, units, settings, rng, stage, progress.part(stage, number / depth, (number + 1) / depth)
        )
        encoders.append(encoder)
        curves.append(curve)
        inputs = encode([encoder], inputs)
    return encoders, curves


def _pretrain_layer(
    inputs: Floats, units: int, settings: Settings, rng: np.random.Generator, stage: str, progress: Progress
) -> tuple[Dense, Curve]:
    width, rho = inputs.shape[1], settings.sparsity.rho
    sizes = (width, units, width)
    encoder, decoder = random_layer(width, units, rng), random_layer(units, width, rng)
    # Starting at the wanted activation spares the first steps from driving every unit into saturation.
    encoder.bias[:] = np.log(rho / (1 - rho)) - inputs.mean(axis=0) @ encoder.weights
    decoder.bias[:] = inputs.mean(axis=0) - rho * decoder.weights.sum(axis=0)
    flat = flatten([encoder, decoder]).astype(inputs.dtype)

    def cost(flat: Floats, rows: Indices | slice) -> tuple[float, Floats]:
        return autoencoder_cost(flat, sizes, inputs[rows], settings.sparsity, settings.decay)

    costs = []
    for value in settings.pretraining.run(cost, flat, sizes, len(inputs), rng):
        costs.append(value)
        progress(len(costs) / settings.pretraining.epochs)
    encoder, decoder = unflatten(flat, sizes)
    error = np.square(decoder(encode([encoder], inputs)) - inputs).mean()
    explained = 1 - float(error) / max(float(inputs.var(axis=0).mean()), 1e-30)
    return encoder, Curve(stage, tuple(costs), explained=explained)


def fine_tune(
    encoders: Sequence[Dense],
    lesson: Lesson,
    rows: int,
    validation: tuple[Floats, Floats],
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[list[Dense], Curve]:
    """Put a softmax layer on the encoders and train the whole. The best epoch on `validation` is kept."""
    inputs, targets = validation
    sizes = (inputs.shape[1], *settings.hidden, targets.shape[1])
    flat = flatten([*encoders, random_layer(sizes[-2], sizes[-1], rng)])
    *encoders, top = unflatten(flat, sizes)
    cost: Cost = lambda flat, rows: classifier_cost(flat, sizes, *lesson(rows), settings.decay)  # noqa: E731
    best, costs, checks = flat.copy(), [], []
    for value in settings.fine_tuning.run(cost, flat, sizes, rows, rng):
        costs.append(value)
        checks.append(cross_entropy(top(encode(encoders, inputs)), targets))
        progress(len(costs) / settings.fine_tuning.epochs)
        since_best = len(checks) - 1 - int(np.argmin(checks))
        if since_best == 0:
            best[:] = flat
        elif since_best >= settings.patience:
            break
    return unflatten(best, sizes), Curve("fine-tuning", tuple(costs), tuple(checks))
