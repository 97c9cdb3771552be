"""The reference firmware in qemu-system-arm."""

import ctypes
import itertools
import shutil
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest
import serial
import soundfile
from bridge_board import REFERENCE, EmulatedBoard, RunningMonitor, load_c, wait_for
from needs import need_programs

from firmware_bridge.messages import Flags, Hello, Relay, Scale, Unit
from firmware_bridge.stream import Receiver

RATE_HZ = 12_800
ALARMED = Relay.WARNING | Relay.ALARM | Relay.FIRST_FAULT


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    need_programs("make", "arm-none-eabi-gcc")
    folder = tmp_path_factory.mktemp("firmware")
    subprocess.run(["make", "-s", "-C", REFERENCE, f"OUT={folder}"], check=True)
    return folder / "mps2.elf"


@pytest.fixture
def board(image, tmp_path):
    with closing(EmulatedBoard(image, tmp_path)) as board:
        yield board


@pytest.fixture(scope="module")
def synthesise(tmp_path_factory):
    """The firmware's own signal, built for this computer."""
    library = load_c(tmp_path_factory.mktemp("synthetic"), REFERENCE / "synthetic.c")

    def frames(first_index, count, damaged):
        samples = np.empty((count, 2), np.int16)
        library.synthesise(ctypes.c_void_p(samples.ctypes.data), first_index, count, damaged)
        return samples

    return frames


def train(gearwatch, folder, synthesise):
    """On samples from hours into the signal, which no test runs long enough to reach."""
    rows = ["file,label"]
    for number, label in enumerate(["healthy", "outer-race"] * 4):
        samples = synthesise(10**8 + number * 10**6, 4 * RATE_HZ, label != "healthy")
        soundfile.write(folder / f"{number}.wav", samples / 32768 * [16, 5], RATE_HZ, "FLOAT")
        rows.append(f"{number}.wav,{label}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    shutil.copy(REFERENCE / "machine.toml", folder)
    gearwatch("train", folder / "manifest.csv", "-o", folder / "model.tflite", "--hold-out", "none")


def test_the_monitor_diagnoses_the_stream_and_ok_drops_when_it_is_killed(
    gearwatch, command, tmp_path, synthesise, board
):
    train(gearwatch, tmp_path, synthesise)
    settings = 'model = "model.tflite"\nbaseline.learn = "off"\nsource.faults = ["outer-race"]'
    assert set(board.history) == {0}

    with closing(RunningMonitor(command, tmp_path, board.port, RATE_HZ, settings)) as monitor:
        status = monitor.shows(lambda status: status["condition"] == "OK")
        assert (status["verdict"], status["simulated"]) == ("healthy", True)
        assert status["speed_hz"] == pytest.approx(25, abs=0.01)
        rms_g = synthesise(0, RATE_HZ, False)[:, 0].std() / 32768 * 16
        assert status["channels"][0]["rms_g"] == pytest.approx(rms_g, rel=0.03)
        wait_for(lambda: board.relays == Relay.OK | Relay.COVERED)
        assert not any(relays & ALARMED for relays in board.history)

        board.press(b"f")
        status = monitor.shows(lambda status: status["condition"] == "ALARM", timeout_s=240)
        assert status["faults"] == ["outer-race"]
        wait_for(lambda: board.relays == Relay.OK | Relay.COVERED | ALARMED)
        alarmed_at = len(board.history) - 1

        board.reset()
        monitor.shows(lambda status: status["instrument"] == "FAILURE")
        monitor.shows(lambda status: status["verdict"] == "healthy")
        wait_for(lambda: board.relays & Relay.OK)

        monitor.process.kill()
        wait_for(lambda: board.relays == ALARMED)

    with closing(RunningMonitor(command, tmp_path, board.port, RATE_HZ, settings)) as monitor:
        wait_for(lambda: board.relays & Relay.OK)
        monitor.process.terminate()
        assert monitor.process.wait(60) == 0
        wait_for(lambda: board.relays == ALARMED)
    assert all(relays & ALARMED == ALARMED for relays in board.history[alarmed_at:])


def test_samples_arrive_bit_exact_and_a_stalled_reader_is_told_what_it_lost(board, synthesise):
    receiver, runs = Receiver(), []

    def receive(count):
        deadline_s = time.monotonic() + 60
        while len(runs) < count:
            assert time.monotonic() < deadline_s
            receiver.feed(port.read(4096))
            runs.extend(iter(receiver.take, None))

    with serial.Serial(board.port, timeout=0.05) as port:
        receive(1)
        for _ in range(10):
            time.sleep(1.5)
            receive(len(runs) + 20)
            if any(run.lost_in_device for run in runs):
                break

    assert receiver.hello == Hello(RATE_HZ, 128, 2, (Scale(Unit.G, 16), Scale(Unit.VOLT, 5)), synthetic=True)
    assert any(run.lost_in_device for run in runs)
    signal = synthesise(0, 200 * RATE_HZ, False).tobytes()
    at = signal.index(runs[0].data)
    for run in runs:
        at += 4 * run.lost_frames
        assert run.data == signal[at : at + len(run.data)]
        at += len(run.data)


def test_a_hung_firmware_drops_ok_and_keeps_the_alarm(board):
    """Nobody reads the samples meanwhile, and the flags come between bursts of noise."""
    beats, relays = itertools.count(), Relay.OK | ALARMED

    def beat():
        port.write(b"\xf5\xc1noise\xf5" + Flags(next(beats), relays).encode())
        return True

    with serial.Serial(board.port, write_timeout=0) as port:
        wait_for(lambda: beat() and board.relays == relays)
        hung_at = len(board.history)
        board.hang()
        # One write by the watchdog's handler and one by the restart; a timeout alone would make only one.
        wait_for(lambda: len(board.history) >= hung_at + 2)
        assert board.history[hung_at:][:2] == [relays - Relay.OK] * 2
        wait_for(lambda: beat() and board.relays == relays)


@pytest.mark.parametrize("cause", ["silence", "reset"])
def test_a_forced_alarm_does_not_outlast_the_link(board, cause):
    def force():
        port.write(Flags(1, Relay.WARNING, Relay.ALARM).encode())
        return board.relays == Relay.WARNING | Relay.ALARM

    with serial.Serial(board.port, write_timeout=0) as port:
        wait_for(force)
        if cause == "reset":
            board.reset()
        wait_for(lambda: board.relays == Relay.WARNING)
