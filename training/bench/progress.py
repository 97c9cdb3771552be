"""How far a run has come, and how long the rest will take."""

import time
from collections.abc import Sequence

from training.bench.schedule import duration_text


class Countdown:
    """The plan's estimate of what is left, scaled by how the run has kept to it so far."""

    def __init__(self, estimates_s: Sequence[float], done_before: int = 0) -> None:
        self._estimates_s = estimates_s
        self._done_before, self._done = done_before, 0
        self._running_s = self._began_s = 0.0

    def begin(self) -> str:
        self._began_s = time.monotonic()
        return f"[{self._done_before + self._done + 1}/{self._done_before + len(self._estimates_s)}]"

    def end(self) -> str:
        self._running_s += time.monotonic() - self._began_s
        self._done += 1
        done_s, left_s = sum(self._estimates_s[: self._done]), sum(self._estimates_s[self._done :])
        return f" About {duration_text(left_s * self._running_s / done_s)} of running left." if left_s else ""
