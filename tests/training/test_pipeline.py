from dataclasses import replace

import numpy as np
import pytest
from small_rig import frames_of, pairs, write_set

from edge.diagnosis.network.model import parse_model
from edge.errors import InputError
from edge.recordings.manifest import read_manifest
from training import pipeline
from training.evaluation.splits import groupings
from training.export.graph import Steps
from training.fitting import fit_model
from training.options import Options
from training.pipeline import evaluate_model, folds_for, prepare, train_model

QUICK = Options("time-entropy")
TWO = pairs("healthy", "outer-race")


@pytest.fixture
def entries_of(tmp_path):
    return lambda rows: read_manifest(write_set(tmp_path / str(len(list(tmp_path.iterdir()))), rows))


def with_frames(frames):
    return [*TWO[:3], {**TWO[3], "frames": frames}]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (
            pairs("healthy") + pairs("Normal", frames=frames_of("healthy")),
            "only one label",
        ),
        (TWO[:3], "'outer-race' has one recording"),
        (with_frames(frames_of("outer-race", 1)), "too little data: 'outer-race' has 1 of the 3"),
        (with_frames(frames_of("outer-race", 0.01)), r"3\.wav: .*too short"),
        (with_frames(np.zeros((76_800, 1))), r"3\.wav: channel ch0: .*flat"),
        (with_frames((frames_of("outer-race") * 200).clip(-1, 1)), r"3\.wav: channel ch0: .*clipped"),
        (with_frames(frames_of("healthy", seed=0)), r"3\.wav has the same samples as 0\.wav, but another"),
        (pairs("healthy") + pairs("crack", rate_hz=48_000), "labels coincide with sample rates"),
        (TWO + pairs("", frames=frames_of("crack")), r"4\.wav has no label"),
        (TWO + pairs("Unknown", frames=frames_of("crack")), "cannot name a fault"),
        (TWO + pairs("healthy+crack", frames=frames_of("crack")), "cannot name a fault"),
    ],
)
def test_data_that_cannot_support_a_model_is_refused(entries_of, rows, words):
    with pytest.raises(InputError, match=words):
        train_model(entries_of(rows), QUICK)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (pairs("healthy", speed_hz=30) + pairs("crack", speed_hz=25), "labels coincide with speeds"),
        (pairs("healthy", load="low") + pairs("crack", load="high"), "labels coincide with loads"),
        ([{**row, "mounting": n % 2} for n, row in enumerate(TWO)], "a third will probably be `unknown`"),
        (pairs("crack", "pitting"), "never call a capture healthy"),
        ([*TWO, {**TWO[0], "frames": frames_of("healthy", seed=0)}], "4.wav has the same samples as 0.wav"),
        (pairs("healthy", speed_hz=30) + pairs("crack", speed_hz=29.6), None),
    ],
)
def test_doubtful_data_gets_a_warning(entries_of, rows, words):
    warnings = []
    assert len(prepare(entries_of(rows), QUICK, warn=warnings.append).examples) == 4
    assert [words in warning for warning in warnings] == ([True] if words else [])


def test_spellings_of_a_label_are_one_label_and_rates_are_converted(entries_of):
    names = "Crack+inner-race", "inner-race + crack", "normal", "Healthy"
    rows = [
        {"label": name, "rate_hz": rate_hz, "frames": frames_of("crack", seed=seed, rate_hz=rate_hz)}
        for seed, (name, rate_hz) in enumerate(zip(names, (25_600, 48_000) * 2, strict=True))
    ]
    dataset = prepare(entries_of(rows), QUICK)
    assert dataset.labels == ("normal", "Crack+inner-race")
    assert dataset.layout.rate_hz == 25_600
    assert np.bincount(dataset.row_labels).tolist() == [150, 150]


def test_an_overlapping_last_capture_repeats_no_window(entries_of):
    dataset = prepare(entries_of(with_frames(frames_of("outer-race", 2.6))), QUICK)
    assert np.bincount(dataset.row_recordings).tolist() == [75, 75, 75, 65]


def test_splits(entries_of):
    rows = [{**row, "speed_hz": speed_hz} for row in TWO for speed_hz in (20, 25, 30)]
    dataset = prepare(entries_of(rows), QUICK)
    for hold_out, count in (("recordings", 3), ("Speed Hz", 3), ("run", 2)):
        folds = folds_for(dataset, replace(QUICK, hold_out=hold_out))
        assert len(folds) == count
        assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(dataset.inputs)))
        for fold in folds:
            assert not {*dataset.row_recordings[fold.train]} & {*dataset.row_recordings[fold.test]}
            assert {*dataset.row_labels[fold.train]} == {0, 1}
    for recipe, share in (("time-entropy", 0.3), ("spectrum", 0.25)):
        (fold,) = folds_for(dataset, Options(recipe, hold_out="windows"))
        np.testing.assert_allclose(np.bincount(dataset.row_labels[fold.test]), share * 450, atol=0.5)
        assert not {*dataset.captures_in(fold.train)} & {*dataset.captures_in(fold.test)}
    assert [len({*groups}) for groups in groupings(dataset, np.arange(len(dataset.inputs)))] == [2, 3]
    with pytest.raises(InputError, match=r"no column 'day'.*speed_hz"):
        folds_for(dataset, replace(QUICK, hold_out="day"))


@pytest.mark.parametrize("options", [Options(hold_out="run"), Options("time-entropy", "elm", hold_out="run")])
def test_the_file_depends_on_the_seed_and_on_nothing_in_the_test_fold(entries_of, options):
    def content(rows, options):
        dataset = prepare(entries_of(rows), options)
        return fit_model(dataset, folds_for(dataset, options)[1].train, options).content

    changed = [
        {**row, "frames": 2 * frames_of("pitting", seed=n)} if row["run"] == 2 else row
        for n, row in enumerate(TWO)
    ]
    assert content(TWO, options) == content(changed, options) != content(TWO, replace(options, seed=1))


def test_the_held_out_score_is_stored_and_a_score_on_training_data_is_marked(entries_of):
    entries, warnings = entries_of(TWO), []
    training = train_model(entries, QUICK)
    stored = parse_model(training.content).info.held_out
    assert stored == training.held_out.scores
    assert (stored.hold_out, stored.recordings, stored.inputs) == ("recordings", 4, 300)
    scores = evaluate_model(
        entries + entries_of(pairs("crack")), training.content, warn=warnings.append
    ).scores
    assert 0.6 < scores.accuracy <= 4 / 6
    assert "trained on 4 of these 6 recordings" in warnings[0]
    assert "no label 'crack'" in warnings[1]


def test_a_network_that_int8_spoils_is_not_written(entries_of, monkeypatch):
    monkeypatch.setattr(Steps, "spanning", classmethod(lambda cls, low, high: cls(4.0, 0)))
    with pytest.raises(InputError, match="over 1 point below"):
        pipeline.train_model(entries_of(TWO), replace(QUICK, hold_out=None))
