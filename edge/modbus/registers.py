"""The newest status, and the reply to each request for it.

Replies are plain bytes: pymodbus has other classes for them in its last release for JetPack's Python 3.10.
"""

import struct
from dataclasses import dataclass

from msgspec.structs import replace
from pymodbus.constants import ExcCodes

from edge.features.shafts import LONGEST_WAIT_S
from edge.modbus.register_map import BIT_COUNT, BITS_ADDRESS, END, RegisterMap
from edge.status import Condition, Instrument, Status

STALE_AFTER_S = 10.0
HOLD_INDEX_S = 2 * LONGEST_WAIT_S
READ_BITS, READ_REGISTERS = (1, 2), (3, 4)
READ_REQUEST = struct.Struct(">BBHH")
"""Unit, function, address and count."""
EXCEPTION_BIT = 0x80
_MOST_BITS, _MOST_REGISTERS = 2000, 125


@dataclass(frozen=True)
class _Shown:
    status: Status
    heartbeat: int
    at_s: float


class Registers:
    """One thread may call `show` while another calls `reply`. Both take the time as an argument."""

    def __init__(self, register_map: RegisterMap, status: Status, now_s: float) -> None:
        self._map = register_map
        self._shown = _Shown(status, 0, now_s)
        self._image: tuple[_Shown, int, bytearray] | None = None
        self._held: dict[str, tuple[float, float]] = {}

    def show(self, status: Status, now_s: float) -> None:
        status = replace(status, health=self._hold_indices(status, now_s) | status.health)
        self._shown = _Shown(status, self._shown.heartbeat + 1, now_s)

    def reply(self, request: bytes, now_s: float) -> bytes:
        """Both run from the unit to the last data byte. Only the four reading functions are served."""
        if request[1] not in (*READ_BITS, *READ_REGISTERS):
            return refusal(request, ExcCodes.ILLEGAL_FUNCTION)
        if len(request) != READ_REQUEST.size:
            return refusal(request, ExcCodes.ILLEGAL_VALUE)
        unit, function, address, count = READ_REQUEST.unpack(request)
        most, end = (_MOST_BITS, BIT_COUNT) if function in READ_BITS else (_MOST_REGISTERS, END)
        if not 1 <= count <= most:
            return refusal(request, ExcCodes.ILLEGAL_VALUE)
        if address + count > end:
            return refusal(request, ExcCodes.ILLEGAL_ADDRESS)
        image = self._image_at(now_s)
        if function in READ_BITS:
            words = struct.unpack_from(f">{BIT_COUNT // 16}H", image, 2 * BITS_ADDRESS)
            bits = sum(word << 16 * number for number, word in enumerate(words))
            data = (bits >> address & (1 << count) - 1).to_bytes((count + 7) // 8, "little")
        else:
            data = bytes(image[2 * address : 2 * (address + count)])
        return bytes([unit, function, len(data), *data])

    def _hold_indices(self, status: Status, now_s: float) -> dict[str, float]:
        """A slow shaft's parts are judged once in many captures, and a poll would seldom meet that one."""
        if not status.covered or _faulty(status) != _faulty(self._shown.status):
            self._held = {}
        self._held |= {
            key: (index, now_s) for key, index in status.health.items() if key.startswith("baseline/")
        }
        return {key: index for key, (index, at_s) in self._held.items() if now_s - at_s <= HOLD_INDEX_S}

    def _image_at(self, now_s: float) -> bytearray:
        shown = self._shown
        waited_s = max(int(now_s - shown.at_s), 0)
        if not (self._image and self._image[0] is shown and self._image[1] == waited_s):
            self._image = (shown, waited_s, self._map.image(_aged(shown.status, waited_s), shown.heartbeat))
        return self._image[2]


def refusal(request: bytes, code: int) -> bytes:
    return bytes([request[0], request[1] | EXCEPTION_BIT, code])


def _faulty(status: Status) -> list[str]:
    return [channel.name for channel in status.channels if channel.problems]


def _aged(status: Status, waited_s: float) -> Status:
    """The server outlives a monitor that hangs, and must not go on vouching for it."""
    age_s = None if status.verdict_age_s is None else status.verdict_age_s + waited_s
    if waited_s < STALE_AFTER_S:
        return replace(status, verdict_age_s=age_s)
    standing = status.condition in (Condition.WARNING, Condition.ALARM)
    return Status(
        instrument=Instrument.FAILURE,
        condition=status.condition if standing else Condition.UNKNOWN,
        faults=status.faults,
        acknowledged=status.acknowledged,
        simulated=status.simulated,
        verdict_age_s=age_s,
        captures=status.captures,
        gaps=status.gaps,
    )
