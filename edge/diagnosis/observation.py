"""Everything that is measured on one capture before anything judges it."""

from dataclasses import dataclass

from edge.arrays import Float64
from edge.capture import Capture, Wiring
from edge.config import ChannelLimits, Judging
from edge.diagnosis.evidence import OperatingPoint
from edge.diagnosis.motion import Motion, Reported, Speedometer, floor_of
from edge.features.rotation import Rotation
from edge.features.sensor_checks import ChannelCheck, Problem, check_channels
from edge.features.time_entropy import WINDOW, time_entropy_features, windows_of

_PASSING = {Problem.CLIPPED, Problem.SLIGHTLY_CLIPPED, Problem.DRIFT}


@dataclass(frozen=True)
class ChannelState:
    check: ChannelCheck
    too_quiet: bool

    @property
    def usable(self) -> bool:
        return self.check.usable and not self.too_quiet

    @property
    def dead(self) -> bool:
        """Unusable, and not from an overload, which one knock can cause."""
        return self.too_quiet or not _PASSING.issuperset(self.check.problems)

    @property
    def problems(self) -> tuple[str, ...]:
        quiet = f"implausibly quiet while the shaft turns ({self.check.rms_g:.2g} g RMS)"
        return tuple(problem.text for problem in self.check.problems) + (quiet,) * self.too_quiet


@dataclass(frozen=True)
class Observation:
    capture: Capture
    motion: Motion
    rotation: Rotation | None
    point: OperatingPoint
    channels: dict[str, ChannelState]
    features: dict[str, Float64]
    """The eight features of each window, for each channel whose samples are finite."""


class Observer:
    def __init__(self, wiring: Wiring, judging: Judging) -> None:
        self.wiring = wiring
        self.limits = {name: judging.limits.get(name, ChannelLimits()) for name in wiring.channels}
        self._speedometer = Speedometer(wiring.machine, judging.speed)

    def observe(self, capture: Capture, reported: Reported, least_running_g: dict[str, float]) -> Observation:
        speed = self._speedometer.read(capture, reported)
        checks = check_channels(capture, speed.hz)
        floors = [
            floor_of(self.limits[name].standstill_rms_g, least_running_g.get(name), range_g)
            for name, range_g in zip(self.wiring.channels, self.wiring.range_g, strict=True)
        ]
        levels = [
            (check.rms_g, floor)
            for check, floor in zip(checks, floors, strict=True)
            if check.usable or check.clipped
        ]
        motion = self._speedometer.motion(speed, levels)
        channels = {
            check.name: ChannelState(
                check, motion is Motion.STEADY and check.usable and check.rms_g < floor.standstill_g
            )
            for check, floor in zip(checks, floors, strict=True)
        }
        features = {
            check.name: time_entropy_features(windows_of(samples_g))
            for check, samples_g in zip(checks, capture.samples_g, strict=True)
            if Problem.NOT_FINITE not in check.problems and capture.frames >= WINDOW
        }
        speed_hz = speed.hz if speed.sensed or motion is Motion.STEADY else None
        point = OperatingPoint(0.0 if motion is Motion.STOPPED else speed_hz, reported.load)
        return Observation(capture, motion, speed.rotation, point, channels, features)
