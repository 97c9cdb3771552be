"""The Python and C codecs against the same vectors and each other, and the C library's relay rules."""

import ctypes as c
import json
import subprocess

import pytest
from bridge_board import LIBRARY, load_c
from hypothesis import given
from hypothesis import strategies as st
from needs import need_programs

from firmware_bridge.framing import MAX_PAYLOAD_BYTES, OVERHEAD_BYTES, Decoder, Frame, encode
from firmware_bridge.messages import Flags, Hello, Relay, Samples, Scale, Unit, parse

VECTORS = json.loads((LIBRARY.parent / "vectors.json").read_text())
ROOM = MAX_PAYLOAD_BYTES + OVERHEAD_BYTES
SAMPLES_AT = 20
TIMEOUT_MS = 5000
HANDLER = c.CFUNCTYPE(None, c.c_void_p, c.c_uint8, c.c_void_p, c.c_size_t)


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


CScale = struct(unit=c.c_uint8, full_scale=c.c_float)
CHello = struct(
    rate=c.c_uint32,
    frames=c.c_uint16,
    width=c.c_uint8,
    synthetic=c.c_bool,
    count=c.c_uint8,
    scales=CScale * 16,
)
CStream = struct(next_index=c.c_uint64, lost_frames=c.c_uint32)
CFlags = struct(heartbeat=c.c_uint32, relays=c.c_uint16, forced=c.c_uint16)
CDecoder = struct(skipped_bytes=c.c_uint32, damaged=c.c_uint32, private=c.c_uint64 * 16)


