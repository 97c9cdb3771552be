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
        # Some formats are loaded whole, so only the recording that plays is kept open.
        formats = [_format(open_recording(path, machine)) for path in paths]
        simulated = any(each.simulated for each in formats)
        self.format = replace(formats[0], pace=settings.pace, simulated=simulated)
        for path, each in zip(paths, formats, strict=True):
            if (each.rate_hz, each.columns) != (self.format.rate_hz, self.format.columns):
                raise InputError(
                    f"{path}: its rate or columns differ from those of {paths[0].name}, "
                    "which one ADC cannot do. Use `gearwatch monitor --replay` for mixed recordings."
                )
        order = cycle(paths) if settings.repeat else paths
        self._blocks = self._play(open_recording(path, machine) for path in order)

    def read(self) -> Block | None:
        return next(self._blocks, None)

    def close(self) -> None:
        self._blocks = iter(())

    def _play(self, recordings: Iterator[Recording]) -> Iterator[Block]:
        for recording in recordings:
            before = Before.CUT
            # NaN passes, as it would from a device: the monitor's own checks are to meet it.
            with naming(recording.path):
                for frames in recording.raw.blocks(round(BLOCK_S * self.format.rate_hz)):
                    values = frames.astype(np.float32) * np.float32(value_per_count(frames.dtype))
                    yield Block(values.tobytes(), before)
                    before = Before.NOTHING


def _format(recording: Recording) -> StreamFormat:
    wiring = recording.wiring
    return StreamFormat(wiring.rate_hz, recording.raw.header.columns, "float32", simulated=wiring.simulated)
