"""Stored waveforms as folders that the other commands take."""

import csv
import json
import re
from contextlib import closing

import numpy as np
import pytest
from alarm_history import live_through
from msgspec.structs import replace

from edge import watch
from edge.diagnosis.evidence import Level
from edge.link.folders import add_waveform, read_status, waveform_folder
from edge.recordings.manifest import read_manifest
from edge.status import Moment
from edge.storage.history import History
from training.deploy.replay_check import replay_differences
from training.simulator.rig import Rig

SLOW = "baseline/input/input bearing"
SLOW_GEAR = "baseline/input/output shaft gear"


def stored(state):
    with closing(History(state / "history.sqlite")) as history:
        return [history.waveform(each.id) for each in history.waveforms()]


@pytest.fixture(scope="module")
def alarms(tmp_path_factory, crack_model):
    """A state folder with five alarms by the model."""
    state = tmp_path_factory.mktemp("state")
    live_through(state, Rig(seed=99), [("healthy", 3), ("outer-race", 31), "reset"] * 5, model=crack_model)
    return state


def test_the_top_manifest_is_taken_by_analyze_and_train(alarms, gearwatch, tmp_path):
    gearwatch("history", "--state", alarms, "--export", tmp_path)
    entries = read_manifest(tmp_path / "manifest.csv")
    assert [each.label for each in entries] == ["healthy", *["outer-race"] * 3] * 5
    found = list(
        map(json.loads, gearwatch("analyze", tmp_path / "manifest.csv", "--json").stdout.splitlines())
    )
    assert [[each["fault"] for each in line["findings"][:1]] for line in found[:2]] == [[], ["outer-race"]]
    gearwatch("train", tmp_path / "manifest.csv", "-o", tmp_path / "new.tflite")
    assert (tmp_path / "new.tflite").exists()


def test_a_corrected_manifest_is_added_to_and_other_sensors_stay_out(alarms, tmp_path):
    first, second, third, *_ = stored(alarms)
    assert add_waveform(tmp_path / "alarm-1", first)
    (tmp_path / "manifest.csv").write_text("File;Label;Seen by\nalarm-1/2.wav;spall;me\n")
    assert add_waveform(tmp_path / "alarm-2", second)
    renamed = replace(third.context, machine=replace(third.context.machine, name="another"))
    assert not add_waveform(tmp_path / "alarm-3", type(third)(third.level, renamed, third.samples, None, b""))
    with (tmp_path / "manifest.csv").open(newline="") as file:
        rows = [(row["file"], row["label"], row["seen_by"]) for row in csv.DictReader(file)]
    assert (rows[:2], len(rows)) == ([("alarm-1/2.wav", "spall", "me"), ("alarm-2/1.wav", "healthy", "")], 5)
    at_s = read_status(tmp_path / "alarm-1").elapsed_s
    assert waveform_folder(tmp_path, Level.ALARM, 1, Moment(at_s)).name == "alarm-1"
    assert waveform_folder(tmp_path, Level.ALARM, 1, Moment(9.0)).name == "alarm-1-at-9"


def test_named_columns_at_an_odd_scale_replay_bit_for_bit(tmp_path):
    rig = Rig(rate_hz=12_800)
    named = zip(rig.machine.channels, rig.columns, strict=False)
    channels = tuple(replace(each, source=column.name, g_per_unit=49.37) for each, column in named)
    story = [("healthy", 35), ("crack", 32)]
    live_through(tmp_path / "state", rig, story, learn=True, machine=replace(rig.machine, channels=channels))
    add_waveform(tmp_path / "out/one", waveform := stored(tmp_path / "state")[0])
    assert replay_differences(tmp_path / "out/one") == []
    (capture,) = read_manifest(tmp_path / "out/one/manifest.csv")[-1].open().captures()
    assert np.vstack([capture.samples_g, capture.tachometer]).tobytes() == waveform.samples[-1]


@pytest.fixture(scope="module")
def slow_alarm(tmp_path_factory):
    """The folder of an alarm on a shaft that needs two captures for its turns."""
    folder, rig = tmp_path_factory.mktemp("slow"), Rig(rate_hz=12_800, speed_hz=12)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(watch, "_WAVEFORM_EVERY_S", dict.fromkeys(Level, 0))
        live_through(folder / "state", rig, [("healthy", 50), ("outer-race", 66)], learn=True)
    for waveform in stored(folder / "state"):
        if any(each.key == SLOW for each in waveform.context.statuses[-1].findings):
            add_waveform(folder / "out/one", waveform)
            return folder / "out/one"
    return None


def test_a_slow_shafts_reading_is_made_again(slow_alarm, gearwatch):
    lines = gearwatch("monitor", "--replay", slow_alarm / "manifest.csv", "--json").stdout.splitlines()
    readings = [index for line in lines if (index := json.loads(line)["health"].get(SLOW))]
    assert len(readings) >= 3
    assert readings[-1] == pytest.approx(read_status(slow_alarm).health[SLOW], rel=0.01)


def test_a_slow_shafts_alarm_replays(slow_alarm):
    assert [each for each in replay_differences(slow_alarm) if "also confirms" not in each] == []


@pytest.mark.parametrize("seed", [4, 99])
def test_a_slow_gears_finding_replays_with_nearly_the_same_figures(gearwatch, tmp_path, monkeypatch, seed):
    """At 30 Hz the output shaft makes its turns in two captures or three."""
    monkeypatch.setattr(watch, "_WAVEFORM_EVERY_S", dict.fromkeys(Level, 0))
    live_through(
        tmp_path / "state", Rig(seed=seed, severity=1.0), [("healthy", 50), ("crack", 40)], learn=True
    )
    waveform = next(
        each
        for each in stored(tmp_path / "state")
        if SLOW_GEAR in [found.key for found in each.context.statuses[-1].findings]
    )
    add_waveform(folder := tmp_path / "out/one", waveform)
    lines = gearwatch("monitor", "--replay", folder / "manifest.csv", "--json").stdout.splitlines()
    replayed = {each["key"]: each for each in json.loads(lines[-1])["findings"]}
    for each in read_status(folder).findings:
        was, now = (re.split(r"(\d+\.?\d*)", text) for text in (each.reason, replayed[each.key]["reason"]))
        assert (now[::2], replayed[each.key]["fault"]) == (was[::2], each.fault)
        assert list(map(float, now[1::2])) == pytest.approx(list(map(float, was[1::2])), rel=0.03)
