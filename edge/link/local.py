"""The console's socket on the box as a link's line, which outlasts a switch of release."""

import socket
import time
from pathlib import Path

from edge.console.client import SOCKET_NAME
from edge.console.terminal import READ_TIMEOUT_S, SocketTerminal
from edge.errors import InputError


class LocalLine:
    """While the monitor restarts, it is like a cable with nobody at the other end."""

    place = SocketTerminal.place

    def __init__(self, state: Path) -> None:
        self._path = state / SOCKET_NAME
        self._socket: socket.socket | None = None
        try:
            self._terminal()
        except PermissionError as error:
            raise InputError(f"{state}: no access. Use sudo, or join the group gearwatch.") from error
        except OSError as error:
            raise InputError(f"{state}: no monitor runs on this state. Start it, or give --state.") from error

    def read(self) -> bytes:
        try:
            return self._terminal().read()
        except OSError:
            self.close()
            time.sleep(READ_TIMEOUT_S)
            return b""

    def write(self, data: bytes) -> None:
        try:
            self._terminal().write(data)
        except OSError:
            self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _terminal(self) -> SocketTerminal:
        if self._socket is None:
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.connect(str(self._path))
        return SocketTerminal(self._socket)
