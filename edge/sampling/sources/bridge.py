"""An ADC behind a microcontroller. This only reads the port; `edge.outputs.bridge` only writes to it."""

import os
import sys
import time
from contextlib import ExitStack

import serial

from edge.column import Column
from edge.config import BridgeSettings
from edge.errors import InputError
from edge.machine import Machine
from edge.sampling.sources.source import BLOCK_S, Block, SourceError, StreamFormat
from firmware_bridge.framing import VERSION
from firmware_bridge.messages import Hello, ProtocolError, Scale, Unit, least_baud
from firmware_bridge.stream import Receiver, RestartError, Run

_HELLO_TIMEOUT_S = 3.0
_STALE_S = 0.25
"""What comes this soon after opening may have waited in a buffer, and would seem to be sampled too fast."""
_RATE_TOLERANCE_HZ = 1.0
_LEAST_SAMPLE_BYTES = 2
_DRIVER_BUFFER_BYTES = 4095
"""What Linux holds ready on a serial port. When that is full it stops reading a USB adapter."""
_LONGEST_NAP_S = 0.01
_LOG_EVERY_S = 60.0
_WRITE_TIMEOUT_S = 0.5


class BridgeSource:
    def __init__(self, settings: BridgeSettings, machine: Machine) -> None:
        self._name = f"the bridge on {settings.port}"
        _check_link(settings, settings.rate_hz * len(machine.sources) * _LEAST_SAMPLE_BYTES)
        # Waking for every USB packet would cost more than all the decoding.
        self._nap_s = min(_LONGEST_NAP_S, _DRIVER_BUFFER_BYTES / 2 / (settings.baud / 10))
        self._behind = False
        self._receiver = Receiver()
        self._lost_frames = self._lost_in_device = 0
        self._next_log_s = 0.0
        with ExitStack() as stack:
            self._port = stack.enter_context(self._open(settings))
            hello = self._await_hello(settings)
            _check_link(settings, hello.wire_bytes_per_s * settings.rate_hz / hello.rate_hz)
            if abs(hello.rate_hz - settings.rate_hz) > _RATE_TOLERANCE_HZ:
                raise InputError(
                    f"{self._name} samples at {hello.rate_hz:g} Hz, but `rate_hz` is {settings.rate_hz:g}. "
                    "Correct the setting or the firmware."
                )
            stack.pop_all()
        columns = tuple(_column(number, scale) for number, scale in enumerate(hello.scales))
        self.format = StreamFormat(
            hello.rate_hz, columns, "int16" if hello.sample_bytes == 2 else "int32", simulated=hello.synthetic
        )

    def read(self) -> Block:
        receiver = self._receiver
        while receiver.waiting_frames < BLOCK_S * self.format.rate_hz or not (run := receiver.take()):
            self._receive()
        if run.lost_frames:
            self._log_loss(run)
        return Block(run.data, waiting_frames=receiver.waiting_frames, lost_frames=run.lost_frames)

    def close(self) -> None:
        self._port.close()

    def _open(self, settings: BridgeSettings) -> serial.Serial:
        try:
            return open_link(settings, exclusive=True)
        except OSError as error:
            # Also a lack of permission passes, when udev has not yet dealt with a new device.
            cause = os.strerror(error.errno) if error.errno else "not a serial port"
            if "exclusively" in str(error):
                cause = "another program is using it"
            raise SourceError(f"{self._name} does not open: {cause}") from error

    def _await_hello(self, settings: BridgeSettings) -> Hello:
        opened_s = time.monotonic()
        while time.monotonic() - opened_s < _STALE_S:
            self._read_port()
        while self._receiver.hello is None and time.monotonic() - opened_s < _HELLO_TIMEOUT_S:
            self._receive()
        if self._receiver.hello:
            return self._receiver.hello
        decoder = self._receiver.decoder
        if decoder.other_version is not None:
            raise InputError(
                f"{self._name} speaks version {decoder.other_version} of the protocol, and this gearwatch "
                f"version {VERSION}. Update the older of the two."
            )
        if decoder.skipped_bytes:
            raise SourceError(f"{self._name} sends no readable hello; is its baud rate {settings.baud}?")
        raise SourceError(f"{self._name} sends no hello; check its power and cable")

    def _read_port(self) -> bytes:
        try:
            if not self._behind:
                time.sleep(self._nap_s)
            data = self._port.read(_DRIVER_BUFFER_BYTES)
        except OSError as error:
            raise SourceError(f"{self._name} is disconnected") from error
        self._behind = len(data) == _DRIVER_BUFFER_BYTES
        return data

    def _receive(self) -> None:
        try:
            self._receiver.feed(self._read_port())
        except RestartError as error:
            raise SourceError(f"{self._name} {error}") from error
        except ProtocolError as error:
            raise InputError(f"{self._name}: {error}. Correct its firmware.") from error

    def _log_loss(self, run: Run) -> None:
        """The status counts every gap. Only this tells a bad cable from an overloaded microcontroller."""
        self._lost_frames += run.lost_frames
        self._lost_in_device += run.lost_in_device
        if time.monotonic() >= self._next_log_s:
            self._next_log_s = time.monotonic() + _LOG_EVERY_S
            print(
                f"{self._name}: frames lost so far: {self._lost_in_device} in the microcontroller, "
                f"{self._lost_frames - self._lost_in_device} on the line",
                file=sys.stderr,
            )


def open_link(settings: BridgeSettings, *, exclusive: bool) -> serial.Serial:
    try:
        return serial.Serial(
            settings.port, settings.baud, timeout=0, write_timeout=_WRITE_TIMEOUT_S, exclusive=exclusive
        )
    except ValueError as error:
        raise InputError(f"{settings.port} has no `baud` of {settings.baud}. Use another.") from error


def _check_link(settings: BridgeSettings, bytes_per_s: float) -> None:
    if (needed := least_baud(bytes_per_s)) > settings.baud:
        raise InputError(
            f"a link of {settings.baud} baud cannot carry the bridge's channels at "
            f"{settings.rate_hz:g} Hz, which take at least {needed}. Raise `baud` or lower `rate_hz`, in the "
            "settings and in the firmware."
        )


def _column(number: int, scale: Scale) -> Column:
    unit, g_per_unit = ("g", 1.0) if scale.unit is Unit.G else ("V", None)
    return Column(f"ch{number}", unit, g_per_unit, full_scale=1, unit_per_value=scale.full_scale)
