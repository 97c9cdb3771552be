"""WAV and FLAC, through libsndfile."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from edge.column import Column
from edge.errors import InputError
from edge.recordings.raw import Header

SIMULATED_MARK = "gearwatch: simulated"

_INTEGER_SUBTYPES = {"PCM_U8": "int16", "PCM_S8": "int16", "PCM_16": "int16"}
_INTEGER_SUBTYPES |= {"PCM_24": "int32", "PCM_32": "int32"}
_FLOAT_SUBTYPES = {"FLOAT", "DOUBLE"}
# libsndfile reads a WAV that was cut short as if it were whole, and says so only in its log.
_CUT_SHORT = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.MULTILINE)
_STREAMED_LENGTH = 0x7FFF0000


class AudioFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with soundfile.SoundFile(path) as file:
                _refuse_damage(file)
                self._dtype = _INTEGER_SUBTYPES.get(file.subtype, "float32")
                full_scale = None if file.subtype in _FLOAT_SUBTYPES else 1.0
                columns = tuple(Column(f"ch{n}", full_scale=full_scale) for n in range(file.channels))
                self.header = Header(columns, file.frames, file.samplerate, SIMULATED_MARK in file.comment)
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"not a readable WAV or FLAC file ({error.error_string.rstrip('.')}). Export it again."
            ) from error

    def blocks(self, frames: int) -> Iterator[NDArray[Any]]:
        done = 0
        try:
            with soundfile.SoundFile(self._path) as file:
                while len(block := file.read(frames, self._dtype, always_2d=True)):
                    done += len(block)
                    yield block
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"damaged or truncated after frame {done} ({error.error_string.rstrip('.')}). Copy it again."
            ) from error
        if done < self.header.frames:
            raise InputError(f"truncated: {done} of {self.header.frames} frames are there. Copy it again.")


def _refuse_damage(file: soundfile.SoundFile) -> None:
    if file.subtype not in _INTEGER_SUBTYPES.keys() | _FLOAT_SUBTYPES:
        raise InputError(f"its coding, {file.subtype_info}, distorts vibration. Export it as PCM or float.")
    # A recorder that writes to a pipe leaves a huge length in the header, which is no damage.
    if (cut := _CUT_SHORT.search(file.extra_info)) and int(cut[1]) < _STREAMED_LENGTH:
        raise InputError(f"truncated: {cut[2]} of {cut[1]} bytes of samples are there. Copy it again.")


def write_audio(
    path: Path, frames: NDArray[Any], rate_hz: int, *, subtype: str = "PCM_24", simulated: bool = False
) -> None:
    """Write a new file, a row of `frames` per frame. Integer subtypes hold -1 to 1."""
    with soundfile.SoundFile(path, "x", rate_hz, frames.shape[1], subtype) as file:
        if simulated:
            file.comment = SIMULATED_MARK
        file.write(frames)
