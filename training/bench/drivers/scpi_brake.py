"""A brake's coil on a bench supply in constant-current mode, through PyVISA."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pyvisa
from pyvisa.resources import MessageBasedResource, SerialInstrument

from training.bench.drivers.driver import Reading
from training.bench.errors import Trip
from training.bench.plan import ScpiBrakeSettings


@dataclass(frozen=True)
class _Dialect:
    voltage: str
    current: str
    on: str
    off: str
    measure: str
    ending: str = "\n"
    answer_bytes: int = 0
    pause_s: float = 0.0


_DIALECTS = {
    "scpi": _Dialect("VOLT {:.3f}", "CURR {:.3f}", "OUTP ON", "OUTP OFF", "MEAS:CURR?"),
    # With no line ending, a pause ends a command and a count ends an answer.
    "korad": _Dialect("VSET1:{:05.2f}", "ISET1:{:05.3f}", "OUT1", "OUT0", "IOUT1?", "", 5, 0.08),
}


class ScpiBrake:
    automatic = True

    def __init__(self, settings: ScpiBrakeSettings) -> None:
        self._settings, self._dialect = settings, _DIALECTS[settings.dialect]
        self._supply: MessageBasedResource | None = None

    def start(self) -> None:
        dialect = self._dialect
        self._send(dialect.current.format(0), dialect.voltage.format(self._settings.voltage_v), dialect.on)

    def set(self, value: float) -> None:
        self._send(self._dialect.current.format(value))

    def read(self) -> Reading:
        self._send(self._dialect.measure)
        with self._connected() as supply:
            count = self._dialect.answer_bytes
            answer = supply.read_bytes(count) if count else supply.read_raw()
        with suppress(ValueError):
            if math.isfinite(current_a := abs(float(answer))):
                return Reading(current_a)
        self.close()
        raise Trip(f"the brake's supply gave {answer[:40]!r} for its current")

    def stop(self) -> None:
        """The current goes first, so that the output's relay does not break an inductive load."""
        try:
            self.set(0.0)
        finally:
            self._send(self._dialect.off)

    def close(self) -> None:
        supply, self._supply = self._supply, None
        if supply:
            with suppress(pyvisa.Error, OSError):
                supply.close()

    def _send(self, *commands: str) -> None:
        with self._connected() as supply:
            for command in commands:
                supply.write(command)
                time.sleep(self._dialect.pause_s)

    @contextmanager
    def _connected(self) -> Iterator[MessageBasedResource]:
        try:
            yield self._supply or self._open()
        except Exception as error:  # PyVISA's back ends raise anything up to a bare Exception.
            # A late answer on the old connection would pass for the answer to the next question.
            self.close()
            raise Trip(f"the brake's supply {self._settings.resource} does not answer ({error})") from error

    def _open(self) -> MessageBasedResource:
        settings, ending = self._settings, self._dialect.ending
        timeout_ms = round(1000 * settings.timeout_s)
        supply = pyvisa.ResourceManager(settings.visa_library).open_resource(
            settings.resource, open_timeout=timeout_ms, timeout=timeout_ms
        )
        assert isinstance(supply, MessageBasedResource), "it takes no commands"
        self._supply = supply
        supply.write_termination, supply.read_termination = ending, ending or None
        if isinstance(supply, SerialInstrument):
            supply.baud_rate = settings.baud
        self._send(*settings.setup)
        return supply
