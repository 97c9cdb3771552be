"""A state folder in which the simulated rig has raised alarms, made without waiting for them."""

from contextlib import closing

import numpy as np

from edge.capture import wire
from edge.config import Judging
from edge.diagnosis.baseline.baseline import Policy
from edge.diagnosis.motion import Reported
from edge.diagnosis.network.judge import ModelJudge
from edge.status import Moment
from edge.storage.store import Store
from edge.watch import Watch


def live_through(state, rig, story, *, model=None, learn=False, machine=None, bits=None):
    """`story` lists (state of the rig, seconds), or "reset". Returns the status of each second."""
    wiring = wire(machine or rig.machine, rig.columns, rig.rate_hz, simulated=True)
    frames, statuses = round(rig.rate_hz), []
    judge, policy = model and ModelJudge.load(model), Policy(30.0, 10) if learn else None
    with closing(Store(state)) as store, closing(Watch(store, Judging(), judge, policy, live=True)) as watch:
        for chapter in story:
            if chapter == "reset":
                watch.reset("in a test")
                store.journal.writer.wait(30)
                continue
            rig.state = chapter[0]
            for _ in range(chapter[1]):
                block, count = rig.read(frames), len(statuses)
                if bits:
                    block = np.rint(block * 2 ** (bits - 1)).astype(np.int32) << 32 - bits
                capture = wiring.capture(block, count * frames)
                statuses.append(watch.process(capture, Moment(count + 1.0, 1.8e9 + count), Reported()))
    return statuses
