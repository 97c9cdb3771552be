"""The jobs behind `gearwatch train` and `gearwatch evaluate`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge.batch import run_all
from edge.capture import Wiring
from edge.diagnosis.network.model import parse_model
from edge.diagnosis.network.model_file import Scores
from edge.diagnosis.network.recordings import fitted_entry
from edge.errors import InputError, naming
from edge.machine import channel_rows
from edge.recordings.manifest import Entry
from training import data_checks
from training.dataset import Dataset, Layout, number_labels, read_dataset
from training.evaluation import splits
from training.evaluation.results import Evaluation, FoldResult, score_fold
from training.evaluation.splits import Fold
from training.familiarity import SIGNATURE
from training.fitting import fit_model
from training.options import Options
from training.progress import SILENT, Progress
from training.recipes import RECIPES

MOST_INT8_LOSS = 0.01
_READING = 0.15
"""The share of the progress bar."""

Warn = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class Training:
    content: bytes
    """The model file, fitted to all recordings."""
    dataset: Dataset
    final: FoldResult
    """That file on its own training rows: its codes and loss curves, but no measure of accuracy."""
    held_out: Evaluation | None


def _ignore(_warning: str) -> None:
    pass


def _wiring_of(entry: Entry) -> Wiring:
    return entry.open().wiring


def prepare(
    entries: Sequence[Entry], options: Options, progress: Progress = SILENT, warn: Warn = _ignore
) -> Dataset:
    """The recipe's data set at the recordings' lowest rate. Refuses data that supports no model."""
    labels, numbers = number_labels(entries)
    data_checks.check_labels(labels)
    wirings = list(run_all(_wiring_of, entries))
    rates_hz = [wiring.rate_hz for wiring in wirings]
    data_checks.check_rates(labels, numbers, rates_hz)
    channels = tuple(dict.fromkeys(options.channels or max((wiring.channels for wiring in wirings), key=len)))
    for entry, wiring in zip(entries, wirings, strict=True):
        with naming(entry.file):
            channel_rows(wiring.channels, channels)
    layout = Layout(RECIPES[options.recipe].front_end(min(rates_hz)), SIGNATURE, min(rates_hz), channels)
    dataset = read_dataset(entries, layout, progress)
    dataset, copies = data_checks.without_copies(dataset)
    for warning in (*copies, *data_checks.sensor_doubts(dataset), *data_checks.doubts(dataset)):
        warn(warning)
    return dataset


def folds_for(dataset: Dataset, options: Options) -> list[Fold]:
    rng = np.random.default_rng(options.seed)
    if options.hold_out is None:
        return []
    if options.hold_out == splits.WINDOWS:
        return splits.shuffled(dataset, RECIPES[options.recipe].shuffled_share, rng)
    if options.hold_out == splits.RECORDINGS:
        return splits.by_recording(dataset, rng)
    return splits.by_column(dataset, options.hold_out)


def cross_validate(
    dataset: Dataset, folds: Sequence[Fold], options: Options, progress: Progress = SILENT
) -> Evaluation:
    for fold in folds:
        with naming(f"without {fold.name}"):
            data_checks.check_amount(dataset, dataset.captures_in(fold.train))
    results = []
    for number, fold in enumerate(folds):
        part = progress.part(fold.name, number / len(folds), (number + 1) / len(folds))
        results.append(score_fold(dataset, fold, fit_model(dataset, fold.train, options, part)))
    return Evaluation(dataset, options.hold_out, tuple(results))


def evaluate_recipe(
    entries: Sequence[Entry], options: Options, progress: Progress = SILENT, warn: Warn = _ignore
) -> Evaluation:
    dataset = prepare(entries, options, progress.part("reading", 0, _READING), warn)
    return cross_validate(dataset, folds_for(dataset, options), options, progress.part("", _READING, 1))


def evaluate_model(
    entries: Sequence[Entry], content: bytes, progress: Progress = SILENT, warn: Warn = _ignore
) -> Evaluation:
    model = parse_model(content)
    info = model.info
    entries = [fitted_entry(entry, model, warn) for entry in entries]
    layout = Layout(info.front_end, info.familiarity.front_end, info.rate_hz, info.channels, model.pulses)
    dataset = read_dataset(entries, layout, progress.part("reading", 0, 1), info.labels)
    for warning in data_checks.sensor_doubts(dataset):
        warn(warning)
    if seen := sum(example.fingerprint in info.recordings for example in dataset.examples):
        warn(f"the model was trained on {seen} of these {len(entries)} recordings, so the score flatters it.")
    if new := dataset.labels[len(info.labels) :]:
        warn(f"the model has no label {', '.join(map(repr, new))}, so those inputs all count as errors.")
    if foreign := model.foreign_to(dataset.examples[0].wiring):
        warn(f"{foreign}.")
    rows = np.arange(len(dataset.inputs))
    return Evaluation(dataset, None, (score_fold(dataset, Fold("all", rows[:0], rows), content),))


def train_model(
    entries: Sequence[Entry], options: Options, progress: Progress = SILENT, warn: Warn = _ignore
) -> Training:
    """Score the recipe on held-out data, then fit it to everything."""
    dataset = prepare(entries, options, progress.part("reading", 0, _READING), warn)
    folds = folds_for(dataset, options)
    if options.hold_out == splits.RECORDINGS:
        folds = folds[: RECIPES[options.recipe].scored_folds]
    last = 1 - (1 - _READING) / (len(folds) + 1)
    held_out = cross_validate(dataset, folds, options, progress.part("", _READING, last)) if folds else None
    scores = held_out.scores if held_out else None
    if scores:
        _check_int8_loss(scores, "held-out")
    rows = np.arange(len(dataset.inputs))
    fit = fit_model(dataset, rows, options, progress.part("all recordings", last, 1), scores)
    final = score_fold(dataset, Fold("all", rows, rows), fit)
    _check_int8_loss(Evaluation(dataset, None, (final,)).scores, "training")
    return Training(fit.content, dataset, final, held_out)


def _check_int8_loss(scores: Scores, data: str) -> None:
    if scores.float_accuracy is not None and scores.float_accuracy - scores.accuracy > MOST_INT8_LOSS + 1e-9:
        raise InputError(
            f"in int8 the network scores {scores.accuracy:.1%} on the {data} data, over 1 point below its "
            f"{scores.float_accuracy:.1%} in float, so no model is written. Try another --seed, --head or "
            "--recipe, or more data."
        )
