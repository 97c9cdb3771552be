"""Requests over TCP, at a bounded cost whatever the clients do."""

import select
import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress

from pymodbus.constants import ExcCodes

from edge.config import ModbusLink
from edge.errors import InputError
from edge.modbus.registers import refusal

MOST_CLIENTS = 16
_HEADER = struct.Struct(">HHH")
"""Transaction, protocol and the length of the rest."""
_SHORTEST_REST, _LONGEST_REST = 2, 254
_DIRECT_UNITS = (0, 255)
"""What clients send to a device that is behind no gateway."""
_PAUSE_S = 0.002
"""After each step, so that a client which never pauses leaves the processor to the monitor."""


class TcpListener:
    def __init__(self, host: str, link: ModbusLink) -> None:
        self._units = (link.unit, *_DIRECT_UNITS)
        self._clients: dict[socket.socket, bytes] = {}
        """Each with its unfinished request. The one that has gone longest without a reply is first."""
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, link.tcp_port), family=family)
        except (OSError, TypeError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise InputError(
                f"Modbus TCP at {host} port {link.tcp_port}: {cause}. `host` must be an address of this box, "
                "and `tcp_port` free; one below 1024 needs the capability CAP_NET_BIND_SERVICE."
            ) from error
        self._socket.setblocking(False)

    def serve(self, reply: Callable[[bytes], bytes], wait_s: float) -> None:
        for ready in select.select([*self._clients, self._socket], [], [], wait_s)[0]:
            if ready is self._socket:
                self._accept()
            else:
                try:
                    self._receive(ready, reply)
                except OSError:
                    self._drop(ready)
            time.sleep(_PAUSE_S)

    def close(self) -> None:
        for each in (*self._clients, self._socket):
            each.close()

    def _accept(self) -> None:
        with suppress(BlockingIOError, ConnectionError):
            client, _ = self._socket.accept()
            client.setblocking(False)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # A controller that restarts leaves its old connection open, so the newcomer has the better claim.
            if len(self._clients) == MOST_CLIENTS:
                self._drop(next(iter(self._clients)))
            self._clients[client] = b""

    def _receive(self, client: socket.socket, reply: Callable[[bytes], bytes]) -> None:
        """Read no further than the end of one request, so that the rest waits in the kernel."""
        frame = self._clients[client]
        while lacking := _frame_size(frame) - len(frame):
            try:
                received = client.recv(lacking)
            except BlockingIOError:
                self._clients[client] = frame
                return
            if not received:
                raise ConnectionError("closed")
            frame += received
        request = frame[_HEADER.size :]
        known = request[0] in self._units
        answer = reply(request) if known else refusal(request, ExcCodes.GATEWAY_NO_RESPONSE)
        client.sendall(_HEADER.pack(_HEADER.unpack_from(frame)[0], 0, len(answer)) + answer)
        del self._clients[client]
        self._clients[client] = b""

    def _drop(self, client: socket.socket) -> None:
        del self._clients[client]
        client.close()


def _frame_size(start: bytes) -> int:
    if len(start) < _HEADER.size:
        return _HEADER.size
    _, protocol, rest = _HEADER.unpack_from(start)
    if protocol or not _SHORTEST_REST <= rest <= _LONGEST_REST:
        raise ConnectionError("not Modbus")
    return _HEADER.size + int(rest)
