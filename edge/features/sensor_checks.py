"""Whether each channel of a capture shows the gearbox, or a fault of the sensor, cable or ADC."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from edge.arrays import Float32
from edge.capture import Capture
from edge.features import mains
from edge.features.speed import SpeedTracker

FLAT_FRAMES = 1024
HEAVY_CLIPPING = 0.01
"""The share of samples at a rail from which a channel is of no use."""

# Hum or drift below this level is part of any sensor's floor, and dominates only at standstill.
_FLOOR_G = 0.02
# A signal this small may be a few steps of a coarse ADC, where equal samples mean nothing.
_FEW_STEPS_G = 0.1
_NEAR_RANGE = 0.99
_RAIL_WIDTH, _FEWEST_ON_RAIL = 0.002, 6
_OFFSET_STRIDE = 1009
_SCREEN_RATE_HZ, _SCREEN_SHARE = 500, 0.11
"""Hum or drift that dominates leaves at least this share of the power in means taken at this rate."""
_HUM_RATE_HZ = 2000
_DRIFT_RATE_HZ, _DRIFT_SHARE = 10, 0.5
"""Means at this rate keep what is below 4 Hz, where a gearbox makes next to no acceleration."""
_HUM_SHARE, _HUM_ALONE_SHARE = 0.7, 0.995


class Problem(Enum):
    NOT_FINITE = "samples are NaN or infinite"
    FLAT = "the signal is flat or stuck"
    PARTLY_FLAT = "the signal is flat or stuck for part of the capture"
    CLIPPED = "the signal is heavily clipped"
    SLIGHTLY_CLIPPED = "a few peaks are clipped"
    HUM = "mains hum drowns the signal"
    DRIFT = "low-frequency drift drowns the signal"

    @property
    def text(self) -> str:
        return self.value


@dataclass(frozen=True)
class ChannelCheck:
    name: str
    rms_g: float
    """About `offset_g`, as is `peak_g`. All three are 0 where samples are not finite."""
    peak_g: float
    offset_g: float
    problems: tuple[Problem, ...] = ()
    clipped_share: float = 0.0

    @property
    def usable(self) -> bool:
        return all(problem is Problem.SLIGHTLY_CLIPPED for problem in self.problems)

    @property
    def clipped(self) -> bool:
        return self.clipped_share > 0


def check_channels(capture: Capture, speed_hz: float | None = None) -> tuple[ChannelCheck, ...]:
    """The speed tells a shaft at mains frequency from hum. Without it, the capture's tachometer is asked."""
    with np.errstate(invalid="ignore", over="ignore"):
        return tuple(_check(capture, row, speed_hz) for row in range(len(capture.samples_g)))


def _check(capture: Capture, row: int, speed_hz: float | None) -> ChannelCheck:
    name, range_g, samples = capture.wiring.channels[row], capture.wiring.range_g[row], capture.samples_g[row]
    lowest, highest = float(samples.min()), float(samples.max())
    if lowest == highest and math.isfinite(lowest):
        return ChannelCheck(name, 0.0, 0.0, lowest, (Problem.FLAT,))
    # Single precision is enough once a rough offset is out of the sums.
    probes = samples[::_OFFSET_STRIDE]
    offset_g = float(probes.sum()) / len(probes)
    centred = samples - np.float32(offset_g)
    remainder_g = float(np.einsum("i->", centred)) / len(samples)
    power = float(np.einsum("i,i", centred, centred)) / len(samples) - remainder_g**2
    if not math.isfinite(power):
        return ChannelCheck(name, 0.0, 0.0, 0.0, (Problem.NOT_FINITE,))
    offset_g += remainder_g
    rms_g, peak_g = math.sqrt(max(power, 0.0)), max(highest - offset_g, offset_g - lowest)
    if abs(offset_g) >= _NEAR_RANGE * range_g:
        # An open or shorted IEPE input rests at a rail. That is no overload.
        return ChannelCheck(name, rms_g, peak_g, offset_g, (Problem.FLAT,))

    problems = []
    few_steps = highest - lowest < _FEW_STEPS_G and _has_few_steps(samples, lowest, highest)
    flat = not few_steps and _has_flat_stretch(samples)
    if flat:
        problems.append(Problem.PARTLY_FLAT)
    share = 0.0 if few_steps else _clipped_share(samples, lowest, highest, range_g, flat)
    if share:
        problems.append(Problem.CLIPPED if share >= HEAVY_CLIPPING else Problem.SLIGHTLY_CLIPPED)
    if rms_g > _FLOOR_G and _slow_power(centred, capture.rate_hz, _SCREEN_RATE_HZ) > _SCREEN_SHARE * power:
        if _slow_power(centred, capture.rate_hz, _DRIFT_RATE_HZ) > _DRIFT_SHARE * power:
            problems.append(Problem.DRIFT)
        elif _hums(capture, centred, power, speed_hz):
            problems.append(Problem.HUM)
    return ChannelCheck(name, rms_g, peak_g, offset_g, tuple(problems), share)


