"""Recordings, played as if they came from an ADC."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from edge.capture import value_per_count
from edge.config import ReplaySettings
from edge.errors import InputError, naming
from edge.machine import Machine
from edge.recordings.manifest import read_entries
from edge.recordings.recording import Recording, open_recording
from edge.sampling.sources.source import BLOCK_S, Before, Block, StreamFormat


class ReplaySource:
    def __init__(self, settings: ReplaySettings, machine: Machine) -> None:
        paths = [entry.path for entry in read_entries(map(Path, settings.files))]
        recordings = [open_recording(path, machine) for path in paths]
        first = recordings[0]
        simulated = any(recording.wiring.simulated for recording in recordings)
        self.format = replace(_format(first), pace=settings.pace, simulated=simulated)
        for recording in recordings:
            if _format(recording) != _format(first):
                raise InputError(
                    f"{recording.path}: its rate or columns differ from those of {first.path.name}, "
                    "which one ADC cannot do. Use `gearwatch monitor --replay` for mixed recordings."
                )
        self._blocks = self._play(cycle(recordings) if settings.repeat else iter(recordings))

    def read(self) -> Block | None:
        return next(self._blocks, None)

    def close(self) -> None:
        self._blocks = iter(())

    def _play(self, recordings: Iterator[Recording]) -> Iterator[Block]:
        for recording in recordings:
            before = Before.CUT
            with naming(recording.path):
                for frames in recording.raw.blocks(round(BLOCK_S * self.format.rate_hz)):
                    values = frames.astype(np.float32) * np.float32(value_per_count(frames.dtype))
                    yield Block(values.tobytes(), before)
                    before = Before.NOTHING


def _format(recording: Recording) -> StreamFormat:
    return StreamFormat(recording.wiring.rate_hz, recording.raw.header.columns, "float32")
