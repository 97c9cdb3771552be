"""The model as an ordinary .tflite file, in LiteRT and in tflite-runtime 2.14."""

import os
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from needs import ROOT, need
from small_rig import pairs, write_set

from edge.diagnosis.network.model import parse_model
from edge.recordings.manifest import read_manifest
from training.export.rounding import round_weights
from training.fitting import fit_model
from training.options import HEAD_NAMES, Options
from training.pipeline import prepare

IN_OLD_RUNTIME = """
import sys, numpy, tflite_runtime
from edge.diagnosis.network.inference import Network
assert tflite_runtime.__version__ == "2.14.0" and "ai_edge_litert" not in sys.modules
for name in sys.argv[1:]:
    numpy.save(name + ".out", Network(open(name, "rb").read()).run(numpy.load(name + ".npy")))
"""


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """Each head on two recipes: the file, the rows that it was trained on, and its float answers."""
    entries = read_manifest(
        write_set(tmp_path_factory.mktemp("set"), pairs("healthy", "crack", "outer-race"))
    )
    found = {}
    for recipe in ("time-entropy", "robust"):
        dataset, learned = prepare(entries, Options(recipe)), None
        for head in HEAD_NAMES:
            fit = fit_model(dataset, np.arange(len(dataset.inputs)), Options(recipe, head), learned=learned)
            learned = fit.learned
            found[f"{recipe}-{head}"] = fit.content, dataset.inputs, fit.float_probabilities(dataset.inputs)
    return found


@pytest.fixture(scope="module")
def old_python():
    folder, uv = ROOT / ".cache" / "tflite-runtime", [sys.executable, "-m", "uv"]
    python = folder / "bin" / "python"
    if not python.exists():
        made = subprocess.run(
            [*uv, "venv", "--clear", "--python", ">=3.10,<3.12", folder], capture_output=True
        )
        need(not made.returncode, "Python 3.10 or 3.11, for tflite-runtime")
    wanted = [*uv, "pip", "install", "--python", python, "tflite-runtime==2.14.0", "numpy<2"]
    need(not subprocess.run(wanted, capture_output=True).returncode, "tflite-runtime 2.14")
    return python


def test_tflite_runtime_gives_the_same_labels(exports, old_python, tmp_path):
    expected = {}
    for name, (content, inputs, _) in exports.items():
        model = parse_model(content)
        (tmp_path / name).write_bytes(content)
        np.save(tmp_path / name, model.network.quantise(model.info.scaling.apply(inputs)))
        expected[name] = model.probabilities(inputs)
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    subprocess.run([old_python, "-c", IN_OLD_RUNTIME, *exports], cwd=tmp_path, env=environment, check=True)
    for name, probabilities in expected.items():
        found = np.load(tmp_path / f"{name}.out.npy")
        np.testing.assert_array_equal(found.argmax(axis=1), probabilities.argmax(axis=1), name)
        np.testing.assert_allclose(found, probabilities, atol=0.05, err_msg=name)


def test_int8_follows_float(exports):
    for name, (content, inputs, in_float) in exports.items():
        in_int8 = parse_model(content).probabilities(inputs)
        assert np.mean(in_int8.argmax(axis=1) == in_float.argmax(axis=1)) >= 0.98, name
        assert np.abs(in_int8 - in_float).mean() < 0.02, name


def test_every_tensor_is_an_integer_one_and_every_buffer_aligned(exports):
    for content, _, _ in exports.values():
        model = schema.Model.GetRootAs(content)
        graph = model.Subgraphs(0)
        for tensor in map(graph.Tensors, range(graph.TensorsLength())):
            constant = model.Buffers(tensor.Buffer()).DataLength() > 0
            assert tensor.Type() == schema.TensorType.INT8 or (
                constant and tensor.Type() == schema.TensorType.INT32
            )
        start = np.frombuffer(content, np.uint8).ctypes.data
        for buffer in map(model.Buffers, range(1, model.BuffersLength())):
            assert (buffer.DataAsNumpy().ctypes.data - start) % 16 == 0
        assert model.Metadata(0).Name() == b"gearwatch"
        assert model.Buffers(model.Metadata(0).Buffer()).DataAsNumpy().tobytes()[1:16] == b"gearwatch-model"


def test_rounding_errors_cancel_on_inputs_that_move_together():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 16)) + rng.normal(0, 0.05, (500, 16))
    weights = rng.uniform(-127, 127, (16, 7))
    rounded = round_weights(weights, inputs)
    np.testing.assert_array_equal(rounded, np.rint(rounded).clip(-127, 127))
    assert (inputs @ (rounded - weights)).std() < 0.6 * (inputs @ (np.rint(weights) - weights)).std()
