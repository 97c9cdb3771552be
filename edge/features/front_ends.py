"""Front ends: from a capture's samples to the network's inputs, a row per input.

A model file stores its front end with all settings. What a stored front end computes never changes: new
behaviour is a new front end, or a new setting whose default is the old behaviour.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from edge.arrays import Float32, Float64
from edge.features.spectra import mean_power_spectrum
from edge.features.time_entropy import WINDOW, time_entropy_features, windows_of

_LEAST_POWER_G2 = 1e-30


class _FrontEnd(msgspec.Struct, frozen=True, tag_field="kind"):
    pass


class TimeEntropy(_FrontEnd, frozen=True, tag="time-entropy"):
    """A row per window: the eight features of each channel, side by side."""

    window: int = WINDOW

    @property
    def least_frames(self) -> int:
        return self.window

    def inputs(self, samples_g: Float32) -> Float32:
        return self.join([time_entropy_features(windows_of(row, self.window)) for row in samples_g])

    @staticmethod
    def join(channel_features: Sequence[Float64]) -> Float32:
        return np.concatenate(channel_features, axis=1, dtype=np.float32)


class Spectrum(_FrontEnd, frozen=True, tag="spectrum"):
    """A row per window: the first FFT magnitudes in dB, of the power summed over the channels."""

    window: int
    points: int = 2000

    @property
    def least_frames(self) -> int:
        return self.window

    def inputs(self, samples_g: Float32) -> Float32:
        power = sum(mean_power_spectrum(windows_of(row, self.window), self.window) for row in samples_g)
        return _decibels(np.asarray(power)[:, : self.points])


class SpectrumShape(_FrontEnd, frozen=True, tag="spectrum-shape"):
    """One row per capture: each channel's averaged spectrum in dB, less its own mean.

    Gain and DC offset drop out.
    """

    segment: int

    @property
    def least_frames(self) -> int:
        return 2 * self.segment

    def inputs(self, samples_g: Float32) -> Float32:
        levels_db = _decibels(mean_power_spectrum(samples_g, self.segment)[:, 1:])
        levels_db -= levels_db.mean(axis=1, keepdims=True)
        return levels_db.reshape(1, -1)


FrontEnd = TimeEntropy | Spectrum | SpectrumShape


def _decibels(power_g2: Float32) -> Float32:
    levels_db: Float32 = np.log10(np.maximum(power_g2, np.float32(_LEAST_POWER_G2)))
    levels_db *= 10
    return levels_db
