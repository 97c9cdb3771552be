import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.capture import wire
from edge.column import Column
from edge.link import messages
from edge.link.packing import pack_capture, pack_plain, unpack
from edge.machine import Channel, Machine
from firmware_bridge.framing import Decoder, Frame
from training.simulator.rig import Rig


@given(st.binary(min_size=8, max_size=400), st.floats(1e-12, 1e12))
def test_any_bits_come_back(data, scale):
    samples = data[: len(data) // 8 * 8]
    assert unpack(pack_capture(samples, [scale, 1.0])) == samples
    assert unpack(pack_plain(data)) == data


@pytest.mark.parametrize(("bits", "most"), [(16, 0.3), (24, 0.55), (None, 0.9)])
def test_an_adcs_counts_are_found_again_under_any_scale(bits, most):
    frames = Rig().read(25_600)[:, :2]
    if bits:
        frames = np.rint(frames * 2 ** (bits - 1)).astype(np.int32) << 32 - bits
    machine = Machine((Channel("a", 0, 49.37), Channel("b", 1, 0.913)))
    samples = wire(machine, [Column("a"), Column("b")], 25_600).capture(frames, 0).samples_g.tobytes()
    packed = pack_capture(samples, [49.37, 0.913])
    assert unpack(packed) == samples
    assert len(packed) < most * len(samples)
    assert all(unpack(packed[:length]) != samples for length in range(0, len(packed), 997))


@given(st.integers(0x40, 0x9F), st.binary(max_size=40))
def test_a_frame_is_a_message_or_nothing(kind, payload):
    number, message = messages.from_frame(Frame(kind, payload))
    if message is not None:
        assert messages.from_frame(*Decoder().feed(messages.to_frame(number, message))) == (number, message)
