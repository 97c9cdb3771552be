"""Each test checks the order of the commands that the drive and the supply received."""

import os
import signal
import time
from types import SimpleNamespace

import pytest
from bench_operator import STOP_SEQUENCE
from wired_rig import COMMAND, FAULT, RUN, SET_HZ, STOP, TIMEOUT, TORQUE, wait_until

from edge.errors import InputError
from edge.sampling.sampler import Sampler
from training.bench.errors import NotStopped, Trip
from training.bench.operator import catching_signals

RELEASE = ["CURR 0.000", "OUTP OFF"]
CHANGE = ["? ISOLATED", "? FITTED", "? ARM"]
BRAKE_ON = ["CURR 0.000", "VOLT 24.000", "OUTP ON"]
START = [*BRAKE_ON, "timeout 100", "action 1", "stop", "run"]
LONG = {"seconds": 1, "repeats": 100}
"""A plan that is still running when something goes wrong."""


def without_ramps(commands):
    return [each for each in commands if not (each.startswith(("speed", "CURR")) and float(each.split()[1]))]


def while_running(operator, act):
    """`act` comes after the first recording, at full speed and load."""

    def marked():
        operator.rig.commands.append("event")
        act()

    operator.when("Wrote", marked)


def test_every_change_stops_confirms_isolates_and_needs_fresh_arming(rig, operator):
    def isolate():
        assert rig.mechanics.no_slip_hz == 0
        assert not rig.supply.on

    operator.when("Fit specimen healthy", isolate)
    operator.when("Fit specimen crack", isolate)
    operator.record(states=["healthy", "crack"])
    again = [*BRAKE_ON, "stop", "run"]
    expected = ["? ACCEPT", *RELEASE, *CHANGE, *START, *STOP_SEQUENCE, *CHANGE, *again, *STOP_SEQUENCE]
    assert without_ramps(rig.commands) == expected
    assert not operator.shouted


def test_an_isolated_drive_is_no_trip_and_gets_its_timeout_again(rig, operator):
    def isolate():
        rig.drive.powered = False
        wait_until(lambda: not rig.drive.registers[TIMEOUT])

    operator.when("Fit specimen crack", isolate)
    operator.when("cannot be armed: the drive on", lambda: setattr(rig.drive, "powered", True) or "")
    operator.record(states=["healthy", "crack"], drive={"timeout_s": 0.5})
    assert without_ramps(rig.commands)[-len(START) - 5 :] == ["? ARM", *START, *STOP_SEQUENCE]


def test_nothing_but_the_whole_fresh_code_arms(rig, operator):
    for typed in ("", "y", "ARM"):
        operator.when("WILL START", lambda typed=typed: typed)
    operator.when("WILL START", lambda: operator.asked[-2][-7:-1])
    operator.record()
    assert rig.commands[: 10 + len(START)] == ["? ACCEPT", *RELEASE, *CHANGE, *["? ARM"] * 4, *START]


def test_a_fault_that_comes_while_the_code_is_typed_keeps_the_rig_disarmed(rig, operator):
    operator.when("WILL START", lambda: rig.drive.registers.update({FAULT: 7}))
    operator.when("reports a fault", lambda: operator.interruptions.append("Ctrl-C") or "")
    with pytest.raises(Trip, match="Ctrl-C"):
        operator.record()
    assert [each for each in rig.commands if each[0] != "?"] == RELEASE


def fail():
    raise ZeroDivisionError("a bug")


