"""Bins of speed and load.

A bin is centred where the machine was first seen outside every other bin. A fixed grid would put the usual
speed of some machines on an edge.
"""

import math

import msgspec

from edge.diagnosis.evidence import OperatingPoint

SPEED_REACH = 0.04
LOAD_REACH = 0.15
"""Of the highest load so far, since a load's unit is not known."""
_NEIGHBOUR_REACH = 0.25


class Bin(msgspec.Struct, frozen=True):
    speed_hz: float | None
    load: float | str | None
    load_reach: float = 0.0

    def distance(self, point: OperatingPoint) -> float:
        """Up to 1 where the bin reaches the point."""
        if isinstance(self.load, float) and isinstance(point.load, float) and self.load_reach:
            load = abs(point.load - self.load) / self.load_reach
        else:
            load = 0.0 if self.load == point.load else math.inf
        return max(self._speed_offset(point) / SPEED_REACH, load)

    def is_neighbour(self, point: OperatingPoint) -> bool:
        return self._speed_offset(point) <= _NEIGHBOUR_REACH

    def _speed_offset(self, point: OperatingPoint) -> float:
        if self.speed_hz and point.speed_hz:
            return abs(math.log(point.speed_hz / self.speed_hz))
        return 0.0 if self.speed_hz == point.speed_hz else math.inf

    def __str__(self) -> str:
        speed = "unknown speed" if self.speed_hz is None else f"{self.speed_hz:.3g} Hz"
        if self.load is None:
            return speed
        return f"{speed}, load {self.load if isinstance(self.load, str) else format(self.load, '.4g')}"


def tidy(point: OperatingPoint) -> OperatingPoint:
    """With plain floats, and None for what is no number."""
    speed_hz, load = point.speed_hz, point.load
    if load is not None and not isinstance(load, str):
        load = float(load) if math.isfinite(load) else None
    return OperatingPoint(float(speed_hz) if speed_hz and 0 < speed_hz < math.inf else None, load)
