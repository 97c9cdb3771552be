import os
import re
import select
import termios
from contextlib import closing, suppress
from dataclasses import fields, replace

import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st
from needs import ROOT

from edge.config import SerialSettings
from edge.errors import InputError
from edge.outputs.flag_line import FlagPort, Flags, decode, encode, flags_of
from edge.status import Condition, Instrument, Status

DOCS = (ROOT / "docs/outputs.md").read_text().split("## The flag line")[1].split("\n## ")[0]
OK = Status(instrument=Instrument.NORMAL, condition=Condition.OK, covered=True)
ALARM = Status(instrument=Instrument.NORMAL, condition=Condition.ALARM, faults=("tooth",))

names = st.text(st.sampled_from(list("$*,+%20 \r\n\0\x1b")) | st.characters(codec="utf-8"), max_size=12)
any_flags = st.builds(
    Flags,
    sequence=st.integers(0, 65_535),
    verdict=names,
    faults=st.lists(names.filter(bool), max_size=3).map(tuple),
    verdict_age_s=st.none() | st.integers(0, 10**9),
)


def crc_by_definition(data):
    crc = 0xFFFF
    for byte in data:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    return b"%04X" % crc


@given(any_flags, st.binary(max_size=20))
def test_a_line_survives_hostile_labels_and_noise_before_it(flags, noise):
    line = encode(flags)
    body, crc = re.fullmatch(rb"\$((?:[\w.~%+-]*,){10}\w*)\*(\w{4})\r\n", line).groups()
    assert crc == crc_by_definition(body)
    assert decode(noise + line) == flags


@given(any_flags, st.data())
def test_a_damaged_line_is_refused(flags, data):
    line = encode(flags).rstrip()
    at = data.draw(st.integers(0, len(line) - 1))
    other = bytes([line[at] ^ data.draw(st.integers(1, 255))])
    for damaged in (line[:at] + other + line[at + 1 :], line[:at] + line[at + 1 :], line[:at]):
        assert decode(damaged + b"\r\n") is None


def test_every_change_of_one_byte_is_refused():
    line = encode(flags_of(ALARM, 7)).rstrip()
    changed = {line[:at] + bytes([byte]) + line[at + 1 :] for at in range(len(line)) for byte in range(256)}
    assert [each for each in changed if decode(each)] == [line]


@given(st.binary())
def test_noise_is_no_line(noise):
    assert decode(noise) is None


@pytest.mark.parametrize(
    "body", [b"GWF2,1,NORMAL,OK,1,1,0,,,0,", b"GWF1,1,NORMAL,FINE,1,1,0,,,0,", b"GWF1,1,NORMAL,OK", b"\xff"]
)
def test_a_sound_line_of_another_kind_is_refused(body):
    assert decode(b"$%s*%s\r\n" % (body, crc_by_definition(body))) is None


def test_the_sequence_wraps_and_an_advisory_verdict_is_left_out():
    status = Status(
        instrument=Instrument.NORMAL, condition=Condition.UNKNOWN, verdict="healthy", advisory=True
    )
    assert flags_of(status, 65_535).sequence == 65_535
    assert flags_of(status, 65_536) == replace(flags_of(status, 0), sequence=0, verdict="")


def test_the_docs_give_the_fields_and_true_examples():
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \| (.*) \|", DOCS, re.M)
    assert [(int(at), name) for at, name, _ in rows] == list(enumerate((f.name for f in fields(Flags)), 1))
    for states, (*_, cell) in zip((Instrument, Condition), rows[1:3], strict=True):
        assert re.findall(r"`(\w+)`", cell) == [state.value for state in states]
    examples = [line.encode() + b"\r\n" for line in re.findall(r"^\$GWF.*", DOCS, re.M)]
    assert [encode(decode(line)) for line in examples] == examples
    assert decode(examples[1]).faults == ("worn tooth", "crack")
    assert f"`123456789` it is `{crc_by_definition(b'123456789').decode()}`" in DOCS


class Cable:
    """A pty under a name that stays the same when it is plugged in again."""

    def __init__(self, path):
        self.path = path
        self.plug()

    def plug(self):
        self.far, self.near = os.openpty()
        self.path.symlink_to(os.ttyname(self.near))

    def unplug(self):
        self.path.unlink()
        os.close(self.far)
        os.close(self.near)

    def lines(self):
        received = b""
        while select.select([self.far], [], [], 0.1)[0]:
            received += os.read(self.far, 65_536)
        return [decode(line) for line in received.splitlines()]


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "flags")
    yield cable
    cable.unplug()


@pytest.fixture
def port(cable):
    with closing(FlagPort(SerialSettings(str(cable.path)))) as port:
        yield port


def test_lines_are_numbered(cable, port):
    for status in (OK, OK, ALARM):
        port.show(status)
    assert cable.lines() == [flags_of(OK, 1), flags_of(OK, 2), flags_of(ALARM, 3)]


def test_a_missing_or_busy_port_is_refused(cable, port, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        FlagPort(SerialSettings(str(tmp_path / "none")))
    with pytest.raises(InputError, match="another program"):
        FlagPort(SerialSettings(str(cable.path)))


def test_a_stalled_port_is_not_written_to_and_delivers_no_old_line(cable, port, monkeypatch):
    termios.tcflow(cable.near, termios.TCOOFF)
    with monkeypatch.context() as patch:
        patch.setattr(serial.Serial, "write", lambda *_: pytest.fail("this write would spin"))
        with pytest.raises(OSError, match="takes no data"):
            port.show(OK)
    termios.tcflow(cable.near, termios.TCOON)
    port.show(ALARM)
    assert cable.lines() == [flags_of(ALARM, 2)]


def test_a_line_that_stays_in_the_driver_is_withdrawn(port, monkeypatch):
    """A pty keeps no queue of its own, so this one is made to report one."""
    withdrawn = []
    monkeypatch.setattr(serial.Serial, "out_waiting", 40)
    monkeypatch.setattr(serial.Serial, "reset_output_buffer", lambda self: withdrawn.append(self))
    with pytest.raises(OSError, match="takes no data"):
        port.show(OK)
    assert len(withdrawn) == 1


def test_a_reader_that_stops_and_resumes_ends_on_the_newest_line(cable, port):
    sent = 0
    with suppress(serial.SerialTimeoutException):
        while (sent := sent + 1) < 10_000:
            port.show(OK)
    assert sent < 10_000
    port.show(ALARM)
    assert cable.lines()[-1] == flags_of(ALARM, sent + 1)


def test_a_replugged_port_is_opened_again(cable, port):
    cable.unplug()
    for _ in range(2):
        with pytest.raises(serial.SerialException):
            port.show(OK)
    cable.plug()
    port.show(ALARM)
    assert cable.lines() == [flags_of(ALARM, 3)]