class C:
    def __init__(self, library):
        self.library = library
        library.gw_parse_flags.restype, library.gw_relays_state.restype = c.c_bool, c.c_uint16

    def _frame(self, function, content, room, *arguments):
        frame = c.create_string_buffer(content, 2 * ROOM)
        length = function(frame, c.c_size_t(room), *arguments)
        assert not any(frame.raw[max(room, len(content)) :])
        return frame.raw[:length]

    def seal(self, kind, payload, room=ROOM):
        return self._frame(self.library.gw_seal, bytes(8) + payload, room, kind, c.c_size_t(len(payload)))

    def hello(self, hello, room=ROOM):
        scales = tuple((scale.unit, scale.full_scale) for scale in hello.scales)
        fields = round(hello.rate_hz * 1000), hello.block_frames, hello.sample_bytes, hello.synthetic
        return self._frame(
            self.library.gw_encode_hello, b"", room, c.byref(CHello(*fields, len(scales), scales))
        )

    def samples(self, block, room=ROOM):
        hello, stream = CHello(1, len(block.data) // 2, 2, False, 1), CStream(*block[:2])
        content = bytes(SAMPLES_AT) + block.data
        return self._frame(self.library.gw_encode_samples, content, room, c.byref(hello), c.byref(stream))

    def flags(self, frame):
        flags = CFlags()
        known = self.library.gw_parse_flags(*frame, c.c_size_t(len(frame.payload)), c.byref(flags))
        return Flags(flags.heartbeat, flags.relays, flags.forced) if known else None

    def decode(self, wire):
        frames, decoder, buffer = [], CDecoder(), c.create_string_buffer(ROOM)
        handler = HANDLER(lambda _, kind, payload, count: frames.append((kind, c.string_at(payload, count))))
        self.library.gw_decoder_init(c.byref(decoder), buffer, c.c_size_t(ROOM), handler, None)
        self.library.gw_decoder_feed(c.byref(decoder), wire, c.c_size_t(len(wire)))
        self.library.gw_decoder_flush(c.byref(decoder))
        return frames, decoder.damaged, decoder.skipped_bytes


class Relays:
    def __init__(self, library, before_reset=0):
        self._library, self._memory = library, (c.c_uint64 * 8)()
        library.gw_relays_init(self._memory, before_reset)

    def at(self, now_ms, *flags):
        if flags:
            self._library.gw_relays_hear(self._memory, c.byref(CFlags(*flags)), c.c_uint32(now_ms))
        return self._library.gw_relays_state(self._memory, c.c_uint32(now_ms))


@pytest.fixture(scope="module")
def in_c(tmp_path_factory):
    return C(load_c(tmp_path_factory.mktemp("library"), *LIBRARY.glob("*.c")))


def decode(wire):
    decoder = Decoder()
    return decoder.feed(wire) + decoder.flush(), decoder.damaged, decoder.skipped_bytes


def message_in(wire):
    (frame,) = Decoder().feed(wire)
    return parse(frame)


@pytest.mark.parametrize("vector", VECTORS["frames"])
def test_frame_vectors(in_c, vector):
    frame, wire = Frame(vector["kind"], bytes.fromhex(vector["payload"])), bytes.fromhex(vector["wire"])
    assert encode(*frame) == in_c.seal(*frame) == wire
    assert decode(wire) == in_c.decode(wire) == ([frame], 0, 0)


@pytest.mark.parametrize("vector", VECTORS["streams"], ids=lambda vector: vector["name"])
def test_stream_vectors(in_c, vector):
    frames, wire = (
        [(kind, bytes.fromhex(data)) for kind, data in vector["frames"]],
        bytes.fromhex(vector["wire"]),
    )
    assert decode(wire) == in_c.decode(wire) == (frames, vector["damaged"], vector["skipped_bytes"])


@pytest.mark.parametrize("vector", VECTORS["hellos"])
def test_hello_vectors(in_c, vector):
    scales = tuple(Scale(Unit(unit), full_scale) for unit, full_scale in vector["scales"])
    hello = Hello(
        vector["rate_millihertz"] / 1000,
        vector["block_frames"],
        vector["sample_bytes"],
        scales,
        vector["synthetic"],
    )
    assert hello.encode().hex() == in_c.hello(hello).hex() == vector["wire"]
    assert message_in(hello.encode()) == hello


@pytest.mark.parametrize("vector", VECTORS["samples"])
def test_sample_vectors(in_c, vector):
    block = Samples(vector["first_index"], vector["lost_frames"], bytes.fromhex(vector["data"]))
    assert block.encode().hex() == in_c.samples(block).hex() == vector["wire"]
    assert message_in(block.encode()) == block


@pytest.mark.parametrize("vector", VECTORS["flags"])
def test_flag_vectors(in_c, vector):
    flags, wire = (
        Flags(vector["heartbeat"], vector["relays"], vector["forced"]),
        bytes.fromhex(vector["wire"]),
    )
    assert flags.encode() == wire
    assert message_in(wire) == in_c.flags(Decoder().feed(wire)[0]) == flags


positive = st.floats(2**-20, 2**20, width=32)
hellos = st.builds(
    Hello,
    st.integers(1, 2**32 - 1).map(lambda millihertz: millihertz / 1000),
    st.integers(1, 64),
    st.sampled_from([2, 3, 4]),
    st.lists(st.builds(Scale, st.sampled_from(Unit), positive), min_size=1, max_size=16).map(tuple),
    st.booleans(),
)
blocks = st.builds(
    Samples, st.integers(0, 2**64 - 1), st.integers(0, 2**32 - 1), st.binary().map(lambda data: data * 2)
)


@given(hellos, blocks)
def test_python_reads_what_c_writes_and_c_stays_within_its_buffer(in_c, hello, block):
    for write, message in ((in_c.hello, hello), (in_c.samples, block)):
        length = len(message.encode())
        assert message_in(write(message, length)) == message
        assert write(message, length - 1) == b""


def test_c_refuses_a_payload_past_the_limit(in_c):
    assert in_c.seal(1, bytes(MAX_PAYLOAD_BYTES)) == encode(1, bytes(MAX_PAYLOAD_BYTES))
    assert in_c.seal(1, bytes(MAX_PAYLOAD_BYTES + 1), 2 * ROOM) == b""
    assert in_c.samples(Samples(0, 0, bytes(MAX_PAYLOAD_BYTES - 10)), 2 * ROOM) == b""


@pytest.mark.parametrize("frame", [Frame(3, bytes(7)), Frame(3, bytes(9)), Frame(2, bytes(8))])
def test_c_takes_nothing_else_for_flags(in_c, frame):
    assert in_c.flags(frame) is None


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4"])
def test_the_library_needs_no_c_library_and_has_no_variables(tmp_path, cpu):
    need_programs("arm-none-eabi-gcc")
    flags = [f"-mcpu={cpu}", "-mthumb", "-std=c99", "-Os", "-ffreestanding", "-nostdlib", "-r"]
    subprocess.run(["arm-none-eabi-gcc", *flags, *LIBRARY.glob("*.c"), "-o", tmp_path / "all.o"], check=True)
    symbols = subprocess.check_output(["arm-none-eabi-nm", "-P", tmp_path / "all.o"], text=True)
    assert {line.split()[1] for line in symbols.splitlines()} == set("Ttr")


@pytest.mark.parametrize("start_ms", [0, 2**32 - 3000])
def test_ok_needs_a_heartbeat_that_changes_and_the_alarm_outlasts_it(in_c, start_ms):
    relays, everything = Relays(in_c.library), 0xFFFF
    held = everything - Relay.OK - Relay.COVERED
    assert relays.at(start_ms) == 0
    assert relays.at(start_ms, 7, everything) == held
    assert relays.at(start_ms + 1000, 8, everything) == everything
    assert relays.at(start_ms + 999 + TIMEOUT_MS, 8, everything) == everything
    assert relays.at(start_ms + 1000 + TIMEOUT_MS) == held
    assert relays.at(start_ms + 1001 + 2**32, 8, everything) == held
    assert relays.at(start_ms + 2000, 9, Relay.OK) == Relay.OK
    assert relays.at(start_ms + 2001, 9, 0) == 0


@pytest.mark.parametrize("start_ms", [0, 2**32 - 3000])
def test_silence_drops_a_forced_relay_and_not_a_real_one(in_c, start_ms):
    relays = Relays(in_c.library)
    assert relays.at(start_ms, 7, Relay.WARNING, Relay.OK | Relay.ALARM) == Relay.WARNING | Relay.ALARM
    assert relays.at(start_ms + TIMEOUT_MS - 1) == Relay.WARNING | Relay.ALARM
    assert relays.at(start_ms + TIMEOUT_MS) == Relay.WARNING
    assert relays.at(start_ms + 2**32) == Relay.WARNING


def test_a_reset_keeps_the_alarm_and_never_ok(in_c):
    relays = Relays(in_c.library, Relay.OK | Relay.COVERED | Relay.ALARM)
    assert relays.at(0) == Relay.ALARM
    assert relays.at(1, 0, 0) == 0
