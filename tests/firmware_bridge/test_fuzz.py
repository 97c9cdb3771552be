"""Damaged streams through both parsers, the C one under the address and undefined-behaviour sanitizers.

FUZZ_ROUNDS makes the run longer.
"""

import os
import random
import struct
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from bridge_board import HELLO, LIBRARY, STRICT_C99
from needs import need_programs

from firmware_bridge.framing import MAX_PAYLOAD_BYTES, SYNC, Decoder, Frame, encode
from firmware_bridge.messages import Flags, ProtocolError, Samples, parse
from firmware_bridge.stream import Receiver, RestartError

SEEDS = range(int(os.environ.get("FUZZ_ROUNDS", 1)))
CASES = 10_000


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    need_programs("gcc")
    program = tmp_path_factory.mktemp("fuzz") / "decoder"
    # Older sanitizers now and then collide with a randomly placed program, so it gets a fixed address.
    flags = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-no-pie"]
    sources = [Path(__file__).with_name("fuzz_decoder.c"), *LIBRARY.glob("*.c")]
    subprocess.run([*STRICT_C99, *flags, *sources, "-o", program], check=True)
    return program


def mutated(rng, data):
    at = rng.randrange(len(data) + 1)
    head, tail, count = data[:at], data[at:], rng.choice([1, 1, 2, 4, 30])
    match rng.randrange(7):
        case 0 if tail:
            return head + bytes([tail[0] ^ 1 << rng.randrange(8)]) + tail[1:]
        case 1:
            return head + tail[count:]
        case 2:
            return head
        case 3:
            return head + rng.choice([rng.randbytes(count), bytes(count), b"\xff" * count]) + tail[count:]
        case 4:
            return head + head[-count:] + tail
        case 5:
            return head + encode(2, bytes(rng.choice([0, 6, 7, 50, MAX_PAYLOAD_BYTES])))[:8] + tail
        case _:
            return head + rng.choice([SYNC, SYNC[:1], rng.randbytes(count)]) + tail


def damaged_stream(rng):
    """The wire, the frames that were sent, and those of them that were left alone."""
    wire, sent, whole = b"", [], []
    for _ in range(rng.randint(1, 6)):
        length = MAX_PAYLOAD_BYTES if rng.random() < 0.002 else rng.choice([0, 7, 8, 8, 9, rng.randrange(64)])
        sent.append(Frame(rng.choice([1, 2, 3, 3, rng.randrange(256)]), rng.randbytes(length)))
        data = encode(*sent[-1])
        if not (mutations := rng.choice([0, 0, 1, 1, 3])):
            whole.append(sent[-1])
        for _ in range(mutations):
            data = mutated(rng, data)
        wire += data
    return wire, sent, whole


def line_of(frames, decoder):
    """As fuzz_decoder.c prints it."""
    words = []
    for frame in frames:
        words.append(f"{frame.kind}:{frame.payload.hex()}")
        with suppress(ProtocolError):
            if isinstance(flags := parse(frame), Flags):
                words[-1] += f":{flags.heartbeat}:{flags.relays}:{flags.forced}"
    return " ".join([*words, str(decoder.damaged), str(decoder.skipped_bytes)])


@pytest.mark.parametrize("seed", SEEDS)
def test_both_parsers_agree_and_accept_no_damaged_frame(sanitized, seed):
    rng, jobs, lines, totals = random.Random(seed), [], [], Counter()
    for _ in range(CASES):
        wire, sent, whole = damaged_stream(rng)
        limit, step = (
            rng.choice([0, 8, 40, MAX_PAYLOAD_BYTES, MAX_PAYLOAD_BYTES]),
            rng.choice([1, 7, 64, 9999]),
        )
        decoder = Decoder(limit)
        frames = [frame for at in range(0, len(wire), step) for frame in decoder.feed(wire[at : at + step])]
        frames += decoder.flush()
        assert set(frames) <= set(sent), wire.hex()
        assert all(frames.count(frame) <= wire.count(encode(*frame)) for frame in frames), wire.hex()
        jobs.append(struct.pack("III", limit, step, len(wire)) + wire)
        lines.append(line_of(frames, decoder))
        due = Counter(frame for frame in whole if len(frame.payload) <= limit)
        totals.update(due=due.total(), missed=(due - Counter(frames)).total(), damaged=decoder.damaged)

    result = subprocess.run([sanitized], input=b"".join(jobs), capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    for job, in_c, in_python in zip(jobs, result.stdout.decode().splitlines(), lines, strict=True):
        assert in_c == in_python, job.hex()
    assert totals["damaged"] > CASES / 2
    # A frame that lost a last byte of F5 is completed by the next one's sync, at the cost of that one.
    assert totals["missed"] < totals["due"] / 2000


@pytest.mark.parametrize("seed", SEEDS)
def test_whole_frames_with_wrong_content_raise_only_the_protocols_errors(seed):
    rng, outcomes = random.Random(seed), Counter()
    blocks = [Samples(n * HELLO.block_frames, 0, bytes(HELLO.block_bytes)).encode() for n in range(2)]
    script = Decoder().feed(b"".join([HELLO.encode(), *blocks, Flags(1, 1).encode()]))
    for _ in range(CASES // 4):
        receiver = Receiver()
        try:
            for kind, payload in script:
                head = mutated(rng, payload[:20]) if rng.random() < 0.3 else payload[:20]
                receiver.feed(encode(kind, head + payload[20:]))
        except (ProtocolError, RestartError) as error:
            outcomes[type(error)] += 1
        for run in iter(receiver.take, None):
            assert run.lost_frames >= run.lost_in_device >= 0
            outcomes["run"] += 1
    assert len(outcomes) == 3
