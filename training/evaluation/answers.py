"""A classifier's answers beside the truth, and the usual figures of merit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import auc, roc_curve

from edge.arrays import Float64, Indices
from edge.diagnosis.network.labels import is_healthy
from training.dataset import Dataset
from training.evaluation.results import Evaluation
from training.evaluation.splits import Fold
from training.ssae.layers import Floats


@dataclass(frozen=True, eq=False)
class Detection:
    """A yes-or-no question. A figure is None where the test data has no case to measure it on."""

    actual: NDArray[np.bool_]
    called: NDArray[np.bool_]
    score: Floats

    @property
    def sensitivity(self) -> float | None:
        return share(self.called[self.actual])

    @property
    def specificity(self) -> float | None:
        return share(~self.called[~self.actual])

    @cached_property
    def roc(self) -> tuple[Float64, Float64] | None:
        """The false and the true positive rates."""
        if self.actual.all() or not self.actual.any():
            return None
        false_rates, true_rates, _ = roc_curve(self.actual, self.score)
        return false_rates, true_rates

    @property
    def auc(self) -> float | None:
        return float(auc(*self.roc)) if self.roc else None


@dataclass(frozen=True, eq=False)
class Answers:
    labels: tuple[str, ...]
    truth: Indices
    scores: Floats
    """A column per label. The highest is the answer."""

    @cached_property
    def choices(self) -> Indices:
        choices: Indices = self.scores.argmax(axis=1)
        return choices

    @property
    def accuracy(self) -> float | None:
        return share(self.choices == self.truth)

    @cached_property
    def confusion(self) -> Indices:
        """Counts, with a row for each true label and a column for each answer."""
        count = len(self.labels)
        return np.bincount(self.truth * count + self.choices, minlength=count**2).reshape(count, count)

    @cached_property
    def states(self) -> tuple[Detection, ...]:
        """Each label against the rest."""
        return tuple(
            Detection(self.truth == label, self.choices == label, self.scores[:, label])
            for label in range(len(self.labels))
        )

    @cached_property
    def fault(self) -> Detection | None:
        """Any fault against healthy. None where no label means healthy."""
        for label, state in zip(self.labels, self.states, strict=True):
            if is_healthy(label):
                return Detection(~state.actual, ~state.called, -state.score)
        return None


def share(flags: NDArray[np.bool_]) -> float | None:
    return float(flags.mean()) if len(flags) else None


def percent(value: float | None, digits: int = 1) -> str:
    """Only all and none read as 100 and 0: rounding must not hide a miss."""
    if value is None:
        return "-"
    step = 10.0**-digits
    return f"{100 * value if value in (0, 1) else min(max(100 * value, step), 100 - step):.{digits}f}"


def answers_per_input(dataset: Dataset, folds: Sequence[Fold], scores: Sequence[Floats]) -> Answers:
    """`scores` holds, for each fold, a row for each of its test rows."""
    rows = np.concatenate([fold.test for fold in folds])
    return Answers(dataset.labels, dataset.row_labels[rows], np.concatenate(scores))


def answers_per_capture(dataset: Dataset, folds: Sequence[Fold], scores: Sequence[Floats]) -> Answers:
    """The mean score of each capture's test rows, as the box takes it."""
    captures, means = [], []
    for fold, rows in zip(folds, scores, strict=True):
        tested, starts, counts = np.unique(
            dataset.row_captures[fold.test], return_index=True, return_counts=True
        )
        kept = np.isin(tested, dataset.captures_in(fold.test))
        captures.append(tested[kept])
        means.append((np.add.reduceat(rows, starts) / counts[:, np.newaxis])[kept])
    truth = dataset.recording_labels[dataset.capture_recordings[np.concatenate(captures)]]
    return Answers(dataset.labels, truth, np.concatenate(means))


@dataclass(frozen=True, eq=False)
class Contender:
    """One method's answers, pooled over the folds."""

    name: str
    per_input: Answers | None
    """None for a method that reads whole captures."""
    per_capture: Answers

    @classmethod
    def of_rows(
        cls, name: str, dataset: Dataset, folds: Sequence[Fold], scores: Sequence[Floats]
    ) -> "Contender":
        return cls(
            name, answers_per_input(dataset, folds, scores), answers_per_capture(dataset, folds, scores)
        )

    @classmethod
    def of_network(cls, name: str, evaluation: Evaluation) -> "Contender":
        folds = [result.fold for result in evaluation.folds]
        scores = [result.probabilities for result in evaluation.folds]
        return cls.of_rows(name, evaluation.dataset, folds, scores)

    @property
    def finest(self) -> Answers:
        return self.per_input or self.per_capture
