"""Overall acceleration and velocity, in the bands that limits for wind turbine gearboxes are quoted for."""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Float64
from edge.capture import Capture
from edge.features.transform import hann_windowed, power, transform

STANDARD_GRAVITY_M_S2 = 9.80665
LOWEST_HZ = 10.0
ACCELERATION_TOP_HZ = 2000.0
VELOCITY_TOP_HZ = 1000.0

_HANN_BANDWIDTH = 1.5


@dataclass(frozen=True, eq=False)
class OverallLevels:
    """RMS values, one per channel. A channel with NaN in it reads 0."""

    acceleration_m_s2: Float64
    velocity_mm_s: Float64


def overall_levels(capture: Capture) -> OverallLevels:
    whole = transform(capture)
    first = max(whole.index(LOWEST_HZ), 1)
    in_band = whole.coefficients[:, first : whole.index(ACCELERATION_TOP_HZ) + 1]
    acceleration_g2 = 2 * power(in_band).sum(axis=1, dtype=np.float64) * whole.period_s / whole.duration_s

    # Integration magnifies whatever leaks up from the tower's sway, so velocity needs a window.
    windowed = hann_windowed(whole.coefficients[:, first - 1 : whole.index(VELOCITY_TOP_HZ) + 2])
    radians_per_s = 2 * np.pi * (first + np.arange(windowed.shape[1])) / whole.period_s
    velocity_g2_s2 = 2 / _HANN_BANDWIDTH * (power(windowed) / radians_per_s**2).sum(axis=1)
    return OverallLevels(
        STANDARD_GRAVITY_M_S2 * np.sqrt(acceleration_g2),
        1000 * STANDARD_GRAVITY_M_S2 * np.sqrt(velocity_g2_s2),
    )
