"""Front ends: from a capture's samples to the network's inputs, a row per input.

A model file stores its front end with all settings. What a stored front end computes never changes: new
behaviour is a new front end, or a new setting whose default is the old behaviour.
"""

from collections.abc import Sequence
from functools import cache

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.arrays import Float32, Float64
from edge.features.spectra import mean_power_spectrum
from edge.features.time_entropy import WINDOW, time_entropy_features, windows_of

USABLE_BAND = 7 / 8
"""Of half the sample rate. What lies above is the anti-alias filter's, and differs between recorders."""

_LEAST_POWER_G2 = 1e-30
_FLOOR_POOL = 16
_RIPPLE_REACH = 48
_PULSE_BANDS = 16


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
    bins: int | None = None
    """How many, from the first above 0 Hz. None: all."""

    @property
    def least_frames(self) -> int:
        return 2 * self.segment

    def inputs(self, samples_g: Float32) -> Float32:
        return _shape_db(samples_g, self.segment, self.bins or self.segment // 2, 1).reshape(1, -1)


class Pulses(_FrontEnd, frozen=True, tag="pulses"):
    """One row per capture: how unevenly the power of each band of each channel comes in time.

    Gain and DC offset drop out, and so does most of what a new mounting does to the spectrum.
    """

    frame: int = 64

    @property
    def least_frames(self) -> int:
        return 9 * self.frame

    def inputs(self, samples_g: Float32) -> Float32:
        return np.concatenate([_pulses(row, self.frame) for row in samples_g])[np.newaxis]


class ThreeViews(_FrontEnd, frozen=True, tag="three-views"):
    """One row per capture: for each channel its ripple, floor and pulses. Gain and DC offset drop out.

    Ripple is the spectrum with its broad slopes, which follow load, and its narrow tones, which follow speed,
    smoothed away: what stays are the housing's resonances. Floor is the level between the tones.
    """

    segment: int
    """Sets the resolution: ripple and floor have a point every `rate / segment` Hz."""

    @property
    def least_frames(self) -> int:
        return _FLOOR_POOL * self.segment

    @property
    def widths(self) -> tuple[int, int, int]:
        """Of one channel's ripple, floor and pulses."""
        points = int(self.segment // 2 * USABLE_BAND)
        return points, points, 4 * int(_PULSE_BANDS * USABLE_BAND)

    def inputs(self, samples_g: Float32) -> Float32:
        points = self.widths[0]
        fine_db = _shape_db(samples_g, 2 * self.segment, points, 2)
        floor_db = _shape_db(samples_g, _FLOOR_POOL * self.segment, points, _FLOOR_POOL)
        pulses = Pulses(max(self.segment // 8, Pulses().frame)).inputs(samples_g).reshape(len(samples_g), -1)
        return np.concatenate((_ripple_db(fine_db), floor_db, pulses), axis=1).reshape(1, -1)


FrontEnd = TimeEntropy | Spectrum | SpectrumShape | Pulses | ThreeViews


def _shape_db(samples_g: Float32, segment: int, points: int, pool: int) -> Float32:
    """Averaging `pool` bins in dB, and not in power, keeps a tone from lifting its neighbourhood."""
    levels_db = _decibels(mean_power_spectrum(samples_g, segment)[:, 1 : 1 + points * pool])
    shape_db: Float32 = np.einsum("cpb->cp", levels_db.reshape(-1, points, pool)) / np.float32(pool)
    shape_db -= shape_db.mean(axis=1, keepdims=True)
    return shape_db


def _ripple_db(shape_db: Float32) -> Float32:
    padded = np.pad(shape_db, ((0, 0), (_RIPPLE_REACH, _RIPPLE_REACH)), "symmetric")
    return np.stack([np.convolve(row, _ripple_filter(), "valid") for row in padded])


@cache
def _ripple_filter() -> Float32:
    narrow, broad = np.exp(-0.5 * np.square(np.arange(-_RIPPLE_REACH, _RIPPLE_REACH + 1) / [[1.3], [12.0]]))
    taps: Float32 = (narrow / narrow.sum() - broad / broad.sum()).astype(np.float32)
    return taps


def _pulses(samples_g: Float32, frame: int) -> Float32:
    """Per band: the mean amplitude, and the variance of the power over 1, 4 and 16 frames, as logarithms."""
    frames = sliding_window_view(samples_g, frame)[:: frame // 2]
    power = _banding(frame) @ mean_power_spectrum(frames, frame).T
    power /= power.mean(axis=1, keepdims=True) + np.float32(_LEAST_POWER_G2)
    measures = [np.sqrt(power).mean(axis=1)]
    for _ in range(3):
        measures.append(power.var(axis=1))
        whole = power[:, : power.shape[1] // 4 * 4]
        power = (whole[:, 0::4] + whole[:, 1::4] + whole[:, 2::4] + whole[:, 3::4]) / np.float32(4)
    pulses: Float32 = np.log(np.concatenate(measures) + np.float32(1e-6))
    return pulses


@cache
def _banding(frame: int) -> Float32:
    """The matrix that sums a frame's bins into bands."""
    bands = (np.arange(frame // 2 + 1) - 1) // (frame // 2 // _PULSE_BANDS)
    banding: Float32 = np.equal.outer(np.arange(int(_PULSE_BANDS * USABLE_BAND)), bands).astype(np.float32)
    return banding


def _decibels(power_g2: Float32) -> Float32:
    levels_db: Float32 = np.log10(np.maximum(power_g2, np.float32(_LEAST_POWER_G2)))
    levels_db *= 10
    return levels_db
