"""The monitor's flag port, read as a wary controller would."""

import time
from dataclasses import dataclass

from edge.capture import CAPTURE_S
from edge.outputs.flag_line import SEQUENCE_MODULUS, Flags, decode
from edge.outputs.serial_port import open_port
from training.bench.errors import Trip
from training.bench.plan import AcceptanceSettings

_LONGEST_LINE = 4096


@dataclass(frozen=True)
class Heard:
    """Either a line that can be trusted, or why there is none."""

    time_s: float
    flags: Flags | None = None
    problem: str = ""


class FlagReader:
    def __init__(self, settings: AcceptanceSettings, *, paced: bool) -> None:
        """A `paced` monitor runs ahead of the clock, so each of its lines counts as one capture's time."""
        self._settings, self._paced = settings, paced
        self._port = open_port(settings, timeout_s=0, write_timeout_s=0)
        self._rest = b""
        self._lines = 0
        self._sequence: int | None = None
        self._heard_s = time.monotonic()
        self.last = Heard(self.now_s, problem="no flag line has come")

    @property
    def now_s(self) -> float:
        return self._lines * CAPTURE_S if self._paced else time.monotonic()

    def poll(self) -> list[Heard]:
        try:
            *lines, self._rest = (self._rest + self._port.read(16 * _LONGEST_LINE)).split(b"\n")
        except OSError as error:
            raise Trip(f"the monitor's flag port {self._settings.port} is lost") from error
        self._rest = self._rest[-_LONGEST_LINE:]
        found = []
        if (silence_s := time.monotonic() - self._heard_s) > self._settings.silence_s:
            found.append(Heard(self.now_s, problem=f"no flag line came for {silence_s:.0f} s"))
        if lines:
            found += map(self._judge, lines)
            self._heard_s = time.monotonic()
        self.last = found[-1] if found else self.last
        return found

    def close(self) -> None:
        self._port.close()

    def _judge(self, line: bytes) -> Heard:
        self._lines += 1
        if (flags := decode(line)) is None or line.count(b"$") > 1:
            return Heard(self.now_s, problem="a flag line was damaged or had a bad checksum")
        before, self._sequence = self._sequence, flags.sequence
        if before is None:
            return Heard(self.now_s, problem="only one flag line has come")
        if flags.sequence != (before + 1) % SEQUENCE_MODULUS:
            return Heard(self.now_s, problem=f"the sequence number went from {before} to {flags.sequence}")
        return Heard(self.now_s, flags)
