"""Frames on a serial line: checked, of fixed overhead, and found again after noise.

    sync (2)  version (1)  kind (1)  length (2)  header check (2)  payload  CRC-32 (4)

Numbers are little-endian. The header has a check of its own so that a damaged length is not waited for.
Nothing is escaped, so the rate that a link can carry does not depend on the signal.
"""

import struct
from typing import NamedTuple
from zlib import crc32

VERSION = 1
SYNC = b"\xf5\xc1"
"""Neither byte occurs in ASCII or UTF-8, so a text console can tell a frame from typing."""
MAX_PAYLOAD_BYTES = 4096 + 256
"""A block of 4 KiB, and room for what its sender says about it."""

BRIDGE_KINDS = range(0x01, 0x40)
PUSH_KINDS = range(0x40, 0x60)
PULL_KINDS = range(0x60, 0x80)
SESSION_KINDS = range(0x80, 0xA0)
"""What push and pull share, such as leaving the console and changing the baud rate."""

_FIELDS = struct.Struct("<2sBBH")
_HEADER = struct.Struct(_FIELDS.format + "H")
_CRC_BYTES = 4
_CRC_RESIDUE = 0x2144DF1C
"""The CRC-32 of any bytes that are followed by their own CRC-32."""
OVERHEAD_BYTES = _HEADER.size + _CRC_BYTES


class Frame(NamedTuple):
    kind: int
    payload: bytes


def encode(kind: int, payload: bytes = b"") -> bytes:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError(f"a frame holds {MAX_PAYLOAD_BYTES} bytes at most, not {len(payload)}")
    fields = _FIELDS.pack(SYNC, VERSION, kind, len(payload))
    checked = fields + (crc32(fields) & 0xFFFF).to_bytes(2, "little") + payload
    return checked + crc32(checked).to_bytes(_CRC_BYTES, "little")


class Decoder:
    """Takes bytes in pieces of any size, and keeps less than one frame between calls."""

    def __init__(self, max_payload_bytes: int = MAX_PAYLOAD_BYTES) -> None:
        self._max_payload_bytes = max_payload_bytes
        self._pending = b""
        self._skipping = False
        self.skipped_bytes = 0
        """Bytes that belonged to no whole frame."""
        self.damaged = 0
        """Unbroken stretches of such bytes."""
        self.other_version: int | None = None
        """Set once a whole frame of another version has come. Such frames are not passed on."""

    @property
    def pending_bytes(self) -> int:
        return len(self._pending)

    def feed(self, data: bytes) -> list[Frame]:
        """The frames that `data` completes."""
        return self._scan(self._pending + data, final=False)

    def flush(self) -> list[Frame]:
        """For a line gone quiet: give up on a frame that was cut short, and return those it was hiding."""
        return self._scan(self._pending, final=True)

    def _scan(self, data: bytes, final: bool) -> list[Frame]:
        frames = []
        used = at = 0
        while (at := data.find(SYNC, at)) >= 0:
            end = self._frame_end(data, at)
            if end > len(data) and not final:
                break
            if not at < end <= len(data) or crc32(data[at:end]) != _CRC_RESIDUE:
                # Not past the frame: if bytes were lost, the next one starts within its stated length.
                at += 1
                continue
            if at > used:
                self._skip(at - used)
            self._skipping = False
            if data[at + 2] == VERSION:
                frames.append(Frame(data[at + 3], data[at + _HEADER.size : end - _CRC_BYTES]))
            else:
                self.other_version = data[at + 2]
            used = at = end
        else:
            at = max(used, len(data) - (not final and data.endswith(SYNC[:1])))
        if at > used:
            self._skip(at - used)
        self._pending = data[at:]
        return frames

    def _frame_end(self, data: bytes, at: int) -> int:
        """`at` itself for a bad header, and past the data for one that is not all there."""
        if len(data) - at < _HEADER.size:
            return at + _HEADER.size
        _, _, _, length, check = _HEADER.unpack_from(data, at)
        if length > self._max_payload_bytes or crc32(data[at : at + _FIELDS.size]) & 0xFFFF != check:
            return at
        return at + OVERHEAD_BYTES + int(length)

    def _skip(self, count: int) -> None:
        self.skipped_bytes += count
        self.damaged += not self._skipping
        self._skipping = True
