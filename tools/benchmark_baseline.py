"""CPU time and memory of levels, indicators and baseline for a capture of 4 channels at 96 kHz.

python tools/benchmark_baseline.py ../shared/data/phm-spur/machine.toml

Beside it runs a plain SciPy script with only the heavy steps: Welch, Hilbert envelopes, linear resampling.
"""

import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from scipy import signal
from timing import best_cpu_s

from edge.arrays import Float32
from edge.capture import Capture, Wiring
from edge.diagnosis.baseline.baseline import BENCH, Baseline
from edge.diagnosis.evidence import OperatingPoint
from edge.features.envelope import bands_hz
from edge.features.indicators import Indicators
from edge.features.levels import overall_levels
from edge.features.rotation import Rotation
from edge.machine import Machine, plain_machine, read_machine

RATE_HZ, CHANNELS = 96_000, 4
ROUND = 12
"""Captures that are timed together, so that the slow shafts' readings are in each figure."""


def product(machine: Machine, samples_g: Float32, speed_hz: float) -> Callable[[], None]:
    wiring = Wiring(machine, RATE_HZ, tuple(range(CHANNELS)), (1.0,) * CHANNELS, (50.0,) * CHANNELS)
    indicators, baseline, seconds = Indicators(wiring), Baseline(wiring, BENCH), count()
    frames = np.linspace(0, RATE_HZ, 400)

    def run() -> None:
        for _, second in zip(range(ROUND), seconds, strict=False):
            capture = Capture(wiring, second * RATE_HZ, samples_g)
            turns = (second + frames / RATE_HZ) * speed_hz
            overall_levels(capture)
            readings = indicators.update(
                capture, Rotation(speed_hz, 0, frames, turns, True, True), [True] * 4
            )
            baseline.judge(readings, OperatingPoint(speed_hz), 1.0, second, may_learn=True)

    return run


def plain(machine: Machine, samples_g: Float32, speed_hz: float) -> None:
    signal.welch(samples_g, nperseg=512)
    for band_hz in bands_hz(RATE_HZ):
        sections = signal.butter(4, band_hz, "bandpass", fs=RATE_HZ, output="sos")
        np.fft.rfft(np.abs(signal.hilbert(signal.sosfilt(sections, samples_g))))
    for ratio in machine.shaft_ratios().values():
        turns = int(speed_hz * ratio)
        places = np.arange(turns * 1024) * RATE_HZ / (1024 * speed_hz * ratio)
        for row in samples_g:
            np.interp(places, np.arange(RATE_HZ), row).reshape(turns, -1).mean(axis=0)


def main() -> None:
    machine = read_machine(Path(sys.argv[1]))
    machine = replace(machine, channels=plain_machine(CHANNELS).channels, tachometer=None)
    samples_g = np.random.default_rng(0).standard_normal((CHANNELS, RATE_HZ), np.float32)
    for speed_hz in (30.0, 50.0):
        tracemalloc.start()
        run = product(machine, samples_g, speed_hz)
        tracemalloc.reset_peak()
        for _ in range(6):
            run()
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        ours_s, plain_s = best_cpu_s(run, partial(plain, machine, samples_g, speed_hz))
        ours_ms, plain_ms = 1000 * ours_s / ROUND, 1000 * plain_s
        print(f"{speed_hz:g} Hz: {ours_ms:.1f} ms, {peak_mb:.1f} MB; SciPy {plain_ms:.0f} ms")


if __name__ == "__main__":
    main()
