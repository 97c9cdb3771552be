import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soxr
from msgspec import structs
from small_rig import pairs, write_set

from edge.diagnosis.evidence import OperatingPoint
from edge.diagnosis.network import model_file
from edge.diagnosis.network.inference import Network
from edge.diagnosis.network.labels import faults_of, is_healthy
from edge.diagnosis.network.model import load_model, parse_model
from edge.errors import InputError
from edge.features.time_entropy import time_entropy_features, windows_of
from edge.recordings.manifest import read_manifest
from training.options import Options
from training.pipeline import train_model
from training.simulator.data_set import Plan, write_data_set
from training.simulator.rig import Rig

STORED = sorted((Path(__file__).parent / "models").glob("*.tflite"))
"""Trained on the simulator when each format version was new. They are never made again."""
POINT = OperatingPoint(30, 1.0)


@pytest.fixture(scope="module")
def model(crack_model):
    return load_model(crack_model)


def capture_of(state="healthy", **settings):
    return Rig(state=state, seed=77, **settings).capture()


def test_labels():
    assert [is_healthy(label) for label in ("Healthy", "NORMAL", "ok", "healthy gear")] == [
        True,
        True,
        False,
        False,
    ]
    assert faults_of(["normal", "pitting+outer", "crack + outer"]) == ("crack", "outer", "pitting")


def test_models_of_every_format_version_still_pass_their_known_answers():
    found = {(info.format_version, info.recipe) for info in (load_model(path).info for path in STORED)}
    assert found == {(1, "robust"), (1, "time-entropy")}


def test_any_flipped_bit_or_lost_end_is_refused():
    content = min((path.read_bytes() for path in STORED), key=len)
    for position in range(len(content)):
        flipped = bytes([content[position] ^ 1 << position % 8])
        for damaged in (content[:position] + flipped + content[position + 1 :], content[:position]):
            with pytest.raises(InputError, match="damaged"):
                parse_model(damaged)


def test_foreign_files_are_refused_by_name(tmp_path):
    path = tmp_path / "other.tflite"
    with pytest.raises(InputError, match=r"other\.tflite: no such file"):
        load_model(path)
    path.write_bytes(b"file,label\n")
    with pytest.raises(InputError, match=r"other\.tflite: not a \.tflite"):
        load_model(path)
    path.write_bytes(STORED[0].read_bytes().replace(b"gearwatch", b"elsewhere"))
    Network(path.read_bytes())
    with pytest.raises(InputError, match="another program's model"):
        load_model(path)


def resealed(old, new):
    content = STORED[0].read_bytes()
    assert old in content
    assert len(old) == len(new)
    return model_file.seal(content.replace(old, new))


def test_a_newer_format_or_front_end_asks_for_an_update():
    with pytest.raises(InputError, match=r"format version 2.*Update gearwatch"):
        parse_model(resealed(b"model\0\1", b"model\0\2"))
    with pytest.raises(InputError, match="Update gearwatch"):
        parse_model(resealed(b'"spectrum-shape"', b'"spectrum-later"'))


def test_a_runtime_or_front_end_that_computes_something_else_is_caught(monkeypatch, crack_model):
    run = Network.run
    with monkeypatch.context() as patch:
        patch.setattr(Network, "run", lambda self, inputs: run(self, inputs)[::-1])
        with pytest.raises(InputError, match="network fails its known-answer check"):
            load_model(crack_model)
    monkeypatch.setattr("edge.features.front_ends._ripple_db", lambda shape: shape)
    with pytest.raises(InputError, match="front end fails its known-answer check"):
        load_model(crack_model)


