"""Gathers each shaft's turns over captures, until there are enough of them to measure its parts."""

from dataclasses import dataclass

from edge.capture import Capture
from edge.features.bearings import LineSearch, top_order
from edge.features.envelope import EnvelopeRecord, Envelopes
from edge.features.gears import GearIndicators, SynchronousAverage, gear_indicators, geared_shafts
from edge.features.line_sources import line_sources
from edge.features.orders import ROLL_OFF, Turning
from edge.features.rotation import Rotation
from edge.features.transform import transform
from edge.machine import Bearing, Machine

LEAST_TURNS = 16
"""A shaft's indicators wait for this many turns, which bring noise in its average down to a quarter."""
LONGEST_WAIT_S = 300.0
"""A shaft too slow to make them in this time has no indicators."""
_SPEED_SPAN = 0.1
"""Turns at speeds further apart than this do not belong to one reading."""


@dataclass(frozen=True, eq=False)
class ShaftReading:
    name: str
    ratio: float
    speed_hz: float
    turns: float
    captures: int
    usable: tuple[bool, ...]
    """Per channel: in all of those captures."""
    gears: GearIndicators | None
    """Only with a tachometer."""
    bearings: tuple[Bearing, ...]
    lines: LineSearch | None


class Shaft:
    def __init__(self, machine: Machine, name: str) -> None:
        self.name = name
        self.ratio = machine.shaft_ratios()[name]
        self.bearings = tuple(bearing for bearing in machine.bearings if bearing.shaft == name)
        self.geared = next((shaft for shaft in geared_shafts(machine) if shaft.name == name), None)
        self.sources = line_sources(machine, name)


class Gathering:
    """An unbroken run of one shaft's turns."""

    def __init__(self, shaft: Shaft, capture: Capture, rotation: Rotation) -> None:
        self._shaft = shaft
        self._measured = rotation.measured
        self._speed_hz = rotation.speed_hz * shaft.ratio
        self._next_index = capture.first_index
        self._usable = (True,) * len(capture.samples_g)
        self._captures = 0
        self._duration_s = 0.0
        self.turns = 0.0
        self._average = self._record = None
        highest_order = capture.rate_hz / 2 / ROLL_OFF / self._speed_hz
        if shaft.geared and rotation.measured and highest_order > shaft.geared.teeth[0] + 1:
            self._average = SynchronousAverage(shaft.geared, len(self._usable), int(highest_order))
        if shaft.bearings:
            self._record = EnvelopeRecord(max(map(top_order, shaft.bearings)), self._speed_hz)

    def goes_on_with(self, capture: Capture, rotation: Rotation | None) -> bool:
        return (
            rotation is not None
            and capture.first_index == self._next_index
            and rotation.measured == self._measured
            and (rotation.continuous or not rotation.measured)
            and abs(rotation.speed_hz * self._shaft.ratio / self._speed_hz - 1) <= _SPEED_SPAN
        )

    def add(
        self, capture: Capture, rotation: Rotation, envelope: Envelopes, usable: tuple[bool, ...]
    ) -> None:
        turning = Turning(rotation, self._shaft.ratio, capture.rate_hz, capture.frames)
        if self._average:
            self._average.add(transform(capture), turning)
        if self._record:
            self._record.add(envelope, turning)
        self._next_index += capture.frames
        self._usable = tuple(a and b for a, b in zip(self._usable, usable, strict=True))
        self._captures += 1
        self._duration_s += capture.duration_s
        self.turns += turning.speed_hz * capture.duration_s

    def reading(self) -> ShaftReading:
        shaft, speed_hz = self._shaft, self.turns / self._duration_s
        gears = gear_indicators(self._average, self.turns) if self._average else None
        lines = (
            LineSearch(self._record.spectrum(), shaft.sources, speed_hz, self._measured)
            if self._record
            else None
        )
        return ShaftReading(
            shaft.name,
            shaft.ratio,
            speed_hz,
            self.turns,
            self._captures,
            self._usable,
            gears,
            shaft.bearings,
            lines,
        )


class Shafts:
    """Gives a shaft's reading at `wanted_turns`, or at a break in the run if `LEAST_TURNS` were made."""

    def __init__(self, machine: Machine, wanted_turns: float) -> None:
        shafts = [Shaft(machine, name) for name in machine.shaft_ratios()]
        self._shafts = [shaft for shaft in shafts if shaft.geared or shaft.bearings]
        self._wanted_turns = wanted_turns
        self._gatherings: dict[Shaft, Gathering] = {}

    def update(
        self, capture: Capture, rotation: Rotation | None, envelope: Envelopes, usable: tuple[bool, ...]
    ) -> list[ShaftReading]:
        broken = [shaft for shaft, run in self._gatherings.items() if not run.goes_on_with(capture, rotation)]
        readings = self._finish(broken)
        for shaft in self._shafts:
            if rotation and _can_follow(rotation.speed_hz * shaft.ratio, capture.rate_hz):
                if shaft not in self._gatherings:
                    self._gatherings[shaft] = Gathering(shaft, capture, rotation)
                self._gatherings[shaft].add(capture, rotation, envelope, usable)
                wanted = min(self._wanted_turns, LONGEST_WAIT_S * rotation.speed_hz * shaft.ratio)
                if self._gatherings[shaft].turns >= wanted:
                    readings += self._finish([shaft])
        return readings

    def finish(self) -> list[ShaftReading]:
        return self._finish(list(self._gatherings))

    def _finish(self, shafts: list[Shaft]) -> list[ShaftReading]:
        runs = [self._gatherings.pop(shaft) for shaft in shafts]
        return [run.reading() for run in runs if run.turns >= LEAST_TURNS]


def _can_follow(speed_hz: float, rate_hz: float) -> bool:
    return LEAST_TURNS / LONGEST_WAIT_S <= speed_hz <= rate_hz / 32
