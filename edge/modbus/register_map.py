"""A status as Modbus registers. docs/outputs.md has the map. A change of meaning needs a new version."""

import json
import math
import struct
from binascii import crc_hqx
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from edge.diagnosis.baseline.measures import parts as parts_of
from edge.diagnosis.evidence import WARNING_INDEX
from edge.diagnosis.network.judge import KEY as NETWORK
from edge.diagnosis.network.labels import UNKNOWN, is_healthy
from edge.machine import Machine
from edge.outputs.flag_line import flags_of
from edge.outputs.signals import signals
from edge.status import ChannelStatus, Condition, Instrument, Status

MAP_VERSION = 1

INSTRUMENT_CODES = {
    Instrument.NORMAL: 1,
    Instrument.MAINTENANCE: 2,
    Instrument.OFF_SPEC: 3,
    Instrument.CHECK: 4,
    Instrument.FAILURE: 5,
}
CONDITION_CODES = {
    Condition.OK: 1,
    Condition.LEARNING: 2,
    Condition.STOPPED: 3,
    Condition.UNKNOWN: 4,
    Condition.WARNING: 5,
    Condition.ALARM: 6,
}
VERDICT_CODES = {"healthy": 1, "fault": 2, "unknown": 3}
SENSOR_CODES = {"sound": 1, "faulty": 2}
FLAGS = ("system_ok", "warning", "alarm", "covered", "acknowledged", "simulated", "advisory", "other_fault")
FAULT_WORDS = 4
BITS_ADDRESS, BIT_COUNT = 4, 16 * (1 + FAULT_WORDS)
"""The registers of the flags and the faults, which can also be read as single bits."""
NAME_REGISTERS = 32

Layout = tuple[tuple[str, str], ...]
"""The name and type of each value, in the order of their addresses."""

SUMMARY: Layout = (
    ("map_version", "uint16"),
    ("heartbeat", "uint16"),
    ("instrument", "uint16"),
    ("condition", "uint16"),
    ("flags", "uint16"),
    *((f"faults_{word}", "uint16") for word in range(FAULT_WORDS)),
    ("names_checksum", "uint16"),
    ("fault_count", "uint16"),
    ("channel_count", "uint16"),
    ("part_count", "uint16"),
    ("verdict", "uint16"),
    ("verdict_age_s", "uint32"),
    ("health", "float32"),
    ("speed_hz", "float32"),
    ("load", "float32"),
    ("confidence", "float32"),
    ("captures", "uint32"),
    ("gaps", "uint32"),
)
CHANNEL: Layout = (
    ("health", "float32"),
    ("rms_g", "float32"),
    ("peak_g", "float32"),
    ("acceleration_rms_m_s2", "float32"),
    ("velocity_rms_mm_s", "float32"),
    ("sensor", "uint16"),
    ("reserved", "uint16"),
)
PART: Layout = (("health", "float32"),)


@dataclass(frozen=True)
class Area:
    address: int
    stride: int
    most: int


CHANNELS = Area(40, 12, 64)
PARTS = Area(1000, 2, 256)
FAULT_NAMES = Area(2000, NAME_REGISTERS, 16 * FAULT_WORDS)
CHANNEL_NAMES = Area(5000, NAME_REGISTERS, CHANNELS.most)
PART_NAMES = Area(8000, NAME_REGISTERS, PARTS.most)
END = PART_NAMES.address + PART_NAMES.stride * PART_NAMES.most

_LEAST_INDEX = 0.001
_LARGEST_FLOAT32 = 3.4e38
_MISSING = b"\xff"
"""Repeated, it is the largest whole number of each size, and a NaN as a float."""


def part_names(machine: Machine) -> tuple[str, ...]:
    """What gets a health index of its own."""
    return (NETWORK, *(part.name for part in parts_of(machine)))


