"""A recording of any format as a stream of captures in g."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Float32
from edge.assembler import Assembler
from edge.capture import CAPTURE_S, Capture, Wiring, wire
from edge.errors import InputError, naming
from edge.machine import FILE_NAME, Machine, plain_machine
from edge.recordings.audio import AudioFile
from edge.recordings.matlab import MatlabFile
from edge.recordings.raw import RawFile

READERS: dict[str, Callable[[Path], RawFile]] = {".wav": AudioFile, ".flac": AudioFile, ".mat": MatlabFile}


@dataclass(frozen=True)
class Recording:
    path: Path
    raw: RawFile
    wiring: Wiring

    @property
    def frames(self) -> int:
        return self.raw.header.frames

    @property
    def duration_s(self) -> float:
        return self.frames / self.wiring.rate_hz

    def stretches(self, frames: int) -> Iterator[Capture]:
        """Every sample once, `frames` at a time; the last stretch may be shorter."""
        for first_index, block in self._blocks(frames):
            yield self.wiring.capture(block, first_index)

    def captures(self, capture_s: float = CAPTURE_S) -> Iterator[Capture]:
        """Captures of equal length. A recording shorter than one capture is one short capture."""
        frames = min(round(capture_s * self.wiring.rate_hz), self.frames)
        assembler = Assembler(self.wiring, frames)
        for first_index, block in self._blocks(frames):
            yield from assembler.push(block, first_index)
        yield from assembler.cut()

    def _blocks(self, frames: int) -> Iterator[tuple[int, NDArray[Any]]]:
        first_index = 0
        with naming(self.path):
            for block in self.raw.blocks(frames):
                if block.dtype.kind == "f":
                    self._refuse_non_finite(block, first_index)
                yield first_index, block
                first_index += len(block)

    def _refuse_non_finite(self, block: Float32, first_index: int) -> None:
        if np.isfinite(block).all():
            return
        for column in (*self.wiring.columns, self.wiring.tachometer_column):
            if column is not None and len(bad := np.flatnonzero(~np.isfinite(block[:, column]))):
                raise InputError(
                    f"NaN or infinity in column {column} at frame {first_index + bad[0]}. "
                    "Cut that stretch out, or record again."
                )


def open_raw(path: Path) -> RawFile:
    with naming(path):
        if not path.is_file():
            raise InputError("no such file. Check the path.")
        if (reader := READERS.get(path.suffix.lower())) is None:
            raise InputError(f"not a kind of recording that can be read. Use one of {', '.join(READERS)}.")
        raw = reader(path)
        if not raw.header.frames:
            raise InputError("it holds no samples. Record it again.")
        return raw


def open_recording(path: Path, machine: Machine | None) -> Recording:
    """Without a machine, every column counts as an accelerometer, in g."""
    raw = open_raw(path)
    header = raw.header
    with naming(path):
        rate_hz = header.rate_hz or (machine and machine.rate_hz)
        if not rate_hz:
            raise InputError(f"it stores no sample rate. Set `rate_hz` and the channels in {FILE_NAME}.")
        machine = machine or plain_machine(len(header.columns))
        return Recording(path, raw, wire(machine, header.columns, rate_hz, simulated=header.simulated))
