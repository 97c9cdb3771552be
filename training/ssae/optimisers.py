"""Optimisers. Each changes a flat vector in place and yields the training cost after every epoch."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edge.arrays import Indices
from training.ssae.layers import Floats

_BLOCK = 32768

Cost = Callable[[Floats, Indices | slice], tuple[float, Floats]]
"""The cost and its gradient at a vector, over some rows of the data."""


@dataclass(frozen=True)
class ScaledConjugateGradient:
    """Moller (1993), on the whole data at once."""

    epochs: int

    def run(
        self, cost: Cost, flat: Floats, sizes: Sequence[int], rows: int, rng: np.random.Generator
    ) -> Iterator[float]:
        everything = slice(None)
        value, gradient = cost(flat, everything)
        direction, damping, moved = -gradient, 1e-6, True
        curvature = 0.0
        for epoch in range(1, self.epochs + 1):
            if direction @ gradient >= 0:
                direction, moved = -gradient, True
            length2, descent = float(direction @ direction), -float(direction @ gradient)
            if length2 < 1e-20 or damping > 1e12:
                return
            if moved:
                nudge = 1e-4 / math.sqrt(length2)
                nudged = cost(flat + nudge * direction, everything)[1]
                curvature = float(direction @ (nudged - gradient)) / nudge
            if curvature + damping * length2 <= 0:
                damping = -2 * curvature / length2
            step = descent / (curvature + damping * length2)
            new_value, new_gradient = cost(flat + step * direction, everything)
            # How well the quadratic model foretold the gain decides how far it is trusted next time.
            agreement = 2 * (value - new_value) / (step * descent)
            if moved := agreement >= 0:
                flat += step * direction
                carry = float(new_gradient @ (new_gradient - gradient)) / descent if epoch % len(flat) else 0
                value, gradient, direction = new_value, new_gradient, carry * direction - new_gradient
            if agreement >= 0.75:
                damping = max(damping / 4, 1e-15)
            elif agreement < 0.25:
                damping += descent / step * (1 - agreement) / length2
            yield value


@dataclass(frozen=True)
class Adam:
    """Kingma and Ba (2015), on mini-batches, with a rate that falls along a cosine.

    An epoch is a fixed number of steps, so that the time taken does not depend on the amount of data.
    """

    epochs: int
    steps: int
    rate: float
    """Divided by the root of each layer's inputs, so that a narrow layer learns as fast as a wide one."""
    batch: int = 64
    shrinkage: float = 0.0
    """Weight decay apart from the gradient, as a multiple of the rate."""

    def run(
        self, cost: Cost, flat: Floats, sizes: Sequence[int], rows: int, rng: np.random.Generator
    ) -> Iterator[float]:
        mean, square, total = np.zeros_like(flat), np.zeros_like(flat), self.epochs * self.steps
        blocks = list(_blocks(sizes))
        for epoch in range(self.epochs):
            values = []
            for step in range(epoch * self.steps + 1, (epoch + 1) * self.steps + 1):
                value, gradient = cost(flat, rng.choice(rows, self.batch, replace=rows < self.batch))
                values.append(value)
                rate = self.rate * (1 + math.cos(math.pi * (step - 1) / total)) / 2
                for block, share in blocks:
                    self._update(flat[block], gradient[block], mean[block], square[block], step, rate * share)
            yield float(np.mean(values))

    def _update(
        self, flat: Floats, gradient: Floats, mean: Floats, square: Floats, step: int, rate: float
    ) -> None:
        # The two averages are kept as sums; their constant factors go into the rate.
        mean *= 0.9
        mean += gradient
        gradient *= gradient
        gradient += 1e-16
        square *= 0.99
        square += gradient
        np.sqrt(square, out=gradient)
        np.divide(mean, gradient, out=gradient)
        gradient *= rate * math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        if self.shrinkage:
            flat *= 1 - rate * self.shrinkage
        flat -= gradient


def _blocks(sizes: Sequence[int]) -> Iterator[tuple[slice, float]]:
    """Stretches of the flat vector that stay in the cache through an update, with their share of the rate."""
    end = 0
    for inputs, units in pairwise(sizes):
        first, end = end, end + (inputs + 1) * units
        for start in range(first, end, _BLOCK):
            yield slice(start, min(start + _BLOCK, end)), 1 / math.sqrt(inputs)


Optimiser = ScaledConjugateGradient | Adam
