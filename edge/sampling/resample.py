"""Samples at the rate that a model was trained for."""

import numpy as np

from edge.arrays import Float32
from edge.errors import InputError

RATE_TOLERANCE = 2e-4
"""Rates this close are one rate: crystals differ by as much, and audio headers round."""

_LEAST_RATIO = 0.98
"""An ADC's anti-alias filter has emptied the top of its band, so a slightly slower one loses nothing."""


def check_bandwidth(rate_hz: float, wanted_hz: float) -> None:
    if rate_hz < _LEAST_RATIO * wanted_hz:
        raise InputError(
            f"sampled at {rate_hz:g} Hz, it lacks the upper frequencies that the model learned at "
            f"{wanted_hz:g} Hz. Sample at that rate or above, or train a model at {rate_hz:g} Hz."
        )


def resample(samples: Float32, rate_hz: float, wanted_hz: float) -> Float32:
    """Convert `samples`, a row per channel, or refuse where their bandwidth is too low."""
    if abs(rate_hz / wanted_hz - 1) <= RATE_TOLERANCE:
        return samples
    check_bandwidth(rate_hz, wanted_hz)
    import soxr

    # The filter sees zeros beyond both ends, so a DC offset would ring there like an impact.
    offset = samples.mean(axis=1, keepdims=True)
    converted: Float32 = np.stack([soxr.resample(row, rate_hz, wanted_hz) for row in samples - offset])
    converted += offset
    return converted
