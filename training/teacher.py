"""The `robust` recipe's teacher: linear discriminants on each view, weighted by how well the view travels.

Which view keeps its meaning at another speed, load or mounting differs from rig to rig. So each is tried on
training conditions that it was not fitted to, and gets a say according to its errors there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Indices
from training.ssae.layers import Dense, Floats

_ERROR_FLOOR = 0.05
_ERROR_POWER = 3


@dataclass(frozen=True, eq=False)
class Expert:
    """Discriminants on overlapping bands of one view. No band can lean on another, so each must be right."""

    columns: Indices
    """Of the view, a row per channel."""
    bands: int
    ridge: float
    levelling: float = 0.0
    """From 0 to 1, how far labels that lie far apart are kept from outvoting close ones."""
    total_spread: bool = False
    """Scale inputs by all their variation, and not only by that within labels."""

    def fit(self, inputs: Floats, labels: Indices) -> Dense:
        count, points = int(labels.max()) + 1, self.columns.shape[1]
        layer = Dense(np.zeros((inputs.shape[1], count), np.float32), np.zeros(count, np.float32))
        width = points // self.bands
        for start in np.linspace(0, points - width, 2 * self.bands - 1).astype(int):
            columns = self.columns[:, start : start + width].ravel()
            band = self._discriminant(inputs[:, columns], labels)
            layer.weights[columns] += band.weights - band.weights.mean(axis=1, keepdims=True)
            layer.bias[...] += band.bias - band.bias.mean()
        return layer

    def _discriminant(self, inputs: Floats, labels: Indices) -> Dense:
        means = np.stack([inputs[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
        residuals, centre = inputs - means[labels], means.mean(axis=0)
        spread = np.sqrt(residuals.var(axis=0) + self.total_spread * means.var(axis=0) + 1e-6)
        means = (means - centre) / spread
        scatter = np.concatenate(
            (residuals / (spread * len(inputs) ** 0.5), means * (self.levelling / len(means)) ** 0.5)
        )
        weights = _solve_ridge(scatter, means.T, self.ridge)
        bias = -0.5 * np.einsum("ld,dl->l", means, weights) - centre / spread @ weights
        return Dense(weights / spread[:, np.newaxis], bias)


def fit_teacher(
    experts: Sequence[Expert], inputs: Floats, labels: Indices, groupings: Sequence[Indices]
) -> Dense:
    """Scores in which the true label's typical lead is 1."""
    layers = [expert.fit(inputs, labels) for expert in experts]
    says = [_say(e, layer, inputs, labels, groupings) for e, layer in zip(experts, layers, strict=True)]
    weights = np.tensordot(says, [layer.weights for layer in layers], 1)
    bias = np.tensordot(says, [layer.bias for layer in layers], 1)
    ranked = np.sort(Dense(weights, bias)(inputs), axis=1)
    leads = ranked[:, -1] - ranked[:, -2]
    lead = max(min(float(np.median(leads[labels == label])) for label in range(len(bias))), 1e-9)
    return Dense((weights / lead).astype(np.float32), (bias / lead).astype(np.float32))


def _say(
    expert: Expert, whole: Dense, inputs: Floats, labels: Indices, groupings: Sequence[Indices]
) -> float:
    sides = [groups == group for groups in groupings for group in np.unique(groups)]
    sides = [side for side in sides if np.isin(labels, labels[~side]).all()]
    trials = [(expert.fit(inputs[~side], labels[~side])(inputs[side]), labels[side]) for side in sides]
    scores, truth = map(np.concatenate, zip(*trials or [(whole(inputs), labels)], strict=True))
    errors = float(np.mean(scores.argmax(axis=1) != truth))
    return (errors + _ERROR_FLOOR) ** -_ERROR_POWER / max(float(scores.std()), 1e-9)


def _solve_ridge(scatter: Floats, targets: Floats, ridge: float) -> Floats:
    """`(scatter.T @ scatter + ridge) ** -1 @ targets`, through the smaller of the two Gram matrices."""
    rows, columns = scatter.shape
    solution: Floats
    if columns <= rows:
        solution = np.linalg.solve(scatter.T @ scatter + ridge * np.eye(columns, dtype=np.float32), targets)
    else:
        inner = np.linalg.solve(
            scatter @ scatter.T + ridge * np.eye(rows, dtype=np.float32), scatter @ targets
        )
        solution = (targets - scatter.T @ inner) / ridge
    return solution
