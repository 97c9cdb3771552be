from contextlib import ExitStack, closing

import pytest
from bench_operator import AtTerminal, Scripted
from wired_rig import WiredRig


@pytest.fixture
def rig(tmp_path):
    with closing(WiredRig(tmp_path)) as wired:
        yield wired


@pytest.fixture
def operator(rig):
    return Scripted(rig)


@pytest.fixture
def terminal(command, rig):
    """Start `gearwatch bench` on a pty."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(closing(AtTerminal(command, rig, *arguments)))
