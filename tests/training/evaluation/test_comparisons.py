from dataclasses import replace

import numpy as np
import pytest

from edge.recordings.manifest import read_manifest
from training.evaluation.comparisons import LINEAR, PLAIN_RMS, compare, elm, svm
from training.evaluation.splits import Fold
from training.options import Options
from training.pipeline import folds_for, prepare
from training.simulator.data_set import Plan, write_data_set

OPTIONS = Options("time-entropy", hold_out="run")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    plan = Plan(("healthy", "pitting", "outer-race"), (30,), (1,), mountings=1, severity=1, accelerometers=1)
    return prepare(read_manifest(write_data_set(tmp_path_factory.mktemp("rig"), plan)), OPTIONS)


def with_inputs(dataset, inputs):
    changed = replace(dataset)
    vars(changed)["inputs"] = inputs.astype(np.float32)
    return changed


def test_the_linear_baseline_lands_on_its_known_figures(data):
    dataset = prepare(read_manifest(data / "phm-helical" / "manifest.csv"), Options())
    for column, known in (("run", 0.991), ("speed_hz", 0.796), ("load", 0.588)):
        linear, rms = compare(dataset, folds_for(dataset, Options(hold_out=column)), 0, (LINEAR, PLAIN_RMS))
        assert linear.per_capture.accuracy == pytest.approx(known, abs=0.02)
        assert 1 / 6 < rms.per_capture.accuracy < 0.5


@pytest.mark.parametrize("width", [2, 80])
def test_svm_and_elm_learn_rings_that_no_line_can_part(dataset, width):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, len(dataset.inputs))
    rings = (1 + 2 * dataset.row_labels[:, np.newaxis]) * np.column_stack([np.cos(angles), np.sin(angles)])
    dataset = with_inputs(dataset, rings @ rng.normal(size=(2, width)) if width > 2 else rings * (1, 1000))
    for contender in compare(dataset, folds_for(dataset, OPTIONS), 0, (svm(), elm())):
        assert contender.per_input.accuracy > 0.95
        assert contender.per_capture.accuracy == 1
        assert (len(contender.per_input.truth), len(contender.per_capture.truth)) == (600, 24)


def test_no_test_row_reaches_the_scaling_or_the_fit(dataset):
    fold = folds_for(dataset, OPTIONS)[0]
    inputs = dataset.inputs.copy()
    inputs[fold.test[100:]] *= 50
    plain, spoilt = (
        compare(one, [fold], 0, (svm(), elm())) for one in (dataset, with_inputs(dataset, inputs))
    )
    for one, other in zip(plain, spoilt, strict=True):
        np.testing.assert_allclose(one.per_input.scores[:100], other.per_input.scores[:100])


def test_a_state_missing_from_training_is_never_the_answer(dataset):
    rows = np.arange(len(dataset.inputs))
    for contender in compare(dataset, [Fold("no pitting", rows[dataset.row_labels != 1], rows)]):
        confusion = contender.per_capture.confusion
        assert confusion[:, 1].sum() == 0
        assert confusion[0, 0] == confusion[2, 2] == 8, contender.name
