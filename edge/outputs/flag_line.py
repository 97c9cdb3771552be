"""The one-line fault flag for a controller's serial port."""

import select
import time
from binascii import crc_hqx
from dataclasses import dataclass
from urllib.parse import quote, unquote

import serial

from edge.config import SerialSettings
from edge.outputs.serial_port import open_port
from edge.outputs.signals import FAULT_PREFIX, signals
from edge.status import Condition, Instrument, Status

TAG = "GWF1"
SEQUENCE_MODULUS = 65_536
_WRITE_TIMEOUT_S = 0.5
_BITS_PER_BYTE = 10
_DRAIN_POLL_S = 0.005


@dataclass(frozen=True)
class Flags:
    """The line's fields, in their order."""

    sequence: int
    instrument: Instrument
    condition: Condition
    system_ok: bool
    covered: bool
    acknowledged: bool
    verdict: str
    faults: tuple[str, ...]
    verdict_age_s: int | None
    simulated: bool


def flags_of(status: Status, sequence: int) -> Flags:
    """A forced warning, alarm or fault shows as a real one does, to test the controller's reaction."""
    on = signals(status)
    forced = (
        name.removeprefix(FAULT_PREFIX)
        for name, held in status.forced.items()
        if held and name.startswith(FAULT_PREFIX)
    )
    return Flags(
        sequence % SEQUENCE_MODULUS,
        status.instrument,
        Condition.ALARM if on.alarm else Condition.WARNING if on.warning else status.condition,
        on.system_ok,
        on.covered,
        status.acknowledged,
        "" if status.advisory else status.verdict or "",
        tuple(dict.fromkeys((*status.faults, *forced))),
        None if status.verdict_age_s is None else round(status.verdict_age_s),
        status.simulated,
    )


def encode(flags: Flags) -> bytes:
    fields = (
        TAG,
        flags.sequence,
        flags.instrument.value,
        flags.condition.value,
        int(flags.system_ok),
        int(flags.covered),
        int(flags.acknowledged),
        quote(flags.verdict, safe="+"),
        "+".join(quote(fault, safe="") for fault in flags.faults),
        "" if flags.verdict_age_s is None else flags.verdict_age_s,
        "SIM" if flags.simulated else "",
    )
    return _framed(",".join(map(str, fields)).encode()) + b"\r\n"


def decode(line: bytes) -> Flags | None:
    """Read a line as a controller does. None if it is damaged or of another kind."""
    line = line[line.rfind(b"$") :].rstrip()
    body = line[1:].partition(b"*")[0]
    if line != _framed(body):
        return None
    try:
        tag, sequence, instrument, condition, ok, covered, ack, verdict, faults, age, mark = (
            body.decode().split(",")
        )
        flags = Flags(
            int(sequence),
            Instrument(instrument),
            Condition(condition),
            ok == "1",
            covered == "1",
            ack == "1",
            unquote(verdict),
            tuple(unquote(fault) for fault in faults.split("+") if fault),
            int(age) if age else None,
            mark == "SIM",
        )
    except ValueError:
        return None
    return flags if tag == TAG else None


def _framed(body: bytes) -> bytes:
    return b"$%s*%04X" % (body, crc_hqx(body, 0xFFFF))


class FlagPort:
    def __init__(self, settings: SerialSettings) -> None:
        self.name = f"the flag port {settings.port}"
        self._port = open_port(settings, timeout_s=0, write_timeout_s=_WRITE_TIMEOUT_S)
        self._sequence = 0

    def show(self, status: Status) -> None:
        self._sequence += 1
        if not self._port.is_open:
            self._port.open()
        try:
            self._send(encode(flags_of(status, self._sequence)))
        except serial.SerialTimeoutException:
            # What waits in the driver is old by now, and an old OK must not be delivered later.
            self._port.reset_output_buffer()
            raise
        except OSError:
            self._port.close()
            raise

    def close(self) -> None:
        self._port.close()

    def _send(self, line: bytes) -> None:
        """Return once the line has left the driver, whose buffer would hold a minute of stale ones."""
        port = self._port
        deadline_s = time.monotonic() + _WRITE_TIMEOUT_S + len(line) * _BITS_PER_BYTE / port.baudrate
        # On a full port, pyserial's write spins until its timeout.
        if not select.select([], [port], [], _WRITE_TIMEOUT_S)[1]:
            raise serial.SerialTimeoutException("it takes no data")
        port.write(line)
        while waiting := port.out_waiting:
            if time.monotonic() > deadline_s:
                raise serial.SerialTimeoutException("it takes no data")
            time.sleep(max(waiting * _BITS_PER_BYTE / port.baudrate, _DRAIN_POLL_S))