def _has_few_steps(samples: Float32, lowest: float, highest: float) -> bool:
    """Noise that toggles the last bit of the ADC, as a live sensor's does at standstill."""
    steps = np.abs(np.diff(samples))
    steps = steps[steps > 0]
    return len(steps) >= 8 and highest - lowest < 4.5 * float(steps.min())


def _has_flat_stretch(samples: Float32) -> bool:
    # A flat stretch anywhere covers eight of these probes, so most signals need no closer look.
    probes = samples[:: FLAT_FRAMES // 8]
    if b"\1" * 7 not in (probes[1:] == probes[:-1]).tobytes():
        return False
    changes = np.flatnonzero(samples[1:] != samples[:-1])
    return bool(np.diff(changes, prepend=-1, append=len(samples) - 1).max() >= FLAT_FRAMES)


def _clipped_share(samples: Float32, lowest: float, highest: float, range_g: float, flat: bool) -> float:
    clipped = 0
    width = _RAIL_WIDTH * (highest - lowest) / 2
    for sign, extreme, beyond in ((1, highest, np.greater_equal), (-1, lowest, np.less_equal)):
        if sign * extreme >= _NEAR_RANGE * range_g:
            clipped += int(np.count_nonzero(beyond(samples, sign * _NEAR_RANGE * range_g)))
        elif not flat and np.count_nonzero(beyond(samples, extreme - sign * width)) >= _FEWEST_ON_RAIL:
            clipped += _count_on_rail(sign * samples, sign * extreme, width)
    return clipped / len(samples)


def _count_on_rail(samples: Float32, highest: float, width: float) -> int:
    """Samples piled up at the top. The crest of a tone holds at most 2.4 times as many as the level below."""
    on_top = samples >= highest - width
    count = int(np.count_nonzero(on_top))
    next_level = np.where(on_top, -np.inf, samples).max()
    below = np.count_nonzero(samples >= next_level - 3 * width) - count
    held = np.count_nonzero(on_top[1:] & on_top[:-1]) >= 3
    # Sharp peaks touch a rail for one sample each. So does a tone of a few samples a period, but often.
    touched = _FEWEST_ON_RAIL <= np.count_nonzero(samples == highest) < len(samples) / 10
    return count if (held or touched) and count > 4 * below else 0


def _slowed(samples: Float32, rate_hz: float, slow_rate_hz: float) -> tuple[Float32, float]:
    """The means of blocks, and their exact rate."""
    frames = max(int(rate_hz / slow_rate_hz), 1)
    blocks = samples[: len(samples) // frames * frames].reshape(-1, frames)
    return np.einsum("ij->i", blocks) / np.float32(frames), rate_hz / frames


def _slow_power(samples: Float32, rate_hz: float, slow_rate_hz: float) -> float:
    means, _ = _slowed(samples, rate_hz, slow_rate_hz)
    if len(means) < 3:
        return 0.0
    means -= means.sum() / len(means)
    return float(np.einsum("i,i", means, means)) / len(means)


def _hums(capture: Capture, centred: Float32, power: float, speed_hz: float | None) -> bool:
    lines = mains.find_lines(*_slowed(centred, capture.rate_hz, _HUM_RATE_HZ), _HUM_SHARE * power)
    if lines is None:
        return False
    # With nothing else to be heard there is no gearbox on this channel, whatever its speed.
    if lines.power > _HUM_ALONE_SHARE * power or power - lines.power < _FLOOR_G**2:
        return True
    machine = capture.wiring.machine
    if speed_hz is None and machine.tachometer:
        rotation = SpeedTracker(machine.tachometer.pulses_per_rev).update(capture)
        speed_hz = rotation.speed_hz if rotation else None
    if not speed_hz:
        return True
    orders = (lines.strongest_hz / (speed_hz * ratio) for ratio in machine.shaft_ratios().values() or [1.0])
    return not any(abs(order / n - 1) < 0.01 for order in orders for n in range(1, 7))
