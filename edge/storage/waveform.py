"""The captures around a warning or alarm, with all that a replay of them needs."""

from collections import deque
from dataclasses import dataclass

import msgspec

from edge.capture import Capture
from edge.config import Judging
from edge.diagnosis.alarm import CAPTURES_NEEDED
from edge.diagnosis.evidence import WARNING_INDEX, Level, level_of
from edge.machine import Machine
from edge.status import Status

LONGEST_RUN = 10
"""A reading of more captures, from a shaft slower than 1.6 Hz, is kept only by its last one."""
MOST_BYTES = 24 << 20
_BASELINE = "baseline/"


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
    runs: tuple[tuple[int, int], ...]
    """The first capture and the length of each gapless recording, in the order for a replay."""


@dataclass(frozen=True)
class Waveform:
    level: Level
    context: WaveformContext
    samples: tuple[bytes, ...]
    """For each capture, little-endian float32: a row per channel in g, then the tachometer."""
    model: bytes | None
    baseline: bytes | None


_Run = tuple[tuple[Capture, Status], ...]
"""The captures that one reading was made of: one, or as many as a slow shaft needs for its turns."""


class RecentCaptures:
    """The last sound capture, and for each suspect thing the last few readings that spoke against it."""

    def __init__(self) -> None:
        self._sound: _Run = ()
        self._against: dict[tuple[str, Level], deque[_Run]] = {}
        self._stretch = deque[tuple[Capture, Status]](maxlen=LONGEST_RUN)
        self._steady_count = 0
        self._read_at: dict[str, int] = {}

    def add(self, capture: Capture, status: Status) -> None:
        self._follow(capture, status)
        for key, index in status.health.items():
            if index >= WARNING_INDEX or (key, Level.WARNING) in self._against:
                self._weigh(key, level_of(index))
            self._read_at[key] = self._steady_count
        if not self._against:
            self._sound = (self._stretch[-1],) if status.health else self._sound
            # A healthy gearbox costs no memory. The first suspect reading of a slow shaft is cut short.
            while len(self._stretch) > 1:
                self._stretch.popleft()
        while self._against and self._held_bytes() > max(MOST_BYTES, (CAPTURES_NEEDED + 1) * _size(capture)):
            self._drop_oldest()

    def waveform(
        self,
        level: Level,
        judging: Judging,
        model: bytes | None,
        accepted: str | None,
        baseline: bytes | None,
    ) -> Waveform:
        last, status = self._stretch[-1]
        wiring = last.wiring
        found = [self._against.get((each.key, each.level), ()) for each in status.findings]
        # Each thing's own last reading must be the last that the replay makes of it. So the slowest thing
        # goes first, and its readings stay in order of time, though they can differ in length.
        ranked = [(-max(map(len, each)), run) for each in (*found, [((last, status),)]) for run in each]
        ranked.sort(key=lambda each: (each[0], each[1][-1][1].captures))
        suspect = {(run[0][1].captures, len(run)): run for _, run in ranked}
        runs = [run for run in (self._sound, *suspect.values()) if run and run[0][0].wiring == wiring]
        kept = {each[1].captures: each for run in runs for each in run}
        numbers = sorted(kept)
        columns = wiring.columns + (() if wiring.tachometer_column is None else (wiring.tachometer_column,))
        context = WaveformContext(
            wiring.explicit_machine(),
            wiring.rate_hz,
            columns,
            judging,
            accepted,
            tuple(kept[number][1] for number in numbers),
            tuple((numbers.index(run[0][1].captures), len(run)) for run in runs),
        )
        return Waveform(level, context, tuple(_to_bytes(kept[n][0]) for n in numbers), model, baseline)

    def _follow(self, capture: Capture, status: Status) -> None:
        """Only the baseline gathers captures, and only while it sees each one of an unbroken run."""
        before = self._stretch[-1] if self._stretch else None
        follows = before and before[0].first_index + before[0].frames == capture.first_index
        if not (before and follows and _by_baseline(before[1]) and _by_baseline(status)):
            self._stretch.clear()
            self._steady_count, self._read_at = 0, {}
        self._stretch.append((capture, status))
        self._steady_count += 1

    def _weigh(self, key: str, found: Level) -> None:
        """Like the alarm's own count: a reading for a level takes back one against it."""
        length = self._steady_count - self._read_at.get(key, 0) if key.startswith(_BASELINE) else 1
        fits = length <= LONGEST_RUN and CAPTURES_NEEDED * length * _size(self._stretch[-1][0]) < MOST_BYTES
        run = tuple(self._stretch)[-length if fits else -1 :]
        for level in (Level.WARNING, Level.ALARM):
            runs = self._against.setdefault((key, level), deque(maxlen=CAPTURES_NEEDED))
            if found >= level:
                runs.append(run)
            elif runs:
                runs.popleft()
            if not runs:
                del self._against[key, level]

    def _held_bytes(self) -> int:
        runs = (self._sound, self._stretch, *(run for runs in self._against.values() for run in runs))
        return sum(map(_size, {capture for run in runs for capture, _ in run}))

    def _drop_oldest(self) -> None:
        name = min(self._against, key=lambda each: self._against[each][0][0][1].captures)
        if self._stretch[0][1].captures < self._against[name][0][0][1].captures:
            self._stretch.popleft()
            return
        self._against[name].popleft()
        if not self._against[name]:
            del self._against[name]


def _by_baseline(status: Status) -> bool:
    return any(key.startswith(_BASELINE) for key in status.health)


def _size(capture: Capture) -> int:
    return capture.samples_g.nbytes + (0 if capture.tachometer is None else capture.tachometer.nbytes)


def _to_bytes(capture: Capture) -> bytes:
    rows = (capture.samples_g, capture.tachometer)
    return b"".join(each.astype("<f4", copy=False).data for each in rows if each is not None)
