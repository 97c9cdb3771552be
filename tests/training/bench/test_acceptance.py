import json
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import msgspec
import pytest
from bench_operator import STOP_SEQUENCE
from needs import need_programs
from wired_rig import SET_HZ, Pty, wait_until

from edge.console.client import SOCKET_NAME
from edge.machine import write_machine
from edge.outputs.flag_line import Flags, encode
from edge.status import Condition, Instrument
from training.bench.acceptance import accept_monitor
from training.bench.acceptance_report import Report
from training.bench.dry_run import check_plan
from training.bench.errors import Trip
from training.bench.plan import read_plan
from training.bench.schedule import acceptance_takes
from training.bench.trial import Trial
from training.deploy.keys import create_key
from training.simulator.gearbox import rig_machine

PIN = "246810"
OK = Flags(0, Instrument.NORMAL, Condition.OK, True, True, False, "healthy", (), 0, False)


class StuckMonitor(Pty):
    """Sends the same flags whatever the rig does."""

    def __init__(self, flags, every_s=0.01):
        self.flags, self._every_s, self._sequence = flags, every_s, 0
        self.begin()

    def serve(self):
        time.sleep(self._every_s)
        if self.flags:
            self._sequence += 1
            self.send(encode(replace(self.flags, sequence=self._sequence)))


@contextmanager
def running(*arguments):
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def live_monitor(command, gearwatch, box):
    """A monitor with no model yet, whose cables end at `box / "flags"` and `box / "console"`."""
    box.mkdir()
    write_machine(box / "machine.toml", rig_machine(2, 8))
    gearwatch("pin", box / "pin.hash", input=PIN)
    create_key(box / "update.key")
    source = {"kind": "simulator", "follow": "../controls.json", "rate_hz": 12800, "pace": 25, "seed": 9}
    cables = {name: {"port": str(box / f"{name}.far")} for name in ("flags", "console")}
    (box / "monitor.toml").write_bytes(msgspec.toml.encode({"source": source, **cables}))
    with ExitStack() as stack:
        for name in cables:
            ends = (f"pty,raw,echo=0,link={box / end}" for end in (name, f"{name}.far"))
            stack.enter_context(running("socat", *ends))
            wait_until((box / f"{name}.far").exists)
        stack.enter_context(running(command, "monitor", "--config", box / "monitor.toml"))
        wait_until((box / "state" / SOCKET_NAME).exists)
        yield


def push(gearwatch, box, model):
    options = ("--port", box / "console", "--key", box / "update.key", "--model", model)
    gearwatch("push", *options, "--yes", input=f"{PIN}\n")


def test_plan_record_train_push_accept(rig, terminal, gearwatch, command):
    need_programs("socat")
    box, model = rig.folder / "box", rig.folder / "model.tflite"
    # The monitor's simulator runs on while a busy computer holds up the bench, hence the long limits.
    acceptance = {"port": str(box / "flags"), "healthy_s": 60, "detect_within_s": 3000, "silence_s": 60}
    plan = rig.write_plan(
        states=["crack", "healthy"], loads_nm=[0, 2], repeats=2, seconds=6, acceptance=acceptance
    )
    assert terminal(plan).finish() == 0
    gearwatch("train", rig.folder / "data/manifest.csv", "-o", model, "--hold-out", "none")
    with live_monitor(command, gearwatch, box):
        push(gearwatch, box, model)
        # This tests the path. How well a model carries over to another assembly is a matter for training.
        rig.remounts = False
        person = terminal(plan, "--accept")
        for note in (" The rig keeps running.", ""):
            person.until(rf"Reset the monitor at its console: it shows ALARM\.{note}\r")
            gearwatch("console", "--state", box / "state", "reset", input=f"{PIN}\nyes\n")
        assert person.until(r"\n(PASS|FAIL) \(SIM|FAIL: .*")[1] == "PASS", person.screen
        assert person.finish() == 0

    report = json.loads((rig.folder / "data/acceptance.run-1.json").read_text())
    assert (report["passed"], report["simulated"]) == (True, True)
    cracked, healthy = report["points"][:2], report["points"][2:]
    assert all("crack" in each["faults"] and each["detection_s"] > 3 for each in cracked)
    assert [(each["judged_s"], each["false_alarms"]) for each in healthy] == [(60, 0)] * 2
    assert "PASS (SIMULATED): 4 of 4 points passed" in (rig.folder / "data/acceptance.run-1.txt").read_text()
    assert rig.commands[-4:] == STOP_SEQUENCE


