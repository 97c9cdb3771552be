import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest
from bridge_board import HELLO, RunningMonitor, ScriptedBoard, wait_for

from edge.capture import wire
from edge.config import BridgeSettings
from edge.errors import InputError
from edge.machine import Channel, Machine, plain_machine, write_machine
from edge.sampling.sampler import Sampler
from edge.sampling.sources.bridge import BridgeSource
from edge.sampling.sources.source import SourceError
from firmware_bridge.framing import encode
from firmware_bridge.messages import Relay, Samples


@pytest.fixture
def port(tmp_path):
    return tmp_path / "port"


@pytest.fixture
def plug(port):
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(closing(ScriptedBoard(port, *arguments)))


def opened(port, rate_hz=HELLO.rate_hz, baud=921_600):
    return closing(BridgeSource(BridgeSettings(str(port), rate_hz, baud), plain_machine(1)))


@pytest.mark.parametrize("width", [2, 3, 4])
def test_the_hello_scales_samples_to_g(port, plug, width):
    quarter = (-(2 ** (8 * width - 3))).to_bytes(width, "little", signed=True)
    plug(replace(HELLO, sample_bytes=width), lambda number: Samples(64 * number, 0, quarter * 128).encode())
    with opened(port) as source:
        stream, block = source.format, source.read()
    wiring = wire(
        Machine((Channel("a", 0), Channel("b", "ch1", g_per_unit=10))), stream.columns, stream.rate_hz
    )
    capture = wiring.capture(np.frombuffer(block.data, stream.dtype).reshape(-1, 2), 0)
    assert np.unique(capture.samples_g, axis=1).tolist() == [[-4], [-12.5]]
    assert (wiring.range_g, stream.simulated, stream.pace) == ((16, 50), False, None)


def test_another_rate_is_refused_and_the_port_is_left_free(port, plug):
    plug()
    with pytest.raises(InputError, match="samples at 6400 Hz, but `rate_hz` is 6000"):
        opened(port, rate_hz=6000)
    with opened(port), pytest.raises(SourceError, match="another program"):
        opened(port)


def test_a_rate_that_the_link_cannot_carry_is_refused(port, plug):
    with pytest.raises(InputError, match="921600 baud cannot carry"):
        opened(port, rate_hz=48_000)
    # One channel would fit. Only the hello shows that there are two.
    plug()
    with pytest.raises(InputError, match=r"230400 baud cannot carry .* at least 312489"):
        opened(port, baud=230_400)


def test_each_reason_for_no_hello_is_named(port, plug, monkeypatch):
    monkeypatch.setattr("edge.sampling.sources.bridge._HELLO_TIMEOUT_S", 0.5)
    with monkeypatch.context() as patch:
        patch.setattr("firmware_bridge.framing.VERSION", 2)
        newer = HELLO.encode()
    with pytest.raises(SourceError, match="No such file"):
        opened(port)
    for sent, error, words in [
        (b"", SourceError, "power and cable"),
        (b"\x80\0\xfe", SourceError, "baud rate 921600"),
        (newer, InputError, "version 2"),
        (encode(1, b"hi"), InputError, "Correct its firmware"),
    ]:
        with closing(plug(None, lambda _, sent=sent: sent)), pytest.raises(error, match=words):
            opened(port)


def test_no_capture_spans_a_damaged_block(port, plug, capfd):
    damaged = set()

    def block(number):
        data = Samples(
            64 * number, 0, np.arange(64 * number, 64 * number + 64).repeat(2).astype("<i4").tobytes()
        )
        return data.encode()[: 100 if number in damaged else None]

    board = plug(replace(HELLO, sample_bytes=4), block)
    with closing(Sampler(BridgeSettings(str(port), HELLO.rate_hz), plain_machine(1))) as sampler:
        captures = wait_for(sampler.poll)
        damaged.add(board.blocks + 10)
        while len(captures) < 2 or not sampler.gaps:
            captures += wait_for(sampler.poll)
    indices = [np.rint(capture.samples_g[0] / 16 * 2**31) for capture in captures]
    assert all((np.diff(each) == 1).all() for each in indices)
    assert not np.isin(64 * min(damaged), np.concatenate(indices))
    assert sampler.lost_frames >= 64
    assert "0 in the microcontroller, 64 on the line" in capfd.readouterr().err


def test_the_monitor_waits_for_a_missing_device_and_outlives_a_replug(command, tmp_path, port, plug):
    write_machine(tmp_path / "machine.toml", plain_machine(1))
    with closing(RunningMonitor(command, tmp_path, port, HELLO.rate_hz)) as monitor:
        for cause in ("does not open", "is disconnected"):
            status = wait_for(lambda: [s for s in monitor.statuses if cause in str(s["reasons"])])[0]  # noqa: B023
            assert (status["instrument"], status["condition"]) == ("FAILURE", "UNKNOWN")
            with closing(plug()) as board:
                wait_for(lambda: board.flags and board.flags[-1].relays & Relay.OK)
                assert board.flags[-1].heartbeat > status["captures"]


def test_the_capture_process_loads_no_numpy():
    code = "import sys, edge.sampling.sources.bridge; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
