"""Averaged power spectra."""

import numpy as np
from numpy.typing import ArrayLike

from edge.arrays import Float32
from edge.errors import InputError
from edge.features.samples import kernel_rows, real_array
from edge.kernels import dsp


def mean_power_spectrum(samples: ArrayLike, segment: int = 1024) -> Float32:
    """Welch's spectrum along the last axis, scaled so that the bins sum to the signal's variance.

    Segments overlap by half, lose their own mean and get a periodic Hann window. `segment` is a power of two
    from 64, and there are `segment // 2 + 1` bins, from 0 Hz to half the sample rate.
    """
    signals = real_array(samples)
    if not signals.ndim or not 0 < segment <= signals.shape[-1]:
        raise InputError(
            f"samples of shape {signals.shape} hold no segment of {segment}. Use a longer signal."
        )
    rows = signals.reshape(-1, signals.shape[-1])
    if rows.dtype != np.float32:
        # Taking one sample from all keeps a DC offset from using up the digits of a float32.
        with np.errstate(invalid="ignore", over="ignore"):
            rows = np.subtract(rows, rows[:, :1], out=np.empty(rows.shape, np.float32), dtype=np.float64)
    power = np.empty((len(rows), segment // 2 + 1), np.float32)
    dsp.mean_power(kernel_rows(rows), segment, power)
    return power.reshape(*signals.shape[:-1], power.shape[1])
