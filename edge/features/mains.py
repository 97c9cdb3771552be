"""The lines that mains interference puts in a spectrum."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edge.arrays import Float32

MAINS_HZ = (50.0, 60.0)
TOLERANCE = 0.006
"""How far a grid strays from its frequency in normal running, with some margin."""

_HARMONICS = 20
_SHORTEST_S = 0.4


@dataclass(frozen=True)
class Lines:
    power: float
    """Of all harmonics together."""
    strongest_hz: float
    """The strongest of the first three."""


def find_lines(samples: Float32, rate_hz: float) -> Lines | None:
    """The stronger family of mains harmonics. A gear mesh that falls on one high harmonic is no family."""
    if len(samples) < _SHORTEST_S * rate_hz or rate_hz < 8 * max(MAINS_HZ):
        return None
    size = 1 << (len(samples) - 1).bit_length()
    spectrum = np.fft.rfft(samples * _window(len(samples)), size, norm="ortho")
    power = 2 * (spectrum.real**2 + spectrum.imag**2)
    bin_hz, lobe = rate_hz / size, round(2 * size / len(samples))
    around = np.arange(-lobe, lobe + 1)
    found = []
    for mains_hz in MAINS_HZ:
        harmonics = np.arange(1, min(_HARMONICS, int(0.45 * rate_hz / mains_hz)) + 1)
        bins = np.rint(harmonics[:3, None] * mains_hz / bin_hz).astype(np.intp) + around
        low = power[bins].sum(axis=1)
        best = int(low.argmax())
        if not low[best]:
            continue
        strongest_hz = float((power[bins[best]] * bins[best]).sum() / low[best]) * bin_hz
        fundamental_hz = strongest_hz / (best + 1)
        if abs(fundamental_hz / mains_hz - 1) <= TOLERANCE:
            bins = np.rint(harmonics[:, None] * fundamental_hz / bin_hz).astype(np.intp) + around
            total = float(power[bins].sum())
            # A lone line at twice the frequency is a tone, such as a calibration shaker's 100 Hz.
            if total < 4 * low.sum() and (best == 0 or low[best] < 0.99 * total):
                found.append(Lines(total, strongest_hz))
    return max(found, key=lambda lines: lines.power, default=None)


@lru_cache(maxsize=4)
def _window(frames: int) -> Float32:
    window = np.hanning(frames)
    return np.asarray(window / np.sqrt(np.square(window).sum()), np.float32)
