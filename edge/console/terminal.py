"""The two ends that a console can have: a serial port and a socket."""

import socket
from typing import Protocol

import serial

from edge.config import SerialSettings
from edge.outputs.serial_port import open_port

READ_BYTES = 16_384
READ_TIMEOUT_S = 0.2
WRITE_TIMEOUT_S = 2.0
_WRITE_BYTES = 512


class Terminal(Protocol):
    """Both calls raise `OSError` when the other end has gone or has stopped reading."""

    place: str
    """For the log: `on the serial console`."""

    def read(self) -> bytes:
        """What has come, or nothing after `READ_TIMEOUT_S`."""

    def write(self, data: bytes) -> None: ...


class SerialTerminal:
    place = "on the serial console"

    def __init__(self, settings: SerialSettings) -> None:
        self.port = open_port(settings, timeout_s=READ_TIMEOUT_S, write_timeout_s=WRITE_TIMEOUT_S)

    def read(self) -> bytes:
        first = self.port.read(1)
        return first and first + self.port.read(min(self.port.in_waiting, READ_BYTES))

    def write(self, data: bytes) -> None:
        try:
            for start in range(0, len(data), _WRITE_BYTES):
                self.port.write(data[start : start + _WRITE_BYTES])
        except serial.SerialTimeoutException:
            # A terminal that wakes up must not be shown an old screen as if it were new.
            self.port.reset_output_buffer()
            raise


class SocketTerminal:
    place = "on the local console"

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def read(self) -> bytes:
        self._connection.settimeout(READ_TIMEOUT_S)
        try:
            data = self._connection.recv(READ_BYTES)
        except TimeoutError:
            return b""
        if not data:
            raise ConnectionResetError
        return data

    def write(self, data: bytes) -> None:
        self._connection.settimeout(WRITE_TIMEOUT_S)
        self._connection.sendall(data)
