"""Checks a whole plan against its limits, before any device is opened."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge.config import ReplaySettings
from edge.errors import InputError
from training.bench.drivers.simulated import RATED_NM
from training.bench.plan import (
    ManualBrakeSettings,
    ManualDriveSettings,
    ModbusDriveSettings,
    Plan,
    SimulatedBrakeSettings,
    SimulatedDriveSettings,
)
from training.bench.schedule import Take
from training.simulator.rig import Rig

HEADROOM = 0.95
"""The rig trips at a limit, so a plan must leave room for slip and ripple below it."""
_MOST_SAMPLES = 2**28


@dataclass(frozen=True)
class Demand:
    """The most that a plan asks of one limit."""

    key: str
    what: str
    unit: str
    most: float
    limit: float
    take: Take

    def __str__(self) -> str:
        return f"{self.what} up to {self.most:.4g} {self.unit}, limit {self.limit:g} {self.unit}"


def check_plan(plan: Plan, takes: Sequence[Take], *, accept: bool) -> list[Demand]:
    """Raises `InputError` with everything that is wrong."""
    if problems := list(_set_up_problems(plan, accept)):
        raise InputError(" ".join(problems))
    distinct = list({take.ramp: take for take in reversed(takes)}.values())
    demands = _demands(plan, distinct)
    problems = [
        f"At {each.take.speeds} Hz and {each.take.loads} N m the {each.what} is {each.most:.4g} {each.unit}, "
        f"and a plan may use {HEADROOM:.0%} of `limits.{each.key}` = {each.limit:g}. Lower that point."
        for each in demands
        if each.most > HEADROOM * each.limit
    ]
    problems += dict.fromkeys(problem for take in distinct for problem in _take_problems(plan, take))
    if problems:
        raise InputError(" ".join(problems))
    if plan.simulator:
        _check_simulator(plan, distinct)
    return demands


def missing_guards(plan: Plan) -> list[str]:
    """What the operator must acknowledge before this rig may run."""
    settings, missing = plan.settings, []
    if isinstance(settings.drive, ManualDriveSettings):
        missing.append("The drive is manual: gearwatch cannot stop it, and can only tell you to.")
    elif plan.profile and not plan.profile.timeout:
        missing.append(
            "The drive's profile has no communication timeout: if this program is killed or the cable is "
            "lost, the motor keeps running."
        )
    if not settings.source:
        missing.append("The plan has no source: nothing trips on vibration or on the shaft's real speed.")
    elif not plan.has_tachometer:
        missing.append("The machine has no tachometer: nothing trips on the shaft's real speed.")
    if plan.simulator and not plan.simulated:
        missing.append(
            "The source is the simulator: nothing trips on a real rig's speed or vibration"
            + (f", and ramps run {plan.pace:g} times as fast." if plan.pace > 1 else ".")
        )
    return missing


def _set_up_problems(plan: Plan, accept: bool) -> Iterator[str]:
    settings = plan.settings
    drive, brake, source = settings.drive, settings.brake, settings.source
    if not source and not accept:
        yield "There is nothing to record from. Copy `[source]` from the monitor's settings."
    if isinstance(source, ReplaySettings):
        yield "A replay says nothing about the rig that turns. Give `[source]` an ADC."
    simulated = isinstance(drive, SimulatedDriveSettings) or isinstance(brake, SimulatedBrakeSettings)
    if simulated and not (plan.simulated and plan.simulator):
        yield "Part of the rig is simulated and part is real. Simulate the drive, brake and source, or none."
    if brake.shaft and brake.shaft not in (shafts := plan.machine.shaft_ratios()):
        yield f"`brake.shaft` is {brake.shaft!r}. Use one of the machine's: {', '.join(shafts) or 'none'}."
    if (settings.limits.standstill_rms_g or 0) >= settings.limits.vibration_rms_g:
        yield "`limits.standstill_rms_g` is not below `limits.vibration_rms_g`. Lower it."
    users = (drive, source, settings.acceptance if accept else None)
    ports = [os.path.realpath(port) for user in users if (port := getattr(user, "port", None))]
    if len(set(ports)) < len(ports):
        yield "Two of the drive, the source and the monitor have the same `port`. Give each its own."


def _demands(plan: Plan, takes: Sequence[Take]) -> list[Demand]:
    limits, brake = plan.settings.limits, plan.settings.brake

    def speed_hz(take: Take) -> float:
        return max(take.ramp.speed_hz)

    def current_a(take: Take) -> float:
        return brake.current_a(max(take.ramp.load_nm))

    def heat_w(take: Take) -> float:
        # Where speed falls as load rises, the heat peaks between the ends.
        points = map(take.at, [0.0] if take.steady else np.linspace(0, 1, 101).tolist())
        return max(plan.heat_w(speed, max(load, brake.torque_nm(0))) for speed, load in points)

    return [
        Demand(key, what, unit, measure(worst := max(takes, key=measure)), getattr(limits, key), worst)
        for key, what, unit, measure in (
            ("speed_hz", "speed", "Hz", speed_hz),
            ("current_a", "brake current", "A", current_a),
            ("brake_w", "brake heat", "W", heat_w),
        )
    ]


def _take_problems(plan: Plan, take: Take) -> Iterator[str]:
    drive, brake, ramp = plan.settings.drive, plan.settings.brake, take.ramp
    least_nm, most_nm = brake.torque[0][1], brake.torque[-1][1]
    for load_nm in ramp.load_nm:
        if load_nm and not least_nm <= load_nm <= most_nm:
            yield f"{load_nm:g} N m is outside `brake.torque`. Use 0, or {least_nm:g} to {most_nm:g} N m."
    if plan.profile and isinstance(drive, ModbusDriveSettings):
        drive_hz = max(ramp.speed_hz) / drive.shaft_hz_per_drive_hz
        if drive_hz > HEADROOM * plan.profile.max_hz:
            yield (
                f"{max(ramp.speed_hz):g} Hz needs {drive_hz:.4g} Hz from the drive, and a plan may use "
                f"{HEADROOM:.0%} of the profile's `max_hz` = {plan.profile.max_hz:g}. Lower that speed."
            )
    for name, key, ends, settings in (
        ("drive", "ramp_hz_per_s", ramp.speed_hz, drive),
        ("brake", "ramp_a_per_s", tuple(map(brake.current_a, ramp.load_nm)), brake),
    ):
        rate = abs(ends[1] - ends[0]) / ramp.seconds
        if rate and isinstance(settings, ManualDriveSettings | ManualBrakeSettings):
            yield f"A manual {name} cannot follow a ramp. Take the ramp out."
        elif rate > getattr(settings, key):
            yield f"A ramp of {ramp.seconds} s is steeper than `{name}.{key}`. Give it more `seconds`."
    if ramp.seconds * getattr(plan.settings.source, "rate_hz", 0) * len(plan.machine.sources) > _MOST_SAMPLES:
        yield f"A recording of {ramp.seconds} s would be over 1 GB. Use fewer `seconds`."


def _check_simulator(plan: Plan, takes: Sequence[Take]) -> None:
    if plan.pace < 1:
        raise InputError("`source.pace` is below 1. A bench runs in real time or faster.")
    if plan.simulated:
        rig = Rig(speed_hz=max(max(take.ramp.speed_hz) for take in takes) / HEADROOM)
        if max(max(take.ramp.load_nm) for take in takes) > 2 * RATED_NM:
            raise InputError(f"the simulated gearbox takes at most {2 * RATED_NM:g} N m. Lower the loads.")
        for specimen in plan.settings.specimens:
            rig.state = specimen.label
            rig.check()
