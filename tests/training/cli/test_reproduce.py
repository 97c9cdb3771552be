import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from edge.cli.main import main
from edge.recordings.manifest import read_manifest
from training import published, published_tables, recipes
from training.options import Options
from training.pipeline import folds_for, prepare
from training.simulator.data_set import Plan, write_data_set

TIME_ENTROPY, SPECTRUM = published.EXPERIMENTS


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    states = ("healthy", "inner-race", "outer-race")
    plan = Plan(states, (30,), (1,), mountings=1, seconds=5, severity=1, rate_hz=12_800, accelerometers=1)
    return write_data_set(tmp_path_factory.mktemp("rig"), plan)


def test_the_simulated_rig_gives_the_published_amounts(tmp_path):
    options = Options("spectrum", hold_out="windows")
    dataset = prepare(published.simulate(SPECTRUM, tmp_path / "seven", 0), options)
    (fold,) = folds_for(dataset, options)
    assert dataset.inputs.shape == (7 * 360, 2000)
    assert np.bincount(dataset.row_labels[fold.test]).tolist() == [90] * 7
    assert len({example.point for example in dataset.examples}) == 4
    labels = [entry.label for entry in published.simulate(TIME_ENTROPY, tmp_path / "two", 0)]
    assert (labels.count("healthy"), labels.count("crack")) == (13, 11)


def test_time_entropy_takes_all_faults_as_one_state(gearwatch, manifest):
    output = gearwatch(
        "reproduce", manifest, "--recipe", "time-entropy", "--hold-out", "run", "--json"
    ).stdout
    (experiment,) = json.loads(output)["experiments"]
    assert (experiment["records"], experiment["simulated"]) == ({"healthy": 120, "faulty": 240}, True)
    methods = {method["name"]: method for method in experiment["methods"]}
    network = methods["SSAE + softmax"]
    assert [sum(row) for row in network["shuffled"]["confusion"]] == [36, 72]
    assert [sum(row) for row in network["held_out"]["confusion"]] == [120, 240]
    assert network["held_out"]["accuracy"] > 0.9
    assert [(method["published"] or {}).get("accuracy") for method in methods.values()] == [
        *(0.9993, 0.974, 0.9295),
        *[None] * 3,
    ]


def test_one_recording_a_state_still_gives_the_published_split(manifest):
    single = manifest.with_name("single.csv")
    files = [entry.file for entry in read_manifest(manifest) if entry.cells["run"] == "1"]
    single.write_text(f"file,label\n{files[0]},healthy\n{files[2]},worn\x1b[2J\n")
    result = CliRunner().invoke(main, ["reproduce", str(single), "--recipe", "time-entropy"])
    assert "there is no held-out figure" in result.stderr
    assert "SIMULATED" in result.stdout
    assert "\x1b" not in result.stdout
    (line,) = (line for line in result.stdout.splitlines() if line.startswith("SSAE"))
    assert line.split()[3:7] == ["-"] * 4
    assert line.split()[-3:] == ["99.93", "99.93", "99.95"]


def test_spectrum_tries_each_head(manifest, monkeypatch):
    monkeypatch.setattr(recipes, "SPECTRUM", replace(recipes.SPECTRUM, hidden=(40, 8)))
    outcome = published.run(SPECTRUM, read_manifest(manifest), Options(hold_out=None))
    heads = published_tables.fields(outcome)["methods"][:3]
    assert [head["published"]["accuracy"] for head in heads] == [0.995, 0.997, 1]
    assert min(head["shuffled"]["accuracy"] for head in heads) > 0.9
    (line,) = (line for line in published_tables.describe(outcome).splitlines() if line.startswith("inner"))
    assert line.index("96.7)") < line.index("97.8)")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--hold-out", "colour"), "no column 'colour'"),
        (("--hold-out", "windows"), "always scored"),
        (("--channels", "tower"), "tower"),
    ],
)
def test_bad_options_are_refused(manifest, arguments, cause):
    result = CliRunner().invoke(main, ["reproduce", str(manifest), *arguments, "--json"])
    assert result.exit_code
    assert cause in result.stderr
    assert not result.stdout
