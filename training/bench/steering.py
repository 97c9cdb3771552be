"""Takes an armed rig to an operating point, and waits until it is confirmed and steady there."""

from collections.abc import Callable
from statistics import fmean

from edge.diagnosis.observation import Observation
from training.bench.errors import Trip
from training.bench.rig import GuardedRig
from training.bench.sensors import shaft_hz

MOST_TRIM = 0.1
"""Slip is a few percent. More means a wrong ratio, a wrong tachometer or a slipping coupling."""
_TRIM_AFTER_S = 5
_LONGEST_STEP_S = 1.0


class Steering:
    def __init__(self, rig: GuardedRig) -> None:
        self._rig, self._settings = rig, rig.plan.settings
        self._trim = 1.0

    def go_to(self, speed_hz: float, load_nm: float) -> None:
        """The brake has hysteresis, so each load is reached from below.

        In this order, the heat on the way stays under that of the hotter end.
        """
        rig, drive, brake = self._rig, self._settings.drive, self._settings.brake
        current_a = brake.current_a(load_nm)
        if current_a < rig.set_a:
            self._slew(rig.set_current, rig.set_a, 0.0, brake.ramp_a_per_s, rig.drivers.brake.automatic)
        self._slew(
            rig.set_speed, rig.set_hz, speed_hz * self._trim, drive.ramp_hz_per_s, rig.drivers.drive.automatic
        )
        self._slew(rig.set_current, rig.set_a, current_a, brake.ramp_a_per_s, rig.drivers.brake.automatic)
        self._settle(speed_hz)
        rig.speed_reached()

    def hold(self, speed_hz: float) -> None:
        """One step of staying at a point. Slip grows as the motor and the brake warm up."""
        if any(self.off_point(speed_hz, measured_hz) for measured_hz, _ in self._next_speeds()):
            self._settle(speed_hz)

    def follow(self, speed_hz: float, load_nm: float) -> None:
        """One step along a ramp."""
        rig = self._rig
        if rig.drivers.drive.automatic:
            rig.set_speed(speed_hz * self._trim)
        if rig.drivers.brake.automatic:
            rig.set_current(self._settings.brake.current_a(load_nm))

    def off_point(self, speed_hz: float, measured_hz: float) -> str | None:
        rig = self._rig
        if abs(measured_hz / speed_hz - 1) > self._settings.steady.speed_tolerance:
            return f"the shaft turns at {measured_hz:.2f} Hz, not {speed_hz:g} Hz"
        if abs(rig.brake.value - rig.set_a) > self._settings.brake.tolerance_a:
            return f"the brake draws {rig.brake.value:.3f} A, not {rig.set_a:.3f} A"
        return None

    def _slew(
        self, apply: Callable[[float], None], value: float, target: float, per_s: float, automatic: bool
    ) -> None:
        if not automatic and value != target:
            apply(value := target)
        before_s = self._rig.sensors.now_s
        while value != target:
            self._rig.tick()
            now_s = self._rig.sensors.now_s
            # A stalled computer must not make up for lost time with a jump.
            step, before_s = per_s * min(now_s - before_s, _LONGEST_STEP_S), now_s
            apply(value := min(max(target, value - step), value + step))

    def _settle(self, speed_hz: float) -> None:
        rig, steady = self._rig, self._settings.steady
        allowed_s = steady.seconds + steady.within_s
        deadline_s, steady_s, problem = rig.sensors.now_s + allowed_s, 0, None
        speeds_hz: list[float] = []
        stale = rig.sensors.stale_captures
        while steady_s < steady.seconds:
            if rig.sensors.now_s > deadline_s:
                raise Trip(f"no steady running within {allowed_s:g} s: {problem}")
            found = self._next_speeds()
            for measured_hz, change in found[stale:]:
                speeds_hz = [*speeds_hz, measured_hz][-_TRIM_AFTER_S:]
                trouble = self._unsteady(speed_hz, speeds_hz, change)
                steady_s, problem = 0 if trouble else steady_s + 1, trouble or problem
            stale = max(0, stale - len(found))
            if self._trimmed(speed_hz, speeds_hz):
                speeds_hz, steady_s, stale = [], 0, rig.sensors.stale_captures
                if not rig.drivers.drive.automatic:
                    deadline_s = rig.sensors.now_s + allowed_s

    def _unsteady(self, speed_hz: float, recent_hz: list[float], change: float) -> str | None:
        if trouble := self.off_point(speed_hz, recent_hz[-1]):
            return trouble
        if change > 2 * self._settings.steady.speed_tolerance:
            return f"the speed moves by {change:.1%} within a second"
        if self._off_centre(speed_hz, recent_hz):
            return f"the shaft turns at {fmean(recent_hz):.2f} Hz on average, not {speed_hz:g} Hz"
        return None

    def _next_speeds(self) -> list[tuple[float, float]]:
        """For each second that passes, the speed and its change."""
        rig = self._rig
        if rig.sensors.present:
            return [_speed_and_change(seen) for seen in rig.tick()]
        until_s = rig.sensors.now_s + 1
        while rig.sensors.now_s < until_s:
            rig.tick()
        return [(rig.drive.value, 0.0)]

    def _off_centre(self, speed_hz: float, recent_hz: list[float]) -> bool:
        """Where a trim is possible, the mean keeps to half the tolerance, which leaves room for wander."""
        can_trim = self._rig.plan.has_tachometer and self._rig.drivers.drive.automatic
        tolerance = self._settings.steady.speed_tolerance / (2 if can_trim else 1)
        return abs(fmean(recent_hz) / speed_hz - 1) > tolerance

    def _trimmed(self, speed_hz: float, recent_hz: list[float]) -> bool:
        """Make up for slip, once the shaft has come to rest at another speed than the one wanted."""
        rig, tolerance = self._rig, self._settings.steady.speed_tolerance
        if not rig.plan.has_tachometer or len(recent_hz) < _TRIM_AFTER_S or not min(recent_hz):
            return False
        measured_hz = fmean(recent_hz)
        at_rest = max(recent_hz) - min(recent_hz) <= tolerance * speed_hz
        if not at_rest or not self._off_centre(speed_hz, recent_hz):
            return False
        if not rig.drivers.drive.automatic:
            rig.operator.say(f"The tachometer gives {measured_hz:.2f} Hz.")
        elif abs((trim := rig.set_hz / measured_hz) - 1) > MOST_TRIM:
            raise Trip(
                f"the shaft turns at {measured_hz:.2f} Hz where the drive is set for {rig.set_hz:.2f} Hz. "
                "Check the coupling, `shaft_hz_per_drive_hz` and `pulses_per_rev`"
            )
        else:
            self._trim = trim
        rig.set_speed(speed_hz * self._trim)
        return True


def _speed_and_change(seen: Observation) -> tuple[float, float]:
    return shaft_hz(seen), seen.rotation.change if seen.rotation else 0.0
