"""A null-modem cable between two ptys, like a real one: slow, noisy, and deaf across baud rates."""

import os
import select
import termios
import threading
import time
from contextlib import suppress

import numpy as np
from cable import Cable

_BAUDS = {getattr(termios, f"B{n}"): n for n in (9600, 19200, 38400, 57600, 115200, 230400, 460800, 921600)}


class SlowLine:
    def __init__(self, folder, seed=0):
        self.box, self.laptop = Cable(folder / "box-port"), Cable(folder / "laptop-port")
        self.best_baud = 921_600
        """Above it, nothing arrives as it was sent."""
        self.error_rate = 0.0
        """The share of bytes that are changed or lost."""
        self.bytes_left = None
        """When so many more have been carried, the cable is out."""
        self.haste = 1
        """How many times faster than its baud rate it is, for a test that is not about time."""
        self._open = True
        ways = ((self.box, self.laptop, seed), (self.laptop, self.box, seed + 1))
        self._threads = [threading.Thread(target=self._carry, args=way, daemon=True) for way in ways]
        for thread in self._threads:
            thread.start()

    def close(self):
        self._open = False
        for thread in self._threads:
            thread.join()
        self.box.pull()
        self.laptop.pull()

    def baud(self, end):
        return _BAUDS[termios.tcgetattr(end.end)[5]]

    def _carry(self, source, target, seed):
        rng, free_s = np.random.default_rng(seed), 0.0
        os.set_blocking(target.end, False)
        while self._open:
            if not select.select([source.end], [], [], 0.1)[0]:
                continue
            baud = self.baud(source)
            data = np.frombuffer(os.read(source.end, self.haste * max(baud // 1000, 16)), np.uint8).copy()
            # Oversleeping is made up for, or the line would be slower than its rate.
            free_s = max(free_s, time.monotonic() - 0.002) + len(data) * 10 / baud / self.haste
            time.sleep(max(free_s - time.monotonic(), 0))
            if self.bytes_left is not None:
                data = data[: self.bytes_left]
                self.bytes_left = self.bytes_left and self.bytes_left - len(data)
            clear = baud == self.baud(target) and baud <= self.best_baud
            luck = rng.random(len(data)) / (self.error_rate or 1e-30) if clear else np.full(len(data), 0.75)
            data[luck < 1] ^= rng.integers(1, 256, (luck < 1).sum(), np.uint8)
            # A port that nobody reads overflows.
            with suppress(BlockingIOError):
                os.write(target.end, data[luck >= 0.5].tobytes())
