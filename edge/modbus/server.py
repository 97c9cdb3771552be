"""The read-only Modbus server, as one of the monitor's outputs."""

import threading
import time
from contextlib import closing

from edge.config import ModbusLink
from edge.modbus.register_map import RegisterMap
from edge.modbus.registers import Registers
from edge.modbus.rtu import RtuListener
from edge.modbus.tcp import TcpListener
from edge.status import Status

_WAIT_S = 0.2
_REOPEN_EVERY_S = 0.5


class ModbusServer:
    def __init__(
        self,
        settings: ModbusLink,
        channels: tuple[str, ...],
        faults: tuple[str, ...],
        status: Status,
        parts: tuple[str, ...] = (),
    ) -> None:
        """The registers start at `status`, so that a latched alarm does not blink off at a restart."""
        self.name = f"the Modbus server on {settings.port or settings.host}"
        self._settings = settings
        self._registers = Registers(RegisterMap(channels, faults, parts), status, time.monotonic())
        self._trouble: str | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[self._open()], name=self.name, daemon=True)
        self._thread.start()

    def show(self, status: Status) -> None:
        self._registers.show(status, time.monotonic())
        if trouble := self._trouble:
            raise OSError(trouble)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(5 * _WAIT_S)

    def _open(self) -> RtuListener | TcpListener:
        link = self._settings
        return RtuListener(link.port, link) if link.port else TcpListener(str(link.host), link)

    def _reply(self, request: bytes) -> bytes:
        return self._registers.reply(request, time.monotonic())

    def _run(self, listener: RtuListener | TcpListener | None) -> None:
        while True:
            try:
                with closing(listener or self._open()) as listener:
                    self._trouble = None
                    while not self._closing.is_set():
                        listener.serve(self._reply, _WAIT_S)
            except Exception as error:  # Whatever a driver raises, this thread must outlive it.
                self._trouble = str(error)
            listener = None
            if self._closing.wait(_REOPEN_EVERY_S):
                return
