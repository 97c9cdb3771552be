"""What libsndfile passes over in a WAV file: a length that is wrong, and Digiducer's calibration."""

import os
import re
import struct
from pathlib import Path
from typing import BinaryIO

from edge.errors import InputError

_MOST_CHUNKS = 1000
_CHUNK_START = re.compile(rb"\0?(?:[\w ]{4}|ID3|TAG)")
_SLACK_BYTES = 4096


def check_wav(path: Path) -> str:
    """Refuse a WAV whose header and samples disagree. Returns the text of its `CAL1` chunk, if it has one."""
    calibration, long_length = "", None
    with path.open("rb") as file:
        if file.read(12)[:4] not in (b"RIFF", b"RF64"):
            return ""
        for _ in range(_MOST_CHUNKS):
            if len(head := file.read(8)) < 8:
                break
            name, length = struct.unpack("<4sI", head)
            start = file.tell()
            if name == b"ds64":
                long_length = int.from_bytes(file.read(16)[8:], "little")
            elif name == b"CAL1":
                calibration = file.read(min(length, 256)).decode("ascii", "replace").strip("\0 ")
            elif name == b"data":
                if long_length is None and _is_placeholder(length):
                    _refuse_unreachable(length, os.fstat(file.fileno()).st_size - start)
                    break
                length = length if long_length is None else long_length
                _check_samples(file, start, length)
            file.seek(start + length + length % 2)
    return calibration


def _is_placeholder(length: int) -> bool:
    """A recorder that writes to a pipe leaves about 2 or 4 GiB in the header, which is no damage."""
    return 0x7FFF0000 <= length <= 0x80000000 or length >= 0xFFFFFF00


def _check_samples(file: BinaryIO, start: int, length: int) -> None:
    present = os.fstat(file.fileno()).st_size - start
    if present < length:
        raise InputError(f"truncated: {present} of {length} bytes of samples are there. Copy it again.")
    file.seek(start + length)
    after = file.read(_SLACK_BYTES)
    if any(after) and not _CHUNK_START.match(after):
        _refuse_unreachable(length, present)


def _refuse_unreachable(length: int, present: int) -> None:
    if present > length + _SLACK_BYTES:
        raise InputError(
            f"its header counts {length} of {present} bytes of samples: the recorder did not close it, or "
            "it outgrew WAV. Mend it with `sox --ignore-length`, into FLAC if it is over 4 GB."
        )
