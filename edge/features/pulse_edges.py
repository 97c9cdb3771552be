"""The rising edges in a tachometer's signal, found with hysteresis and timed between frames."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Float32, Float64

# Either side of the middle, where an AC-coupled signal rests between its spikes.
_ARM, _FIRE = 0.35, 0.65
_STEP = 0.3
"""The share of the swing that an edge must climb between `_SHARP_S` or `_CRISP_S` before and after it."""
_SHARP_S, _CRISP_S = 75e-6, 5e-3
_LEVEL_BLOCKS = 16


@dataclass(frozen=True)
class Levels:
    low: float
    high: float

    @property
    def swing(self) -> float:
        return self.high - self.low

    def resembles(self, other: "Levels") -> bool:
        return max(abs(self.low - other.low), abs(self.high - other.high)) <= 0.2 * self.swing

    def covers(self, other: "Levels") -> bool:
        """AC coupling may add a spike as far below these levels as they are apart."""
        return other.high <= self.high + 0.2 * self.swing and other.low >= self.low - 1.5 * self.swing


def usual_levels(signal: Float32) -> Levels:
    """What most stretches reach, so that a few spikes of interference do not set the thresholds."""
    count = min(_LEVEL_BLOCKS, len(signal))
    blocks = signal[: len(signal) // count * count].reshape(count, -1)
    return Levels(float(np.median(blocks.min(axis=1))), float(np.median(blocks.max(axis=1))))


@dataclass(frozen=True, eq=False)
class Edges:
    frames: Float64
    """Counted from the first frame of the signal."""
    sharp: bool
    """Most rise faster than hum can."""
    crisp: bool
    """All rise faster than drift does."""
    armed: bool
    """The signal has been low since the last edge."""


def lead_in_frames(rate_hz: float) -> int:
    """How much of the signal before a capture `find_edges` looks at."""
    return math.ceil(_CRISP_S * rate_hz) + 3


def find_edges(signal: Float32, start: int, levels: Levels, armed: bool, rate_hz: float) -> Edges:
    """The edges after frame `start`."""
    threshold = levels.low + _FIRE * levels.swing
    high, low = signal[start:] > threshold, signal[start:] < levels.low + _ARM * levels.swing
    rises = np.flatnonzero(high[1:] > high[:-1])
    lows = np.flatnonzero(low[:-1] > low[1:])
    lows_before = np.concatenate(([-1 if armed else 0], lows.searchsorted(rises, "right")))
    at = rises[lows_before[1:] > lows_before[:-1]] + start
    before, after = signal[at], signal[at + 1]

    def risen_within(frames: int) -> NDArray[np.bool_]:
        top = np.maximum(after, signal.take(at + frames, mode="clip"))
        return top - signal.take(at - frames, mode="clip") > _STEP * levels.swing

    sharp = 2 * int(risen_within(max(2, round(_SHARP_S * rate_hz))).sum()) > len(at)
    # Shorter spans count too, because an AC-coupled pulse may have died away by the end of the longest.
    spans = (math.ceil(_CRISP_S * rate_hz / shorter) for shorter in (1, 4, 16))
    crisp = sharp or bool(np.any([risen_within(frames) for frames in spans], axis=0).all())
    frames = at.astype(np.float64) + (threshold - before) / (after - before)
    return Edges(frames, sharp, crisp, len(lows) > lows_before[-1])
