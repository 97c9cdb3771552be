import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from edge.recordings.manifest import read_manifest
from edge.recordings.recording import open_recording
from training.simulator.data_set import Plan, write_data_set
from training.simulator.gearbox import STATES
from training.simulator.rig import Rig

SMALL = ("--states", "healthy,crack", "--speeds", "20", "--loads", "1", "--seconds", "0.5")


@pytest.fixture(scope="module")
def entries(gearwatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    assert "112 simulated recordings" in gearwatch("simulate", folder).stdout
    return read_manifest(folder / "manifest.csv")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_every_state_is_at_every_point(entries):
    columns = ("label", "speed_hz", "load", "mounting", "run")
    assert [len({entry.cells[column] for entry in entries}) for column in columns] == [7, 2, 2, 2, 2]
    assert len({tuple(entry.cells[column] for column in columns) for entry in entries}) == 112
    assert {entry.label for entry in entries} == set(STATES)


def test_everything_says_that_it_is_simulated(entries):
    assert {entry.cells["origin"] for entry in entries} == {"simulated"}
    assert entries[0].machine == Rig().machine
    assert open_recording(entries[0].path, None).wiring.simulated


def test_rms_alone_does_not_tell_the_states_apart(entries):
    rows = [
        (np.log(c.samples_g.std(axis=1)), e.label, e.cells["run"])
        for e in entries
        for c in e.open().captures()
    ]
    levels, labels, runs = map(np.array, zip(*rows, strict=True))
    for channels in ([0], [1], [0, 1]):
        for classifier in (KNeighborsClassifier(1), KNeighborsClassifier(9), QuadraticDiscriminantAnalysis()):
            scores = cross_val_score(
                classifier, levels[:, channels], labels, groups=runs, cv=LeaveOneGroupOut()
            )
            print(f"channels {channels}, {classifier}: {scores.mean():.0%}")
            assert scores.mean() < 0.5


def test_options_and_seeds(gearwatch, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        options = ("--rate", 48_000, "--accelerometers", 3, "--repeats", 1, "--mountings", 1, "--seed", seed)
        gearwatch("simulate", tmp_path / name, *SMALL, *options)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")
    recordings = [entry.open() for entry in read_manifest(tmp_path / "a" / "manifest.csv")]
    assert [(r.frames, r.wiring.rate_hz, len(r.wiring.channels)) for r in recordings] == [
        (24_000, 48_000, 3)
    ] * 2


@pytest.mark.parametrize("name", ["manifest.csv", "machine.toml", "crack_20hz_load1_mounting2_run2.wav"])
def test_nothing_is_overwritten(gearwatch, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert name in gearwatch("simulate", tmp_path, *SMALL, fails=True).stderr
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("--states", "../rust", "no state"),
        ("--speeds", "fast", "numbers"),
        ("--speeds", "1500", "speed_hz"),
        ("--loads", "1,1", "twice"),
        ("--seconds", "nan", "0.1 to 600"),
        ("--rate", "10", "rate_hz"),
        ("--seed", "-1", "seed"),
    ],
)
def test_bad_options(gearwatch, tmp_path, option, value, said):
    assert said in gearwatch("simulate", tmp_path / "new", option, value, fails=True).stderr
    assert not (tmp_path / "new").exists()


def test_an_interruption_leaves_nothing_behind(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_data_set(tmp_path, Plan(seconds=0.1), interrupt)
    assert not contents(tmp_path)
