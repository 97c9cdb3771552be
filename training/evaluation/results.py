"""What int8 model files answered on test rows, through the box's own inference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Float32, Indices
from edge.diagnosis.network.labels import UNKNOWN
from edge.diagnosis.network.model import Model, Verdict, parse_model
from edge.diagnosis.network.model_file import Scores
from training.dataset import Dataset
from training.evaluation.splits import Fold
from training.fitting import Fit
from training.ssae.layers import Floats
from training.ssae.stack import Curve

_BATCH_ROWS = 256


@dataclass(frozen=True, eq=False)
class FoldResult:
    fold: Fold
    model: Model
    model_bytes: int
    probabilities: Float32
    """A row for each of `fold.test`, and a column for each of the data set's labels."""
    float_probabilities: Float32 | None
    codes: Float32
    """Comparable within this fold only."""
    captures: Indices
    verdicts: tuple[Verdict, ...]
    """One for each of `captures`."""
    curves: tuple[Curve, ...]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The arrays are pooled over the folds, in their order."""

    dataset: Dataset
    hold_out: str | None
    """None where a finished model was scored."""
    folds: tuple[FoldResult, ...]

    @property
    def rows(self) -> Indices:
        return np.concatenate([result.fold.test for result in self.folds])

    @property
    def true_labels(self) -> Indices:
        return self.dataset.row_labels[self.rows]

    @property
    def probabilities(self) -> Float32:
        return np.concatenate([result.probabilities for result in self.folds])

    @property
    def float_probabilities(self) -> Float32 | None:
        known = [
            result.float_probabilities for result in self.folds if result.float_probabilities is not None
        ]
        return np.concatenate(known) if known else None

    @property
    def capture_labels(self) -> Indices:
        captures = np.concatenate([result.captures for result in self.folds])
        labels: Indices = self.dataset.recording_labels[self.dataset.capture_recordings[captures]]
        return labels

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for result in self.folds for verdict in result.verdicts]

    @property
    def scores(self) -> Scores:
        floats, truth, verdicts = self.float_probabilities, self.true_labels, self.verdicts
        return Scores(
            hold_out=self.hold_out or "",
            accuracy=accuracy(self.probabilities, truth),
            float_accuracy=None if floats is None else accuracy(floats, truth),
            unknown_rate=sum(verdict.label == UNKNOWN for verdict in verdicts) / max(1, len(verdicts)),
            inputs=len(truth),
            recordings=len(np.unique(self.dataset.row_recordings[self.rows])),
            folds=len(self.folds),
        )


def accuracy(probabilities: Floats, labels: Indices) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == labels))


def score_fold(dataset: Dataset, fold: Fold, source: Fit | bytes) -> FoldResult:
    """`source` is a network just fitted, or the content of a model file."""
    fit, content = (source, source.content) if isinstance(source, Fit) else (None, source)
    model, inputs = parse_model(content), dataset.inputs[fold.test]
    answers, codes = [], []
    for start in range(0, len(inputs), _BATCH_ROWS):
        answers.append(model.probabilities(inputs[start : start + _BATCH_ROWS]))
        codes.append(model.network.codes())
    probabilities, captures = np.concatenate(answers), dataset.captures_in(fold.test)
    starts, ends = np.searchsorted(dataset.row_captures[fold.test], (captures, captures + 1))
    verdicts = tuple(
        model.conclude(
            probabilities[start:end],
            dataset.traits(capture),
            dataset.examples[dataset.capture_recordings[capture]].point,
        )
        for capture, start, end in zip(captures, starts, ends, strict=True)
    )
    floats = _widen(fit.float_probabilities(inputs), model.info.labels, dataset.labels) if fit else None
    return FoldResult(
        fold=fold,
        model=model,
        model_bytes=len(content),
        probabilities=_widen(probabilities, model.info.labels, dataset.labels),
        float_probabilities=floats,
        codes=np.concatenate(codes),
        captures=captures,
        verdicts=verdicts,
        curves=fit.learned.curves if fit else (),
    )


def _widen(probabilities: Floats, known: Sequence[str], labels: Sequence[str]) -> Float32:
    """A label that the model never saw gets no probability."""
    wide = np.zeros((len(probabilities), len(labels)), np.float32)
    wide[:, [labels.index(label) for label in known]] = probabilities
    return wide
