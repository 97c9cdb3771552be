"""What `unknown` needs: reference signatures and distance limits, from training captures alone.

The limit for healthy is tight, because nothing unfamiliar may pass for it. A fault's is loose: damage varies,
and an unfamiliar fault under another fault's name still raises a flag.
"""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Float32, Indices
from edge.diagnosis.labels import is_healthy
from edge.diagnosis.model_file import Array, Familiarity
from edge.diagnosis.novelty import distances_db, same_point
from edge.features.front_ends import USABLE_BAND, SpectrumShape
from training.dataset import Dataset

SIGNATURE = SpectrumShape(segment=256, bins=int(128 * USABLE_BAND))

_STRETCH_CAPTURES = 8
_MOST_REFERENCES = 300
"""Per label."""
_LEAST_SPREAD_DB = 0.05
_HEALTHY_MEDIANS = (2.0, 3.0)
_HEALTHY_MARGIN = 1.6
_FAULT_MEDIANS = 9.0
_REPEAT_MARGIN = 1.3
_LEVEL_MARGIN = 2.0
_SHARE_OF_FAULT_DISTANCE = 0.6
_RECORDINGS_WITHOUT_SPEED = 8
"""Fewer recordings with no stated speed are as likely to be different speeds as repeats of one."""


@dataclass(frozen=True, eq=False)
class _Stretches:
    """One label's captures, in stretches of a few seconds of one recording."""

    signatures: Float32
    numbers: Indices
    """Each capture's stretch."""
    references: Float32
    """Each stretch's mean signature."""
    recordings: Indices
    """Each stretch's recording."""

    @classmethod
    def of(cls, dataset: Dataset, captures: Indices) -> "_Stretches":
        owners = dataset.capture_recordings[captures]
        runs = np.split(captures, np.flatnonzero(np.diff(owners)) + 1)
        parts = [part for run in runs for part in np.array_split(run, -(-len(run) // _STRETCH_CAPTURES))]
        parts = parts[:: -(-len(parts) // _MOST_REFERENCES)]
        return cls(
            dataset.signatures[np.concatenate(parts)],
            np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
            np.stack([dataset.signatures[part].mean(axis=0) for part in parts]),
            dataset.capture_recordings[[part[0] for part in parts]],
        )

    def residuals(self) -> Float32:
        """Each capture less the rest of its stretch or, if all are alone, less the nearest other capture."""
        sizes = np.bincount(self.numbers)[self.numbers, np.newaxis].astype(np.float32)
        if (shared := sizes[:, 0] > 1).any():
            residuals: Float32 = (self.signatures - self.references[self.numbers])[shared]
            residuals *= sizes[shared] / (sizes[shared] - 1)
            return residuals
        evenly = np.ones(self.signatures.shape[1], np.float32)
        nearest = [distances_db(row, self.signatures, evenly).argsort()[1] for row in self.signatures]
        return self.signatures - self.signatures[nearest]


def fit_familiarity(dataset: Dataset, captures: Indices, present: Indices) -> Familiarity:
    """`present` lists the data set's labels that the model has."""
    labels = dataset.recording_labels[dataset.capture_recordings[captures]]
    states = [_Stretches.of(dataset, captures[labels == label]) for label in present]
    residuals = [state.residuals() for state in states]
    spread_db = np.maximum(np.sqrt(np.square(np.concatenate(residuals)).mean(axis=0)), _LEAST_SPREAD_DB)
    weights = np.sqrt(np.square(spread_db).mean()) / spread_db
    limits_db = []
    for label, state, own in zip(present, states, residuals, strict=True):
        scatter_db = np.maximum(distances_db(np.zeros_like(weights), own, weights), _LEAST_SPREAD_DB)
        median_db, repeat_db = np.median(scatter_db), _repeat_limit_db(dataset, state, weights)
        if is_healthy(dataset.labels[label]):
            limit_db = np.clip(
                _HEALTHY_MARGIN * np.quantile(scatter_db, 0.95), *(median_db * np.array(_HEALTHY_MEDIANS))
            )
            # However much healthy recordings differ, the limit stays well short of the known faults.
            faults = np.concatenate([other.references for other in states if other is not state])
            nearest_db = min(distances_db(fault, state.references, weights).min() for fault in faults)
            limits_db.append(max(limit_db, min(repeat_db, _SHARE_OF_FAULT_DISTANCE * nearest_db)))
        else:
            limits_db.append(max(_FAULT_MEDIANS * median_db, repeat_db))
    healthy_rms_g = dataset.rms_g[captures[np.array([is_healthy(label) for label in dataset.labels])[labels]]]
    return Familiarity(
        front_end=dataset.layout.signature,
        weights=Array.of(weights),
        references=Array.of(np.concatenate([state.references for state in states]), "<f2"),
        reference_labels=tuple(number for number, state in enumerate(states) for _ in state.references),
        limits_db=tuple(map(float, limits_db)),
        healthy_rms_g=tuple(
            (float(channel.min()) / _LEVEL_MARGIN, float(channel.max()) * _LEVEL_MARGIN)
            for channel in healthy_rms_g.T
            if len(channel)
        ),
    )


def _repeat_limit_db(dataset: Dataset, state: _Stretches, weights: Float32) -> float:
    """A limit that admits another recording of the same state and operating point; 0 if there is none."""
    points = {number: dataset.examples[number].point for number in set(state.recordings)}
    repeated = {
        number
        for number, point in points.items()
        if (point.speed_hz is not None or len(points) >= _RECORDINGS_WITHOUT_SPEED)
        and any(other != number and same_point(point, points[other]) for other in points)
    }
    distances = [
        distances_db(signature, state.references, weights)[state.recordings != recording].min()
        for signature, recording in zip(state.signatures, state.recordings[state.numbers], strict=True)
        if recording in repeated
    ]
    return _REPEAT_MARGIN * float(np.quantile(distances, 0.95)) if distances else 0.0