TRIPS = {
    "an exception": (lambda rig: fail(), ZeroDivisionError, "a bug"),
    "the set frequency": (lambda rig: rig.drive.registers.update({SET_HZ: 4000}), Trip, "reads back as"),
    "an emergency stop": (lambda rig: setattr(rig.drive, "running", False), Trip, "reads as stopped"),
    "a drive fault": (lambda rig: rig.drive.registers.update({FAULT: 3}), Trip, "reports a fault"),
    "an open coil": (lambda rig: setattr(rig.supply, "on", False), Trip, "reads back as 0.000 A"),
    "overspeed": (lambda rig: setattr(rig.drive, "shaft_factor", 1.6), Trip, "overspeed: the shaft"),
    "vibration": (lambda rig: rig.mechanics.change(gain=30.0), Trip, "excessive vibration"),
    "loose sensors": (lambda rig: rig.mechanics.change(gain=0.0), Trip, "no longer be watched|implausibly"),
}


@pytest.mark.parametrize("cause", TRIPS)
def test_a_trip_stops_the_drive_and_then_releases_the_brake(rig, operator, cause):
    act, error, message = TRIPS[cause]
    while_running(operator, lambda: act(rig))
    with pytest.raises(error, match=message):
        operator.record(**LONG, limits={"vibration_rms_g": 4})
    assert rig.since("event") == STOP_SEQUENCE
    assert [text[:17] for text in operator.shouted] == ["STOPPING THE RIG:"]
    assert operator.said[-1].startswith("Stopped and disarmed")


def test_a_shaft_that_does_not_turn_trips(rig, operator):
    rig.drive.shaft_factor = 0
    with pytest.raises(Trip, match="gives no pulses"):
        operator.record()
    assert rig.since("run") == STOP_SEQUENCE


def test_a_wrong_ratio_is_not_trimmed_away(rig, operator):
    rig.drive.shaft_factor = 0.8
    with pytest.raises(Trip, match="shaft_hz_per_drive_hz"):
        operator.record()
    assert rig.since("run") == STOP_SEQUENCE
    assert max(int(each[6:]) for each in rig.commands if each.startswith("speed")) == round(2500 / 0.6)


def test_a_terminal_that_fails_does_not_keep_the_rig_from_stopping(rig, operator):
    while_running(operator, fail)
    operator.when("STOPPING", fail)
    with pytest.raises(ZeroDivisionError):
        operator.record(**LONG)
    assert rig.since("event") == STOP_SEQUENCE


def test_a_lost_adc_trips_and_standstill_is_not_taken_on_trust(rig, operator, monkeypatch):
    def unplugged(sampler):
        sampler.failure = "the ADC sends no samples"
        return []

    while_running(operator, lambda: monkeypatch.setattr(Sampler, "poll", unplugged))
    # With the simulator gone, only the wall clock is left to end the wait.
    hurried = SimpleNamespace(monotonic=lambda: 20 * time.monotonic(), sleep=time.sleep)
    operator.when("STOPPING", lambda: monkeypatch.setattr("training.bench.stopping.time", hurried))
    with pytest.raises(NotStopped, match=r"do not show standstill \(the ADC sends no samples"):
        operator.record(**LONG)
    assert rig.since("event") == STOP_SEQUENCE
    assert "the sensors are lost" in operator.shouted[0]


def test_with_the_drive_s_cable_lost_the_brake_is_still_released_and_it_is_said_loudly(rig, operator):
    while_running(operator, rig.drive.close)
    with pytest.raises(NotStopped, match="drive is not known to have stopped"):
        operator.record(**LONG)
    assert rig.since("event") == RELEASE
    assert "cannot be reached" in operator.shouted[0]
    assert all("MAY STILL BE RUNNING" in text for text in operator.shouted[1:])
    assert "did not take the stop command" in operator.shouted[1]


def test_a_drive_whose_answers_are_lost_is_still_told_to_stop_first(rig, operator):
    while_running(operator, lambda: setattr(rig.drive, "answers", False))
    operator.when("did not take the stop", lambda: setattr(rig.drive, "answers", True))
    with pytest.raises(Trip, match="does not answer"):
        operator.record(**LONG, drive={"timeout_s": 0.6})
    assert list(dict.fromkeys(rig.since("event"))) == STOP_SEQUENCE
    assert operator.said[-1].startswith("Stopped and disarmed")


