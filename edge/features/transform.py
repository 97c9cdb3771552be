"""One Fourier transform of a whole capture, from which levels, envelopes and averages are all cut."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Float32
from edge.capture import Capture

Complex64 = NDArray[np.complex64]

FADE_S = 0.002
"""Both ends fade over this time. The transform joins them, and a step there would look like an impact."""

_FAST_LENGTHS = sorted(2**a * 3**b * 5**c for a in range(1, 28) for b in range(7) for c in range(5))


def fast_length(least: float) -> int:
    return int(_FAST_LENGTHS[bisect_left(_FAST_LENGTHS, least)])


@dataclass(frozen=True, eq=False)
class Transform:
    """Fourier coefficients, a row per signal: a sine of amplitude 2 gives a coefficient of 1."""

    coefficients: Complex64
    period_s: float
    """The capture with its padding. Coefficient k lies at k / `period_s` Hz."""
    duration_s: float
    finite: NDArray[np.bool_]
    """Per channel: it held no NaN or infinity."""

    def index(self, frequency_hz: float) -> int:
        return min(round(frequency_hz * self.period_s), int(self.coefficients.shape[1]))


def forward(rows: Float32, length: int | None = None) -> Complex64:
    # With any other `norm`, NumPy 2 works in double precision and takes several times as long.
    return np.fft.rfft(rows, length, norm="forward").astype(np.complex64, copy=False)


def power(coefficients: Complex64) -> Float32:
    return np.square(np.abs(coefficients))


def hann_windowed(coefficients: Complex64) -> Complex64:
    """Coefficients 1 to n - 2 as a Hann window would have made them, with a sine's peak kept as it is."""
    return coefficients[:, 1:-1] - np.float32(0.5) * (coefficients[:, :-2] + coefficients[:, 2:])


def fade_in(length: int) -> Float32:
    sines: Float32 = np.sin(np.arange(0.5, length, dtype=np.float32) * np.float32(np.pi / 2 / max(length, 1)))
    return sines * sines


@lru_cache(maxsize=1)
def transform(capture: Capture) -> Transform:
    """Without the offset. A channel with NaN or infinity in it reads as silence."""
    frames, length = capture.frames, fast_length(capture.frames)
    padded = np.empty((len(capture.samples_g), length), np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        offsets = capture.samples_g.mean(axis=1, keepdims=True)
        np.subtract(capture.samples_g, offsets, out=padded[:, :frames])
    finite = np.isfinite(offsets[:, 0])
    padded[~finite] = 0
    padded[:, frames:] = 0
    fade = fade_in(min(round(FADE_S * capture.rate_hz), frames // 16))
    padded[:, : len(fade)] *= fade
    padded[:, frames - len(fade) : frames] *= fade[::-1]
    return Transform(forward(padded), length / capture.rate_hz, capture.duration_s, finite)
