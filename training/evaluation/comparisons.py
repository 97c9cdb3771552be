"""Simpler classifiers, fitted and tested on the same folds as the network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from edge.arrays import Float32, Float64, Indices
from edge.features.front_ends import SpectrumShape
from training.dataset import Dataset, read_dataset
from training.evaluation.answers import Answers, Contender
from training.evaluation.splits import Fold, sample_by_label
from training.heads.dense import fit_elm
from training.learning import scaling_of
from training.progress import SILENT, Progress
from training.ssae.layers import Floats, softmax

ELM_UNITS = 200
QUICK_ROWS = 4000
"""The SVM's time grows with the square of its rows."""

_LINEAR_INPUT = SpectrumShape(1024)
_RIDGE_ALPHA = 30
_SEARCH_ROWS = 600
_C_GRID = (1, 10, 100, 1000)
_GAMMA_GRID = (0.03, 0.1, 0.3, 1, 3)
"""Times the number of features. The smoothest setting comes first, and wins a tie."""
_WIDE = 64
"""Beyond this many features one matrix product gives the kernel far sooner than libsvm's loop does."""
_BATCH_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Exercise:
    """The training side of a fold, standardised, with its labels numbered from 0."""

    inputs: Float64
    labels: Indices
    shuffled: bool
    """The test rows come from the same recordings."""
    rng: np.random.Generator


Scorer = Callable[[Float64], Floats]


@dataclass(frozen=True)
class Method:
    name: str
    fit: Callable[[Exercise], Scorer]
    capture_features: Callable[[Dataset], Float32] | None = None
    """A row per capture. None: the network's own inputs."""


def svm(most_rows: int = QUICK_ROWS) -> Method:
    return Method("RBF SVM", partial(_fit_svm, most_rows=most_rows))


def elm(units: int = ELM_UNITS) -> Method:
    return Method(f"ELM ({units} units)", partial(_fit_elm, units=units))


def _fit_svm(exercise: Exercise, most_rows: int) -> Scorer:
    c, gamma = _search_grid(exercise)
    wide = exercise.inputs.shape[1] > _WIDE
    rows = sample_by_label(exercise.labels, min(most_rows, QUICK_ROWS) if wide else most_rows, exercise.rng)
    kernel = partial(rbf_kernel, gamma=gamma) if wide else "rbf"
    machine = SVC(C=c, gamma=gamma, kernel=kernel, class_weight="balanced")
    return _scorer(machine.fit(exercise.inputs[rows], exercise.labels[rows]))


def _search_grid(exercise: Exercise) -> tuple[float, float]:
    """C and gamma by three-fold cross-validation, in runs of recordings unless the test is shuffled too."""
    rows = sample_by_label(exercise.labels, _SEARCH_ROWS, exercise.rng)
    rows = rows if exercise.shuffled else np.sort(rows)
    labels, distances = exercise.labels[rows], euclidean_distances(exercise.inputs[rows], squared=True)
    errors: dict[tuple[float, float], int] = {}
    for gamma in np.array(_GAMMA_GRID) / exercise.inputs.shape[1]:
        kernel = np.exp(-gamma * distances)
        for fit, check in StratifiedKFold(3).split(rows, labels):
            for c in _C_GRID:
                machine = SVC(C=c, kernel="precomputed").fit(kernel[np.ix_(fit, fit)], labels[fit])
                wrong = np.count_nonzero(machine.predict(kernel[np.ix_(check, fit)]) != labels[check])
                errors[c, gamma] = errors.get((c, gamma), 0) + int(wrong)
    return min(errors, key=errors.__getitem__)


def _fit_elm(exercise: Exercise, units: int) -> Scorer:
    return fit_elm(exercise.inputs, exercise.labels, exercise.rng, units).probabilities


def _fit_ridge(exercise: Exercise) -> Scorer:
    return _scorer(RidgeClassifier(alpha=_RIDGE_ALPHA).fit(exercise.inputs, exercise.labels))


def _fit_thresholds(exercise: Exercise) -> Scorer:
    """With one channel this is a threshold halfway between each two neighbouring states."""
    count = int(exercise.labels.max()) + 1
    model = LinearDiscriminantAnalysis(solver="lsqr", priors=np.full(count, 1 / count))
    return _scorer(model.fit(exercise.inputs, exercise.labels))


def _scorer(classifier: Any) -> Scorer:
    def score(inputs: Float64) -> Floats:
        margins = classifier.decision_function(inputs)
        return softmax(margins if margins.ndim == 2 else np.column_stack([-margins, margins]))

    return score


def _spectrum_shapes(dataset: Dataset) -> Float32:
    if dataset.layout.signature == _LINEAR_INPUT:
        return dataset.signatures
    entries = [example.entry for example in dataset.examples]
    return read_dataset(entries, replace(dataset.layout, front_end=_LINEAR_INPUT)).inputs


def _log_rms(dataset: Dataset) -> Float32:
    levels: Float32 = np.log(np.concatenate([example.rms_g for example in dataset.examples]))
    return levels


LINEAR = Method("Linear baseline", _fit_ridge, _spectrum_shapes)
PLAIN_RMS = Method("Plain RMS", _fit_thresholds, _log_rms)
METHODS = (svm(), elm(), LINEAR, PLAIN_RMS)


def compare(
    dataset: Dataset,
    folds: Sequence[Fold],
    seed: int = 0,
    methods: Sequence[Method] = METHODS,
    progress: Progress = SILENT,
) -> list[Contender]:
    """Nothing but a fold's training rows reaches the scaling, the grid search or the fit."""
    contenders = []
    with threadpool_limits(1):
        for number, method in enumerate(methods):
            progress.part(method.name, 0, 1)(number / len(methods))
            contenders.append(_run(method, dataset, folds, np.random.default_rng(seed)))
    return contenders


def _run(method: Method, dataset: Dataset, folds: Sequence[Fold], rng: np.random.Generator) -> Contender:
    if method.capture_features is None:
        features, recordings = dataset.inputs, dataset.row_recordings
    else:
        features, recordings = method.capture_features(dataset), dataset.capture_recordings
        folds = [Fold(f.name, dataset.captures_in(f.train), dataset.captures_in(f.test)) for f in folds]
    truth, scores = dataset.recording_labels[recordings], []
    for fold in folds:
        present, labels = np.unique(truth[fold.train], return_inverse=True)
        known = features[fold.train]
        scaled = scaling_of(known.mean(axis=0), known.std(axis=0)).apply(features).astype(np.float64)
        shuffled = bool(np.isin(recordings[fold.test], recordings[fold.train]).any())
        score = method.fit(Exercise(scaled[fold.train], labels, shuffled, rng))
        # A label that the fold never saw gets no score.
        scores.append(np.zeros((len(fold.test), len(dataset.labels))))
        for start in range(0, len(fold.test), _BATCH_ROWS):
            batch = slice(start, start + _BATCH_ROWS)
            scores[-1][batch, present] = score(scaled[fold.test[batch]])
    if method.capture_features is None:
        return Contender.of_rows(method.name, dataset, folds, scores)
    tested = np.concatenate([fold.test for fold in folds])
    return Contender(method.name, None, Answers(dataset.labels, truth[tested], np.concatenate(scores)))
