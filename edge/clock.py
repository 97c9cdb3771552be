"""Time on a box whose clock may start in 1970, or jump."""

import time

from edge.status import Moment

EARLIEST_TIME_S = 1_735_689_600
"""The start of 2025. A clock before that has not been set."""

_JUMP_S = 5.0


class Clock:
    def __init__(self, elapsed_s: float) -> None:
        self.started_elapsed_s = elapsed_s
        self._started_s = time.monotonic()
        self._sampled_s = 0.0
        self._offset_s = time.time() - self._started_s

    def now(self, sampled_s: float = 0.0) -> Moment:
        """`sampled_s` is the signal taken since the last call, which a fast source gives ahead of time."""
        self._sampled_s += sampled_s
        elapsed_s = self.started_elapsed_s + max(time.monotonic() - self._started_s, self._sampled_s)
        time_s = time.time()
        return Moment(elapsed_s, time_s if time_s >= EARLIEST_TIME_S else None)

    def jump_s(self) -> float:
        """How far the clock has been moved since the last call; 0 for a mere correction."""
        before_s, self._offset_s = self._offset_s, time.time() - time.monotonic()
        return self._offset_s - before_s if abs(self._offset_s - before_s) >= _JUMP_S else 0.0
