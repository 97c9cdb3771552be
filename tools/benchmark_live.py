"""Measure the live monitor on real PortAudio: 4 channels and a tachometer at 96 kHz, from PulseAudio.

    python tools/benchmark_live.py cost [--recipe R]    CPU and memory, beside a plain script
    python tools/benchmark_live.py loaded               lost samples in 10 minutes with every core busy
    python tools/benchmark_live.py console              the console's delay, and its behaviour under noise

Everything is on: the model, a baseline with gear and bearing indicators, limits, storage, console and flags.
The signal is simulated. Needs Linux and Debian's pulseaudio, pulseaudio-utils and libasound2-plugins.
"""

import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
import tty
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from running import Running, cpu_s, memory_mb, write_settings
from sound_server import DEVICE, SoundServer

from edge.recordings.manifest import read_manifest
from training.options import Options
from training.pipeline import train_model
from training.simulator.data_set import Plan, write_data_set
from training.simulator.rig import Rig

RATE_HZ, ACCELEROMETERS, INPUTS = 96_000, 4, 6
_LOOP_S = 20


@dataclass(frozen=True)
class Box:
    monitor: Running
    server: SoundServer
    model: Path
    console: int


@contextmanager
def live_box(recipe: str, *, bare_alsa: bool = False) -> Iterator[Box]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        plan = Plan(("healthy", "crack"), (30,), (1,), 1, 4, rate_hz=RATE_HZ, accelerometers=ACCELEROMETERS)
        entries = read_manifest(write_data_set(folder / "rig", plan))
        (folder / "m.tflite").write_bytes(train_model(entries, Options(recipe, hold_out=None)).content)
        rig = Rig(rate_hz=RATE_HZ, accelerometers=ACCELEROMETERS, seed=99)
        frames = np.pad(rig.read(_LOOP_S * RATE_HZ), ((0, 0), (0, INPUTS - ACCELEROMETERS - 1)))
        (folder / "raw").write_bytes((frames * 2.0**31).astype("<i4").tobytes())
        server = stack.enter_context(closing(SoundServer(folder, RATE_HZ, INPUTS)))
        server.play(folder / "raw", repeats=1000)
        time.sleep(3)
        ends = {name: os.openpty() for name in ("console", "flags")}
        for _, far in ends.values():
            tty.setraw(far)
        config = write_settings(
            folder,
            rig.machine,
            source={"kind": "sounddevice", "device": DEVICE, "rate_hz": RATE_HZ},
            model="m.tflite",
            baseline={"learn": "bench"},
            **{name: {"port": os.ttyname(far)} for name, (_, far) in ends.items()},
        )
        stack.enter_context(_process(["cat"], stdin=ends["flags"][0]))
        with (folder / ".asoundrc").open("a") as alsa:
            alsa.write("pcm.!a52 { type null }\npcm.!lavrate { type null }\n" * bare_alsa)
        monitor = stack.enter_context(Running(config, env=server.env))
        first = monitor.until(lambda line: line["verdict"])
        print(f"first verdict after {first['arrived_s'] - monitor.started_s:.2f} s")
        yield Box(monitor, server, folder / "m.tflite", ends["console"][0])


@contextmanager
def _process(command: list[str], stdin: int | None = None) -> Iterator[None]:
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def busy_cores() -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(os.cpu_count() or 1):
            stack.enter_context(_process([sys.executable, "-c", "while True: pass"]))
        yield


def report_losses(monitor: Running) -> None:
    monitor.catch_up()
    last, failures = monitor.until(), sum(line["instrument"] == "FAILURE" for line in monitor.seen)
    print(
        f"{last['captures']} captures, {failures} failures, {last['lost_frames']} lost in {last['gaps']} gaps"
    )


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--recipe", default="robust")
@click.option("--seconds", default=30)
@click.option("--bare-alsa", is_flag=True, help="Hide the two ALSA plugins that load FFmpeg.")
def cost(recipe: str, seconds: int, bare_alsa: bool) -> None:
    with live_box(recipe, bare_alsa=bare_alsa) as box:
        box.monitor.until(condition="OK", timeout_s=300)
        script = [
            sys.executable,
            str(Path(__file__).with_name("plain_monitor.py")),
            str(box.model),
            DEVICE,
            str(RATE_HZ),
            str(INPUTS),
        ]
        with subprocess.Popen(
            script, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=box.server.env
        ) as plain:
            assert plain.stdout
            plain.stdout.readline()
            box.monitor.catch_up()
            pids, first = box.monitor.pids(), box.monitor.until()
            ours_s, plain_s = -cpu_s(pids), -cpu_s([plain.pid])
            for _ in range(seconds):
                plain.stdout.readline()
            plain_s = (plain_s + cpu_s([plain.pid])) / seconds
            plain.kill()
        box.monitor.catch_up()
        captures = box.monitor.until()["captures"] - first["captures"]
        ours_s = (ours_s + cpu_s(pids)) / captures
        print(f"CPU a second: gearwatch {1000 * ours_s:.1f} ms, plain script {1000 * plain_s:.0f} ms")
        print(f"ratio 1/{plain_s / ours_s:.1f}")
        print(
            f"{len(pids)} processes: {memory_mb(pids):.0f} MB summed RSS, {memory_mb(pids, 'Pss'):.0f} MB PSS"
        )
        report_losses(box.monitor)


@main.command()
@click.option("--seconds", default=600)
def loaded(seconds: int) -> None:
    with live_box("robust") as box, busy_cores():
        time.sleep(seconds)
        report_losses(box.monitor)


@main.command()
def console() -> None:
    with live_box("robust") as box, busy_cores():
        box.monitor.until(condition="OK", timeout_s=300)
        delays_s = []
        for _ in range(300):
            _drain(box.console, 0.03)
            start_s, answer = time.perf_counter(), b""
            os.write(box.console, b"status\r")
            while not answer.endswith(b"> "):
                answer += os.read(box.console, 4096)
            delays_s.append(time.perf_counter() - start_s)
        print(
            f"status: median {1000 * statistics.median(delays_s):.1f} ms, worst {1000 * max(delays_s):.1f} ms"
        )
        before_mb = memory_mb(box.monitor.pids())
        for _ in range(2500):
            os.write(box.console, os.urandom(4000))
            _drain(box.console, 0)
        _drain(box.console, 1)
        for _ in range(200):
            os.write(box.console, b"help\r")
            time.sleep(0.1)
        print(f"{before_mb:.1f} MB, and {memory_mb(box.monitor.pids()):.1f} after 10 MB of noise and a stall")
        report_losses(box.monitor)


def _drain(end: int, quiet_s: float) -> None:
    while select.select([end], [], [], quiet_s)[0]:
        os.read(end, 65_536)


if __name__ == "__main__":
    main()
