import json
import re
from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace
from wired_rig import TORQUE

from edge.capture import Capture
from edge.errors import InputError
from edge.features.speed import SpeedTracker
from edge.machine import write_machine
from edge.recordings.manifest import read_manifest
from edge.sampling.sampler import Sampler
from training.bench.data_folder import DataFolder
from training.bench.errors import Trip
from training.bench.plan import read_plan
from training.bench.progress import Countdown
from training.bench.schedule import recording_takes
from training.bench.steering import Steering
from training.simulator.gearbox import rig_machine
from training.simulator.rig import Rig

SIMULATED = {
    "drive": {"kind": "simulated", "ramp_hz_per_s": 15},
    "brake": {"kind": "simulated", "torque": TORQUE, "shaft": "output", "ramp_a_per_s": 1},
}


def speeds_hz(entry):
    tracker = SpeedTracker(8)
    return [tracker.update(capture).speed_hz for capture in entry.open().captures()]


def test_points_are_trimmed_for_slip_reached_from_below_and_stored_in_g(rig, operator):
    plan = operator.record(speeds_hz=[20, 30], loads_nm=[11.8, 5], limits={"brake_w": 700})
    entries = read_manifest(plan.output / "manifest.csv")
    assert [(each.speed_hz, each.load) for each in entries] == [(20, 5), (20, 11.8), (30, 5), (30, 11.8)]
    for entry in entries:
        measured_hz = float(entry.cells["measured_speed_hz"])
        assert measured_hz == pytest.approx(np.mean(speeds_hz(entry)), abs=0.002)
        assert measured_hz == pytest.approx(entry.speed_hz, rel=0.01)
        assert float(entry.cells["measured_load"]) == pytest.approx(entry.load, abs=0.01)
        recording = entry.open()
        assert (recording.duration_s, recording.wiring.simulated) == (2, True)
        direct = Rig(rate_hz=12800, speed_hz=entry.speed_hz, load=entry.load / 10).capture().samples_g
        assert next(recording.captures()).samples_g.std(axis=1) == pytest.approx(direct.std(axis=1), rel=0.15)
    currents_a = [float(each[5:]) for each in rig.commands if each.startswith("CURR")]
    currents_a = [first for first, second in pairwise([*currents_a, None]) if first != second]
    troughs = [b for a, b, c in zip(currents_a, currents_a[1:], currents_a[2:], strict=False) if a > b < c]
    assert troughs == [0]


def test_a_ramp_is_recorded_and_kept_out_of_the_training_manifest(operator):
    plan = operator.record(
        ramps=[{"speed_hz": [10, 30], "load_nm": [2, 6], "seconds": 20}], source={"pace": 30}
    )
    assert len(read_manifest(plan.output / "manifest.csv")) == 1
    (entry,) = read_manifest(plan.output / "ramps.csv")
    assert (entry.speed_hz, entry.cells["first_speed_hz"], entry.cells["last_load"]) == (None, "10", "6")
    measured_hz = speeds_hz(entry)
    assert len(measured_hz) == 20
    assert measured_hz[0] < 12 < 24 < measured_hz[-1]
    assert min(np.diff(measured_hz)) > -0.2


def flat(capture):
    capture.samples_g[1] = 0
    return [capture]


def spoil(monkeypatch, damage, times):
    """Damage the second capture after the rig has come steady, so many times."""
    poll, go_to, due = Sampler.poll, Steering.go_to, []

    def steadied(*arguments):
        nonlocal times
        go_to(*arguments)
        due[:], times = [None, damage] if times > 0 else [], times - 1

    def polled(sampler):
        captures = poll(sampler)
        return act(captures[0]) if captures and due and (act := due.pop(0)) else captures

    monkeypatch.setattr(Steering, "go_to", steadied)
    monkeypatch.setattr(Sampler, "poll", polled)


@pytest.mark.parametrize(
    ("damage", "why"), [(flat, "output: the signal is flat"), (lambda _: [], "were lost")]
)
def test_a_bad_capture_is_taken_again(operator, monkeypatch, damage, why):
    spoil(monkeypatch, damage, times=2)
    plan = operator.record(**SIMULATED, seconds=3)
    assert sum(why in text for text in operator.said) == 2
    (entry,) = read_manifest(plan.output / "manifest.csv")
    assert all(capture.samples_g.std(axis=1).min() > 0.05 for capture in entry.open().captures())
    assert len(list(plan.output.glob("*.wav"))) == 1


def test_retakes_come_to_an_end_and_nothing_bad_is_kept(operator, monkeypatch):
    def no_pulses(capture):
        return [Capture(capture.wiring, capture.first_index, capture.samples_g, 0 * capture.tachometer)]

    spoil(monkeypatch, no_pulses, times=100)
    with pytest.raises(Trip, match=r"every retake used: the shaft turns at 0\.00 Hz"):
        operator.record(**SIMULATED, retakes=1)
    assert not list((operator.rig.folder / "data").glob("*.wav"))


