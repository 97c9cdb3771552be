"""Runs a plan's takes, and records each until it is sound."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from statistics import fmean

from edge.diagnosis.observation import Observation
from training.bench.data_folder import DataFolder, Recorded
from training.bench.errors import Trip
from training.bench.operator import Operator
from training.bench.plan import Plan
from training.bench.progress import Countdown
from training.bench.rig import GuardedRig, open_rig
from training.bench.schedule import Take, by_fitting, running_s
from training.bench.sensors import sensor_problem, shaft_hz
from training.bench.steering import MOST_TRIM, Steering

_RAMP_LAG_S = 5.0


class _Spoilt(Exception):
    """The take must be made again."""


def record_plan(plan: Plan, takes: Sequence[Take], operator: Operator, done_before: int = 0) -> None:
    folder = DataFolder(plan.output)
    countdown = Countdown(running_s(plan.settings, takes), done_before)
    # The rig stops first, and only then is a slow disk waited for.
    with ThreadPoolExecutor(1, "bench disk") as disk, open_rig(plan, operator) as rig:
        assert rig.sensors.wiring
        folder.describe_machine(wiring := rig.sensors.wiring)
        for fitting, group in by_fitting(takes):
            rig.change_to(fitting)
            rig.arm()
            if rig.sensors.wiring != wiring:
                raise Trip("the ADC has come back with another rate or calibration")
            steering = Steering(rig)
            for take in group:
                operator.say(f"{countdown.begin()} {fitting}: {take}")
                saving = disk.submit(folder.add, _sound_take(rig, steering, take))
                while not saving.done():
                    rig.tick()
                operator.say(f"  Wrote {saving.result().name}.{countdown.end()}")


def _sound_take(rig: GuardedRig, steering: Steering, take: Take) -> Recorded:
    retakes = rig.plan.settings.retakes
    while True:
        steering.go_to(*take.at(0))
        try:
            return _record(rig, steering, take)
        except _Spoilt as spoilt:
            if not retakes:
                raise Trip(f"no sound recording, with every retake used: {spoilt}") from spoilt
            retakes -= 1
            rig.operator.say(f"  Taking it again: {spoilt}.")


def _record(rig: GuardedRig, steering: Steering, take: Take) -> Recorded:
    started, started_s = datetime.now(timezone.utc), rig.sensors.now_s
    kept: list[Observation] = []
    currents_a = []
    while len(kept) < take.ramp.seconds:
        for seen in rig.tick()[: take.ramp.seconds - len(kept)]:
            if problem := _problem(steering, take, kept, seen):
                raise _Spoilt(problem)
            kept.append(seen)
        currents_a.append(rig.brake.value)
        if not take.steady:
            steering.follow(*take.at((rig.sensors.now_s - started_s) / take.ramp.seconds))
    if clipped := [name for seen in kept for name, each in seen.channels.items() if each.check.clipped]:
        rig.operator.say(f"  A few peaks are clipped on {clipped[0]}. Use a wider range if you can.")
    unmeasured = "drive" if rig.drivers.drive.automatic else "operator"
    return Recorded(
        take,
        [seen.capture for seen in kept],
        started,
        fmean(map(shaft_hz, kept)),
        "tachometer" if rig.plan.has_tachometer else unmeasured,
        fmean(map(rig.plan.settings.brake.torque_nm, currents_a)),
    )


def _problem(steering: Steering, take: Take, kept: Sequence[Observation], seen: Observation) -> str | None:
    if kept and seen.capture.first_index != kept[-1].capture.first_index + kept[-1].capture.frames:
        return "samples were lost"
    if problem := sensor_problem(seen):
        return problem
    if take.steady:
        return steering.off_point(take.ramp.speed_hz[0], shaft_hz(seen))
    # A ramp is not trimmed on its way, and the shaft trails the drive.
    ends_s = (len(kept) - _RAMP_LAG_S, len(kept) + _RAMP_LAG_S)
    lowest_hz, highest_hz = sorted(take.at(end_s / take.ramp.seconds)[0] for end_s in ends_s)
    if not lowest_hz * (1 - MOST_TRIM) <= shaft_hz(seen) <= highest_hz * (1 + MOST_TRIM):
        return f"the shaft does not follow the ramp, at {shaft_hz(seen):.2f} Hz"
    return None
