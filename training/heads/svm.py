"""An RBF support vector machine on the code, with C and gamma from particle swarm optimisation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.arrays import Float64, Indices
from training.evaluation.splits import sample_by_label
from training.export.graph import Graph, Steps, Tensor
from training.export.quantise import add_softmax
from training.heads.dense import calibrated
from training.ssae.layers import Dense, Floats, softmax

_LOG10_BOUNDS = np.array([[-1.0, -0.5], [0.5, 1.0]])
"""Of C and of gamma times the codes' variance. A larger C gives weights that cancel, and int8 loses them."""
_SEARCH_ROWS = 450
_FIT_ROWS = 2000
_EXPONENT_REACH = 6.3
"""Beyond this, exp(-x) rounds to 0 in int8."""


@dataclass(frozen=True, eq=False)
class SvmHead:
    """One machine per label against the rest, over a shared set of support vectors."""

    vectors: Floats
    gamma: float
    top: Dense

    def probabilities(self, codes: Floats) -> Floats:
        return softmax(self.top(_kernel(codes, self.vectors, self.gamma)))

    def export(self, graph: Graph, source: Tensor, codes: Floats) -> Tensor:
        count, width = self.vectors.shape
        square_steps = Steps.spanning(0, min(1, _EXPONENT_REACH / self.gamma))
        squares = graph.squared_difference(source, self.vectors, square_steps)
        summing = Dense(np.full((width, 1), -self.gamma), np.zeros(1))
        exponents = graph.dense(
            squares,
            summing,
            np.zeros((1, width)),
            Steps.spanning(-min(_EXPONENT_REACH, self.gamma * width), 0),
        )
        kernel = graph.exp(graph.reshape(exponents, (1, count)), Steps.spanning(0, 1))
        return add_softmax(graph, kernel, self.top, _kernel(codes, self.vectors, self.gamma))


def fit_pso_svm(codes: Floats, labels: Indices, rng: np.random.Generator) -> SvmHead:
    variance = max(float(codes.var(axis=0).sum()), 1e-3)
    rows = sample_by_label(labels, _SEARCH_ROWS, rng)
    folds = np.arange(len(rows)) % 3

    def error(position: Float64) -> float:
        """Cross-validated errors, with the hinge loss to tell apart the many settings that make none."""
        c, gamma = 10**position
        total = 0.0
        for fold in range(3):
            fit, check = rows[folds != fold], rows[folds == fold]
            vectors, top = _fit(codes[fit], labels[fit], c, gamma / variance)
            scores = top(_kernel(codes[check], vectors, gamma / variance))
            signs = np.where(labels[check, np.newaxis] == np.arange(scores.shape[1]), 1, -1)
            total += np.mean(scores.argmax(axis=1) != labels[check])
            total += 0.01 * np.maximum(0, 1 - signs * scores).mean()
        return total

    c, gamma = 10 ** particle_swarm(error, _LOG10_BOUNDS, rng)
    rows = sample_by_label(labels, _FIT_ROWS, rng)
    vectors, top = _fit(codes[rows], labels[rows], c, gamma / variance)
    kernel = _kernel(codes[rows], vectors, gamma / variance)
    return SvmHead(vectors, gamma / variance, calibrated(top, kernel, labels[rows]))


def particle_swarm(
    cost: Callable[[Float64], float],
    bounds: Float64,
    rng: np.random.Generator,
    particles: int = 8,
    moves: int = 8,
) -> Float64:
    """The best position found between `bounds[0]` and `bounds[1]`, with Clerc's constriction constants."""
    positions = rng.uniform(bounds[0], bounds[1], (particles, bounds.shape[1]))
    velocities, bests, best_costs = np.zeros_like(positions), positions.copy(), np.full(particles, np.inf)
    for _ in range(moves):
        costs = np.array([cost(position) for position in positions])
        better = costs < best_costs
        bests[better], best_costs[better] = positions[better], costs[better]
        own, social = 1.496 * rng.random((2, *positions.shape))
        velocities = 0.73 * velocities + own * (bests - positions)
        velocities += social * (bests[best_costs.argmin()] - positions)
        positions = np.clip(positions + velocities, bounds[0], bounds[1])
    best: Float64 = bests[best_costs.argmin()]
    return best


def _fit(codes: Floats, labels: Indices, c: float, gamma: float) -> tuple[Floats, Dense]:
    from sklearn.svm import SVC

    kernel, count = _kernel(codes, codes, gamma), int(labels.max()) + 1
    weights, bias = np.zeros((len(codes), count)), np.full(count, -1.0)
    for label in np.unique(labels):
        machine = SVC(C=c, kernel="precomputed").fit(kernel, labels == label)
        weights[machine.support_, label], bias[label] = machine.dual_coef_[0], machine.intercept_[0]
    used = weights.any(axis=1)
    return codes[used], Dense(weights[used], bias)


def _kernel(codes: Floats, vectors: Floats, gamma: float) -> Floats:
    squares = np.square(codes).sum(axis=1)[:, np.newaxis] + np.square(vectors).sum(axis=1)
    values: Floats = np.exp(-gamma * np.maximum(squares - 2 * codes @ vectors.T, 0), dtype=np.float64)
    return values
