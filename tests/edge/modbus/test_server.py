import random
import socket
import struct
import threading
from contextlib import ExitStack, closing, suppress
from itertools import pairwise

import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from pymodbus.framer import FramerRTU

from edge.config import ModbusLink
from edge.errors import InputError
from edge.modbus import registers
from edge.modbus.rtu import RequestFinder
from edge.modbus.server import ModbusServer
from edge.modbus.tcp import MOST_CLIENTS
from edge.status import ChannelStatus, Condition, Instrument, Status

OK = Status(instrument=Instrument.NORMAL, condition=Condition.OK, covered=True, speed_hz=25.5)
ALARM = replace(OK, condition=Condition.ALARM, faults=("tooth",))
READ_STATES, STATES = bytes.fromhex("01 04 0002 0002"), bytes.fromhex("01 04 04 0001 0001")
WRITES = {
    5: "0000 ff00",
    6: "0003 0001",
    8: "0004 0000",
    15: "0000 0002 01 03",
    16: "0002 0002 04 0001 0001",
    21: "09 06 0001 0000 0001 0001",
    22: "0004 0000 0001",
    23: "0000 0001 0003 0001 02 0001",
    100: "",
}


def framed(request):
    return request + FramerRTU.compute_CRC(request).to_bytes(2, "big")


def with_header(request, transaction=7):
    return struct.pack(">HHH", transaction, 0, len(request)) + request


def start(link, status=OK, **changes):
    return closing(ModbusServer(ModbusLink(**link.server | changes), ("input",), ("ball", "tooth"), status))


def connect(tcp):
    return socket.create_connection(tcp.address, timeout=10)


def ask(client, request, size):
    client.sendall(with_header(request))
    return client.makefile("rb", buffering=0).read(6 + size)[6:]


def test_mbpoll_reads_registers_and_bits(link, mbpoll):
    with start(link, ALARM) as server:
        assert mbpoll(link, 0, 6) == mbpoll(link, 0, 6, kind="4") == [1, 1, 1, 6, 0b1111, 0b10]
        assert mbpoll(link, 0, 18, kind="1") == mbpoll(link, 0, 18, kind="0") == [1] * 4 + [0] * 13 + [1]
        assert mbpoll(link, 18, kind="3:float") == [25.5]
        server.show(OK)
        assert mbpoll(link, 0, 125)[:6] == [1, 2, 1, 1, 0b1001, 0]
        assert "Illegal data address" in mbpoll(link, 60_000)
        for kind, values in (("4", [1]), ("4", [1, 1]), ("0", [1]), ("0", [1, 1])):
            assert "Illegal function" in mbpoll(link, 3, kind=kind, write=values)


def test_the_server_gives_up_on_a_silent_monitor_by_itself(link, mbpoll, until, monkeypatch):
    monkeypatch.setattr(registers, "STALE_AFTER_S", 1)
    with start(link):
        until(lambda: mbpoll(link, 2, 3) == [5, 4, 0])


def test_every_write_gets_an_exception_on_rtu(rtu):
    with start(rtu), serial.Serial(str(rtu.far), timeout=10) as master:
        for function, data in WRITES.items():
            master.write(framed(bytes([1, function]) + bytes.fromhex(data)))
            assert master.read(5) == framed(bytes([1, function | 0x80, 1]))


def test_rtu_is_silent_unless_it_is_asked(rtu):
    unasked = [
        framed(b"\x02" + READ_STATES[1:]),
        framed(b"\x00\x06" + bytes.fromhex(WRITES[6])),
        framed(READ_STATES)[:-1] + b"\0",
        framed(STATES),
        framed(b"\x01\x86\x01"),
    ]
    with start(rtu), serial.Serial(str(rtu.far), timeout=10) as master:
        master.write(framed(bytes.fromhex("01 02 0000 0018")))
        echo = master.read(8)
        master.timeout = 0.05
        for frame in (echo, *unasked):
            master.write(frame)
            assert master.read(1) == b""
        master.timeout = 10
        master.write(framed(READ_STATES))
        assert master.read(9) == framed(STATES)


