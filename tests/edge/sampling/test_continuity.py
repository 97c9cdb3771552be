from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.sampling.continuity import Arrival, Continuity
from edge.sampling.sources.source import Before, SourceError

RATE_HZ, BLOCK = 1000, 100


def run(seconds, *, drift=0.0, delay_s=lambda block: 0.0, lost=None, flagged=None):
    """Each sample's value is its true index. `lost` maps a sample's number to the loss before it."""
    continuity, passed, arrived_s = Continuity(RATE_HZ), [], 0.0
    true = np.arange(seconds * RATE_HZ)
    for at, frames in (lost or {}).items():
        true[at:] += frames
    for number, frames in enumerate(true.reshape(-1, BLOCK)):
        arrived_s = max(arrived_s + 1e-4, (frames[-1] + 1) / RATE_HZ / (1 + drift) + delay_s(number))
        before = Before.LOSS if number == flagged else Before.NOTHING
        passed += continuity.push(Arrival(frames, number * BLOCK, arrived_s, before))
    return passed


@pytest.mark.parametrize("drift", [-6e-4, -1e-4, 0, 1e-4, 6e-4])
def test_hours_of_crystal_drift_and_scheduling_lose_nothing(drift):
    delays_s = np.random.default_rng(0).exponential(0.01, 72_000)
    delays_s[5000::7000] = 2.5
    delays_s[-1] = 0
    passed = run(7200, drift=drift, delay_s=delays_s.__getitem__)
    assert [block.first_index for block in passed] == list(range(0, 7200 * RATE_HZ, BLOCK))


@given(at=st.integers(500, 9000), frames=st.integers(40, 5000), stall_s=st.floats(0, 3))
def test_a_silent_loss_is_found_measured_and_never_inside_a_passed_stretch(at, frames, stall_s):
    passed = run(20, lost={at: frames}, delay_s=lambda block: stall_s * (block == at // BLOCK - 2))
    offsets = [int(block.frames[0]) - block.first_index for block in passed]
    assert max(map(abs, offsets)) <= 5
    assert passed[-1].end_index == pytest.approx(20 * RATE_HZ + frames, abs=5)
    for before, block in pairwise(passed):
        assert (np.diff(block.frames) == 1).all()
        assert before.end_index != block.first_index or before.frames[-1] + 1 == block.frames[0]


def test_a_flagged_loss_too_short_for_the_clock_still_cuts_the_stream():
    indices = [block.first_index for block in run(3, lost={1000: 2}, flagged=10)]
    assert indices == [*range(0, 1000, BLOCK), *range(1100, 3000, BLOCK)]


def test_a_device_at_a_higher_rate_than_it_claims_is_a_failure():
    with pytest.raises(SourceError, match="delivers 1088 Hz"):
        run(60, drift=48_000 / 44_100 - 1)
