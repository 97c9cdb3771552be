"""Speed and load, read from the turbine's controller."""

import math
import threading
import time
from dataclasses import dataclass, replace
from typing import Any, cast

from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ConnectionException

from edge.config import ControllerSettings, Register
from edge.diagnosis.motion import Reported
from edge.modbus.line import character_format, open_line
from edge.status import Concern, Instrument

POLL_EVERY_S = 0.5
REPLY_TIMEOUT_S = 1.0
_SPEED, _LOAD = "speed", "load"


class _UnusableError(Exception):
    """The controller has replied, but not with a value."""


@dataclass(frozen=True)
class _Reading:
    value: float | None = None
    asked_s: float = -math.inf
    trouble: str = "it does not answer"
    """Why there is no value, once this one is stale."""


class Controller:
    def __init__(self, settings: ControllerSettings) -> None:
        """A serial port must be there. The controller need not be, as it may start later than the box."""
        self._settings = settings
        self._client = _client(settings)
        registers = {_SPEED: settings.speed_hz, _LOAD: settings.load}
        self._registers = {name: register for name, register in registers.items() if register}
        self._readings = dict.fromkeys(self._registers, _Reading())
        self._started_s = time.monotonic()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="controller", daemon=True)
        self._thread.start()

    def reported(self) -> Reported:
        return Reported(self._fresh(_SPEED), self._fresh(_LOAD), speed_expected=_SPEED in self._registers)

    @property
    def concern(self) -> Concern | None:
        missing = [name for name in self._registers if self._fresh(name) is None]
        if not missing or time.monotonic() - self._started_s < REPLY_TIMEOUT_S:
            return None
        where = self._settings.port or self._settings.host
        text = f"no {' or '.join(missing)} from the controller on {where}"
        return Concern(Instrument.OFF_SPEC, f"{text}: {self._readings[missing[0]].trouble}")

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2 * REPLY_TIMEOUT_S)

    def _fresh(self, name: str) -> float | None:
        reading = self._readings.get(name, _Reading())
        return reading.value if time.monotonic() - reading.asked_s <= self._settings.stale_after_s else None

    def _run(self) -> None:
        pause_s = 0.0
        while not self._closing.wait(pause_s):
            try:
                for name in self._registers:
                    self._poll(name)
                pause_s = min(POLL_EVERY_S, self._settings.stale_after_s / 4)
            except Exception as error:  # Whatever a driver raises, this thread must outlive it.
                self._note(error)
                # An RTU reply does not say what it answers, so a late one must be gone before the next.
                self._client.close()
                pause_s = REPLY_TIMEOUT_S
        self._client.close()

    def _poll(self, name: str) -> None:
        asked_s = time.monotonic()
        try:
            value = self._read(self._registers[name])
            if name == _SPEED and value < 0:
                raise _UnusableError("the speed is negative")
            self._readings[name] = _Reading(value, asked_s)
        except _UnusableError as error:
            self._readings[name] = _Reading(trouble=str(error))

    def _read(self, register: Register) -> float:
        client = self._client
        kind = client.DATATYPE[register.type.upper()]
        count = kind.value[1]
        read = client.read_input_registers if register.table == "input" else client.read_holding_registers
        reply = read(register.address, count=count, device_id=self._settings.unit)
        where = f"{register.table} register {register.address}"
        if reply.isError():
            code = cast(Any, reply).exception_code
            if code in (ExcCodes.ACKNOWLEDGE, ExcCodes.DEVICE_BUSY):
                raise TimeoutError
            raise _UnusableError(f"it refuses {where} with exception {code}")
        if len(reply.registers) != count:
            raise TimeoutError
        value = client.convert_from_registers(reply.registers, kind, register.word_order)
        if not (isinstance(value, int | float) and math.isfinite(value)):
            raise _UnusableError(f"{where} holds no number")
        return value * register.scale

    def _note(self, error: Exception) -> None:
        """The last values stay until they are stale, so that one lost reply is no concern."""
        trouble = "there is no connection" if isinstance(error, ConnectionException) else _Reading.trouble
        self._readings = {name: replace(each, trouble=trouble) for name, each in self._readings.items()}


def _client(link: ControllerSettings) -> ModbusSerialClient | ModbusTcpClient:
    if link.port is None:
        return ModbusTcpClient(str(link.host), port=link.tcp_port, timeout=REPLY_TIMEOUT_S, retries=0)
    # pymodbus would not say why a port does not open.
    open_line(link.port, link, REPLY_TIMEOUT_S).close()
    parity, stopbits = character_format(link)
    return ModbusSerialClient(
        link.port, baudrate=link.baud, parity=parity, stopbits=stopbits, timeout=REPLY_TIMEOUT_S, retries=0
    )
