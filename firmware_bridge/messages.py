"""What a microcontroller and the monitor say to each other. c/messages.h is the other end."""

import math
import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import NamedTuple

from firmware_bridge.framing import MAX_PAYLOAD_BYTES, OVERHEAD_BYTES, Frame, encode

MAX_CHANNELS = 16
HELLO_EVERY_S = 0.25
COUNTER_MODULUS = 1 << 32

_HELLO = struct.Struct("<IHBBB")
_SCALE = struct.Struct("<Bf")
_SAMPLES = struct.Struct("<QI")
_FLAGS = struct.Struct("<IHH")
_SYNTHETIC = 1
_LINE_BITS_PER_BYTE = 10
_USABLE_SHARE = 0.9
"""The rest lets a sender catch up after a delay, and covers two clocks that differ."""


class ProtocolError(ValueError):
    """A frame came whole, but what it says is impossible."""


class Kind(IntEnum):
    HELLO = 1
    SAMPLES = 2
    FLAGS = 3


class Unit(IntEnum):
    VOLT = 1
    G = 2


class Relay(IntFlag):
    OK = 1
    WARNING = 2
    ALARM = 4
    COVERED = 8
    FIRST_FAULT = 16


@dataclass(frozen=True)
class Scale:
    unit: Unit
    full_scale: float
    """What the most negative integer stands for, without its sign."""


@dataclass(frozen=True)
class Hello:
    rate_hz: float
    block_frames: int
    sample_bytes: int
    scales: tuple[Scale, ...]
    """One for each channel."""
    synthetic: bool = False

    def __post_init__(self) -> None:
        if not 1 <= len(self.scales) <= MAX_CHANNELS:
            raise ProtocolError(f"a hello has {len(self.scales)} channels, not 1 to {MAX_CHANNELS}")
        if self.sample_bytes not in (2, 3, 4):
            raise ProtocolError(f"a hello has samples of {self.sample_bytes} bytes, not 2, 3 or 4")
        if not 0 < self.block_bytes <= MAX_PAYLOAD_BYTES - _SAMPLES.size:
            raise ProtocolError(f"a hello has blocks of {self.block_bytes} bytes, which no frame can hold")
        if not all(0 < value < math.inf for value in (self.rate_hz, *(s.full_scale for s in self.scales))):
            raise ProtocolError("a hello has a rate or a scale that is not a positive number")

    @property
    def block_bytes(self) -> int:
        return self.block_frames * len(self.scales) * self.sample_bytes

    @property
    def wire_bytes_per_s(self) -> float:
        blocks = self.rate_hz / self.block_frames * (OVERHEAD_BYTES + _SAMPLES.size + self.block_bytes)
        return blocks + len(self.encode()) / HELLO_EVERY_S

    def encode(self) -> bytes:
        head = _HELLO.pack(
            round(self.rate_hz * 1000), self.block_frames, self.sample_bytes, self.synthetic, len(self.scales)
        )
        return encode(Kind.HELLO, head + b"".join(_SCALE.pack(s.unit, s.full_scale) for s in self.scales))


class Samples(NamedTuple):
    first_index: int
    """Counts every frame since the microcontroller started, also those that it lost."""
    lost_frames: int
    """How many it has lost itself since then, modulo 2**32."""
    data: bytes
    """Interleaved signed integers, little-endian."""

    def encode(self) -> bytes:
        return encode(Kind.SAMPLES, _SAMPLES.pack(self.first_index, self.lost_frames) + self.data)


@dataclass(frozen=True)
class Flags:
    heartbeat: int
    """Must change for the OK relay to stay on."""
    relays: int
    forced: int = 0
    """Further relays, for a wiring check. They drop when the flags stop coming."""

    def encode(self) -> bytes:
        return encode(Kind.FLAGS, _FLAGS.pack(self.heartbeat % COUNTER_MODULUS, self.relays, self.forced))


def parse(frame: Frame) -> Hello | Samples | Flags | None:
    """None for a kind that is not the bridge's, or not known yet."""
    kind, payload = frame
    try:
        if kind == Kind.SAMPLES:
            first_index, lost_frames = _SAMPLES.unpack_from(payload)
            return Samples(first_index, lost_frames, payload[_SAMPLES.size :])
        if kind == Kind.HELLO:
            return _parse_hello(payload)
        return Flags(*_FLAGS.unpack(payload)) if kind == Kind.FLAGS else None
    except struct.error as error:
        raise ProtocolError(f"a frame of kind {kind} has the wrong length, {len(payload)}") from error


def _parse_hello(payload: bytes) -> Hello:
    rate_millihertz, block_frames, sample_bytes, marks, channels = _HELLO.unpack_from(payload)
    scales = list(_SCALE.iter_unpack(payload[_HELLO.size :]))
    if len(scales) != channels:
        raise ProtocolError(f"a hello has {channels} channels, but {len(scales)} scales")
    if marks & ~_SYNTHETIC or any(unit not in tuple(Unit) for unit, _ in scales):
        raise ProtocolError("a hello has a unit or a mark that is not known")
    known = tuple(Scale(Unit(unit), full_scale) for unit, full_scale in scales)
    return Hello(rate_millihertz / 1000, block_frames, sample_bytes, known, bool(marks))


def least_baud(bytes_per_s: float) -> int:
    return math.ceil(bytes_per_s * _LINE_BITS_PER_BYTE / _USABLE_SHARE)
