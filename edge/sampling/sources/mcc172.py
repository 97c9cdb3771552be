"""The MCC 172 IEPE HAT, through its maker's daqhats library."""

import time
from array import array
from contextlib import suppress

from edge.column import Column
from edge.config import MCC172_RANGE_V, Mcc172Settings
from edge.errors import InputError
from edge.machine import Machine
from edge.sampling.sources.source import BLOCK_S, Before, Block, SourceError, StreamFormat

try:
    import daqhats
except ImportError as error:
    raise InputError(
        "the MCC 172 needs its maker's daqhats library. Install it and its Python package."
    ) from error

_INPUTS = 2
_READ_TIMEOUT_S = 1.0
_SYNC_TIMEOUT_S = 2.0


def addresses() -> list[int]:
    return [hat.address for hat in daqhats.hat_list(filter_by_id=daqhats.HatIDs.MCC_172)]


class Mcc172Source:
    def __init__(self, settings: Mcc172Settings, machine: Machine) -> None:
        if settings.address not in addresses():
            raise SourceError(f"no MCC 172 at address {settings.address}; see `gearwatch devices`")
        accelerometers = {channel.source for channel in machine.channels}
        try:
            self._hat = daqhats.mcc172(settings.address)
            # A tachometer's output is not made to take the 4 mA that feed an accelerometer.
            for number in range(_INPUTS):
                powered = settings.iepe and not accelerometers.isdisjoint({number, f"ch{number}"})
                self._hat.iepe_config_write(number, int(powered))
            rate_hz = self._set_clock(settings.rate_hz)
            self._start()
        except daqhats.HatError as error:
            raise SourceError(f"the MCC 172 does not start: {error}") from error
        columns = tuple(Column(f"ch{number}", "V", full_scale=MCC172_RANGE_V) for number in range(_INPUTS))
        self.format = StreamFormat(rate_hz, columns, "float32")

    def read(self) -> Block:
        before = Before.NOTHING
        try:
            while True:
                scan = self._hat.a_in_scan_read(round(BLOCK_S * self.format.rate_hz), _READ_TIMEOUT_S)
                if not (scan.hardware_overrun or scan.buffer_overrun):
                    break
                # Either overrun has stopped the scan.
                before = Before.LOSS
                self._stop()
                self._start()
            waiting_frames = self._hat.a_in_scan_status().samples_available
        except daqhats.HatError as error:
            raise SourceError(f"the MCC 172 stopped: {error}") from error
        if scan.timeout or not scan.running:
            raise SourceError("the MCC 172 stopped sending samples")
        return Block(array("f", scan.data).tobytes(), before, waiting_frames)

    def close(self) -> None:
        with suppress(daqhats.HatError):
            self._stop()

    def _set_clock(self, rate_hz: float) -> float:
        """The board rounds the rate without a word, so this returns the one that it took."""
        self._hat.a_in_clock_config_write(daqhats.SourceType.LOCAL, rate_hz)
        deadline_s = time.monotonic() + _SYNC_TIMEOUT_S
        while not (clock := self._hat.a_in_clock_config_read()).synchronized:
            if time.monotonic() > deadline_s:
                raise SourceError("the MCC 172's converters do not synchronise")
            time.sleep(0.005)
        return float(clock.sample_rate_per_channel)

    def _start(self) -> None:
        self._hat.a_in_scan_start(2**_INPUTS - 1, 0, daqhats.OptionFlags.CONTINUOUS)

    def _stop(self) -> None:
        try:
            self._hat.a_in_scan_stop()
        finally:
            self._hat.a_in_scan_cleanup()
