import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from needs import ROOT, need

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would each program that a test starts and interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    folder = ROOT.parent / "shared" / "data"
    need(folder.is_dir(), "the real recordings in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def command():
    return Path(sys.executable).with_name("gearwatch")


@pytest.fixture(scope="session")
def gearwatch(command):
    """Run the installed command. It must succeed, or with `fails=True` refuse without a traceback."""

    def run(*arguments, fails=False, **options):
        result = subprocess.run([command, *map(str, arguments)], capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert bool(result.returncode) == fails, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def crack_model(tmp_path_factory):
    """A model of the simulated rig at 30 Hz and full load, which knows healthy, crack and outer-race."""
    from edge.recordings.manifest import read_manifest
    from training.options import Options
    from training.pipeline import train_model
    from training.simulator.data_set import Plan, write_data_set

    folder = tmp_path_factory.mktemp("crack-model")
    plan = Plan(
        states=("healthy", "crack", "outer-race"), speeds_hz=(30,), loads=(1,), mountings=1, repeats=4
    )
    content = train_model(read_manifest(write_data_set(folder, plan)), Options(hold_out=None)).content
    (folder / "model.tflite").write_bytes(content)
    return folder / "model.tflite"
