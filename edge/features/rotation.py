"""How the speed shaft turned during a capture."""

from dataclasses import dataclass

import numpy as np

from edge.arrays import Float64
from edge.capture import Capture


@dataclass(frozen=True, eq=False)
class Rotation:
    """The angle of `speed_shaft` as knots to interpolate between. They span the whole capture."""

    speed_hz: float
    change: float
    """Highest less lowest speed within the capture, as a share of `speed_hz`."""
    frames: Float64
    """Positions of the knots, counted from the capture's first frame."""
    turns: Float64
    measured: bool
    """From a tachometer. Otherwise the speed is a nominal one, which may be off by a few percent."""
    continuous: bool = False
    """`turns` goes on from the capture before with no pulse in doubt, so averages can span both."""


def nominal_rotation(capture: Capture, speed_hz: float, change: float = 0.0) -> Rotation:
    frames = np.array([0.0, capture.frames])
    turns = (capture.first_index + frames) * speed_hz / capture.rate_hz
    return Rotation(speed_hz, change, frames, turns, measured=False)
