"""From evidence on single captures to warnings and alarms that last. Time is an argument."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from edge.config import AlarmSettings
from edge.diagnosis.evidence import CLEAR_INDEX, Evidence, Level, OperatingPoint

CAPTURES_NEEDED = 3
_SAME_SPEED = 0.05
_SAME_LOAD = 0.15


class Finding(msgspec.Struct, frozen=True):
    """A warning or alarm that stands."""

    key: str
    level: Level
    reason: str
    fault: str = ""
    point: OperatingPoint = OperatingPoint()
    """Where it was raised, and so where a warning can clear."""
    since_elapsed_s: float = 0.0
    since_time_s: float | None = None
    acknowledged: bool = False


@dataclass(frozen=True)
class Step:
    """The capture that some evidence came from."""

    point: OperatingPoint
    duration_s: float
    elapsed_s: float = 0.0
    time_s: float | None = None
    gap_s: float = 0.0
    """Running time since the capture before that nobody saw, as between the snapshots of a replay."""


@dataclass
class _Tally:
    """Captures and running time for a claim, less those against it, so that a stray one undoes little."""

    needed_s: float
    captures: int = 0
    seconds: float = 0.0
    _last_for: bool = False

    def add(self, holds: bool, seen_s: float, unseen_s: float) -> bool:
        # Unseen time counts for the claim only between two captures that both support it.
        span_s = seen_s + (unseen_s if self._last_for or not holds else 0)
        sign = 1 if holds else -1
        self.captures = min(max(self.captures + sign, 0), CAPTURES_NEEDED)
        self.seconds = min(max(self.seconds + sign * span_s, 0), self.needed_s)
        self._last_for = holds
        return holds and self.captures == CAPTURES_NEEDED and self.seconds >= self.needed_s


@dataclass
class _Tallies:
    warning: _Tally
    alarm: _Tally
    clear: _Tally
    gross: _Tally = field(default_factory=lambda: _Tally(0))
    unseen_s: float = 0.0
    """The last gap, until a reading follows it."""


class Alarms:
    def __init__(self, settings: AlarmSettings, findings: Iterable[Finding] = ()) -> None:
        self._settings = settings
        self._findings = {finding.key: finding for finding in findings}
        self._tallies: dict[str, _Tallies] = {}

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The worst first, and among equals the oldest."""
        return tuple(sorted(self._findings.values(), key=lambda each: (-each.level, each.since_elapsed_s)))

    @property
    def level(self) -> Level:
        return max((finding.level for finding in self._findings.values()), default=Level.OK)

    def update(self, evidence: Iterable[Evidence], step: Step) -> None:
        if step.gap_s:
            for tallies in self._tallies.values():
                tallies.unseen_s = step.gap_s
        for each in evidence:
            if each.index >= CLEAR_INDEX or each.key in self._tallies or each.key in self._findings:
                self._weigh(each, step)

    def acknowledge(self) -> None:
        self._findings = {key: replace(each, acknowledged=True) for key, each in self._findings.items()}

    def reset(self) -> None:
        self._findings, self._tallies = {}, {}

    def _weigh(self, evidence: Evidence, step: Step) -> None:
        key, level = evidence.key, evidence.level
        if key not in self._tallies:
            raise_s, clear_s = self._settings.raise_after_s, self._settings.clear_after_s
            self._tallies[key] = _Tallies(_Tally(raise_s), _Tally(raise_s), _Tally(clear_s))
        tallies = self._tallies[key]
        spans_s, tallies.unseen_s = (evidence.captures * step.duration_s, tallies.unseen_s), 0.0
        warned = tallies.warning.add(level >= Level.WARNING, *spans_s)
        alarmed = tallies.alarm.add(level >= Level.ALARM, *spans_s) | tallies.gross.add(
            evidence.gross, *spans_s
        )
        proven = Level.ALARM if alarmed else Level.WARNING if warned else Level.OK
        standing = self._findings.get(key)
        if proven > (standing.level if standing else Level.OK):
            self._findings[key] = Finding(
                key, proven, evidence.reason, evidence.fault, step.point, step.elapsed_s, step.time_s
            )
            tallies.clear = _Tally(tallies.clear.needed_s)
        elif standing:
            if proven == standing.level:
                self._findings[key] = replace(standing, reason=evidence.reason, fault=evidence.fault)
            clearable = standing.level == Level.WARNING and _is_near(step.point, standing.point)
            if (clearable or level) and tallies.clear.add(evidence.index < CLEAR_INDEX, *spans_s):
                del self._findings[key]


def _is_near(point: OperatingPoint, raised: OperatingPoint) -> bool:
    return _is_same(point.speed_hz, raised.speed_hz, _SAME_SPEED) and _is_same(
        point.load, raised.load, _SAME_LOAD
    )


def _is_same(value: float | str | None, raised: float | str | None, tolerance: float) -> bool:
    if isinstance(value, int | float) and isinstance(raised, int | float):
        return math.isclose(value, raised, rel_tol=tolerance)
    return raised is None or value == raised
