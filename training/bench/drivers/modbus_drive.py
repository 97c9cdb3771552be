"""A variable-speed drive on Modbus, described by a profile."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pymodbus import ModbusException
from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.exceptions import ConnectionException

from edge.config import Register
from training.bench.drivers.driver import Reading
from training.bench.drivers.profile import Bits, Profile, Write
from training.bench.errors import Trip
from training.bench.plan import ModbusDriveSettings

# One damaged frame beside an inverter is normal. Two in a row are a lost cable.
_RETRIES = 1


class ModbusDrive:
    automatic = True

    def __init__(self, settings: ModbusDriveSettings, profile: Profile) -> None:
        self._settings, self._profile = settings, profile
        self._set_words: list[int] | None = None
        # An isolated drive is silent for minutes, and pymodbus would say so over the operator's prompt.
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
        self._client: ModbusSerialClient | ModbusTcpClient
        if settings.port:
            self._client = ModbusSerialClient(
                settings.port,
                baudrate=settings.baud,
                parity=settings.parity[0].upper(),
                stopbits=2 if settings.parity == "none" else 1,
                timeout=settings.timeout_s,
                retries=_RETRIES,
            )
        else:
            self._client = ModbusTcpClient(
                str(settings.host), port=settings.tcp_port, timeout=settings.timeout_s, retries=_RETRIES
            )

    def start(self) -> None:
        """The timeout is set each time, as a drive may forget it while it is isolated."""
        profile = self._profile
        if timeout := profile.timeout:
            self._ensure(timeout.register.address, self._words(timeout.register, timeout.seconds), "timeout")
            for write in timeout.action:
                self._ensure(write.address, [write.value], "action on a timeout")
        self._ensure(profile.set_hz.address, self._words(profile.set_hz, 0.0), "set frequency")
        # With the frequency at zero, a stop word that in truth runs this drive shows without turning it.
        self._send(profile.stop)
        if self._test(profile.running):
            raise Trip("the drive reads as running after the profile's `stop`, so the profile is wrong")
        self._send(profile.run)

    def set(self, value: float) -> None:
        register = self._profile.set_hz
        words = self._words(register, min(value / self._settings.shaft_hz_per_drive_hz, self._profile.max_hz))
        if words != self._set_words:
            self._write(register.address, words)
            self._set_words = words

    def read(self) -> Reading:
        profile = self._profile
        if self._set_words:
            self._confirm(profile.set_hz.address, self._set_words, "set frequency")
        output_hz = abs(self._number(profile.output_hz))
        if not math.isfinite(output_hz):
            raise Trip(f"the drive's output frequency reads as {output_hz}")
        faulted = bool(profile.fault and self._test(profile.fault))
        return Reading(output_hz * self._settings.shaft_hz_per_drive_hz, self._test(profile.running), faulted)

    def stop(self) -> None:
        self._set_words = None
        try:
            self._send(self._profile.stop)
        finally:
            self._write(self._profile.set_hz.address, self._words(self._profile.set_hz, 0.0))

    def close(self) -> None:
        self._client.close()

    def _send(self, writes: Iterable[Write]) -> None:
        for write in writes:
            self._write(write.address, [write.value])

    def _ensure(self, address: int, words: list[int], what: str) -> None:
        """Writes only a change, because parameters live in memory that wears."""
        if self._read(Register(address), len(words)) != words:
            self._write(address, words)
            self._confirm(address, words, what)

    def _confirm(self, address: int, words: list[int], what: str) -> None:
        if (found := self._read(Register(address), len(words))) != words:
            raise Trip(f"the drive's {what} reads back as {found}, not {words} (register {address})")

    def _test(self, bits: Bits) -> bool:
        return bits.holds(self._read(bits.register, 1)[0])

    def _number(self, register: Register) -> float:
        kind = self._client.DATATYPE[register.type.upper()]
        words = self._read(register, kind.value[1])
        number = self._client.convert_from_registers(words, kind, register.word_order)
        assert isinstance(number, int | float)
        return number * register.scale

    def _words(self, register: Register, value: float) -> list[int]:
        steps = value / register.scale
        kind = self._client.DATATYPE[register.type.upper()]
        number = steps if register.type == "float32" else round(steps)
        return self._client.convert_to_registers(number, kind, register.word_order)

    def _read(self, register: Register, count: int) -> list[int]:
        client, address = self._client, register.address
        read = client.read_holding_registers if register.table == "holding" else client.read_input_registers
        answer = self._ask(address, lambda unit: read(address, count=count, device_id=unit))
        if len(answer.registers) != count:
            raise Trip(f"the drive gave {len(answer.registers)} words for register {address}, not {count}")
        return list(answer.registers)

    def _write(self, address: int, words: Sequence[int]) -> None:
        if len(words) > 1 or self._profile.write_multiple:
            self._ask(address, lambda unit: self._client.write_registers(address, words, device_id=unit))
        else:
            self._ask(address, lambda unit: self._client.write_register(address, words[0], device_id=unit))

    def _ask(self, address: int, request: Callable[[int], Any]) -> Any:
        """The reply's class differs between releases of pymodbus."""
        try:
            answer = request(self._settings.unit)
        except (ModbusException, OSError) as error:
            self._client.close()
            cause = "cannot be reached" if isinstance(error, ConnectionException) else "does not answer"
            raise Trip(f"the drive on {self._settings.port or self._settings.host} {cause}") from error
        if answer.isError():
            raise Trip(f"the drive refuses register {address} (Modbus exception {answer.exception_code})")
        return answer
