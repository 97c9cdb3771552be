"""What the network, the baseline and the limits each tell the alarm state about one capture."""

import math
from dataclasses import dataclass
from enum import IntEnum


class Level(IntEnum):
    OK = 0
    WARNING = 1
    ALARM = 2


@dataclass(frozen=True)
class OperatingPoint:
    speed_hz: float | None = None
    load: float | str | None = None
    """A number, or a name such as `high`."""


@dataclass(frozen=True)
class Evidence:
    """One judgement of one thing. Where there is no judgement there is no evidence, not an OK one."""

    key: str
    """Names the thing judged, the same on every capture: `network/crack`, `baseline/radial/main bearing`."""
    index: float
    """The health index: 0 is like new, `WARNING_INDEX` warns and 1 alarms."""
    reason: str = ""
    """In plain words with numbers. Needed from `CLEAR_INDEX` up."""
    fault: str = ""
    """The fault flag that this raises, if it names a fault."""
    gross: bool = False
    """So far past a limit that the alarm does not wait for the usual persistence."""
    captures: int = 1
    """How many it was gathered over. A slow shaft needs several for its turns."""

    def __post_init__(self) -> None:
        # NaN compares as sound, and neither it nor infinity can be stored as JSON.
        if not math.isfinite(self.index):
            object.__setattr__(self, "index", WARNING_INDEX)

    @property
    def level(self) -> Level:
        return level_of(self.index)


WARNING_INDEX = 0.5
CLEAR_INDEX = 0.4
"""A warning clears only below this, so that an index near `WARNING_INDEX` does not flicker."""


def level_of(index: float) -> Level:
    return Level.ALARM if index >= 1 else Level.WARNING if index >= WARNING_INDEX else Level.OK
