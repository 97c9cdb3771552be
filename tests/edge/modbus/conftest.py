import re
import socket
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, closing

import pytest
from needs import need_programs

from edge.config import ModbusLink
from edge.modbus.rtu import RtuListener
from edge.modbus.tcp import TcpListener

LOOPBACK = "127.0.0.1"


def wait_for(found, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not (result := found()):
        assert time.monotonic() < deadline_s, "it did not happen in time"
        time.sleep(0.02)
    return result


@pytest.fixture
def until():
    """Wait for a function to give something true, and return that."""
    return wait_for


class SerialLink:
    """Two ptys joined by socat. `near` is the server's end."""

    def __init__(self, folder):
        self.near, self.far = folder / "near", folder / "far"
        self.server = {"port": str(self.near), "parity": "none"}
        self.client = {"port": str(self.far), "parity": "none"}
        self.mbpoll = ["-m", "rtu", "-P", "none", self.far]
        self.plug()

    def plug(self):
        ends = [f"pty,raw,echo=0,link={end}" for end in (self.near, self.far)]
        self._socat = subprocess.Popen(["socat", *ends])
        wait_for(lambda: self.near.exists() and self.far.exists())

    def unplug(self):
        self._socat.terminate()
        self._socat.wait()


class TcpLink:
    def __init__(self):
        with socket.create_server((LOOPBACK, 0)) as free:
            self.address = free.getsockname()
        self.server = self.client = {"host": LOOPBACK, "tcp_port": self.address[1]}
        self.mbpoll = ["-m", "tcp", "-p", self.address[1], LOOPBACK]


@pytest.fixture
def rtu(tmp_path):
    need_programs("socat")
    link = SerialLink(tmp_path)
    yield link
    link.unplug()


@pytest.fixture
def tcp():
    return TcpLink()


@pytest.fixture(params=["rtu", "tcp"])
def link(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def mbpoll():
    """The values that Debian's mbpoll reads, or its complaint."""
    need_programs("mbpoll")

    def run(link, address, count=1, kind="3", options=(), write=()):
        amount = [] if write else ["-c", count]
        words = [
            "mbpoll",
            "-0",
            "-1",
            "-B",
            "-t",
            kind,
            "-r",
            address,
            *amount,
            *options,
            *link.mbpoll,
            *write,
        ]
        result = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=20)
        values = re.findall(r"^\[\d+\]:\s+(\S+)", result.stdout, re.M)
        return result.stderr if result.returncode else [float(value) for value in values]

    return run


class Turbine:
    """A controller that serves `registers`, by function and address, and notes each request."""

    def __init__(self, link, registers):
        self.registers, self.requests, self.delay_s = registers, [], 0.0
        settings = ModbusLink(**link.server)
        self._listener = (RtuListener if settings.port else TcpListener)(settings.port or LOOPBACK, settings)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        with closing(self._listener):
            while not self._closing.is_set():
                self._listener.serve(self._reply, 0.02)

    def _reply(self, request):
        self.requests.append(request)
        delay_s, self.delay_s = self.delay_s, 0.0
        time.sleep(delay_s)
        unit, function = request[:2]
        words = self.registers.get((function, int.from_bytes(request[2:4], "big")))
        if words is None:
            return bytes([unit, function | 0x80, 2])
        return struct.pack(f">BBB{len(words)}H", unit, function, 2 * len(words), *words)

    def close(self):
        self._closing.set()
        self._thread.join()


@pytest.fixture
def turbine(rtu):
    """Starts a `Turbine`. It asks for `rtu` so that it stops before that cable goes."""
    with ExitStack() as stack:
        yield lambda link, registers: stack.enter_context(closing(Turbine(link, registers)))
