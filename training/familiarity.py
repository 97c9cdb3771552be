"""What `unknown` needs: reference signatures and distance limits, from training captures alone.

The limit for healthy is tight, because nothing unfamiliar may pass for it. A fault's is loose: damage varies,
and an unfamiliar fault under another fault's name still raises a flag.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.arrays import Float32, Indices
from edge.diagnosis.network.labels import is_healthy
from edge.diagnosis.network.model_file import Array, Familiarity, Reassembly
from edge.diagnosis.network.novelty import distances_db, same_point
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
    def of(cls, dataset: Dataset, signatures: Float32, captures: Indices) -> "_Stretches":
        owners = dataset.capture_recordings[captures]
        runs = np.split(captures, np.flatnonzero(np.diff(owners)) + 1)
        parts = [part for run in runs for part in np.array_split(run, -(-len(run) // _STRETCH_CAPTURES))]
        parts = parts[:: -(-len(parts) // _MOST_REFERENCES)]
        return cls(
            signatures[np.concatenate(parts)],
            np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
            np.stack([signatures[part].mean(axis=0) for part in parts]),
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
    owned = [captures[labels == label] for label in present]
    states = [_Stretches.of(dataset, dataset.signatures, own) for own in owned]
    weights = _weights(states)
    limits_db = [
        max(
            _FAULT_MEDIANS * float(np.median(_scatter_db(state, weights))),
            _repeat_limit(dataset, state, weights),
        )
        for state in states
    ]
    healthy_rms_g: tuple[tuple[float, float], ...] = ()
    reassembly = None
    for number, label in enumerate(present):
        if is_healthy(dataset.labels[label]):
            limits_db[number] = _healthy_limit_db(dataset, states[number], weights)
            pulses = [_Stretches.of(dataset, dataset.pulses, own) for own in owned]
            reassembly = _reassembly(dataset, states[number], weights, limits_db[number], pulses, number)
            healthy_rms_g = _level_ranges_g(dataset.rms_g[owned[number]])
    examples = [dataset.examples[recording] for state in states for recording in state.recordings]
    return Familiarity(
        front_end=dataset.layout.signature,
        weights=Array.of(weights),
        references=Array.of(np.concatenate([state.references for state in states]), "<f2"),
        reference_labels=tuple(number for number, state in enumerate(states) for _ in state.references),
        reference_speeds_hz=tuple(
            example.measured_speed_hz or example.entry.speed_hz for example in examples
        ),
        limits_db=tuple(limits_db),
        healthy_rms_g=healthy_rms_g,
        reassembly=reassembly,
    )


def _weights(states: Sequence[_Stretches]) -> Float32:
    """A value counts for less the more it varies within a recording. The distance keeps its unit."""
    residuals = np.concatenate([state.residuals() for state in states])
    spread = np.maximum(np.sqrt(np.square(residuals).mean(axis=0)), _LEAST_SPREAD_DB)
    weights: Float32 = np.sqrt(np.square(spread).mean()) / spread
    return weights


def _scatter_db(state: _Stretches, weights: Float32) -> Float32:
    return np.maximum(distances_db(np.zeros_like(weights), state.residuals(), weights), _LEAST_SPREAD_DB)


def _level_ranges_g(rms_g: Float32) -> tuple[tuple[float, float], ...]:
    return tuple((float(own.min()) / _LEVEL_MARGIN, float(own.max()) * _LEVEL_MARGIN) for own in rms_g.T)


def _healthy_limit_db(dataset: Dataset, state: _Stretches, weights: Float32) -> float:
    scatter_db = _scatter_db(state, weights)
    least_db, most_db = (float(np.median(scatter_db)) * medians for medians in _HEALTHY_MEDIANS)
    limit_db = min(max(_HEALTHY_MARGIN * float(np.quantile(scatter_db, 0.95)), least_db), most_db)
    repeat_db = _repeat_limit(dataset, state, weights)
    # Widening part of the way would let faults by, and still not admit the repeats.
    return repeat_db if limit_db < repeat_db <= most_db else limit_db


def _short_of_faults(states: Sequence[_Stretches], healthy: int, weights: Float32) -> float:
    """However much healthy recordings differ, a limit stays well short of the known faults."""
    faults = np.concatenate([state.references for number, state in enumerate(states) if number != healthy])
    nearest = min(distances_db(fault, states[healthy].references, weights).min() for fault in faults)
    return _SHARE_OF_FAULT_DISTANCE * float(nearest)


def _repeat_limit(
    dataset: Dataset, state: _Stretches, weights: Float32, column: str | None = None, others: int = 1
) -> float:
    """A limit that admits a repeat of the same state and operating point; 0 if the data has none.

    A repeat is a recording with another value in `column`, or any other.
    A point counts if it has `others` repeats.
    """
    examples = [dataset.examples[recording] for recording in state.recordings]
    groups = np.array([example.entry.cells[column] for example in examples]) if column else state.recordings
    enough = column is None and len(set(state.recordings)) >= _RECORDINGS_WITHOUT_SPEED
    alike = {
        point: [same_point(point, each.point) for each in examples] for point in {e.point for e in examples}
    }
    repeated = [
        (enough or example.point.speed_hz is not None) and len(set(groups[alike[example.point]])) > others
        for example in examples
    ]
    distances = [
        distances_db(signature, state.references, weights)[groups != groups[stretch]].min()
        for signature, stretch in zip(state.signatures, state.numbers, strict=True)
        if repeated[stretch]
    ]
    return _REPEAT_MARGIN * float(np.quantile(distances, 0.95)) if distances else 0.0


def _reassembly(
    dataset: Dataset,
    state: _Stretches,
    weights: Float32,
    limit_db: float,
    pulses: Sequence[_Stretches],
    healthy: int,
) -> Reassembly | None:
    """Taking a gearbox apart moves its spectrum further than a mild fault does, but hardly its pulses.

    The wider limit also lets more faults by, so it needs evidence: three or more repeats of the healthy
    machine, by some manifest column, that lie further apart than the tight limit.
    """
    columns = [None, *sorted(dataset.examples[0].entry.cells.keys() - {"file", "label", "speed_hz", "load"})]
    repeats = [(_repeat_limit(dataset, state, weights, column, others=2), column) for column in columns]
    wide_db, column = max(repeats, key=lambda repeat: repeat[0])
    if wide_db <= limit_db:
        return None
    pulse_weights = _weights([pulses[healthy]])
    pulse_limit = min(
        _repeat_limit(dataset, pulses[healthy], pulse_weights, column, others=2),
        _short_of_faults(pulses, healthy, pulse_weights),
    )
    references = Array.of(pulses[healthy].references)
    return Reassembly(wide_db, dataset.layout.pulses, Array.of(pulse_weights), references, pulse_limit)
