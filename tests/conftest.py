import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from needs import ROOT, need

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
