"""Order tracking: signals read at equal steps of a shaft's angle instead of equal steps of time."""

import math
from dataclasses import dataclass

import numpy as np

from edge.arrays import Float32
from edge.features.rotation import Rotation
from edge.features.transform import Transform, fade_in, fast_length
from edge.kernels.interpolation import interpolate

ROLL_OFF = 1.15
"""The low-pass filter is flat up to the highest order wanted, and closed at this multiple of it."""
_OVERSAMPLING = 3.0


@dataclass(frozen=True, eq=False)
class Turning:
    """How one shaft turned during a capture."""

    rotation: Rotation
    ratio: float
    """This shaft's speed over that of the speed shaft."""
    rate_hz: float
    frames: int

    @property
    def speed_hz(self) -> float:
        return self.rotation.speed_hz * self.ratio


def points_per_turn(top_order: float) -> int:
    return fast_length(2 * ROLL_OFF * top_order)


def track(signal: Transform, turning: Turning, top_order: float) -> tuple[int, Float32]:
    """`signal` up to `top_order` at `points_per_turn`, and the number of its first point."""
    points = points_per_turn(top_order)
    knots = turning.rotation.frames
    angles = turning.rotation.turns * (turning.ratio * points)
    first, end = map(math.ceil, np.interp((0, turning.frames), knots, angles))
    smooth = _low_passed(signal, top_order * turning.speed_hz)
    per_frame = smooth.shape[1] / (signal.period_s * turning.rate_hz)
    positions = np.interp(np.arange(first, end, dtype=np.float64), angles, knots * per_frame)
    return first, interpolate(smooth, positions)


def _low_passed(signal: Transform, top_hz: float) -> Float32:
    flat, end = signal.index(top_hz), signal.index(ROLL_OFF * top_hz)
    length = fast_length(max(_OVERSAMPLING * end, 8))
    kept = np.zeros((len(signal.coefficients), length // 2 + 1), np.complex64)
    # Not left to `norm`, for the reason given in `forward`.
    np.multiply(signal.coefficients[:, :end], np.float32(length), out=kept[:, :end])
    kept[:, flat:end] *= fade_in(end - flat)[::-1]
    return np.ascontiguousarray(np.fft.irfft(kept, length), np.float32)
