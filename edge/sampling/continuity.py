"""Finds lost samples, also those that the driver does not report.

The lag of a block is the time when it was sampled, less the time that all frames so far stand for.
Scheduling adds to single lags, but the least lag stays put, apart from the crystal's slow drift. Lost
samples raise every lag from then on. So a late block is held back: if the lag comes down again, nothing
was lost; if it stays up, the held blocks are dropped, as the gap may be anywhere among them.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from edge.sampling.sources.source import Before, SourceError

LATE_S = 0.02
_CONFIRM_S = 1.0
_STALL_S = 0.25
_MAX_DRIFT = 1e-3
"""A crystal is off by 1e-4 at worst, and NTP may steer the clock by 5e-4 more."""
_MAX_HELD_S = 10.0
_RATE_CHECK_S = 20.0
_MAX_RATE_ERROR = 0.02


@dataclass(frozen=True, eq=False)
class Arrival:
    frames: NDArray[Any]
    first_index: int
    sampled_s: float
    before: Before = Before.NOTHING

    @property
    def end_index(self) -> int:
        return self.first_index + len(self.frames)


class Continuity:
    """Passes on the blocks that are known to be whole, with indices that leave room for what was lost."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._held: list[Arrival] = []
        self._lost_frames = 0
        self._least_lag_s = math.inf
        self._least_at_s = -math.inf
        self._trial_lag_s = math.inf
        self._trial_since_s = 0.0
        self._rate_mark: tuple[float, float] | None = None

    def push(self, block: Arrival) -> list[Arrival]:
        lag_s = block.sampled_s - block.end_index / self._rate_hz
        # Drift is allowed for over a bounded time, so that a long stall does not excuse a short loss.
        allowed_s = self._least_lag_s + _MAX_DRIFT * min(block.sampled_s - self._least_at_s, _MAX_HELD_S)
        self._held.append(block)
        if lag_s <= allowed_s + LATE_S:
            self._settle(min(lag_s, allowed_s), block.sampled_s)
            self._check_rate()
            if any(Before.LOSS in each.before for each in self._held):
                return self._drop(0)
            held, self._held = self._held, []
            return [replace(each, first_index=each.first_index + self._lost_frames) for each in held]
        if not -LATE_S <= lag_s - self._trial_lag_s <= _STALL_S:
            # A backlog is forming or draining, so the lag has not settled yet.
            self._trial_lag_s, self._trial_since_s = lag_s, block.sampled_s
        self._trial_lag_s = min(self._trial_lag_s, lag_s)
        held_s = (block.end_index - self._held[0].first_index) / self._rate_hz
        if block.sampled_s - self._trial_since_s < _CONFIRM_S and held_s < _MAX_HELD_S:
            return []
        lost_s = self._trial_lag_s - self._least_lag_s
        self._settle(self._trial_lag_s, block.sampled_s)
        self._rate_mark = None
        return self._drop(round(lost_s * self._rate_hz))

    def _settle(self, lag_s: float, at_s: float) -> None:
        self._least_lag_s, self._least_at_s, self._trial_lag_s = lag_s, at_s, math.inf

    def _drop(self, lost_frames: int) -> list[Arrival]:
        self._lost_frames += lost_frames
        self._held = []
        return []

    def _check_rate(self) -> None:
        """A device that runs too slowly shows as gap after gap. One that runs too fast shows only here."""
        if self._rate_mark and (span_s := self._least_at_s - self._rate_mark[0]) >= _RATE_CHECK_S:
            excess = (self._rate_mark[1] - self._least_lag_s) / span_s
            if excess > _MAX_RATE_ERROR:
                raise SourceError(
                    f"the ADC delivers {self._rate_hz * (1 + excess):.0f} Hz, not {self._rate_hz:g}"
                )
            self._rate_mark = None
        self._rate_mark = self._rate_mark or (self._least_at_s, self._least_lag_s)
