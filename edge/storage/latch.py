"""The latch file, which holds the monitor's `Memory`.

It is apart from the database, so that an alarm outlives a corrupt one, and it is rewritten in place, so
that a full disk does not stop it. Its two slots are written one after the other with the same content: a
power cut tears one at most, and a bad sector later still leaves the newest state.
"""

import os
import struct
import zlib
from pathlib import Path

import msgspec

from edge.diagnosis.memory import Memory
from edge.errors import InputError
from edge.storage.files import replace_file

FORMAT_VERSION = 1
SLOT_BYTES = 65_536

_MAGIC = b"GWLATCH\0"
_HEADER = struct.Struct("<8sII")


class DamagedLatchError(Exception):
    pass


class _Versioned(msgspec.Struct):
    format_version: int
    memory: msgspec.Raw


def read_latch(path: Path) -> Memory:
    try:
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return Memory()
    except OSError as error:
        raise DamagedLatchError(error.strerror) from error
    # The first slot is written first, so where it is whole it is the newer.
    for slot in (content[:SLOT_BYTES], content[SLOT_BYTES:]):
        magic, size, crc = _HEADER.unpack_from(slot.ljust(_HEADER.size))
        body = slot[_HEADER.size :][:size]
        if magic == _MAGIC and size and zlib.crc32(body) == crc:
            stored = msgspec.json.decode(zlib.decompress(body), type=_Versioned)
            if stored.format_version > FORMAT_VERSION:
                raise InputError(
                    f"{path}: written by a newer gearwatch. Upgrade, or use another state folder."
                )
            return msgspec.json.decode(stored.memory, type=Memory)
    raise DamagedLatchError("both copies fail their checksum")


def write_latch(path: Path, memory: Memory) -> None:
    body = zlib.compress(msgspec.json.encode({"format_version": FORMAT_VERSION, "memory": memory}))
    slot = _HEADER.pack(_MAGIC, len(body), zlib.crc32(body)) + body
    if len(slot) > SLOT_BYTES:
        raise OSError("too many findings for the latch file")
    if not path.exists():
        replace_file(path, slot.ljust(SLOT_BYTES, b"\0") * 2)
        return
    with path.open("r+b", buffering=0) as file:
        for offset in (0, SLOT_BYTES):
            file.seek(offset)
            file.write(slot)
            os.fsync(file.fileno())
