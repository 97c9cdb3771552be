"""Floors on the real recordings. tools/measure_accuracy.py gives the full tables."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from measure_accuracy import count_verdicts, held_out, real, simulated, spectrum_heads

from edge.diagnosis.network.model import parse_model
from training.fitting import fit_model
from training.options import Options
from training.simulator.data_set import Plan

ONE_SEED = range(1)
robust_data = cache(lambda data, name: real(data, name, Options()))


def test_time_entropy_finds_the_broken_tooth_in_the_other_run(data):
    options = Options("time-entropy", channels=("output",), hold_out="run")
    evaluations = held_out(real(data, "phm-helical", options, "two-class.csv"), options, range(3))
    in_int8, in_float = np.array(
        [(each.scores.accuracy, each.scores.float_accuracy) for each in evaluations]
    ).T
    assert in_int8.mean() >= 0.993
    assert in_int8.min() >= 0.99
    assert abs(in_int8 - in_float).max() <= 0.002
    for result in (result for each in evaluations for result in each.folds):
        assert [curve.explained > 0.7 for curve in result.curves[:-1]] == [True, True]


@pytest.mark.parametrize(
    ("name", "column", "floor"),
    [
        ("phm-spur", "run", 0.995),
        ("phm-spur", "speed_hz", 0.95),
        ("phm-spur", "load", 0.97),
        ("phm-helical", "run", 0.99),
        ("phm-helical", "speed_hz", 0.79),
        ("phm-helical", "load", 0.58),
    ],
)
def test_robust_reaches_the_linear_baseline(data, name, column, floor):
    (evaluation,) = held_out(robust_data(data, name), Options(hold_out=column), ONE_SEED)
    assert evaluation.scores.accuracy >= floor
    assert column != "run" or evaluation.scores.unknown_rate <= 0.02


def test_robust_holds_at_another_mounting_of_the_simulated_rig():
    dataset = simulated(Options(), Plan(repeats=1))
    (evaluation,) = held_out(dataset, Options(hold_out="mounting"), ONE_SEED)
    assert evaluation.scores.accuracy >= 0.95


def test_the_subtlest_fault_left_out_of_training_is_not_healthy(data):
    dataset = robust_data(data, "phm-helical")
    counts = count_verdicts(dataset, dataset.labels.index("chipped"), seed=0)
    assert counts["left out"] == 96
    assert counts["left out healthy"] == 0
    assert counts["known unknown"] <= 0.02 * counts["known"]


def test_real_verdicts_hold_under_gain_error_and_offset(data):
    dataset = robust_data(data, "phm-helical")
    first_run = [number for number, each in enumerate(dataset.examples) if each.entry.cells["run"] == "1"]
    rows = np.flatnonzero(np.isin(dataset.row_recordings, first_run))
    model = parse_model(fit_model(dataset, rows, Options()).content)
    for example in dataset.examples[1::2]:
        capture = next(example.entry.open().captures())
        verdicts = [
            model.judge(replace(capture, samples_g=capture.samples_g * gain + offset_g), example.point).label
            for gain, offset_g in ((1, 0), (0.8, 5), (1.2, -5))
        ]
        assert len(set(verdicts)) == 1


def test_spectrum_reaches_the_published_figure_with_each_head(data):
    for head, (evaluation,) in spectrum_heads(real(data, "phm-spur", Options("spectrum")), ONE_SEED).items():
        assert evaluation.scores.accuracy >= 0.995, head
        assert evaluation.dataset.inputs.shape[1] == 2000
        assert evaluation.folds[0].codes.shape[1] == 8
