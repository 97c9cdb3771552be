"""Whether the gearbox runs, from its speed and its vibration together.

Neither is trusted alone: a cut tachometer looks like standstill, and so does an unplugged accelerometer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from edge.capture import Capture
from edge.config import SpeedSettings
from edge.features.rotation import Rotation, nominal_rotation
from edge.features.speed import SpeedTracker
from edge.machine import Machine

_FASTEST_SHAFT_MIN_HZ = 3.0
_SENSOR_FLOOR_G = 0.01
_ADC_FLOOR_SHARE = 1e-4
_RUNNING_SHARE = 0.25
_STANDSTILL_SHARE = 0.05


class Motion(Enum):
    """Each value says why a capture is not judged."""

    STEADY = ""
    STOPPED = "the gearbox is stopped"
    SEEMS_STOPPED = "vibration is at standstill level; with no speed signal, a loose sensor looks the same"
    CHANGING = "the speed is changing too fast to judge"
    SLOW = "the gearbox runs too slowly to judge"
    WAITING = "waiting for tachometer pulses"
    SPEED_LOST = "speed lost: the gearbox vibrates, but no speed is measured"


@dataclass(frozen=True)
class Reported:
    """What a manifest or the turbine's controller says about a capture."""

    speed_hz: float | None = None
    load: float | str | None = None
    speed_expected: bool = False
    """A speed should have come, so its lack means that it is lost."""


@dataclass(frozen=True)
class Speed:
    rotation: Rotation | None
    sensed: bool
    """Something reports the real speed, or should. A fixed setting says nothing about standstill."""
    waiting: bool = False

    @property
    def hz(self) -> float | None:
        return self.rotation.speed_hz if self.rotation else None


@dataclass(frozen=True)
class Floor:
    """The RMS of one channel below which the gearbox is at standstill, and from which it surely runs."""

    standstill_g: float
    running_g: float


def floor_of(setting_g: float | None, least_running_g: float | None, range_g: float) -> Floor:
    if setting_g:
        return Floor(setting_g, setting_g)
    noise_g = max(_SENSOR_FLOOR_G, _ADC_FLOOR_SHARE * range_g if range_g < math.inf else 0)
    if least_running_g is None:
        return Floor(noise_g, noise_g)
    running_g = _RUNNING_SHARE * least_running_g
    return Floor(max(_STANDSTILL_SHARE * least_running_g, min(noise_g, running_g)), running_g)


class Speedometer:
    def __init__(self, machine: Machine, settings: SpeedSettings) -> None:
        self._settings = settings
        fastest = max(machine.shaft_ratios().values(), default=1.0)
        self._min_hz = settings.min_hz or _FASTEST_SHAFT_MIN_HZ / fastest
        self._tracker = machine.tachometer and SpeedTracker(machine.tachometer.pulses_per_rev, self._min_hz)
        self._before: tuple[int, float] | None = None
        self._was_changing = False

    def read(self, capture: Capture, reported: Reported) -> Speed:
        if self._tracker:
            return Speed(self._tracker.update(capture), sensed=True, waiting=self._tracker.waiting)
        if (speed_hz := reported.speed_hz) is not None:
            follows = self._before and self._before[0] == capture.first_index
            change = (
                abs(speed_hz - self._before[1]) / speed_hz if self._before and follows and speed_hz else 0.0
            )
            self._before = (capture.first_index + capture.frames, speed_hz)
            return Speed(nominal_rotation(capture, speed_hz, change), sensed=True)
        if self._settings.fixed_hz and not reported.speed_expected:
            return Speed(nominal_rotation(capture, self._settings.fixed_hz), sensed=False)
        return Speed(None, sensed=reported.speed_expected)

    def motion(self, speed: Speed, levels: Sequence[tuple[float, Floor]]) -> Motion:
        """`levels` holds the RMS of each channel whose sensor works."""
        motion = self._motion(speed, levels)
        was_changing, self._was_changing = self._was_changing, motion in (Motion.CHANGING, Motion.SLOW)
        # The capture in which a shaft comes to rest has vibration, but too few pulses for a speed.
        return Motion.CHANGING if was_changing and motion is Motion.SPEED_LOST else motion

    def _motion(self, speed: Speed, levels: Sequence[tuple[float, Floor]]) -> Motion:
        still = bool(levels) and all(rms_g < floor.standstill_g for rms_g, floor in levels)
        if not speed.sensed:
            faint = bool(levels) and all(rms_g < floor.running_g for rms_g, floor in levels)
            return Motion.SEEMS_STOPPED if still else Motion.SLOW if faint else Motion.STEADY
        if speed.rotation is None:
            return Motion.STOPPED if still else Motion.WAITING if speed.waiting else Motion.SPEED_LOST
        if speed.rotation.speed_hz < self._min_hz:
            return Motion.STOPPED if still else Motion.SLOW if speed.rotation.speed_hz else Motion.SPEED_LOST
        return Motion.CHANGING if speed.rotation.change > self._settings.max_change else Motion.STEADY
