import math
from dataclasses import replace

import numpy as np
import pytest
from bridge_board import HELLO
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.framing import encode
from firmware_bridge.messages import Flags, Hello, ProtocolError, Samples, Scale, Unit
from firmware_bridge.stream import Receiver, RestartError, Run

COUNTER = Hello(1000, 4, 4, (Scale(Unit.G, 1),))


def block(number, lost_frames=0):
    """Each sample is its own index."""
    return Samples(
        4 * number, lost_frames, np.arange(4 * number, 4 * number + 4, dtype="<i4").tobytes()
    ).encode()


@given(st.lists(st.sampled_from(["sent", "sent", "overrun", "damaged"]), max_size=40), st.integers(1, 300))
def test_runs_never_span_a_gap_and_each_loss_is_counted_where_it_happened(fates, step):
    wire, lost_frames = COUNTER.encode(), 2**32 - 4
    fates = ["sent", *fates, "sent"]
    for number, fate in enumerate(fates):
        lost_frames = (lost_frames + 4 * (fate == "overrun")) % 2**32
        data = block(number, lost_frames)
        wire += {"sent": data, "overrun": b"", "damaged": data[:15] + data[16:]}[fate]
    receiver, runs, index = Receiver(), [], 0
    for at in range(0, len(wire), step):
        receiver.feed(wire[at : at + step])
        runs += iter(receiver.take, None)
    for run in runs:
        first = index + run.lost_frames
        index = first + len(run.data) // 4
        assert np.frombuffer(run.data, "<i4").tolist() == list(range(first, index))
    assert index == 4 * len(fates)
    assert sum(run.lost_frames for run in runs) == 4 * (len(fates) - fates.count("sent"))
    assert sum(run.lost_in_device for run in runs) == 4 * fates.count("overrun")


def test_waiting_frames_tell_the_age_of_a_run_also_across_a_gap():
    receiver = Receiver()
    receiver.feed(COUNTER.encode() + block(5) + block(6) + block(9))
    assert receiver.waiting_frames == 20
    assert [(receiver.take().lost_frames, receiver.waiting_frames) for _ in range(2)] == [(0, 12), (8, 0)]


def test_samples_of_three_bytes_keep_their_sign_and_scale():
    values = [-(2**23), -1, 1, 2**23 - 1]
    receiver = Receiver()
    data = b"".join(value.to_bytes(3, "little", signed=True) for value in values)
    receiver.feed(replace(COUNTER, sample_bytes=3).encode() + Samples(0, 0, data).encode())
    assert np.frombuffer(receiver.take().data, "<i4").tolist() == [256 * value for value in values]


def test_samples_before_the_hello_echoed_flags_and_other_kinds_are_left_out():
    receiver = Receiver()
    receiver.feed(block(0) + COUNTER.encode() + Flags(1, 1).encode() + encode(0x3F, b"later") + block(1))
    assert list(iter(receiver.take, None)) == [Run(np.arange(4, 8, dtype="<i4").tobytes(), 0, 0)]


@pytest.mark.parametrize(
    ("following", "error", "words"),
    [
        (block(0), RestartError, "restarted"),
        (block(7), RestartError, "restarted"),
        (block(8, lost_frames=1), RestartError, "no room"),
        (replace(COUNTER, scales=(Scale(Unit.G, 2),)).encode(), RestartError, "scale"),
        (Samples(32, 0, bytes(12)).encode(), ProtocolError, "12 bytes"),
        (encode(2, b"short"), ProtocolError, "wrong length"),
    ],
    ids=range(6),
)
def test_a_stream_that_does_not_follow_on_is_not_joined(following, error, words):
    receiver = Receiver()
    receiver.feed(COUNTER.encode() + block(7) + COUNTER.encode())
    with pytest.raises(error, match=words):
        receiver.feed(following)


@pytest.mark.parametrize(
    "change",
    [{"rate_hz": 0}, {"block_frames": 0}, {"block_frames": 1086}, {"sample_bytes": 1}, {"scales": ()}]
    + [{"scales": (Scale(Unit.G, value),)} for value in (0, -1, math.nan, math.inf)],
)
def test_an_impossible_hello_is_refused(change):
    with pytest.raises(ProtocolError, match="a hello has"):
        replace(HELLO, **change)


def test_the_stated_need_of_the_link_is_what_a_second_takes():
    second = 4 * HELLO.encode() + 100 * Samples(0, 0, bytes(HELLO.block_bytes)).encode()
    assert HELLO.wire_bytes_per_s == len(second)
