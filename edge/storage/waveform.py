"""The captures around a warning or alarm, with all that a replay of them needs."""

from collections import deque
from dataclasses import dataclass

import msgspec

from edge.capture import Capture
from edge.config import Judging
from edge.diagnosis.alarm import CAPTURES_NEEDED
from edge.diagnosis.evidence import Level, level_of
from edge.machine import Machine
from edge.status import Status


class WaveformContext(msgspec.Struct, frozen=True):
    machine: Machine
    """With the scale and range that were in use written into each channel."""
    rate_hz: float
    columns: tuple[int, ...]
    """The ADC's column for each row of samples: the channels, then the tachometer."""
    judging: Judging
    accepted_model: str | None
    statuses: tuple[Status, ...]
    """One for each capture. The last is the one that raised the warning or alarm."""


@dataclass(frozen=True)
class Waveform:
    level: Level
    context: WaveformContext
    samples: tuple[bytes, ...]
    """For each capture, little-endian float32: a row per channel in g, then the tachometer."""
    model: bytes | None
    baseline: bytes | None


class RecentCaptures:
    """The last sound capture, and the last few that spoke for a warning or an alarm."""

    def __init__(self) -> None:
        sizes = {Level.OK: 1, Level.WARNING: CAPTURES_NEEDED, Level.ALARM: CAPTURES_NEEDED}
        self._kept = {level: deque[tuple[Capture, Status]](maxlen=size) for level, size in sizes.items()}

    def add(self, capture: Capture, status: Status) -> None:
        if not status.health:
            return
        worst = level_of(max(status.health.values()))
        for level, kept in self._kept.items():
            if level == worst or Level.OK < level < worst:
                kept.append((capture, status))

    def waveform(
        self,
        level: Level,
        judging: Judging,
        model: bytes | None,
        accepted: str | None,
        baseline: bytes | None,
    ) -> Waveform:
        wiring = self._kept[level][-1][0].wiring
        kept = [each for each in (*self._kept[Level.OK], *self._kept[level]) if each[0].wiring == wiring]
        kept.sort(key=lambda each: each[1].captures)
        columns = wiring.columns + (() if wiring.tachometer_column is None else (wiring.tachometer_column,))
        statuses = tuple(status for _, status in kept)
        context = WaveformContext(
            wiring.explicit_machine(), wiring.rate_hz, columns, judging, accepted, statuses
        )
        return Waveform(level, context, tuple(_to_bytes(capture) for capture, _ in kept), model, baseline)


def _to_bytes(capture: Capture) -> bytes:
    rows = (capture.samples_g, capture.tachometer)
    return b"".join(each.astype("<f4", copy=False).data for each in rows if each is not None)