def test_a_rig_with_knobs_and_no_tachometer(rig, operator):
    write_machine(rig.folder / "machine.toml", replace(rig_machine(2, 1), tachometer=None))
    operator.when("speed to 25 Hz", lambda: rig.mechanics.change(no_slip_hz=25.0) or "24.9")
    operator.when("current to 0.4 A", lambda: "0.41")
    operator.when("Stop the motor now", lambda: rig.mechanics.change(no_slip_hz=0.0))
    brake = {"kind": "manual", "torque": TORQUE, "shaft": "output"}
    # Time that the shaft needs to get there, as nothing measures it.
    plan = operator.record(
        drive={"kind": "manual"}, brake=brake, machine="machine.toml", steady={"seconds": 8}
    )
    cells = read_manifest(plan.output / "manifest.csv")[0].cells
    assert [cells[key] for key in ("measured_speed_hz", "measured_load", "speed_from")] == [
        "24.900",
        "5.170",
        "operator",
    ]
    assert rig.commands[-3:] == ["? STOPPED", "? RELEASED", "? STILL"]
    assert any("no tachometer" in text for text in operator.asked)


def test_a_knob_is_asked_for_again_until_the_tachometer_agrees(rig, operator):
    operator.when("speed to 25 Hz", lambda: rig.mechanics.change(no_slip_hz=23.0) or "")
    operator.when("speed to 25 Hz", lambda: rig.mechanics.change(no_slip_hz=25.3) or "")
    operator.when("Stop the motor now", lambda: rig.mechanics.change(no_slip_hz=0.0))
    operator.record(drive={"kind": "manual"})
    assert sum(bool(re.match(r"The tachometer gives 22\.\d+ Hz", text)) for text in operator.said) == 1


def test_a_run_resumes_with_fresh_arming_and_overwrites_nothing(rig, terminal, gearwatch):
    plan, data = rig.write_plan(repeats=8), rig.folder / "data"
    person = terminal(plan)
    person.until("Wrote")
    person.child.sendintr()
    assert person.finish() == 1
    manifest = data / "manifest.csv"
    header, *rows = manifest.read_text().splitlines()
    manifest.write_text("\n".join([f"{header},note", *(f"{row},'- oil changed" for row in rows)]))
    (data / "healthy_25hz_5nm_mounting1_run8.wav").write_bytes(b"cut short by a power failure")
    before = {path: path.read_bytes() for path in data.glob("*.wav")}

    rig.commands.append("resumed")
    person = terminal(plan)
    assert person.finish() == 0
    assert re.search(r"\[7/8\].*About \d+ s of running left", person.screen, re.DOTALL)
    assert rig.since("resumed").index("? ARM") < rig.since("resumed").index("run")
    assert all(path.read_bytes() == content for path, content in before.items())
    entries = read_manifest(manifest)
    assert [each.cells["run"] for each in entries] == list("12345678")
    assert entries[0].cells["note"] == "- oil changed"
    assert ",'- oil changed" in manifest.read_text()
    assert entries[-1].open().duration_s == 2

    rig.commands.clear()
    assert json.loads(gearwatch("bench", plan, "--json").stdout)["new"] == 0
    assert rig.commands == []


def test_a_manifest_that_a_spreadsheet_saved_still_counts_as_done(rig):
    first, second = recording_takes(read_plan(rig.write_plan(loads_nm=[2.5], repeats=2)).settings)
    (rig.folder / "a.wav").touch()
    (rig.folder / "manifest.csv").write_text(
        "file;label;specimen;mounting;run;speed_hz;load\r\na.wav;healthy;healthy;1;1;25,00;2,50\r\n"
    )
    assert DataFolder(rig.folder).remaining([first, second]) == [second]


def test_a_folder_of_other_data_is_left_alone(rig, operator):
    (data := rig.folder / "data").mkdir()
    write_machine(data / "machine.toml", rig_machine(3, 8))
    before = (data / "machine.toml").read_bytes()
    with pytest.raises(InputError, match="other sensors"):
        operator.record()
    assert ((data / "machine.toml").read_bytes(), rig.commands) == (before, ["? ACCEPT"])
    takes = recording_takes(read_plan(rig.write_plan()).settings)
    (data / "manifest.csv").write_text("file,label\na.wav,healthy\n")
    with pytest.raises(InputError, match="not written by a bench run"):
        DataFolder(data).remaining(takes)
    (data / "manifest.csv").write_text("file,specimen\na.wav,healthy\n")
    with pytest.raises(InputError, match="listed, but gone"):
        DataFolder(data).remaining(takes)


def test_the_simulated_rig_runs_unattended(rig, gearwatch):
    plan = rig.write_plan(**SIMULATED, states=["healthy", {"label": "crack", "specimen": "P 7"}])
    fields = json.loads(gearwatch("bench", plan, "--unattended", "--json").stdout)
    healthy, cracked = read_manifest(rig.folder / fields["manifest"])
    assert (cracked.label, cracked.cells["specimen"], cracked.cells["origin"]) == (
        "crack",
        "P 7",
        "simulated",
    )
    peaks_g = [np.abs(next(each.open().captures()).samples_g).max() for each in (healthy, cracked)]
    assert peaks_g[1] > 1.3 * peaks_g[0]


def test_time_left_follows_how_the_run_keeps_to_its_estimate(monkeypatch):
    clock = iter([0, 120])
    monkeypatch.setattr("training.bench.progress.time", type("Clock", (), {"monotonic": clock.__next__}))
    countdown = Countdown([60, 600, 1500], done_before=4)
    assert (countdown.begin(), countdown.end()) == ("[5/7]", " About 1 h 10 min of running left.")
