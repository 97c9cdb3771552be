"""The compilers and package clients that come with the training extra."""

import subprocess
import sys
from importlib.util import find_spec

from edge.errors import InputError


def run_module(module: str, *arguments: object, cure: str) -> str:
    if not find_spec(module):
        raise InputError(f'`flash` needs {module}. In the gearwatch folder, run: pip install ".[training]"')
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise InputError(f"{module} failed: {' '.join(done.stderr.split())[-600:]} {cure}")
    return done.stdout