class RegisterMap:
    def __init__(self, channels: Sequence[str], faults: Sequence[str], parts: Sequence[str] = ()) -> None:
        self._channels, self._faults = channels[: CHANNELS.most], faults[: FAULT_NAMES.most]
        self._parts = parts[: PARTS.most]
        # Longest first, because one channel's name and a slash may begin another's.
        self._longest_first = sorted(channels, key=len, reverse=True)
        names = (self._faults, self._channels, self._parts)
        self._checksum = crc_hqx(json.dumps(names).encode(), 0xFFFF) % 0xFFFE + 1
        self._blank = bytearray(_MISSING * 2 * END)
        for area, each in zip((FAULT_NAMES, CHANNEL_NAMES, PART_NAMES), names, strict=True):
            _fill(self._blank, area.address, map(_text, each))

    def image(self, status: Status, heartbeat: int) -> bytearray:
        """All registers, two bytes each. `heartbeat` counts the statuses before this one."""
        by_channel, by_part = self._indices(status)
        measured = {channel.name: channel for channel in status.channels}
        image = self._blank.copy()
        _fill(image, 0, [_pack(SUMMARY, self._summary(status, heartbeat))])
        channels = (_channel(measured.get(name), _worst(by_channel[name], status)) for name in self._channels)
        _fill(image, CHANNELS.address, channels)
        parts = (_pack(PART, {"health": _worst(by_part.get(name, ()), status)}) for name in self._parts)
        _fill(image, PARTS.address, parts)
        return image

    def _summary(self, status: Status, heartbeat: int) -> dict[str, float | None]:
        line = flags_of(status, heartbeat)
        flags = asdict(signals(status)) | {
            "acknowledged": status.acknowledged,
            "simulated": status.simulated,
            "advisory": status.advisory,
            "other_fault": any(fault not in self._faults for fault in line.faults),
        }
        faults = _bits(fault in line.faults for fault in self._faults)
        return {
            "map_version": MAP_VERSION,
            "heartbeat": heartbeat % 0xFFFE + 1,
            "instrument": INSTRUMENT_CODES[status.instrument],
            "condition": CONDITION_CODES[line.condition],
            "flags": _bits(flags[name] for name in FLAGS),
            **{f"faults_{word}": faults >> 16 * word & 0xFFFF for word in range(FAULT_WORDS)},
            "names_checksum": self._checksum,
            "fault_count": len(self._faults),
            "channel_count": len(self._channels),
            "part_count": len(self._parts),
            "verdict": _verdict_code(line.verdict) if line.verdict else None,
            "verdict_age_s": status.verdict_age_s,
            "health": _worst(status.health.values(), status),
            "speed_hz": status.speed_hz,
            "load": None if isinstance(status.load, str) else status.load,
            "confidence": status.confidence if line.verdict else None,
            "captures": status.captures,
            "gaps": status.gaps,
        }

    def _indices(self, status: Status) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
        """The indices of each channel and of each part, from keys such as `baseline/radial/impacts`."""
        by_channel: dict[str, list[float]] = {name: [] for name in self._longest_first}
        by_part: dict[str, list[float]] = {}
        for key, index in status.health.items():
            judge, _, subject = key.partition("/")
            if judge == NETWORK:
                by_part.setdefault(judge, []).append(index)
            elif channel := next((name for name in by_channel if subject.startswith(f"{name}/")), None):
                by_channel[channel].append(index)
                if judge == "baseline":
                    by_part.setdefault(subject[len(channel) + 1 :], []).append(index)
        return by_channel, by_part


def _worst(indices: Iterable[float], status: Status) -> float | None:
    """A low index from the limits alone, as while learning, must not pass for a healthy gearbox."""
    worst = max(indices, default=None)
    if worst is None or (worst < WARNING_INDEX and not status.covered):
        return None
    return max(worst, _LEAST_INDEX)


def _verdict_code(verdict: str) -> int:
    return VERDICT_CODES["healthy" if is_healthy(verdict) else "unknown" if verdict == UNKNOWN else "fault"]


def _channel(channel: ChannelStatus | None, health: float | None) -> bytes:
    if channel is None:
        return _pack(CHANNEL, {})
    values = {
        "health": health,
        "rms_g": channel.rms_g,
        "peak_g": channel.peak_g,
        "acceleration_rms_m_s2": channel.acceleration_rms_m_s2,
        "velocity_rms_mm_s": channel.velocity_rms_mm_s,
        "sensor": SENSOR_CODES["faulty" if channel.problems else "sound"],
    }
    return _pack(CHANNEL, values)


def _pack(layout: Layout, values: dict[str, float | None]) -> bytes:
    return b"".join(_number(values.get(name), kind) for name, kind in layout)


def _number(value: float | None, kind: str) -> bytes:
    size = 2 if kind == "uint16" else 4
    if value is None or math.isnan(value):
        return _MISSING * size
    if kind == "float32":
        return struct.pack(">f", min(max(value, -_LARGEST_FLOAT32), _LARGEST_FLOAT32))
    return round(min(max(value, 0), 256**size - 1)).to_bytes(size, "big")


def _text(name: str) -> bytes:
    size = 2 * NAME_REGISTERS
    return name.encode()[:size].decode(errors="ignore").encode().ljust(size, b"\0")


def _bits(values: Iterable[bool]) -> int:
    return sum(on << bit for bit, on in enumerate(values))


def _fill(image: bytearray, address: int, blocks: Iterable[bytes]) -> None:
    content = b"".join(blocks)
    image[2 * address : 2 * address + len(content)] = content