def test_with_the_supply_s_cable_lost_the_drive_is_stopped_and_it_is_said_loudly(rig, operator):
    while_running(operator, rig.supply.close)
    with pytest.raises(NotStopped, match=r"CONFIRMED: the brake's current is not known to be zero. THE"):
        operator.record(**LONG, brake={"timeout_s": 1.5})
    assert rig.since("event") == ["stop", "speed 0"]
    assert "MAY STILL BE RUNNING" in operator.shouted[-1]


def test_a_drive_that_ignores_the_stop_is_left_to_its_own_timeout(rig, operator):
    requests = []
    while_running(operator, lambda: rig.drive.frozen.update({COMMAND, SET_HZ}) or fail())
    operator.when("not seen to slow down", lambda: requests.append(rig.drive.requests))
    with pytest.raises(NotStopped, match=r"drive is not known.*do not show standstill"):
        operator.record(**LONG)
    assert rig.since("event")[:4] == STOP_SEQUENCE
    assert requests == [rig.drive.requests]


def test_without_a_timeout_the_stop_is_sent_again_until_it_is_obeyed(rig, operator):
    del rig.profile["timeout"]
    while_running(operator, lambda: rig.drive.frozen.update({COMMAND, SET_HZ}) or fail())
    operator.when("not seen to slow down", rig.drive.frozen.clear)
    with pytest.raises(ZeroDivisionError):
        operator.record(**LONG, limits={"stop_within_s": 60})
    assert rig.since("event") == [*STOP_SEQUENCE, "stop", "speed 0"]


def test_no_specimen_is_changed_while_the_brake_draws_current(rig, operator):
    operator.when("Wrote", lambda: rig.commands.append("event") or setattr(rig.supply, "answer", "0.4"))
    with pytest.raises(NotStopped, match="brake's current"):
        operator.record(states=["healthy", "crack"])
    assert list(dict.fromkeys(rig.since("event"))) == STOP_SEQUENCE


def test_no_specimen_is_changed_while_the_shaft_turns(rig, operator):
    rig.mechanics.change(no_slip_hz=1.0)
    with pytest.raises(NotStopped, match="do not show standstill"):
        operator.record()
    assert rig.commands == ["? ACCEPT", *RELEASE]


def test_a_drive_found_running_is_stopped(rig, operator):
    rig.drive.running, rig.drive.registers[SET_HZ] = True, 2000
    with pytest.raises(Trip, match="running while the rig is not armed"):
        operator.record()
    assert rig.commands == STOP_SEQUENCE


def test_swapped_command_words_show_before_the_shaft_turns(rig, operator):
    rig.drive.run_word, rig.drive.stop_word = STOP, RUN
    rig.drive.registers[SET_HZ] = 5000
    with pytest.raises(NotStopped):
        operator.record()
    assert rig.since("action 1")[:2] == ["speed 0", "run"]
    assert {each for each in rig.commands if each.startswith("speed")} == {"speed 0"}
    assert "the profile is wrong" in operator.shouted[0]


def test_a_timeout_that_does_not_take_keeps_the_drive_from_starting(rig, operator):
    rig.drive.frozen.add(TIMEOUT)
    with pytest.raises(Trip, match="timeout reads back as"):
        operator.record()
    assert rig.since("? ARM") == [*BRAKE_ON, "timeout 100", *STOP_SEQUENCE]


def test_a_drive_without_a_timeout_runs_only_once_that_is_acknowledged(rig, operator):
    del rig.profile["timeout"]
    operator.when("the motor keeps running", lambda: "no")
    operator.record()
    assert rig.commands[:13] == [*["? ACCEPT"] * 3, *RELEASE, *CHANGE, *BRAKE_ON, "stop", "run"]
    assert all("no communication timeout" in text for text in operator.asked[:2])


