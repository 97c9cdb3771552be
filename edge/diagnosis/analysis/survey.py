"""One recording, streamed through the indicators: its findings, its figures, and what was not examined."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from edge.arrays import Float64
from edge.capture import CAPTURE_S, Capture, Wiring
from edge.diagnosis.analysis.findings import Finding, shaft_findings, without_leaks
from edge.errors import InputError, naming
from edge.features.indicators import SHORTEST_CAPTURE_S, Indicators, Readings
from edge.features.rotation import Rotation, nominal_rotation
from edge.features.sensor_checks import check_channels
from edge.features.shafts import LEAST_TURNS, ShaftReading
from edge.features.speed import SpeedTracker
from edge.machine import FILE_NAME
from edge.recordings.manifest import Entry

RECORD_TURNS = 100
"""Enough to part a defect line from a shaft harmonic 0.02 orders away. Slip would blur a longer record."""
_LEAST_SHARE = 1 / 3
"""Of a long recording's records must show a fault."""
_SPEED_MISMATCH = 0.1


@dataclass(frozen=True)
class ChannelLevels:
    name: str
    acceleration_m_s2: float
    velocity_mm_s: float
    kurtosis: float
    """In the band where it is highest."""


@dataclass(frozen=True, eq=False)
class Analysis:
    entry: Entry
    wiring: Wiring
    speed_hz: float | None
    findings: list[Finding]
    """Strongest first."""
    ambiguous: list[Finding]
    problems: list[str]
    """With the sensors or the tachometer."""
    not_examined: list[str]
    channels: list[ChannelLevels]
    """Those that were usable."""
    shafts: list[ShaftReading]
    """Of each shaft, the record with the strongest finding, or else the first."""


@dataclass
class _ShaftTally:
    shown: ShaftReading
    records: int = 0
    strongest: dict[tuple[str, str, bool], Finding] = field(default_factory=dict)
    counts: Counter[tuple[str, str, bool]] = field(default_factory=Counter)

    def add(self, shaft: ShaftReading, wiring: Wiring) -> None:
        if 2 * shaft.turns < self.shown.turns and sum(shaft.usable) <= sum(self.shown.usable):
            return  # A short remainder resolves less than the records before it.
        self.records += 1
        for finding in shaft_findings(shaft, wiring):
            key = (finding.part, finding.fault, bool(finding.rival))
            self.counts[key] += 1
            best = max((each.strength for each in self.strongest.values() if not each.rival), default=0.0)
            if not finding.rival and finding.strength > best:
                self.shown = shaft
            if key not in self.strongest or finding.strength > self.strongest[key].strength:
                self.strongest[key] = finding

    def findings(self) -> list[Finding]:
        kept = {}
        for key, finding in sorted(self.strongest.items(), reverse=True):
            if self.counts[key] >= _LEAST_SHARE * self.records:
                kept[key[:2]] = finding
            elif not finding.rival:
                rival = f"a passing event: it is in only {self.counts[key]} of {self.records} records"
                kept[key[:2]] = replace(finding, rival=rival)
        return list(kept.values())


