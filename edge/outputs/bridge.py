"""Relays behind a microcontroller, on the port that the capture process reads its samples from."""

import fcntl
import os
from contextlib import ExitStack, suppress

import serial
from msgspec.structs import replace

from edge.config import BridgeSettings
from edge.errors import InputError
from edge.outputs.signals import FAULT_PREFIX, line_is_on
from edge.sampling.sources.bridge import open_link
from edge.status import Status
from firmware_bridge.messages import Flags, Relay

_RELAYS = {"system_ok": Relay.OK, "warning": Relay.WARNING, "alarm": Relay.ALARM, "covered": Relay.COVERED}


def flags_of(status: Status, faults: tuple[str, ...]) -> Flags:
    bits = {FAULT_PREFIX + fault: Relay.FIRST_FAULT.value << number for number, fault in enumerate(faults)}
    wanted, real = (
        sum(bit for name, bit in (_RELAYS | bits).items() if line_is_on(each, name))
        for each in (status, replace(status, forced={}))
    )
    return Flags(status.captures, wanted & real, wanted & ~real)


class BridgeOutput:
    def __init__(self, settings: BridgeSettings) -> None:
        """A missing device is no error here: the source reports it, and it may yet come."""
        self.name = f"the relay link {settings.port}"
        self._settings = settings
        self._opened = ExitStack()
        self._port: serial.Serial | None = None
        with suppress(OSError):
            self._open()

    def show(self, status: Status) -> None:
        try:
            port = self._port or self._open()
            if port.out_waiting:
                # What waits in the driver is old by now, and an old OK must not be delivered later.
                port.reset_output_buffer()
            port.write(flags_of(status, self._settings.faults).encode())
        except serial.SerialTimeoutException:
            port.reset_output_buffer()
            raise
        except OSError:
            # While it is held open, a USB device that comes back gets another name.
            self.close()
            raise

    def close(self) -> None:
        self._port = None
        self._opened.close()

    def _open(self) -> serial.Serial:
        name = self._settings.port
        with ExitStack() as stack:
            # The reader has pyserial's lock, so the writer takes the other kind. It comes first because
            # pyserial empties the port on opening, which would cost a running monitor its samples.
            lock = os.open(name, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
            stack.callback(os.close, lock)
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise InputError(f"another monitor drives the bridge on {name}. Stop it first.") from error
            self._port = stack.enter_context(open_link(self._settings, exclusive=False))
            self._opened = stack.pop_all()
        return self._port
