"""Which reader serves which file. Each loads only when a file needs it."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path, PurePath

from edge.errors import InputError, naming
from edge.recordings.raw import RawFile, reading
from edge.text import encodable

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc", ".prn")

_AUDIO_SUFFIXES = (".wav", ".flac", ".rf64")
_TEXT = ("text_file", "a text file")
_READERS = {
    **dict.fromkeys((*TEXT_SUFFIXES, ".zip", ".gz"), _TEXT),
    ".mat": ("matlab", "a MATLAB file"),
    **dict.fromkeys((".npy", ".npz"), ("numpy_file", "a NumPy file")),
    ".tdms": ("tdms", "a TDMS file"),
    **dict.fromkeys((".uff", ".unv", ".uff58"), ("uff", "a UFF file")),
    ".lvm": ("lvm", "an LVM file"),
}
SUFFIXES = (*_AUDIO_SUFFIXES, *_READERS)


def is_text(path: PurePath) -> bool:
    """Some loggers name a text file after its time, as in 2004.02.12.10.32.39, or give it no ending."""
    return path.suffix.lower() in (*TEXT_SUFFIXES, "") or path.suffix[1:].isdigit()


def is_recording(path: PurePath) -> bool:
    return path.suffix.lower() in SUFFIXES or is_text(path)


def open_raw(path: Path, names: Sequence[str] = ()) -> RawFile:
    """In a file whose signals differ in length or rate, `names` choose among them."""
    if (name := encodable(path)) != str(path):
        raise InputError(f"{name}: its path has letters in another encoding than this system's. Rename it.")
    with naming(path):
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            raise InputError("no such file. Check the path.")
        if not path.is_file():
            raise InputError("a folder, pipe or device. Give a file.")
        if not is_recording(path):
            raise InputError(f"not a kind of recording that can be read. Use one of {', '.join(SUFFIXES)}.")
        raw = _open(path, names) if path.stat().st_size else None
        if not (raw and raw.header.frames):
            raise InputError("it holds no samples. Record it again.")
        return raw


def _open(path: Path, names: Sequence[str]) -> RawFile:
    if path.suffix.lower() in _AUDIO_SUFFIXES:
        from edge.recordings.audio import AudioFile

        return AudioFile(path)
    from edge.recordings.signals import SignalFile

    module, kind = _READERS.get(path.suffix.lower(), _TEXT)
    with reading(kind):
        return SignalFile(import_module(f"edge.recordings.{module}").read(path), kind, names)