class _Survey:
    def __init__(self, wiring: Wiring, stated_hz: float | None) -> None:
        self.wiring, self._stated_hz = wiring, stated_hz
        tachometer = wiring.machine.tachometer
        self._tracker = SpeedTracker(tachometer.pulses_per_rev) if tachometer else None
        self._indicators = Indicators(wiring, RECORD_TURNS)
        self.tallies: dict[str, _ShaftTally] = {}
        self._captures = self._untracked = 0
        self._problems: dict[str, Counter[str]] = defaultdict(Counter)
        self._turns = self._turning_s = 0.0
        self._usable_s: Float64 = np.zeros(len(wiring.channels))
        self._sums: Float64 = np.zeros((len(wiring.channels), 3))

    @property
    def speed_hz(self) -> float | None:
        return self._turns / self._turning_s if self._turning_s else None

    def add(self, capture: Capture) -> Readings:
        rotation = self._rotation(capture)
        checks = check_channels(capture, rotation.speed_hz if rotation else None)
        self._captures += 1
        for check in checks:
            self._problems[check.name].update(problem.text for problem in check.problems)
        readings = self._indicators.update(capture, rotation, [check.usable for check in checks])
        if broadband := readings.broadband:
            levels, weights_s = broadband.levels, np.array(readings.usable) * capture.duration_s
            values = (
                levels.acceleration_m_s2**2,
                levels.velocity_mm_s**2,
                broadband.envelopes.kurtosis.max(1),
            )
            self._sums += (np.array(values) * weights_s).T
            self._usable_s += weights_s
        self._tally(readings.shafts)
        return readings

    def finish(self) -> None:
        self._tally(self._indicators.finish())

    def channels(self) -> list[ChannelLevels]:
        return [
            ChannelLevels(
                name, math.sqrt(sums[0] / usable_s), math.sqrt(sums[1] / usable_s), float(sums[2] / usable_s)
            )
            for name, sums, usable_s in zip(self.wiring.channels, self._sums, self._usable_s, strict=True)
            if usable_s
        ]

    def problems(self) -> list[str]:
        problems = [
            f"channel {name}: {text} in {count} of {self._captures} captures"
            for name, counts in self._problems.items()
            for text, count in counts.items()
        ]
        if self._untracked:
            problems.append(f"the tachometer gave no speed in {self._untracked} of {self._captures} captures")
        if self._stated_hz and self.speed_hz and abs(self.speed_hz / self._stated_hz - 1) > _SPEED_MISMATCH:
            problems.append(
                f"the tachometer gives {self.speed_hz:.4g} Hz, not the stated {self._stated_hz:g} Hz; "
                "check `pulses_per_rev`"
            )
        return problems

    def _rotation(self, capture: Capture) -> Rotation | None:
        rotation = self._tracker.update(capture) if self._tracker else None
        self._untracked += bool(self._tracker and rotation is None and not self._tracker.waiting)
        if rotation is None and self._stated_hz:
            rotation = nominal_rotation(capture, self._stated_hz)
        if rotation:
            self._turns += rotation.speed_hz * capture.duration_s
            self._turning_s += capture.duration_s
        return rotation

    def _tally(self, shafts: Iterable[ShaftReading]) -> None:
        for shaft in shafts:
            if any(shaft.usable) and (shaft.gears or shaft.lines):
                self.tallies.setdefault(shaft.name, _ShaftTally(shaft)).add(shaft, self.wiring)


def analyze_entry(entry: Entry, watch: Callable[[Capture, Readings], None] | None = None) -> Analysis:
    """`watch` sees each capture go by. Raises `InputError` where no channel could be examined."""
    recording = entry.open()
    wiring = recording.wiring
    survey = _Survey(wiring, entry.speed_hz)
    with naming(entry.path):
        if recording.duration_s < SHORTEST_CAPTURE_S:
            raise InputError(f"it lasts {recording.duration_s:.2g} s. Record a second or more.")
        for capture in recording.stretches(round(CAPTURE_S * wiring.rate_hz)):
            if capture.duration_s >= SHORTEST_CAPTURE_S:
                readings = survey.add(capture)
                if watch:
                    watch(capture, readings)
        survey.finish()
        if not (channels := survey.channels()):
            why = "; ".join(survey.problems()) or "too few samples"
            raise InputError(f"no channel is usable ({why}). Check the sensors, and record again.")
    shafts = [tally.shown for tally in survey.tallies.values()]
    found = [finding for tally in survey.tallies.values() for finding in tally.findings()]
    found = sorted(without_leaks(found, shafts, wiring), key=lambda finding: -finding.strength)
    return Analysis(
        entry,
        wiring,
        survey.speed_hz,
        [finding for finding in found if not finding.rival],
        [finding for finding in found if finding.rival],
        survey.problems(),
        _not_examined(wiring, survey.speed_hz, shafts),
        channels,
        shafts,
    )


def _not_examined(wiring: Wiring, speed_hz: float | None, shafts: list[ShaftReading]) -> list[str]:
    machine = wiring.machine
    if not (machine.meshes or machine.bearings):
        return [f"gears and bearings: describe them in {FILE_NAME}"]
    if speed_hz is None:
        return ["gears and bearings: the speed is not known; give --speed-hz"]
    read = {shaft.name: shaft for shaft in shafts}
    notes = []
    for name, ratio in machine.shaft_ratios().items():
        geared = any(name in (mesh.driver.shaft, mesh.driven.shaft) for mesh in machine.meshes)
        borne = any(bearing.shaft == name for bearing in machine.bearings)
        if name not in read and (borne or (geared and machine.tachometer)):
            seconds = LEAST_TURNS / (speed_hz * ratio)
            notes.append(f"the {name} shaft: it needs {LEAST_TURNS} unbroken turns, {seconds:.3g} s")
        elif geared and not (name in read and read[name].gears):
            notes.append(f"teeth on the {name} shaft: they need a tachometer, and a rate above the mesh tone")
    return notes
