"""The motor: how far the input shaft has turned at each frame."""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Float32, Float64
from training.simulator.gearbox import RATED_HZ, SHAFT_RATIOS

# Speed control hunts over seconds. No two of these share a period, so the wander never repeats.
_WANDER_HZ = np.array([0.0731, 0.1913, 0.4339])
_WANDER_SHARES = np.array([0.45, 0.35, 0.2])
_KNOT_FRAMES = 128


@dataclass(frozen=True, eq=False)
class Motion:
    """One piece of running."""

    turns: Float64
    """Of the input shaft, at each frame and at the one after the last."""
    pace: Float32
    """Speed as a share of the rated speed, at each frame."""
    angles: dict[str, Float32]
    """Of each shaft at each frame, from 0 to 1."""

    def pace_at(self, frames: Float64) -> Float32:
        return self.pace[np.minimum(frames.astype(np.intp), len(self.pace) - 1)]


class Drive:
    def __init__(self, rate_hz: float, speed_hz: float, chance: np.random.Generator) -> None:
        self.speed_hz = speed_hz
        self._rate_hz = rate_hz
        self._frame = 0
        self._turns = chance.uniform(0, 1000)
        self._wander_phases = chance.uniform(0, 2 * np.pi, len(_WANDER_HZ))

    def advance(self, frames: int, target_hz: float, ramp_hz_per_s: float, wander: float) -> Motion:
        speeds_hz = self._ramp(frames, target_hz, ramp_hz_per_s) * self._wandering(frames, wander)
        turns = np.zeros(frames + 1)
        np.cumsum(speeds_hz / self._rate_hz, out=turns[1:])
        turns += self._turns
        self._turns = float(turns[-1])
        self._frame += frames
        angles = {shaft: _fraction(turns[:-1] * ratio) for shaft, ratio in SHAFT_RATIOS.items()}
        return Motion(turns, (speeds_hz / RATED_HZ).astype(np.float32), angles)

    def _ramp(self, frames: int, target_hz: float, ramp_hz_per_s: float) -> Float64 | float:
        if self.speed_hz == target_hz:
            return target_hz
        reach_hz = np.arange(1, frames + 1) * (ramp_hz_per_s / self._rate_hz)
        speeds_hz: Float64 = np.clip(target_hz, self.speed_hz - reach_hz, self.speed_hz + reach_hz)
        self.speed_hz = float(speeds_hz[-1])
        return speeds_hz

    def _wandering(self, frames: int, wander: float) -> Float64:
        start = self._frame % _KNOT_FRAMES
        knots = self._frame - start + np.arange(0, start + frames + _KNOT_FRAMES, _KNOT_FRAMES)
        phases = 2 * np.pi * _WANDER_HZ * (knots[:, None] / self._rate_hz) + self._wander_phases
        factors = 1 + wander * (np.sin(phases) * _WANDER_SHARES).sum(axis=1)
        lines: Float64 = factors[:-1, None] + np.diff(factors)[:, None] * np.arange(0, 1, 1 / _KNOT_FRAMES)
        return lines.ravel()[start : start + frames]


def _fraction(turns: Float64) -> Float32:
    return (turns - np.floor(turns)).astype(np.float32)
