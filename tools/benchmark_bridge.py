"""How fast Python decodes a bridge's stream, and what the live source costs on a pty.

python tools/benchmark_bridge.py
"""

import os
import random
import sys
import threading
import time
import tty
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from timing import best_cpu_s

from edge.config import BridgeSettings
from edge.machine import plain_machine
from edge.sampling.sources.bridge import BridgeSource
from firmware_bridge.framing import Decoder
from firmware_bridge.messages import HELLO_EVERY_S, Hello, Samples, Scale, Unit, least_baud
from firmware_bridge.stream import Receiver

TARGET_MB_S = 20
STREAM_BYTES = 4_000_000
READ_BYTES = 4096
LIVE_S = 5

REFERENCE = Hello(12_800, 128, 2, (Scale(Unit.G, 16),) * 2)
WIDE = Hello(96_000, 256, 3, (Scale(Unit.VOLT, 5),) * 4)
STREAMS = (
    ("16 bits, blocks of 128 bytes", Hello(12_800, 32, 2, REFERENCE.scales), 0.0),
    ("16 bits, blocks of 512 bytes", REFERENCE, 0.0),
    ("the same, a tenth of them damaged", REFERENCE, 0.1),
    ("24 bits, blocks of 3 kB", WIDE, 0.0),
    ("32 bits, blocks of 4 kB", Hello(96_000, 256, 4, WIDE.scales), 0.0),
    ("nothing but damaged blocks", REFERENCE, 1.0),
)


def reads_of(hello: Hello, damaged_share: float) -> list[bytes]:
    rng, wire = random.Random(0), bytearray(hello.encode())
    for number in range(STREAM_BYTES // hello.block_bytes):
        frame = Samples(number * hello.block_frames, 0, rng.randbytes(hello.block_bytes)).encode()
        wire += frame
        if rng.random() < damaged_share:
            del wire[-rng.randrange(1, len(frame))]
    return [bytes(wire[at : at + READ_BYTES]) for at in range(0, len(wire), READ_BYTES)]


def receive(reads: list[bytes]) -> None:
    receiver = Receiver()
    for data in reads:
        receiver.feed(data)
        while receiver.take():
            pass


def each(function: Callable[[bytes], object], reads: list[bytes]) -> None:
    for data in reads:
        function(data)


def send_in_real_time(pty: int, hello: Hello) -> None:
    data, block_s = os.urandom(hello.block_bytes), hello.block_frames / hello.rate_hz
    start_s = time.monotonic()
    with suppress(OSError):
        for number in range(round(3 * LIVE_S / block_s)):
            time.sleep(max(0, start_s + number * block_s - time.monotonic()))
            greeting = b"" if number % round(HELLO_EVERY_S / block_s) else hello.encode()
            os.write(pty, greeting + Samples(number * hello.block_frames, 0, data).encode())


def live_cpu_ms_per_s(hello: Hello) -> float:
    master, slave = os.openpty()
    tty.setraw(slave)
    threading.Thread(target=send_in_real_time, args=(master, hello), daemon=True).start()
    settings = BridgeSettings(os.ttyname(slave), hello.rate_hz, least_baud(hello.wire_bytes_per_s))
    with closing(BridgeSource(settings, plain_machine(1))) as source:
        frames, start_s = 0, time.thread_time()
        while frames < LIVE_S * hello.rate_hz:
            frames += len(source.read().data) // source.format.frame_bytes
        return 1000 * (time.thread_time() - start_s) * hello.rate_hz / frames


def main() -> None:
    print(f"{'MB/s':36}{'to samples':>12}{'to frames':>12}{'CRC alone':>12}")
    slowest_mb_s = float("inf")
    for name, hello, damaged_share in STREAMS:
        reads = reads_of(hello, damaged_share)
        times_s = best_cpu_s(
            partial(receive, reads), partial(each, Decoder().feed, reads), partial(each, zlib.crc32, reads)
        )
        rates_mb_s = [sum(map(len, reads)) / 1e6 / time_s for time_s in times_s]
        slowest_mb_s = min(slowest_mb_s, rates_mb_s[0])
        print(f"{name:36}" + "".join(f"{rate:12.0f}" for rate in rates_mb_s))
    for hello in (REFERENCE, WIDE):
        stream = f"{len(hello.scales)} channels of {8 * hello.sample_bytes} bits at {hello.rate_hz:g} Hz"
        print(f"live, {stream}: {live_cpu_ms_per_s(hello):.1f} ms of CPU a second")
    if slowest_mb_s < TARGET_MB_S:
        sys.exit(f"slower than the target of {TARGET_MB_S} MB/s")


if __name__ == "__main__":
    main()
