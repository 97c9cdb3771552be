"""Labelled recordings as the network's inputs, computed by the box's own front ends."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from edge.arrays import Float32, Indices
from edge.batch import run_all
from edge.capture import Wiring
from edge.diagnosis.evidence import OperatingPoint
from edge.diagnosis.network.labels import UNKNOWN, is_healthy, parts_of
from edge.diagnosis.network.model import samples_for
from edge.diagnosis.network.novelty import Traits, levels_g
from edge.diagnosis.network.recordings import sensor_faults
from edge.errors import InputError, naming
from edge.features.front_ends import FrontEnd, Pulses, SpectrumShape
from edge.features.speed import SpeedTracker
from edge.recordings.manifest import Entry
from training.progress import SILENT, Progress

_MOST_FAULTY_SHARE = 0.1


@dataclass(frozen=True)
class Layout:
    """How captures become numbers."""

    front_end: FrontEnd
    signature: SpectrumShape
    rate_hz: float
    channels: tuple[str, ...]
    pulses: Pulses = field(default_factory=Pulses)


@dataclass(frozen=True, eq=False)
class Example:
    """One recording."""

    entry: Entry
    wiring: Wiring
    fingerprint: str
    inputs: tuple[Float32, ...]
    """The rows of each capture."""
    signatures: Float32
    """A row per capture."""
    pulses: Float32
    rms_g: Float32
    """A row per capture and a column per channel, without the DC offset."""
    measured_speed_hz: float | None
    sensor_faults: tuple[str, ...]
    """One for each capture that failed the sensor checks and is left out."""
    clipped: bool
    """A few peaks, too few to fail a capture."""

    @property
    def point(self) -> OperatingPoint:
        return OperatingPoint(
            self.measured_speed_hz if self.entry.speed_hz is None else self.entry.speed_hz, self.entry.load
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    """Recordings hold captures, and captures hold rows. A row is one input of the network."""

    layout: Layout
    labels: tuple[str, ...]
    examples: tuple[Example, ...]
    recording_labels: Indices

    @cached_property
    def inputs(self) -> Float32:
        return np.concatenate([rows for example in self.examples for rows in example.inputs])

    @cached_property
    def signatures(self) -> Float32:
        return np.concatenate([example.signatures for example in self.examples])

    @cached_property
    def pulses(self) -> Float32:
        return np.concatenate([example.pulses for example in self.examples])

    @cached_property
    def rms_g(self) -> Float32:
        return np.concatenate([example.rms_g for example in self.examples])

    @cached_property
    def capture_recordings(self) -> Indices:
        return _repeat([len(example.inputs) for example in self.examples])

    @cached_property
    def row_captures(self) -> Indices:
        return _repeat([len(rows) for example in self.examples for rows in example.inputs])

    @cached_property
    def row_recordings(self) -> Indices:
        return self.capture_recordings[self.row_captures]

    @cached_property
    def row_labels(self) -> Indices:
        return self.recording_labels[self.row_recordings]

    @property
    def simulated(self) -> bool:
        return any(example.wiring.simulated for example in self.examples)

    def traits(self, capture: int) -> Traits:
        return Traits(self.signatures[capture], self.rms_g[capture], lambda: self.pulses[capture])

    def captures_in(self, rows: Indices) -> Indices:
        """A capture counts where its first row is, so no split puts one capture on both sides."""
        firsts = np.flatnonzero(np.diff(self.row_captures, prepend=-1))
        return np.flatnonzero(np.isin(firsts, rows))


def read_dataset(
    entries: Sequence[Entry], layout: Layout, progress: Progress = SILENT, known_labels: Sequence[str] = ()
) -> Dataset:
    """`known_labels` come first among the labels, and keep their spelling."""
    labels, numbers = number_labels(entries, known_labels)
    examples = []
    for example in run_all(partial(_read_example, layout), entries):
        examples.append(example)
        progress(len(examples) / len(entries))
    return Dataset(layout, labels, tuple(examples), numbers)


def number_labels(entries: Sequence[Entry], known: Sequence[str] = ()) -> tuple[tuple[str, ...], Indices]:
    """The distinct labels, and each entry's. Letter case and the order of parts make no difference."""
    spellings = {part.casefold(): part for label in known for part in parts_of(label)}
    labels = {_meaning(label): label for label in known}
    meanings = []
    for entry in sorted(entries, key=lambda entry: not is_healthy(entry.label or "")):
        label = _checked_label(entry)
        parts = dict.fromkeys(spellings.setdefault(part.casefold(), part) for part in parts_of(label))
        labels.setdefault(_meaning(label), "+".join(parts) or label)
    meanings = list(labels)
    return tuple(labels.values()), np.array(
        [meanings.index(_meaning(e.label or "")) for e in entries], np.intp
    )


def _meaning(label: str) -> frozenset[str]:
    return frozenset(part.casefold() for part in parts_of(label))


def _checked_label(entry: Entry) -> str:
    if not entry.label:
        raise InputError(
            f"{entry.file} has no label. Fill in its `label` cell, such as `healthy` or `crack`."
        )
    for part in parts_of(entry.label):
        if not part or is_healthy(part) or part.casefold() == UNKNOWN:
            raise InputError(
                f"{entry.file} has the label {entry.label!r}, in which {part!r} cannot name a fault. "
                "Write `healthy`, or the names of faults joined by `+`."
            )
    return entry.label


def _read_example(layout: Layout, entry: Entry) -> Example:
    with naming(entry.path):
        return _example(entry, layout)


def _example(entry: Entry, layout: Layout) -> Example:
    recording = entry.open()
    least_frames = max(layout.front_end.least_frames, layout.signature.least_frames)
    tachometer = recording.wiring.machine.tachometer
    tracker = SpeedTracker(tachometer.pulses_per_rev) if tachometer else None
    inputs, signatures, pulses, rms_g, speeds_hz, faults = [], [], [], [], [], []
    fingerprint, end, clipped = "", 0, False
    for capture in recording.captures():
        samples_g = samples_for(capture, layout.channels, layout.rate_hz, least_frames)
        if tracker and (rotation := tracker.update(capture)):
            speeds_hz.append(rotation.speed_hz)
        blind, lesser = sensor_faults(capture, layout.channels, entry.speed_hz)
        if blind:
            faults.append(blind)
            continue
        clipped |= bool(lesser)
        fingerprint = fingerprint or hashlib.sha256(samples_g.tobytes()).hexdigest()[:16]
        rows = layout.front_end.inputs(samples_g)
        # The last capture may overlap the one before, whose windows must not count twice.
        repeated = round(len(rows) * max(0, end - capture.first_index) / capture.frames)
        inputs.append(rows[repeated:])
        end = capture.first_index + capture.frames
        signatures.append(layout.signature.inputs(samples_g)[0])
        pulses.append(layout.pulses.inputs(samples_g)[0])
        rms_g.append(levels_g(samples_g))
    if len(faults) > _MOST_FAULTY_SHARE * (len(faults) + len(inputs)):
        raise InputError(
            f"{faults[0]}. That is the sensor and not the gearbox. Record again, take the recording out of "
            "the manifest, or train without the channel by --channels."
        )
    return Example(
        entry,
        recording.wiring,
        fingerprint,
        tuple(inputs),
        np.stack(signatures),
        np.stack(pulses),
        np.stack(rms_g),
        float(f"{np.median(speeds_hz):.4g}") if speeds_hz else None,
        tuple(faults),
        clipped,
    )


def _repeat(counts: Sequence[int]) -> Indices:
    return np.repeat(np.arange(len(counts)), counts)
