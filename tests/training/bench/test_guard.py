import numpy as np
import pytest
from wired_rig import TORQUE

from edge.capture import Capture
from edge.config import Judging
from edge.diagnosis.motion import Reported
from edge.diagnosis.observation import Observer
from training.bench.drivers.driver import Reading
from training.bench.errors import Trip
from training.bench.guard import Guard
from training.bench.plan import read_plan
from training.simulator.rig import Rig


@pytest.fixture
def guard_for(rig):
    def make(**changes):
        guard = Guard(read_plan(rig.write_plan(**changes)))
        guard.speed_set(0, 25)
        return guard

    return make


def seen(speed_hz=25, gain=1.0, tachometer=True):
    rig = Rig(speed_hz=speed_hz, gain=gain)
    capture = rig.capture()
    if not tachometer:
        capture = Capture(capture.wiring, 0, capture.samples_g, np.zeros(capture.frames, np.float32))
    return Observer(rig.wiring, Judging()).observe(capture, Reported(), {})


def test_a_coil_has_three_seconds_to_follow_and_then_must_agree(guard_for):
    guard = guard_for()
    guard.current_set(10, 0.5)
    guard.check_brake(12.9, Reading(0.1))
    guard.check_brake(13.1, Reading(0.49))
    with pytest.raises(Trip, match=r"0\.470 A, not 0\.500 A"):
        guard.check_brake(13.1, Reading(0.47))


@pytest.mark.parametrize(("current_a", "message"), [(0.53, "reads back"), (1.01, "limit is 1 A")])
def test_too_much_current_has_no_grace(guard_for, current_a, message):
    guard = guard_for()
    guard.current_set(10, 0.5)
    with pytest.raises(Trip, match=message):
        guard.check_brake(10, Reading(current_a))


def test_a_drive_has_three_seconds_to_start(guard_for):
    guard = guard_for()
    guard.check_drive(2.9, Reading(0))
    with pytest.raises(Trip, match="reads as stopped"):
        guard.check_drive(3.1, Reading(0))


def test_a_shaft_may_slow_down_to_a_point_but_not_rise_from_it(guard_for):
    guard = guard_for()
    guard.speed_set(1, 10)
    guard.check_capture(2, seen(24))
    guard.speed_reached()
    with pytest.raises(Trip, match=r"overspeed.*though set to 10\.0 Hz"):
        guard.check_capture(3, seen(12))


def test_the_drive_s_own_output_trips_overspeed_where_there_is_no_tachometer(guard_for):
    with pytest.raises(Trip, match="overspeed: the drive's output"):
        guard_for().check_drive(1, Reading(36, running=True))


def test_measured_heat_trips(guard_for):
    guard = guard_for(limits={"brake_w": 400}, brake={"kind": "manual", "torque": TORQUE, "shaft": "output"})
    guard.check_brake(1, Reading(0.8))
    guard.check_capture(1, seen(20))
    with pytest.raises(Trip, match=r"49\d W of heat"):
        guard.check_capture(2, seen(25))


def test_a_cut_tachometer_trips_on_the_third_capture(guard_for):
    guard, cut = guard_for(), seen(tachometer=False)
    for each in (seen(), cut, cut, seen(), cut, cut):
        guard.check_capture(1, each)
    with pytest.raises(Trip, match="pulses have stopped"):
        guard.check_capture(1, cut)


def test_vibration_beyond_the_sensor_s_range_trips_whatever_the_limit(guard_for):
    with pytest.raises(Trip, match="beyond its sensor's range"):
        guard_for(limits={"vibration_rms_g": 1000}).check_capture(1, seen(gain=300))
