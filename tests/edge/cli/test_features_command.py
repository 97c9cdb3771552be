import csv
import io

import numpy as np
import pytest
from definitions import eight_features

from edge.features.time_entropy import FEATURE_NAMES
from edge.machine import Channel, Machine, write_machine
from edge.recordings.audio import write_audio

FRAMES = np.random.default_rng(1).normal(0, 0.1, (128 * 1024 + 500, 2)).astype("f4")


@pytest.fixture
def recording(tmp_path):
    write_audio(tmp_path / "run.wav", FRAMES, 48_000, subtype="FLOAT")
    return tmp_path / "run.wav"


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_a_row_per_window_and_channel(gearwatch, recording):
    rows = table(gearwatch("features", recording))
    assert [(row["origin"], row["channel"]) for row in rows] == [
        ("recorded", "ch0"),
        ("recorded", "ch1"),
    ] * 128
    for window, channel in ((0, 0), (63, 1), (64, 0), (127, 1)):
        row = rows[2 * window + channel]
        assert float(row["start_s"]) == pytest.approx(window * 1024 / 48_000, rel=1e-9)
        expected = eight_features(FRAMES[window * 1024 :][:1024, channel])
        np.testing.assert_allclose([float(row[name]) for name in FEATURE_NAMES], expected, rtol=1e-9)


def test_the_machine_scales_and_names_the_chosen_channel(gearwatch, recording):
    write_machine(recording.with_name("machine.toml"), Machine((Channel("in", 0), Channel("out", 1, 8.0))))
    rows = table(gearwatch("features", recording, "--channels", "out"))
    assert [row["channel"] for row in rows] == ["out"] * 128
    assert float(rows[0]["peak"]) == pytest.approx(8 * np.abs(FRAMES[:1024, 1]).max())


def test_names_stay_text_in_a_spreadsheet(gearwatch, recording):
    machine = recording.with_name("other.toml")
    write_machine(machine, Machine((Channel('=SUM(1,"2")', 0), Channel("Süd;=1", 1))))
    result = gearwatch("features", recording, "--machine", machine, encoding="utf-8")
    assert [row["channel"] for row in table(result)[:2]] == ['\'=SUM(1,"2")', "Süd;=1"]
    assert ',"Süd;=1",' in result.stdout


def test_simulated_input_is_labelled(gearwatch, tmp_path):
    write_audio(tmp_path / "rig.flac", FRAMES[:1024], 48_000, simulated=True)
    assert [row["origin"] for row in table(gearwatch("features", tmp_path / "rig.flac"))] == ["simulated"] * 2


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        (FRAMES[:1023], [], "no window"),
        (FRAMES[:2048], ["--channels", "tach"], "no channel 'tach'"),
        (np.full((2048, 1), np.nan), [], "NaN"),
    ],
)
def test_refusals_name_the_file_and_print_no_table(gearwatch, tmp_path, frames, options, cause):
    write_audio(tmp_path / "bad.wav", frames, 48_000, subtype="FLOAT")
    result = gearwatch("features", tmp_path / "bad.wav", *options, fails=True)
    assert "bad.wav" in result.stderr
    assert cause in result.stderr
    assert not result.stdout
