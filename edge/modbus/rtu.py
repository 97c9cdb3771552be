"""Requests from a serial line that other devices and noise may share.

pymodbus's own server searches from the front of what has come. It takes other devices' replies for the
start of a request, and waits for the rest. But a master falls silent after a request, so a request is always
the end of what has come. Looking only there, once the line is quiet, also bounds the work that noise makes.
"""

import os
import select
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from pymodbus.framer import FramerRTU  # type: ignore[attr-defined]  # 3.16 has it only here.

from edge.config import ModbusLink
from edge.modbus.line import open_line
from edge.modbus.registers import EXCEPTION_BIT, READ_BITS, READ_REGISTERS, READ_REQUEST

_LONGEST_FRAME, _SHORTEST_FRAME, _CRC_BYTES = 256, 4, 2
_READ_FRAME = READ_REQUEST.size + _CRC_BYTES
_MOST_BURSTS = 24
"""A USB adapter hands over a frame in pieces, 16 ms apart: the longest frame at 9600 baud makes 19."""
_QUIET_BITS = 3.5 * 11
_SHORTEST_QUIET_S = 0.004


class RequestFinder:
    def __init__(self, unit: int) -> None:
        self._unit = unit
        self._tail = b""
        self._bursts = deque[int](maxlen=_MOST_BURSTS)
        """How far from the end each burst begins."""
        self._quiet = True

    def add(self, received: bytes) -> None:
        if self._quiet:
            self._bursts.append(0)
        self._quiet = False
        self._tail = (self._tail + received)[-_LONGEST_FRAME:]
        self._bursts = deque((each + len(received) for each in self._bursts), _MOST_BURSTS)

    def at_silence(self) -> bytes | None:
        """The request for this unit with which the line fell silent, without its CRC."""
        self._quiet = True
        # The silence before a reading request may have been lost in an adapter's buffer.
        for size in (*self._bursts, _READ_FRAME):
            if _SHORTEST_FRAME <= size <= len(self._tail) and (request := self._request(self._tail[-size:])):
                self._tail = b""
                self._bursts.clear()
                return request
        return None

    def _request(self, frame: bytes) -> bytes | None:
        if frame[0] != self._unit or frame[1] & EXCEPTION_BIT:
            return None
        if frame[1] in (*READ_BITS, *READ_REGISTERS):
            # An RS-485 driver that lets go of the line can add one stray byte.
            if len(frame) - _READ_FRAME not in (0, 1):
                return None
            frame = frame[:_READ_FRAME]
        request, crc = frame[:-_CRC_BYTES], int.from_bytes(frame[-_CRC_BYTES:], "big")
        return request if FramerRTU.check_CRC(request, crc) else None


class RtuListener:
    def __init__(self, name: str, link: ModbusLink) -> None:
        self._port = open_line(name, link, timeout_s=0)
        self._quiet_s = max(_QUIET_BITS / link.baud, _SHORTEST_QUIET_S)
        self._finder = RequestFinder(link.unit)
        self._sent = b""

    def serve(self, reply: Callable[[bytes], bytes], wait_s: float) -> None:
        if not select.select([self._port], [], [], wait_s)[0]:
            return
        self._finder.add(self._port.read(4096))
        time.sleep(self._quiet_s)
        if self._port.in_waiting or not (request := self._finder.at_silence()):
            return
        # Some two-wire adapters hear their own reply.
        if request != self._sent[:-_CRC_BYTES]:
            answer = reply(request)
            self._sent = answer + FramerRTU.compute_CRC(answer).to_bytes(_CRC_BYTES, "big")
            # A reply that has to wait is of no use, so none is queued behind another.
            self._port.reset_output_buffer()
            with suppress(BlockingIOError):
                os.write(self._port.fileno(), self._sent)

    def close(self) -> None:
        self._port.close()
