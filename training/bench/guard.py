"""What trips an armed rig. It does no I/O, and time is an argument."""

import math
from collections import deque

from edge.diagnosis.observation import Observation
from edge.features.sensor_checks import Problem
from training.bench.drivers.driver import Reading
from training.bench.errors import Trip
from training.bench.plan import ManualBrakeSettings, ManualDriveSettings, Plan
from training.bench.sensors import sensor_problem, shaft_hz

FOLLOW_S = 3.0
"""The time that a drive has to start, and a coil to reach its current."""
FIRST_PULSES_S = 8.0
BLIND_CAPTURES = 3
_TURNING_HZ = 3.0
_OVERSHOOT, _OVERSHOOT_HZ = 1.1, 0.5


class Guard:
    """One for each arming. Every check raises `Trip`."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._limits = plan, plan.settings.limits
        self._set_hz = self._highest_hz = self._current_a = 0.0
        self._turning_since_s = math.inf
        self._ran = self._pulsed = False
        self._set_currents = deque([(-math.inf, 0.0)])
        self._without_pulses = self._without_sensor = 0

    def speed_set(self, now_s: float, speed_hz: float) -> None:
        self._set_hz, self._highest_hz = speed_hz, max(self._highest_hz, speed_hz)
        if speed_hz >= _TURNING_HZ:
            self._turning_since_s = min(self._turning_since_s, now_s)

    def speed_reached(self) -> None:
        """Until now the shaft may have been slowing down from an earlier point."""
        self._highest_hz = self._set_hz

    def current_set(self, now_s: float, current_a: float) -> None:
        self._set_currents.append((now_s, current_a))

    def check_drive(self, now_s: float, drive: Reading) -> None:
        if drive.faulted:
            raise Trip("the drive reports a fault")
        if not drive.running and (self._ran or now_s - self._turning_since_s > FOLLOW_S):
            raise Trip("the drive reads as stopped, though it was told to run")
        # Some drives flicker between the two states at 0 Hz.
        self._ran |= drive.running and self._set_hz >= _TURNING_HZ
        self._check_speed(drive.value, "the drive's output is for")

    def check_brake(self, now_s: float, brake: Reading) -> None:
        self._current_a = brake.value
        if brake.value > self._limits.current_a:
            raise Trip(f"the brake draws {brake.value:.3f} A, and its limit is {self._limits.current_a:g} A")
        settings, recent = self._plan.settings.brake, self._set_currents
        if isinstance(settings, ManualBrakeSettings):
            return
        while len(recent) > 1 and now_s - recent[1][0] > FOLLOW_S:
            recent.popleft()
        set_a = [current_a for _, current_a in recent]
        if not min(set_a) - settings.tolerance_a <= brake.value <= max(set_a) + settings.tolerance_a:
            raise Trip(f"the brake's current reads back as {brake.value:.3f} A, not {set_a[-1]:.3f} A")

    def check_capture(self, now_s: float, seen: Observation) -> None:
        self._check_vibration(seen)
        if not self._plan.has_tachometer:
            return
        speed_hz = shaft_hz(seen)
        self._check_speed(speed_hz, "the shaft turns at")
        self._pulsed |= speed_hz >= _TURNING_HZ
        self._without_pulses = 0 if speed_hz else self._without_pulses + 1
        if self._pulsed and self._without_pulses >= BLIND_CAPTURES:
            raise Trip("the tachometer's pulses have stopped: its cable is lost or the shaft has stalled")
        if not (self._pulsed or speed_hz) and now_s - self._turning_since_s > FIRST_PULSES_S:
            raise Trip("the tachometer gives no pulses: its cable is lost or the shaft does not turn")

    def _check_speed(self, speed_hz: float, subject: str) -> None:
        limits, settings = self._limits, self._plan.settings
        if speed_hz > limits.speed_hz:
            raise Trip(f"overspeed: {subject} {speed_hz:.1f} Hz, and the limit is {limits.speed_hz:g} Hz")
        by_hand = isinstance(settings.drive, ManualDriveSettings)
        if not by_hand and speed_hz > _OVERSHOOT * self._highest_hz + _OVERSHOOT_HZ:
            raise Trip(f"overspeed: {subject} {speed_hz:.1f} Hz, though set to {self._set_hz:.1f} Hz")
        heat_w = self._plan.heat_w(speed_hz, settings.brake.torque_nm(self._current_a))
        if heat_w > limits.brake_w:
            raise Trip(f"the brake takes {heat_w:.0f} W of heat, and its limit is {limits.brake_w:g} W")

    def _check_vibration(self, seen: Observation) -> None:
        limit_g = self._limits.vibration_rms_g
        for name, channel in seen.channels.items():
            if (rms_g := channel.check.rms_g) > limit_g:
                raise Trip(f"excessive vibration: {name} has {rms_g:.3g} g RMS, and the limit is {limit_g:g}")
            if Problem.CLIPPED in channel.check.problems:
                raise Trip(f"excessive vibration: {name} is beyond its sensor's range")
        problem = sensor_problem(seen)
        self._without_sensor = self._without_sensor + 1 if problem else 0
        if self._without_sensor >= BLIND_CAPTURES:
            raise Trip(f"vibration can no longer be watched, as on {problem}")