def accept(rig, operator, monitor, acceptance=(), **changes):
    table = {
        "port": monitor.port,
        "healthy_s": 60,
        "detect_within_s": 30,
        "silence_s": 60,
        **dict(acceptance),
    }
    plan = read_plan(rig.write_plan(acceptance=table, **changes))
    takes = acceptance_takes(plan.settings)
    check_plan(plan, takes, accept=True)
    plan.output.mkdir(exist_ok=True)
    accept_monitor(plan, takes, operator, report := Report(plan, takes))
    return report


def test_a_monitor_that_always_says_ok_fails(rig, terminal):
    with closing(StuckMonitor(OK)) as monitor:
        table = {"port": monitor.port, "healthy_s": 60, "detect_within_s": 30, "silence_s": 60}
        plan = rig.write_plan(states=["healthy", "crack"], acceptance=table)
        (rig.folder / "data").mkdir()
        (earlier := rig.folder / "data/acceptance.run-1.txt").write_text("signed")
        person = terminal(plan, "--accept")
        assert person.finish() == 1
    assert "FAIL (SIMULATED): 1 of 2 points passed" in person.screen
    assert "FAIL: no ALARM within 30 s" in earlier.with_name("acceptance.run-2.txt").read_text()
    assert earlier.read_text() == "signed"


def test_a_latched_alarm_is_no_detection_and_keeps_the_rig_disarmed(rig, operator):
    monitor = StuckMonitor(replace(OK, condition=Condition.ALARM, faults=("crack",)))
    with closing(monitor), pytest.raises(Trip, match="not ready within 1 s: it shows ALARM"):
        accept(rig, operator, monitor, {"reset_within_s": 1}, states=["crack"])
    assert "run" not in rig.commands
    report = json.loads((rig.folder / "data/acceptance.run-1.json").read_text())
    assert (report["passed"], report["points"][0]["failure"]) == (False, "not run")


def test_a_monitor_that_falls_silent_fails(rig, operator):
    with closing(StuckMonitor(OK)) as monitor:
        operator.when("[1/1]", lambda: setattr(monitor, "flags", None))
        report = accept(rig, operator, monitor, {"silence_s": 2})
    assert not report.passed
    assert "FAIL: no flag line came for" in report.path.read_text()


def test_the_point_is_held_while_the_monitor_is_watched(rig, operator, monkeypatch):
    def warm_up(trial, now_s):
        steady(trial, now_s)
        rig.drive.shaft_factor = 0.97

    def end_when_trimmed(trial, heard):
        hear(trial, heard)
        if rig.drive.shaft_factor < 1 and rig.drive.registers[SET_HZ] > 2500 / 0.6 / 0.97:
            trial.fail("trimmed")

    steady, hear = Trial.steady, Trial.hear
    monkeypatch.setattr(Trial, "steady", warm_up)
    monkeypatch.setattr(Trial, "hear", end_when_trimmed)
    with closing(StuckMonitor(OK)) as monitor:
        assert "FAIL: trimmed" in accept(rig, operator, monitor, {"healthy_s": 3000}).path.read_text()


def test_a_lost_flag_cable_stops_the_rig(rig, operator):
    with closing(StuckMonitor(OK)) as monitor:
        operator.when("[1/1]", monitor.close)
        with pytest.raises(Trip, match=r"flag port .* is lost"):
            accept(rig, operator, monitor)
    assert rig.since("run") == STOP_SEQUENCE


def test_with_the_adc_at_the_monitor_the_rig_runs_on_the_drive_s_word_and_sim_flags_are_refused(
    rig, operator
):
    write_machine(rig.folder / "machine.toml", rig_machine(2, 8))
    with closing(StuckMonitor(OK)) as monitor:
        alarm = replace(OK, condition=Condition.ALARM, faults=("crack",))
        operator.when("[1/2]", lambda: setattr(monitor, "flags", alarm))
        operator.when("PASS", lambda: setattr(monitor, "flags", replace(OK, simulated=True)))
        changes = {"source": None, "machine": "machine.toml", "drive": {"ramp_hz_per_s": 100}}
        with pytest.raises(Trip, match="marks its flags as simulated"):
            accept(rig, operator, monitor, {"repeats": 2}, states=["crack"], loads_nm=[0], **changes)
    assert "nothing trips on vibration" in operator.asked[0]
    assert rig.since("run") == [*STOP_SEQUENCE, "? STILL"]
