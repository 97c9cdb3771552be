import json
import shutil
import tracemalloc

import numpy as np
import pytest

from edge.diagnosis.network.model import load_model
from edge.diagnosis.network.recordings import diagnose_entry
from edge.recordings.audio import write_audio
from edge.recordings.manifest import Entry
from training.simulator.rig import RATE_HZ, Rig


def frames_of(*stretches):
    rig, blocks = Rig(seed=5), []
    for rig.state, seconds in stretches:
        blocks.append(rig.read(round(seconds * RATE_HZ)))
    return np.concatenate(blocks)


@pytest.fixture
def diagnosis_of(crack_model, tmp_path):
    model = load_model(crack_model)

    def diagnose(frames):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.wav"
        write_audio(path, frames, RATE_HZ)
        return diagnose_entry(Entry(path.name, path, Rig().machine), model)

    return diagnose


def test_a_manifest_gets_a_line_per_recording(gearwatch, crack_model):
    result = gearwatch("diagnose", crack_model, crack_model.with_name("manifest.csv"), "--json")
    lines = list(map(json.loads, result.stdout.splitlines()))
    assert [line["verdict"] for line in lines] == ["healthy"] * 4 + ["crack"] * 4 + ["outer-race"] * 4
    assert all(line["simulated"] and 0.8 < line["confidence"] <= 1 for line in lines)
    assert (crack_model.parent / lines[0]["file"]).is_file()
    assert result.stderr == ""


def test_bad_files_do_not_end_the_batch_and_a_lone_file_borrows_the_models_machine(
    gearwatch, crack_model, tmp_path
):
    frames = frames_of(("crack", 2))
    (tmp_path / "text.wav").write_text("no sound")
    write_audio(tmp_path / "mono.wav", frames[:, :1], RATE_HZ)
    write_audio(tmp_path / "lone\x1b.wav", frames, RATE_HZ)
    names = "text.wav", "missing.wav", "mono.wav", "lone\x1b.wav"
    result = gearwatch("diagnose", crack_model, *names, cwd=tmp_path, fails=True)
    assert result.stdout.startswith("lone?.wav: crack (")
    assert "advisory" in result.stdout
    assert [line.split(": ")[1] for line in result.stderr.splitlines()[:3]] == list(names[:3])
    assert "taking the model's own channels" in result.stderr
    assert "trained on simulated data" in result.stderr


def test_a_damaged_model_is_refused(gearwatch, crack_model, tmp_path):
    with open(shutil.copy(crack_model, tmp_path), "r+b") as file:  # noqa: PTH123
        file.seek(-9000, 2)
        file.write(b"\xff\0\xff")
    result = gearwatch("diagnose", tmp_path / crack_model.name, "any.wav", fails=True)
    assert "model.tflite: the model is damaged" in result.stderr


def test_a_recording_that_is_faulty_in_part_is_not_healthy(diagnosis_of):
    diagnosis = diagnosis_of(frames_of(("healthy", 50), ("crack", 1), ("healthy", 9)))
    assert diagnosis.verdict == "crack"
    assert diagnosis.reason == "1 of 60 captures, the first at 50 s"
    assert (
        diagnosis_of(frames_of(("healthy", 2.3), ("outer-race", 0.3), ("healthy", 1.4))).verdict != "healthy"
    )


@pytest.mark.parametrize(("ceiling", "words"), [(0, "flat"), (0.5, "heavily clipped"), (0.9985, "clipped")])
def test_a_dead_or_clipped_channel_is_never_healthy(diagnosis_of, ceiling, words):
    frames = frames_of(("healthy", 3))
    assert diagnosis_of(frames).verdict == "healthy"
    limit = ceiling and np.quantile(np.abs(frames[:, 1]), ceiling)
    frames[:, 1] = frames[:, 1].clip(-limit, limit)
    diagnosis = diagnosis_of(frames)
    assert diagnosis.verdict == "unknown"
    assert "channel output" in diagnosis.reason
    assert words in diagnosis.reason


def test_a_long_recording_is_never_held_whole(crack_model, tmp_path):
    frames, model = frames_of(("healthy", 60)), load_model(crack_model)
    write_audio(tmp_path / "long.wav", frames, RATE_HZ)
    tracemalloc.start()
    diagnosis = diagnose_entry(Entry("long.wav", tmp_path / "long.wav", Rig().machine), model)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert diagnosis.verdict == "healthy"
    assert peak < frames.nbytes / 4