@given(st.lists(st.binary(min_size=1, max_size=300), max_size=5), st.sets(st.integers(1, 12)), st.data())
def test_a_request_is_found_after_noise_and_in_pieces(noise, cuts, data):
    request = data.draw(st.sampled_from([READ_STATES, b"\x01\x10" + bytes.fromhex(WRITES[16])]))
    frame = framed(request)
    edges = [0, *sorted(cut for cut in cuts if cut < len(frame)), len(frame)]
    finder = RequestFinder(1)
    for burst in (*noise, *(frame[begin:end] for begin, end in pairwise(edges))):
        finder.add(burst)
        found = finder.at_silence()
    assert found == request
    assert finder.at_silence() is None


@pytest.mark.parametrize(
    ("before", "after"), [(framed(b"\x02" + STATES[1:]), b""), (b"", b"\0"), (b"", b"\xff")]
)
def test_a_read_is_found_hard_on_another_reply_or_before_a_stray_byte(before, after):
    finder = RequestFinder(1)
    finder.add(before + framed(READ_STATES) + after)
    assert finder.at_silence() == READ_STATES


def test_a_missing_or_busy_port_is_refused(link, tmp_path):
    with start(link), pytest.raises(InputError, match=r"another program is using it|Address already in use"):
        start(link)
    with pytest.raises(InputError, match="No such file"):
        start(link, host=None, port=str(tmp_path / "none"))
    with start(link):
        pass


def test_a_port_without_parity_is_refused_with_the_cure(rtu):
    with pytest.raises(InputError, match='parity = "none"'):
        start(rtu, parity="even")


def test_a_port_that_vanishes_is_reported_and_opened_again(rtu, mbpoll, until):
    def shown():
        with suppress(OSError):
            server.show(ALARM)
            return True

    with start(rtu) as server:
        rtu.unplug()
        until(lambda: not shown())
        rtu.plug()
        until(shown)
        assert mbpoll(rtu, 3) == [6]


def test_tcp_takes_requests_in_pieces_or_together_and_knows_its_units(tcp):
    with start(tcp), connect(tcp) as client, client.makefile("rb") as replies:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        requests = b"".join(with_header(bytes([unit]) + READ_STATES[1:], unit) for unit in (1, 255, 0, 9))
        client.sendall(requests[:3])
        with connect(tcp) as other:
            assert ask(other, READ_STATES, 7) == STATES
        client.sendall(requests[3:])
        for unit in (1, 255, 0):
            assert replies.read(13) == with_header(bytes([unit]) + STATES[1:], unit)
        assert replies.read(9) == with_header(bytes([9, 0x84, 11]), 9)
        for function, data in WRITES.items():
            client.sendall(with_header(bytes([1, function]) + bytes.fromhex(data)))
            assert replies.read(9)[6:] == bytes([1, function | 0x80, 1])


def test_tcp_drops_noise_and_idle_connections_but_not_the_controller(tcp):
    with start(tcp), connect(tcp) as controller, ExitStack() as stack:
        with connect(tcp) as noisy:
            noisy.sendall(random.Random(0).randbytes(6))
            assert noisy.recv(1) == b""
        idle = []
        for _ in range(2 * MOST_CLIENTS):
            idle.append(stack.enter_context(connect(tcp)))
            assert ask(controller, READ_STATES, 7) == STATES
        assert idle[0].recv(1) == b""
        assert ask(idle[-1], READ_STATES, 7) == STATES


def test_one_read_gives_one_status(tcp):
    done = threading.Event()

    def show():
        number = 0
        while not done.wait(0.0001):
            number += 1
            channels = (ChannelStatus("input", number, number),)
            server.show(replace(OK, captures=number, speed_hz=number, channels=channels))

    with start(tcp) as server, connect(tcp) as client:
        server.show(replace(OK, speed_hz=0, channels=(ChannelStatus("input", 0, 0),)))
        thread = threading.Thread(target=show)
        thread.start()
        try:
            replies = [ask(client, bytes.fromhex("01 04 0012 001a"), 55) for _ in range(100)]
        finally:
            done.set()
            thread.join()
    seen = [struct.unpack(">3xf8xI32xf", reply) for reply in replies]
    assert all(len(set(numbers)) == 1 for numbers in seen)
    assert len(set(seen)) > 10
