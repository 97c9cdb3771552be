"""Microcontrollers for tests: the reference firmware in QEMU, and a scripted one on a pty."""

import ctypes
import json
import os
import re
import select
import socket
import subprocess
import threading
import time
import tty
from contextlib import suppress

from needs import ROOT, need_programs

from firmware_bridge.framing import Decoder
from firmware_bridge.messages import Hello, Samples, Scale, Unit, parse

LIBRARY = ROOT / "firmware_bridge" / "c"
REFERENCE = ROOT / "firmware_bridge" / "reference"
STRICT_C99 = ["gcc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", f"-I{LIBRARY}"]
HELLO = Hello(6400, 64, 2, (Scale(Unit.G, 16), Scale(Unit.VOLT, 5)))


def wait_for(condition, timeout_s=60, context=lambda: ""):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"timed out {context()}"
        time.sleep(0.02)
    return result


def load_c(folder, *sources):
    need_programs("gcc")
    subprocess.run([*STRICT_C99, "-O1", "-shared", "-fPIC", *sources, "-o", folder / "c.so"], check=True)
    return ctypes.CDLL(str(folder / "c.so"))


class RunningMonitor:
    """`gearwatch monitor` on a bridge, with the statuses that it has printed."""

    def __init__(self, command, folder, port, rate_hz, settings=""):
        config = folder / "monitor.toml"
        config.write_text(
            f'{settings}\nsource.kind = "bridge"\nsource.port = "{port}"\nsource.rate_hz = {rate_hz}'
        )
        self.statuses = []
        self.process = subprocess.Popen(
            [command, "monitor", "--config", config, "--json"],
            stdout=subprocess.PIPE,
        )
        self._reader = threading.Thread(
            target=self.statuses.extend, args=[map(json.loads, self.process.stdout)]
        )
        self._reader.start()

    def shows(self, condition, timeout_s=60):
        """The first status from now on that meets `condition`."""
        seen = len(self.statuses)

        def found():
            assert self.process.poll() is None, "the monitor has exited"
            return next(filter(condition, self.statuses[seen:]), None)

        return wait_for(found, timeout_s, lambda: self.statuses[-1:])

    def close(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        self.process.stdout.close()


class EmulatedBoard:
    """The relays are read from QEMU's own trace of the pins, not from anything the firmware says."""

    def __init__(self, image, folder):
        need_programs("qemu-system-arm")
        self._image, self._trace, self._bus = image, folder / "pins.log", folder / "bus"
        self._qemu = subprocess.Popen(
            [
                *("qemu-system-arm", "-M", "mps2-an385", "-accel", "tcg", "-display", "none", "-nic", "none"),
                *("-monitor", "stdio", "-serial", "pty", "-serial", "pty", "-kernel", image),
                *("-trace", "mps2_scc_write", "-D", self._trace),
                *("-qtest", f"unix:{self._bus},server=on,wait=off", "-qtest-log", "/dev/null"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        ptys = (found[0] for line in self._qemu.stdout if (found := re.search(r"/dev/pts/\d+", line)))
        self.port = next(ptys)
        self._keys = os.open(next(ptys), os.O_WRONLY | os.O_NOCTTY)
        wait_for(lambda: self._trace.exists() and self.history)

    @property
    def history(self):
        """Each value written to the relays. The firmware writes at every start, and on every change."""
        return [
            int(value, 16) for value in re.findall(r"offset 0x4 data (\w+) size", self._trace.read_text())
        ]

    @property
    def relays(self):
        return self.history[-1]

    def press(self, key):
        os.write(self._keys, key)

    def reset(self):
        print("system_reset", file=self._qemu.stdin, flush=True)

    def hang(self):
        """Turn a function of the main loop into a branch to itself, until a reset loads the image again."""
        symbols = subprocess.check_output(["arm-none-eabi-nm", self._image], text=True)
        address = re.search(r"(\w+) T board_receive", symbols)[1]
        with socket.socket(socket.AF_UNIX) as bus:
            bus.connect(str(self._bus))
            bus.sendall(f"writew 0x{address} 0xe7fe\n".encode())
            assert bus.recv(100).startswith(b"OK")

    def close(self):
        self._qemu.kill()
        self._qemu.communicate()
        os.close(self._keys)


class ScriptedBoard:
    """Sends `block(number)` in real time with a hello now and then, and keeps the flags that it gets."""

    def __init__(self, port, hello=HELLO, block=None):
        self.port, self.hello, self.flags = port, hello, []
        self.block = block or self.noise
        self.blocks = 0
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        port.symlink_to(os.ttyname(self._slave))
        self._running = True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def noise(self, number):
        data = bytes(byte >> 4 for byte in os.urandom(self.hello.block_bytes))
        return Samples(number * self.hello.block_frames, 0, data).encode()

    def close(self):
        if self._running:
            self._running = False
            self._thread.join()
            self.port.unlink()
            os.close(self._master)
            os.close(self._slave)

    def _run(self):
        decoder, due_s = Decoder(), time.monotonic()
        while self._running:
            if select.select([self._master], [], [], max(0, due_s - time.monotonic()))[0]:
                self.flags += map(parse, decoder.feed(os.read(self._master, 4096)))
                continue
            hello = self.hello.encode() if self.hello and self.blocks % 10 == 0 else b""
            with suppress(BlockingIOError):
                os.write(self._master, hello + self.block(self.blocks))
            self.blocks += 1
            due_s += self.hello.block_frames / self.hello.rate_hz if self.hello else 0.01
