import mmap
import os
from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.kernels.ring import Ring


@given(st.lists(st.none() | st.binary(max_size=150)))
def test_it_is_a_queue_that_drops_and_counts_what_does_not_fit(steps):
    ring, expected, dropped = Ring(bytearray(400)), deque(), 0
    for index, block in enumerate(steps):
        if block is None:
            assert ring.read() == (expected.popleft() if expected else None)
            continue
        room = ring.has_room(len(block))
        assert ring.write(block, index, index / 2, 3) == room
        assert room or expected
        expected.extend([(block, index, index / 2, 3)] * room)
        dropped += not room
    assert ring.overruns == dropped


def test_a_writer_in_another_process_never_waits_and_no_block_is_torn():
    memory, count = mmap.mmap(-1, 1 << 14), 100_000
    ring = Ring(memory)
    if not (writer := os.fork()):
        for index in range(count):
            ring.write(bytes([index % 251]) * (1 + index % 997), index, 0.0, 0)
        os._exit(0)
    received, ended = [], False
    while (record := ring.read()) or not ended:
        if record:
            block, index, _, _ = record
            assert block == bytes([index % 251]) * (1 + index % 997)
            received.append(index)
        else:
            ended = bool(os.waitpid(writer, os.WNOHANG)[0])
    assert received == sorted(set(received))
    assert len(received) + ring.overruns == count


def test_overwritten_memory_is_an_error_not_a_wild_read():
    memory = bytearray(400)
    ring = Ring(memory)
    ring.write(b"abc", 0, 0.0, 0)
    memory[72:120] = b"\xff" * 48
    with pytest.raises(ValueError, match="overwritten"):
        ring.read()