def test_a_device_that_is_missing_at_the_start_is_an_error_and_nothing_is_sent(rig, operator):
    rig.supply.close()
    with pytest.raises(InputError, match=r"supply TCPIP.* does not answer.*Check its power"):
        operator.record()
    assert rig.commands == []


def test_on_a_rig_with_knobs_the_motor_is_asked_for_before_the_brake(rig, operator):
    operator.when("speed to 25 Hz", lambda: rig.mechanics.change(no_slip_hz=25.0) or "")
    operator.when("current to 0.4 A", lambda: "0.4")
    while_running(operator, lambda: rig.mechanics.change(no_slip_hz=40.0))
    operator.when("Stop the motor now", lambda: rig.mechanics.change(no_slip_hz=0.0))
    with pytest.raises(Trip, match="overspeed"):
        operator.record(
            **LONG, drive={"kind": "manual"}, brake={"kind": "manual", "torque": TORQUE, "shaft": "output"}
        )
    assert rig.since("event") == ["? STOPPED", "? RELEASED"]
    assert "gearwatch cannot stop it" in operator.asked[0]


@pytest.mark.parametrize("name", ["Ctrl-C", "SIGTERM"])
def test_a_signal_stops_the_rig_and_a_second_does_not_cut_that_short(rig, terminal, name):
    person = terminal(rig.write_plan(**LONG))
    person.until("Wrote")
    rig.commands.append("event")
    send = person.child.sendintr if name == "Ctrl-C" else lambda: os.kill(person.child.pid, signal.SIGTERM)
    rig.drive.on_command = send
    send()
    assert person.finish() == 1
    assert rig.since("event") == STOP_SEQUENCE
    # At each further Ctrl-C, the terminal drops the output that it has not shown yet.
    said = next(rig.folder.rglob("bench.log")).read_text() if name == "Ctrl-C" else person.screen
    assert f"STOPPING THE RIG: interrupted by {name}" in said
    assert f"Error: interrupted by {name}" in person.screen
    assert "Stopped and disarmed" in (rig.folder / "data/bench.log").read_text()


def test_a_closed_terminal_and_ctrl_z_stop_the_rig_too(rig, operator):
    numbers = (signal.SIGHUP, signal.SIGTSTP, signal.SIGQUIT)
    while_running(operator, lambda: [signal.raise_signal(number) for number in numbers])
    with catching_signals(operator), pytest.raises(Trip, match="SIGHUP"):
        operator.record(**LONG)
    assert operator.interruptions == ["SIGHUP", "SIGTSTP", "SIGQUIT"]
    assert rig.since("event") == STOP_SEQUENCE


def test_the_drive_s_own_timeout_stops_the_rig_of_a_killed_process(rig, terminal):
    rig.profile["timeout"]["seconds"] = 2
    person = terminal(rig.write_plan(**LONG))
    person.until("Wrote")
    rig.commands.append("event")
    person.child.kill(signal.SIGKILL)
    wait_until(lambda: rig.mechanics.no_slip_hz == 0)
    assert rig.since("event") == ["drive timed out"]
    assert rig.commands.index("timeout 20") < rig.commands.index("run")


def test_an_unconfirmed_stop_has_its_own_exit_status(rig, terminal):
    person = terminal(rig.write_plan(**LONG))
    person.until("Wrote")
    rig.drive.close()
    assert person.finish() == 3
    assert "\a" in person.screen
    assert "Error: the stop was NOT CONFIRMED" in person.screen


def test_piped_answers_and_unattended_arm_no_real_rig(rig, gearwatch):
    plan = rig.write_plan()
    answers = "ACCEPT\nISOLATED\nFITTED\n" + "".join(f"ARM {code}\n" for code in range(10, 100))
    assert "nobody can answer" in gearwatch("bench", plan, input=answers, fails=True).stderr
    assert "only a person can arm" in gearwatch("bench", plan, "--unattended", fails=True).stderr
    assert rig.commands == []
