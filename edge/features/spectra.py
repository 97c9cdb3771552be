"""Averaged power spectra."""

import numpy as np
from numpy.typing import ArrayLike

from edge.arrays import Float32


def mean_power_spectrum(samples: ArrayLike, segment: int = 1024) -> Float32:
    """Welch's spectrum along the last axis, scaled so that the bins sum to the signal's variance."""
    x = np.asarray(samples, np.float32)
    segments = np.lib.stride_tricks.sliding_window_view(x, segment, axis=-1)[..., :: segment // 2, :]
    window = np.hanning(segment + 1)[:-1].astype(np.float32)
    lines = np.fft.rfft((segments - segments.mean(-1, keepdims=True)) * window)
    power: Float32 = (lines.real**2 + lines.imag**2).mean(-2).astype(np.float32)
    power *= 2 / (0.375 * segment**2)
    power[..., [0, -1]] /= 2
    return power
