"""A stand-in for the maker's daqhats package, with the behaviour that its source documents for the MCC 172.

It samples in real time: a 100 Hz sine of 1 V on input 0, and on input 1 a count of the frames since the
epoch of the monotonic clock, in mV modulo 4,000, from which a test can see any gap. The file named by
DAQHATS_FAULT may hold `absent`, `hang`, `stale`, `overrun` or `silent-loss`; the last two happen once.
"""

import math
import os
import random
import time
from enum import IntEnum
from pathlib import Path
from types import SimpleNamespace

COUNT_MODULUS = 4000


class HatIDs(IntEnum):
    ANY = 0
    MCC_172 = 0x0145


class SourceType(IntEnum):
    LOCAL = 0


class OptionFlags(IntEnum):
    CONTINUOUS = 0x0010


class HatError(Exception):
    pass


def _fault(name, once=False):
    path = Path(os.environ.get("DAQHATS_FAULT", ""))
    present = path.is_file() and path.read_text() == name
    if present and once:
        path.unlink()
    return present


def hat_list(filter_by_id=0):
    return [] if _fault("absent") else [SimpleNamespace(address=0, id=HatIDs.MCC_172)]


class mcc172:
    last = None

    def __init__(self, address=0):
        mcc172.last = self
        self.iepe = [0, 0]
        self.rate = 51200.0
        self.active = self.running = False
        self._sync_reads = 0

    def iepe_config_write(self, channel, mode):
        self.iepe[channel] = mode

    def a_in_clock_config_write(self, clock_source, sample_rate_per_channel):
        if self.active:
            raise HatError("Cannot change the clock configuration while a scan is active.")
        self.rate = 51200.0 / int(min(max(51200.0 / sample_rate_per_channel + 0.5, 1), 256))
        self._sync_reads = 0

    def a_in_clock_config_read(self):
        self._sync_reads += 1
        return SimpleNamespace(sample_rate_per_channel=self.rate, synchronized=self._sync_reads > 2)

    def a_in_scan_start(self, channel_mask, samples_per_channel, options):
        if self.active:
            raise HatError("A scan is already active.")
        assert channel_mask == 3
        assert options == OptionFlags.CONTINUOUS
        self.active = self.running = True
        self._next = self._now()

    def a_in_scan_status(self):
        return SimpleNamespace(running=self.running, samples_available=max(self._now() - self._next, 0))

    def a_in_scan_read(self, samples_per_channel, timeout):
        if not self.active:
            raise HatError("Scan not active.")
        while _fault("hang"):
            time.sleep(3600)
        if _fault("absent"):
            raise HatError("Incorrect response -3.")
        if _fault("silent-loss", once=True):
            self._next += round(0.25 * self.rate)
        buffer = 1000 if self.rate <= 1024 else 10_000 if self.rate <= 10_240 else 100_000
        hardware, full = _fault("overrun", once=True), self._now() - self._next > buffer
        self.running &= not (hardware or full)
        frames = range(self._next, self._next + samples_per_channel * self.running)
        time.sleep(max(frames.stop - self._now(), 0) / self.rate)
        self._next = frames.stop
        data = [
            v for n in frames for v in (math.sin(2 * math.pi * 100 * n / self.rate), n % COUNT_MODULUS / 1000)
        ]
        if _fault("stale"):
            noise = random.Random(0)
            data = [noise.random() for _ in data]
        return SimpleNamespace(
            running=self.running, hardware_overrun=hardware, buffer_overrun=full, timeout=False, data=data
        )

    def a_in_scan_stop(self):
        self.running = False

    def a_in_scan_cleanup(self):
        self.active = False

    def _now(self):
        return int(time.monotonic() * self.rate)
