import json

import pytest
from small_rig import pairs, write_set

from edge.diagnosis.network.model import load_model


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("plain"), pairs("healthy", "crack"))


def test_plain_wav_files_train_a_model_that_evaluate_scores(gearwatch, manifest, tmp_path):
    path = tmp_path / "new" / "model.tflite"
    trained = json.loads(gearwatch("train", manifest, "-o", path, "--json").stdout)
    info = load_model(path).info
    assert (info.recipe, info.head, info.channels) == ("robust", "softmax", ("ch0",))
    assert trained["accuracy"] == info.held_out.accuracy == 1
    assert trained["hold_out"] == "recordings"
    result = gearwatch("evaluate", manifest, "--model", path, "--json")
    scores = json.loads(result.stdout)
    assert (scores["accuracy"], scores["unknown_rate"]) == (1, 0)
    assert "float_accuracy" not in scores
    assert "flatters" in result.stderr
    assert "differs" in gearwatch("evaluate", manifest, "--model", path, "--head", "elm", fails=True).stderr


def test_the_shuffled_split_is_named_as_such(gearwatch, manifest):
    result = gearwatch("evaluate", manifest, "--recipe", "time-entropy", "--hold-out", "windows")
    assert result.stdout.startswith("Shuffled windows")
    assert "in float" in result.stdout


def test_a_failed_training_loses_nothing(gearwatch, manifest, tmp_path):
    before = manifest.read_bytes()
    assert "is not a model" in gearwatch("train", manifest, "-o", manifest, fails=True).stderr
    assert manifest.read_bytes() == before
    former = tmp_path / "model.tflite"
    former.write_bytes(b"....TFL3 former")
    result = gearwatch("train", manifest, "-o", former, "--channels", "axial", fails=True)
    assert "no channel 'axial'" in result.stderr
    assert former.read_bytes() == b"....TFL3 former"


def test_evaluate_needs_a_model_or_a_hold_out(gearwatch, manifest):
    assert "either --model" in gearwatch("evaluate", manifest, fails=True).stderr
