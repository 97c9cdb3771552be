"""One life of the capture process, seen from the monitor's side."""

import mmap
import os
import subprocess
import sys
import tempfile
import threading
from collections import deque
from typing import IO

import msgspec

from edge.config import BridgeSettings, SourceSettings
from edge.kernels.ring import Ring
from edge.machine import Machine
from edge.sampling.worker import Failed, Job, Report

RING_S = 2.0

_STOP_GRACE_S = 0.5


class CaptureProcess:
    """Each has a ring of its own, so that an old process that will not die can do no harm."""

    def __init__(self, settings: SourceSettings, machine: Machine) -> None:
        self.reports: deque[Report] = deque()
        job = msgspec.json.encode(Job(settings, machine)).decode()
        with _anonymous_file() as file:
            file.truncate(_ring_bytes(settings, machine))
            self.ring = Ring(mmap.mmap(file.fileno(), 0))
            # `-m` would put the working folder on the import path.
            start = "import sys; del sys.path[0]; from edge.sampling.worker import main; main()"
            self._child = subprocess.Popen(
                [sys.executable, "-c", start, job], stdin=file, stdout=subprocess.PIPE
            )
        threading.Thread(target=self._listen, name="capture reports", daemon=True).start()

    def stop(self) -> threading.Thread:
        """Ask it to close its device, and kill it if it does not. The thread ends when that is done."""
        thread = threading.Thread(target=self._stop, name="capture stop", daemon=True)
        thread.start()
        return thread

    def _stop(self) -> None:
        self._child.terminate()
        try:
            self._child.wait(_STOP_GRACE_S)
        except subprocess.TimeoutExpired:
            self._child.kill()

    def _listen(self) -> None:
        assert self._child.stdout
        with self._child.stdout as lines:
            self.reports.extend(msgspec.json.decode(line, type=Report) for line in lines if line.strip())
        self.reports.append(
            Failed(f"the capture process ended with status {self._child.wait()}", refused=False)
        )


def _anonymous_file() -> IO[bytes]:
    # A mapped file on an SD card would be written out again and again.
    if sys.platform == "linux":
        return os.fdopen(os.memfd_create("gearwatch ring"), "r+b")
    return tempfile.TemporaryFile()


def _ring_bytes(settings: SourceSettings, machine: Machine) -> int:
    if isinstance(settings, BridgeSettings):
        # It sends all its channels, and a 24-bit sample takes 4 bytes here.
        return round(RING_S * settings.baud / 10 * 4 / 3)
    # A sound card rounds its inputs up to a pair.
    columns = 1 + max(len(machine.sources), *(n + 1 for n in machine.sources if isinstance(n, int)), 1)
    rate_hz: float | None = getattr(settings, "rate_hz", None)
    return round(RING_S * rate_hz * columns * 4) if rate_hz else 16 << 20
