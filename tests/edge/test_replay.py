"""`gearwatch monitor --replay`."""

import csv
import json

import numpy as np
import pytest
from cable import Cable

from edge.machine import write_machine
from edge.outputs.flag_line import decode
from edge.recordings.audio import write_audio
from edge.recordings.manifest import write_manifest
from training.simulator.rig import Rig


@pytest.fixture
def replay(tmp_path, gearwatch, crack_model):
    write_machine(tmp_path / "machine.toml", Rig().machine)
    for state in ("healthy", "crack"):
        write_audio(tmp_path / f"{state}.wav", Rig(seed=99, state=state).read(2 * 25_600), 25_600)
    write_audio(tmp_path / "flat.wav", np.zeros((25_600, 3)), 25_600)

    def run(names, *options, every_s=None, fails=False):
        rows = [{"file": f"{name}.wav"} for name in names]
        for number, row in enumerate(rows if every_s else ()):
            row["time"] = f"2026-01-01T00:{number * every_s // 60:02}:{number * every_s % 60:02}"
        (tmp_path / "manifest.csv").unlink(missing_ok=True)
        write_manifest(tmp_path / "manifest.csv", rows)
        command = (
            "monitor",
            "--replay",
            tmp_path / "manifest.csv",
            "--model",
            crack_model,
            "--json",
            *options,
        )
        lines = list(map(json.loads, gearwatch(*command, fails=fails).stdout.splitlines()))
        assert [line["file"] for line in lines] == [row["file"] for row in rows]
        return [f"{line['instrument']} {line['condition']}".removeprefix("NORMAL ") for line in lines]

    return run


def test_snapshots_raise_on_the_second_and_the_state_keeps_the_latch(replay, tmp_path):
    state = ("--state", tmp_path / "state")
    assert replay(["healthy", "crack", "healthy"], *state) == ["OK", "UNKNOWN", "OK"]
    assert replay(["crack", "crack", "healthy"], *state) == ["UNKNOWN", "ALARM", "ALARM"]
    assert replay(["healthy"], *state) == ["ALARM"]
    assert replay(["healthy"]) == ["OK"]


def test_running_time_comes_from_the_time_column(replay):
    assert set(replay(["healthy", *["crack"] * 5, "healthy"], every_s=2)) == {"OK"}
    assert replay(["crack"] * 15, every_s=2)[-2:] == ["UNKNOWN", "ALARM"]


def test_a_dead_or_missing_recording_is_a_failure_and_the_rest_goes_on(replay):
    states = replay(["healthy", "flat", "missing", "healthy"], fails=True)
    assert states == ["OK", "FAILURE UNKNOWN", "FAILURE UNKNOWN", "OK"]


def test_the_broken_tooth_raises_the_flag_on_a_serial_port_and_the_healthy_gear_does_not(
    data, tmp_path, gearwatch
):
    folder = data / "phm-helical"
    rows = [row | {"file": folder / row["file"]} for row in csv.DictReader((folder / "two-class.csv").open())]

    def manifest(run, *labels):
        path = tmp_path / f"{run}-{'-'.join(labels)}.csv"
        write_manifest(path, [row for row in rows if row["run"] == run and row["label"] in labels])
        return (path, "--machine", folder / "machine.toml")

    recipe = ("--recipe", "time-entropy", "--channels", "output", "--hold-out", "none")
    gearwatch("train", *manifest("1", "healthy", "fault"), *recipe, "-o", tmp_path / "m.tflite")
    cable, flags = Cable(tmp_path / "tty"), {}
    for label in ("healthy", "fault"):
        gearwatch(
            "monitor",
            "--replay",
            *manifest("2", label),
            "--model",
            tmp_path / "m.tflite",
            "--serial",
            cable.path,
        )
        flags[label] = [decode(line) for line in cable.read().splitlines()]
    assert [each.condition for each in flags["healthy"]] == ["OK"] * 6
    assert [each.condition for each in flags["fault"]] == ["UNKNOWN", *["ALARM"] * 5]
    assert flags["fault"][-1].faults == ("fault",)
