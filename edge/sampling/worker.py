"""The capture process: it copies a source's blocks into the ring, and does nothing else.

Drivers hang in ways that no thread can undo, so this runs as a child that the sampler can kill. Its
standard input is the ring's memory, and its standard output carries a `Report` a line.
"""

import mmap
import os
import signal
import sys
import threading
import time
from contextlib import closing
from typing import BinaryIO

import msgspec

from edge.config import SourceSettings
from edge.errors import InputError
from edge.kernels.ring import Ring
from edge.machine import Machine
from edge.sampling.sources.choose import open_source
from edge.sampling.sources.source import Source, SourceError, StreamFormat


class Job(msgspec.Struct):
    settings: SourceSettings
    machine: Machine


class Opened(msgspec.Struct, tag=True):
    format: StreamFormat


class Failed(msgspec.Struct, tag=True):
    cause: str
    refused: bool
    """The settings are wrong, so trying again is no use."""


class Ended(msgspec.Struct, tag=True):
    pass


Report = Opened | Failed | Ended


def pump(source: Source, ring: Ring) -> None:
    stream, index, start_s = source.format, 0, time.monotonic()
    while block := source.read():
        index += block.lost_frames
        frames = len(block.data) // stream.frame_bytes
        if stream.pace:
            time.sleep(max(0, start_s + (index + frames) / stream.rate_hz / stream.pace - time.monotonic()))
            while not ring.has_room(len(block.data)):
                time.sleep(0.002)
        sampled_s = time.monotonic() - block.waiting_frames / stream.rate_hz
        ring.write(block.data, index, sampled_s, block.before)
        index += frames


def _send(reports: BinaryIO, report: Report | None) -> None:
    try:
        reports.write((msgspec.json.encode(report) if report else b"") + b"\n")
    except OSError:
        os._exit(1)


def _die_with_parent(reports: BinaryIO) -> None:
    """An orphan would keep the device from the next monitor, even while its driver hangs."""
    while True:
        time.sleep(0.25)
        _send(reports, None)


def main() -> None:
    # Drivers print, and that must not land among the reports.
    reports = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_die_with_parent, args=(reports,), daemon=True).start()
    job = msgspec.json.decode(sys.argv[1], type=Job)
    try:
        with closing(open_source(job.settings, job.machine)) as source:
            _send(reports, Opened(source.format))
            pump(source, Ring(mmap.mmap(0, 0)))
        _send(reports, Ended())
    except (InputError, SourceError) as error:
        _send(reports, Failed(str(error), refused=isinstance(error, InputError)))


if __name__ == "__main__":
    main()