def test_loading_is_silent_and_needs_nothing_of_the_desktop():
    script = f"""
import sys, pathlib
from edge.diagnosis.network.model import load_model
for path in {list(map(str, STORED))}:
    load_model(pathlib.Path(path))
assert not {{"scipy", "sklearn", "training"}} & sys.modules.keys()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("state", ["healthy", "crack", "outer-race"])
@pytest.mark.parametrize(("gain", "offset_g"), [(1, 0), (0.8, 3), (1.2, -10)])
def test_the_verdict_holds_under_gain_error_and_offset(model, state, gain, offset_g):
    capture = capture_of(state)
    verdict = model.judge(replace(capture, samples_g=capture.samples_g * gain + offset_g), POINT)
    assert (verdict.label, verdict.healthy, verdict.reason) == (state, state == "healthy", "")
    assert verdict.confidence > 0.8
    assert {fault for fault, probability in verdict.faults.items() if probability > 0.5} == {state} - {
        "healthy"
    }


@pytest.mark.parametrize("state", ["pitting", "inner-race"])
def test_an_unfamiliar_fault_is_not_healthy(model, state):
    assert not model.judge(capture_of(state), POINT).healthy


def test_an_untrained_point_is_told_from_a_trained_one_that_looks_wrong(model):
    capture = capture_of(speed_hz=20)
    elsewhere, wrong = model.judge(capture, OperatingPoint(20, 1.0)), model.judge(capture, POINT)
    assert (elsewhere.label, elsewhere.trained_point) == ("unknown", False)
    assert elsewhere.reason.startswith("not trained for 20 Hz and load 1 (trained: 30 Hz; load 1)")
    assert (wrong.label, wrong.trained_point) == ("unknown", True)
    assert "a trained operating point" in wrong.reason
    points = OperatingPoint(), OperatingPoint(29.5), OperatingPoint(30, "high"), OperatingPoint(30, 0.5)
    assert [model.judge(capture, point).trained_point for point in points] == [True, True, True, False]


@pytest.mark.parametrize("gain", [0, 0.1, 5])
def test_silence_or_a_far_other_level_is_unknown(model, gain):
    capture = capture_of()
    assert model.judge(replace(capture, samples_g=capture.samples_g * gain), POINT).label == "unknown"


def test_another_rate_is_converted_or_refused(model):
    for state in ("healthy", "crack"):
        capture = capture_of(state)
        samples_g = soxr.resample(capture.samples_g.T, capture.rate_hz, 48_000).T
        faster = replace(capture, wiring=replace(capture.wiring, rate_hz=48_000), samples_g=samples_g)
        assert model.judge(faster, POINT).label == state
    slower = capture_of(rate_hz=16_000)
    with pytest.raises(InputError, match="lacks the upper frequencies"):
        model.check_wiring(slower.wiring)
    with pytest.raises(InputError, match="lacks the upper frequencies"):
        model.judge(slower, POINT)
    with pytest.raises(InputError, match="too short"):
        model.judge(Rig().capture(0.1), POINT)


def test_channels_are_picked_by_name(model):
    capture = capture_of("crack")
    machine = structs.replace(capture.wiring.machine, channels=capture.wiring.machine.channels[::-1])
    swapped = replace(
        capture, wiring=replace(capture.wiring, machine=machine), samples_g=capture.samples_g[::-1]
    )
    assert model.judge(swapped, POINT) == model.judge(capture, POINT)
    with pytest.raises(InputError, match="needs channel 'output'"):
        model.check_wiring(Rig(accelerometers=1).wiring)


def test_a_model_knows_its_machine(model):
    wiring = Rig().wiring

    def on(**changes):
        return model.foreign_to(replace(wiring, machine=structs.replace(wiring.machine, **changes)))

    assert on() is None
    assert on(bearings=()) is None
    assert "'turbine 7'" in on(name="turbine 7")
    mesh = wiring.machine.meshes[0]
    other = structs.replace(mesh, driver=structs.replace(mesh.driver, teeth=23))
    assert "other gears" in on(meshes=(other, *wiring.machine.meshes[1:]))
    assert "simulated" in model.foreign_to(replace(wiring, simulated=False))


def test_each_part_of_a_compound_fault_has_its_probability(tmp_path):
    manifest = write_set(tmp_path, pairs("healthy", "crack", "crack+inner-race", "outer-race"))
    entries = read_manifest(manifest)
    model = parse_model(train_model(entries, Options(hold_out=None)).content)
    verdict = model.judge(next(entries[4].open().captures()), POINT)
    assert verdict.label == "crack+inner-race"
    assert list(verdict.faults) == list(model.faults) == ["crack", "inner-race", "outer-race"]
    assert verdict.faults["crack"] >= verdict.faults["inner-race"] > 0.8 > 0.1 > verdict.faults["outer-race"]


def test_features_that_the_monitor_has_are_used_as_they_are():
    model = next(model for model in map(load_model, STORED) if model.info.recipe == "time-entropy")
    healthy, faulty = capture_of(), capture_of("outer-race")
    own, others = ({"input": time_entropy_features(windows_of(c.samples_g[0]))} for c in (healthy, faulty))
    assert model.judge(healthy, POINT, own) == model.judge(healthy, POINT)
    assert (
        model.judge(healthy, POINT, others).top_label == model.judge(faulty, POINT).top_label == "outer-race"
    )
    assert np.isfinite(model.least_rms_g["input"])


@pytest.mark.parametrize("speed_hz", [29, 29.4, 30.6])
def test_a_slightly_other_speed_does_not_pass_for_a_gearbox_that_looks_wrong(model, speed_hz):
    point = OperatingPoint(speed_hz, 1.0)
    verdict = model.judge(capture_of(speed_hz=speed_hz), point)
    assert verdict.healthy or (verdict.label, verdict.trained_point) == ("unknown", False)
    verdict = model.judge(capture_of("inner-race", speed_hz=speed_hz), point)
    assert (verdict.healthy, verdict.trained_point) == (False, True)


@pytest.mark.parametrize("speed_hz", [28.82, 31.22, 31.24])
def test_a_speed_at_the_edge_of_the_trained_one_raises_no_warning(model, speed_hz):
    verdict = model.judge(capture_of(speed_hz=speed_hz), OperatingPoint(speed_hz, 1.0))
    assert (verdict.label, verdict.trained_point) == ("unknown", False)


def test_a_model_of_several_assemblies_accepts_another_but_no_unfamiliar_fault(model, tmp_path):
    assert model.judge(capture_of(mounting=9), POINT).label == "unknown"
    plan = Plan(states=("healthy", "outer-race"), speeds_hz=(30,), loads=(1,), mountings=4, repeats=1)
    entries = read_manifest(write_data_set(tmp_path, plan))
    model = parse_model(train_model(entries, Options(hold_out=None)).content)
    for mounting in (7, 8, 9):
        assert model.judge(capture_of(mounting=mounting), POINT).healthy
        for state in ("crack", "pitting", "inner-race"):
            assert not model.judge(capture_of(state, mounting=mounting), POINT).healthy
