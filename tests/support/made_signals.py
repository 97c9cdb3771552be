"""Signals made from formulas, so that a test knows what an indicator must read."""

import numpy as np

from edge.capture import Capture, Wiring
from edge.diagnosis.evidence import OperatingPoint
from edge.features.indicators import Indicators
from edge.features.rotation import Rotation, nominal_rotation
from edge.machine import Bearing, Channel, DefectOrders, Machine

RATE_HZ = 12_800
OUTER, INNER = 3.58, 5.42


def machine(*, outer=OUTER, channels=None, **more):
    bearing = Bearing("main bearing", "main", orders=DefectOrders(inner=INNER, outer=outer))
    return Machine(channels or (Channel("radial", 0),), speed_shaft="main", bearings=(bearing,), **more)


def wiring_of(described, rate_hz=RATE_HZ, g_per_unit=1.0):
    count = len(described.channels)
    return Wiring(described, float(rate_hz), tuple(range(count)), (g_per_unit,) * count, (np.inf,) * count)


def noise(seed, seconds=1.0, rate_hz=RATE_HZ):
    return np.random.default_rng(seed).standard_normal(round(seconds * rate_hz))


def impacts(per_s, seconds=1.0, rate_hz=RATE_HZ, ring_hz=4000.0):
    """A resonance of amplitude 1, struck `per_s` times a second."""
    since_s = (np.arange(round(seconds * rate_hz)) / rate_hz) % (1 / per_s)
    return np.exp(-since_s / 0.001) * np.sin(2 * np.pi * ring_hz * since_s)


def captures_of(wiring, samples):
    samples, frames = np.atleast_2d(samples).astype(np.float32), round(wiring.rate_hz)
    return [
        Capture(wiring, start, np.ascontiguousarray(samples[:, start : start + frames]))
        for start in range(0, samples.shape[1], frames)
    ]


def exact_rotation(capture, turns):
    """From the shaft's true angle at every frame of the signal, and one past its end."""
    own = turns[capture.first_index : capture.first_index + capture.frames + 1]
    speed_hz = (own[-1] - own[0]) / capture.duration_s
    return Rotation(speed_hz, 0.0, np.arange(len(own), dtype=float), own, measured=True, continuous=True)


class Runner:
    """Feeds a baseline one second of noise after another, with an outer-race defect if asked."""

    def __init__(self, baseline, wiring):
        self.baseline, self.wiring, self.elapsed_s, self._seed = baseline, wiring, 0.0, 0

    def step(
        self,
        speed_hz=31.0,
        load=None,
        *,
        defect=0.0,
        gain=1.0,
        step_s=10.0,
        may_learn=True,
        usable=None,
        add=0,
    ):
        rows = []
        for _ in self.wiring.channels:
            self._seed += 1
            rows.append(gain * (noise(self._seed) + defect * impacts(OUTER * (speed_hz or 31.0)) + add))
        (capture,) = captures_of(self.wiring, rows)
        rotation = nominal_rotation(capture, speed_hz) if speed_hz else None
        readings = Indicators(self.wiring).update(capture, rotation, usable or [True] * len(rows))
        self.elapsed_s += step_s
        return self.baseline.judge(
            readings, OperatingPoint(speed_hz, load), step_s, self.elapsed_s, may_learn
        )

    def run(self, count, *arguments, **options):
        return [self.step(*arguments, **options) for _ in range(count)]


def worst(result):
    return max(result.evidence, key=lambda each: each.index)
