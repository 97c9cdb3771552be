import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.framing import MAX_PAYLOAD_BYTES, OVERHEAD_BYTES, SYNC, Decoder, Frame, encode

frames = st.builds(Frame, st.integers(0, 255), st.binary(max_size=80))
noise = st.lists(st.sampled_from([SYNC, SYNC[:1], encode(1, bytes(40))[:9]]) | st.binary(max_size=9)).map(
    b"".join
)


def decode(data, step):
    decoder = Decoder()
    found = [frame for at in range(0, len(data), step) for frame in decoder.feed(data[at : at + step])]
    return found + decoder.flush(), decoder


@given(st.lists(st.tuples(noise, frames), max_size=6), st.integers(1, 200))
def test_every_whole_frame_is_found_and_all_else_is_counted(parts, step):
    found, decoder = decode(b"".join(junk + encode(*frame) for junk, frame in parts), step)
    assert found == [frame for _, frame in parts]
    assert decoder.skipped_bytes == sum(len(junk) for junk, _ in parts)
    assert decoder.damaged == sum(bool(junk) for junk, _ in parts)


def test_any_flipped_bit_or_lost_byte_costs_that_frame_alone():
    good, wire = Frame(7, b"next"), encode(3, bytes(range(40)))
    for at in range(len(wire)):
        flips = [wire[:at] + bytes([wire[at] ^ 1 << bit]) + wire[at + 1 :] for bit in range(8)]
        for damaged in [*flips, wire[:at] + wire[at + 1 :]]:
            assert Decoder().feed(damaged + encode(*good)) == [good]


def test_flush_frees_what_a_cut_frame_hides():
    decoder = Decoder()
    assert decoder.feed(encode(1, bytes(4096))[:100] + encode(2)) == []
    assert decoder.flush() == [Frame(2, b"")]
    assert (decoder.damaged, decoder.skipped_bytes, decoder.pending_bytes) == (1, 100, 0)


def test_less_than_a_frame_is_kept_whatever_comes():
    decoder, rng = Decoder(), random.Random(0)
    for data in (rng.randbytes(100_000), SYNC * 5000, encode(1, bytes(MAX_PAYLOAD_BYTES))[:8] * 2000):
        assert decoder.feed(data) == []
        assert decoder.pending_bytes < MAX_PAYLOAD_BYTES + OVERHEAD_BYTES


def test_the_longest_payload_passes_and_a_longer_one_is_refused():
    longest = bytes(MAX_PAYLOAD_BYTES)
    assert Decoder().feed(encode(1, longest)) == [Frame(1, longest)]
    with pytest.raises(ValueError, match="at most"):
        encode(1, longest + b"x")


def test_a_frame_of_another_version_is_named_and_not_passed_on(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("firmware_bridge.framing.VERSION", 2)
        newer = encode(1, b"new")
    decoder = Decoder()
    assert decoder.feed(newer) == []
    assert (decoder.other_version, decoder.damaged) == (2, 0)


def test_it_loads_neither_numpy_nor_the_monitor():
    code = "import sys, firmware_bridge.framing; assert not {'numpy', 'edge'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
