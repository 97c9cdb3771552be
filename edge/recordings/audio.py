"""WAV and FLAC, through libsndfile."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from edge.column import Column
from edge.errors import InputError
from edge.recordings.digiducer import chunk_columns
from edge.recordings.raw import Header, reading
from edge.recordings.riff import check_wav

SIMULATED_MARK = "gearwatch: simulated"

_INTEGER_SUBTYPES = {"PCM_U8": "int16", "PCM_S8": "int16", "PCM_16": "int16"}
_INTEGER_SUBTYPES |= {"PCM_24": "int32", "PCM_32": "int32"}
_DTYPES = _INTEGER_SUBTYPES | {"FLOAT": "float32", "DOUBLE": "float64"}
_UNKNOWN_LENGTH = 2**63 - 1
_COUNTED_FRAMES = 2**16


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Else soundfile seeks after each read, which is slow in FLAC and fails if no length is stored."""
        return False


class AudioFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with reading("a WAV or FLAC file"):
            calibration = check_wav(path)
            with _Stream(path) as file:
                if file.subtype not in _DTYPES:
                    raise InputError(
                        f"its coding, {file.subtype_info}, distorts vibration. Export it as PCM or float."
                    )
                self._dtype = _DTYPES[file.subtype]
                frames = file.frames
                if frames == _UNKNOWN_LENGTH:
                    frames = sum(map(len, self._read(_COUNTED_FRAMES)))
                columns = _columns(file, calibration)
                self.header = Header(columns, frames, file.samplerate, SIMULATED_MARK in file.comment)

    def blocks(self, frames: int) -> Iterator[NDArray[Any]]:
        done = 0
        for block in self._read(frames):
            done += len(block)
            yield block
        if done < self.header.frames:
            raise InputError(f"truncated: {done} of {self.header.frames} frames are there. Copy it again.")

    def _read(self, frames: int) -> Iterator[NDArray[Any]]:
        with reading("a WAV or FLAC file"), _Stream(self._path) as file:
            while len(block := file.read(frames, self._dtype, always_2d=True)):
                yield block


def _columns(file: soundfile.SoundFile, calibration: str) -> tuple[Column, ...]:
    if calibration:
        return chunk_columns(calibration, file.channels)
    full_scale = 1.0 if file.subtype in _INTEGER_SUBTYPES else None
    return tuple(Column(f"ch{n}", full_scale=full_scale) for n in range(file.channels))


def write_audio(
    path: Path, frames: NDArray[Any], rate_hz: int, *, subtype: str = "PCM_24", simulated: bool = False
) -> None:
    """Write a new file, a row of `frames` per frame. Integer subtypes hold -1 to 1."""
    with soundfile.SoundFile(path, "x", rate_hz, frames.shape[1], subtype) as file:
        if simulated:
            file.comment = SIMULATED_MARK
        file.write(frames)
