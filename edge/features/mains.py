"""The lines that mains interference puts in a spectrum."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edge.arrays import Float32, Indices

MAINS_HZ = (50.0, 60.0)
TOLERANCE = 0.006
"""How far a grid strays from its frequency in normal running, with some margin."""

_LOW_SHARE = 0.25
"""Held by the first three harmonics, so that a gear mesh that falls on a high one is no hum."""
_SHORTEST_S = 0.4


@dataclass(frozen=True)
class Lines:
    power: float
    """Of all harmonics together."""
    strongest_hz: float
    """The strongest of the first three."""


def find_lines(means: Float32, rate_hz: float, least_power: float) -> Lines | None:
    """A family of mains harmonics with at least that power, in the means of short blocks of a signal."""
    if len(means) < _SHORTEST_S * rate_hz or rate_hz < 8 * max(MAINS_HZ):
        return None
    size = 1 << (len(means) - 1).bit_length()
    spectrum = np.fft.rfft(means * _window(len(means)), size, norm="ortho")
    power = np.square(np.abs(spectrum)) * _weights(size)
    bin_hz, lobe = rate_hz / size, round(2 * size / len(means))
    if power[: round(3 * max(MAINS_HZ) / bin_hz) + lobe + 1].sum() < _LOW_SHARE * least_power:
        return None
    families = (_family(power, bin_hz, lobe, mains_hz, least_power) for mains_hz in MAINS_HZ)
    return next(filter(None, families), None)


def _family(power: Float32, bin_hz: float, lobe: int, mains_hz: float, least_power: float) -> Lines | None:
    def bins_at(fundamental_hz: float, count: int) -> Indices:
        centres = np.rint(np.arange(1, count + 1) * (fundamental_hz / bin_hz)).astype(np.intp)
        return np.asarray(centres[:, None] + np.arange(-lobe, lobe + 1), np.intp)

    bins = bins_at(mains_hz, 3)
    low = power[bins].sum(axis=1)
    if low.sum() <= _LOW_SHARE * least_power:
        return None
    best = int(low.argmax())
    strongest_hz = float((power[bins[best]] * bins[best]).sum() / low[best]) * bin_hz
    fundamental_hz = strongest_hz / (best + 1)
    if abs(fundamental_hz / mains_hz - 1) > TOLERANCE:
        return None
    total = float(power[bins_at(fundamental_hz, int(0.9 * len(power) * bin_hz / mains_hz))].sum())
    # A lone line at twice the frequency is a tone, such as a calibration shaker's 100 Hz.
    if total < least_power or (best and low[best] > 0.99 * total):
        return None
    return Lines(total, strongest_hz)


@lru_cache(maxsize=4)
def _weights(size: int) -> Float32:
    """For a one-sided spectrum, and for what taking means has cost the higher frequencies."""
    return np.asarray(2 / np.sinc(np.fft.rfftfreq(size)) ** 2, np.float32)


@lru_cache(maxsize=4)
def _window(frames: int) -> Float32:
    window = np.hanning(frames)
    return np.asarray(window / np.sqrt(np.square(window).sum()), np.float32)
