"""The condition of a gearbox on which no warning or alarm stands."""

from edge.config import AlarmSettings
from edge.diagnosis.motion import Motion
from edge.status import Condition

LONGEST_UNSEEN_STOP_S = 3 * 86_400


class QuietCondition:
    """OK outlives its evidence only briefly, as through a change of speed, and never through blindness."""

    def __init__(self, settings: AlarmSettings) -> None:
        self._settings = settings
        self.condition = Condition.UNKNOWN
        self._unconfirmed_s = 0.0
        self._unjudged_s = 0.0
        self._seems_stopped_s = 0.0

    @property
    def lasting_unknown(self) -> bool:
        return (
            self.condition is not Condition.STOPPED and self._unjudged_s >= self._settings.unknown_lasting_s
        )

    def forget(self) -> None:
        self.condition = Condition.UNKNOWN

    def update(self, motion: Motion, found: Condition | None, blind: bool, span_s: float) -> None:
        """`found` is OK or LEARNING for a sound capture, UNKNOWN for a suspect one, and None if unjudged."""
        self._seems_stopped_s = self._seems_stopped_s + span_s if motion is Motion.SEEMS_STOPPED else 0.0
        stopped = motion in (Motion.STOPPED, Motion.SEEMS_STOPPED)
        if stopped and not blind and self._seems_stopped_s <= LONGEST_UNSEEN_STOP_S:
            self.condition = Condition.STOPPED
            return
        self._unjudged_s = 0.0 if found else self._unjudged_s + span_s
        if found in (Condition.OK, Condition.LEARNING):
            self.condition, self._unconfirmed_s = found, 0.0
            return
        self._unconfirmed_s += span_s
        expired = self._unconfirmed_s >= self._settings.unknown_after_s
        if blind or expired or motion is Motion.SPEED_LOST or self.condition is Condition.STOPPED:
            self.condition = Condition.UNKNOWN
