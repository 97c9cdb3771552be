"""Ways to divide a data set's rows between training and test."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Indices
from edge.errors import InputError
from training.dataset import Dataset

RECORDINGS = "recordings"
WINDOWS = "windows"
MOST_FOLDS = 50
_RECORDING_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    train: Indices
    test: Indices


def by_column(dataset: Dataset, column: str) -> list[Fold]:
    """A fold for each value of a manifest column. `30` and `30.0` are one value, as are `High` and `high`."""
    key = "_".join(column.lower().split())
    entries = [example.entry for example in dataset.examples]
    if key not in entries[0].cells:
        choices = ", ".join([*entries[0].cells, RECORDINGS, WINDOWS])
        raise InputError(f"there is no column {column!r} to hold out. Use one of {choices}.")
    if empty := [entry.file for entry in entries if not entry.cells[key]]:
        raise InputError(f"{empty[0]} has nothing in column {column!r}, which is to be held out. Fill it in.")
    values = np.array([_plain(entry.cells[key]) for entry in entries])
    if key == "label":
        values = np.array(dataset.labels)[dataset.recording_labels]
    distinct = list(dict.fromkeys(values.tolist()))
    if not 2 <= len(distinct) <= MOST_FOLDS:
        raise InputError(
            f"holding out needs 2 to {MOST_FOLDS} values, and column {column!r} has {len(distinct)}. "
            f"Hold out another column, or `{RECORDINGS}`."
        )
    return [_fold(f"{key} {value}", (values == value)[dataset.row_recordings]) for value in distinct]


def by_recording(dataset: Dataset, rng: np.random.Generator) -> list[Fold]:
    """Up to three folds of whole recordings. Repeats of a label and operating point are spread over them."""
    counts = np.bincount(dataset.recording_labels)
    if counts.min() < 2:
        raise InputError(
            f"too little data: {dataset.labels[counts.argmin()]!r} has one recording, so none can be held "
            "out to score the model. Record it again, or train with no score by --hold-out none."
        )
    folds = min(_RECORDING_FOLDS, counts.min())
    keys = [
        (label, str(example.entry.load), example.entry.speed_hz or 0, rng.random())
        for label, example in zip(dataset.recording_labels, dataset.examples, strict=True)
    ]
    numbers = np.argsort(sorted(range(len(keys)), key=keys.__getitem__)) % folds
    return [_fold(f"fold {n + 1} of {folds}", numbers[dataset.row_recordings] == n) for n in range(folds)]


def shuffled(dataset: Dataset, test_share: float, rng: np.random.Generator) -> list[Fold]:
    """The published split. Windows of one recording fall on both sides, so it flatters."""
    train, test = split_by_label(dataset.row_labels, test_share, rng)
    return [Fold("shuffled windows", train, test)]


def groupings(dataset: Dataset, rows: Indices) -> tuple[Indices, ...]:
    """For each manifest column that varies among `rows`, a group from 0 to 2 for each row.

    Neighbouring numbers share a group. With no such column, recordings are grouped in turn.
    """
    numbers, recordings = np.unique(dataset.row_recordings[rows], return_inverse=True)
    cells = [dataset.examples[number].entry.cells for number in numbers]
    labels, found = dataset.recording_labels[numbers], []
    for column in sorted(cells[0].keys() - {"file", "label"}):
        values = [_plain(row.get(column, "")) for row in cells]
        distinct = sorted(set(values), key=lambda value: (_number(value), value))
        groups = (
            np.array([distinct.index(value) for value in values]) * min(3, len(distinct)) // len(distinct)
        )
        # A column that follows the label, such as a serial number, leaves nothing to compare.
        if all(len(set(groups[labels == label])) > 1 for label in set(labels)):
            found.append(groups[recordings])
    if not found and np.bincount(labels)[labels].min() > 1:
        found.append((np.argsort(np.argsort(labels, kind="stable")) % 3)[recordings])
    return tuple(found)


def split_by_label(labels: Indices, share: float, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """The rest, and a random `share` of each label's rows: at least one, but never all."""
    chosen = np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        chosen[rows[: min(len(rows) - 1, max(1, round(share * len(rows))))]] = True
    return np.flatnonzero(~chosen), np.flatnonzero(chosen)


def sample_by_label(labels: Indices, most: int, rng: np.random.Generator) -> Indices:
    """At most `most` random rows, with an equal allowance for each label, in the order of the labels."""
    present = np.unique(labels)
    allowance = len(labels) if len(labels) <= most else max(3, most // len(present))
    return np.concatenate([rng.permutation(np.flatnonzero(labels == label))[:allowance] for label in present])


def _fold(name: str, held_out: NDArray[np.bool_]) -> Fold:
    return Fold(name, np.flatnonzero(~held_out), np.flatnonzero(held_out))


def _plain(cell: str) -> str:
    return f"{number:.15g}" if math.isfinite(number := _number(cell)) else cell.casefold()


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.inf
