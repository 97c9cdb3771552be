"""The newest status, and the reply to each request for it."""

import struct
from dataclasses import dataclass

from msgspec.structs import replace
from pymodbus.constants import ExcCodes
from pymodbus.pdu import DefinePDU, ModbusPdu, PDUexception

from edge.features.shafts import LONGEST_WAIT_S
from edge.modbus.register_map import BIT_COUNT, BITS_ADDRESS, END, RegisterMap
from edge.status import Condition, Instrument, Status

STALE_AFTER_S = 10.0
HOLD_INDEX_S = 2 * LONGEST_WAIT_S
READ_BITS, READ_REGISTERS = (1, 2), (3, 4)
READ_REQUEST = struct.Struct(">BBHH")
"""Unit, function, address and count."""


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

    def reply(self, request: bytes, now_s: float) -> ModbusPdu:
        """`request` runs from the unit to the last data byte. Only the four reading functions are served."""
        unit, function = request[:2]
        if function not in (*READ_BITS, *READ_REGISTERS):
            return PDUexception(unit, function, ExcCodes.ILLEGAL_FUNCTION)
        pdu = DefinePDU.pdu_table[function](True, unit)
        if len(request) != READ_REQUEST.size or pdu.from_bytes(request):
            return pdu.respondExp(ExcCodes.ILLEGAL_VALUE)
        if pdu.address + pdu.count > (BIT_COUNT if function in READ_BITS else END):
            return pdu.respondExp(ExcCodes.ILLEGAL_ADDRESS)
        image = self._image_at(now_s)
        pdu.is_request = False
        if function in READ_BITS:
            words = struct.unpack_from(f">{BIT_COUNT // 16}H", image, 2 * BITS_ADDRESS)
            wanted = range(pdu.address, pdu.address + pdu.count)
            pdu.bits = [bool(words[bit // 16] >> bit % 16 & 1) for bit in wanted]
        else:
            pdu.registers = struct.unpack_from(f">{pdu.count}H", image, 2 * pdu.address)
        return pdu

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
