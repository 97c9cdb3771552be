"""The register map, read as a controller would: by the addresses in the docs."""

import math
import re
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from needs import ROOT

from edge.diagnosis.baseline.judge import FAULTS
from edge.modbus import register_map
from edge.modbus.register_map import RegisterMap
from edge.modbus.registers import Registers
from edge.status import ChannelStatus, Condition, Instrument, Status

DOCS = (ROOT / "docs/outputs.md").read_text()
FORMATS = {"uint16": "H", "uint32": "I", "float32": "f"}
SUMMARY, CHANNEL = (
    re.findall(r"^\| (\d+) \| `(\w+)` \| (uint16|uint32|float32) \|(.*)\|", part, re.M)
    for part in DOCS.split("### Summary")[1].split("### Channels")
)
AREAS = {
    name: tuple(map(int, numbers))
    for name, *numbers in re.findall(r"^\| ([A-Z][a-z ]+) \| (\d+) \| (\d+) \| (\d+) \|", DOCS, re.M)
}
CHANNELS, PARTS = ("a", "a/b"), ("network", "b/bearing", "gear")
OK = Status(
    instrument=Instrument.NORMAL,
    condition=Condition.OK,
    covered=True,
    verdict="Normal",
    confidence=0.75,
    speed_hz=25.5,
    load=-3.0,
    verdict_age_s=2.0,
    captures=70_000,
    gaps=3,
    channels=(ChannelStatus("a", 0.5, 2.0, (), 4.0, 1.5), ChannelStatus("a/b", 0.25, 1.0, ("hum",))),
    health={"network": 0.0, "limit/a/gross": 0.125, "baseline/a/b/gear": 0.25},
)


def serving(status=OK, channels=CHANNELS, faults=FAULTS, parts=PARTS):
    return Registers(RegisterMap(channels, faults, parts), status, 0.0)


def raw(registers, address, count, at_s=0.0):
    return registers.reply(struct.pack(">BBHH", 1, 4, address, count), at_s)[3:]


def read(registers, rows=SUMMARY, first=0, at_s=0.0):
    """A missing value is None."""
    data = raw(registers, first, 30, at_s)
    values = {
        name: struct.unpack_from(f">{FORMATS[kind]}", data, 2 * int(at))[0] for at, name, kind, _ in rows
    }
    missing = {"uint16": 0xFFFF, "uint32": 0xFFFF_FFFF, "float32": None}
    return {
        name: None if math.isnan(values[name]) or values[name] == missing[kind] else values[name]
        for _, name, kind, _ in rows
    }


def item(area, number):
    return AREAS[area][0] + AREAS[area][1] * number


def part_health(registers, number, at_s=0.0):
    return read(registers, CHANNEL[:1], item("Parts", number), at_s)["health"]


def test_the_docs_give_the_map():
    for rows, layout in ((SUMMARY, register_map.SUMMARY), (CHANNEL, register_map.CHANNEL)):
        assert tuple((name, kind) for _, name, kind, _ in rows) == layout
        sizes = [struct.calcsize(FORMATS[kind]) // 2 for _, kind in layout]
        assert [int(row[0]) for row in rows] == [sum(sizes[:number]) for number in range(len(sizes))]
    assert sum(sizes) == register_map.CHANNELS.stride
    for name, numbers in AREAS.items():
        assert getattr(register_map, name.upper().replace(" ", "_")) == register_map.Area(*numbers)
    ends = [first + step * most for first, step, most in AREAS.values()]
    assert len(ends) == 5
    assert all(end <= first for end, (first, *_) in zip(ends, list(AREAS.values())[1:], strict=False))


def test_the_docs_give_the_codes():
    text = {name: text for _, name, _, text in (*SUMMARY, *CHANNEL)}

    def codes(name):
        return {word: int(code) for code, word in re.findall(r"(\d) ([A-Za-z_-]+)", text[name])}

    assert codes("instrument") == register_map.INSTRUMENT_CODES
    assert codes("condition") == register_map.CONDITION_CODES
    assert codes("verdict") == register_map.VERDICT_CODES
    assert codes("sensor") == register_map.SENSOR_CODES
    assert codes("flags") == {name: bit for bit, name in enumerate(register_map.FLAGS)}
    assert codes("faults_0") == {name: bit for bit, name in enumerate(FAULTS)}
    assert text["map_version"].startswith(f" {register_map.MAP_VERSION}.")


def test_a_status_is_where_the_docs_say():
    registers = serving()
    summary = read(registers)
    del summary["names_checksum"]
    assert summary == {
        **{"map_version": 1, "heartbeat": 1, "instrument": 1, "condition": 1, "flags": 0b1001},
        **{f"faults_{word}": 0 for word in range(4)},
        **{"fault_count": 5, "channel_count": 2, "part_count": 3, "verdict": 1, "verdict_age_s": 2},
        **{"health": 0.25, "speed_hz": 25.5, "load": -3, "confidence": 0.75, "captures": 70_000, "gaps": 3},
    }
    assert [list(read(registers, CHANNEL, item("Channels", number)).values()) for number in range(3)] == [
        [0.125, 0.5, 2, 4, 1.5, 1, None],
        [0.25, 0.25, 1, None, None, 2, None],
        [None] * 7,
    ]
    assert [part_health(registers, number) for number in range(3)] == [pytest.approx(0.001), None, 0.25]


@given(st.sampled_from(Instrument), st.sampled_from(Condition), st.integers(0, 200_000), st.floats())
def test_no_state_is_zero_and_any_number_fits(instrument, condition, heartbeat, number):
    status = replace(OK, instrument=instrument, condition=condition, load=number, health={"network": number})
    image = RegisterMap(CHANNELS, FAULTS).image(replace(status, verdict_age_s=heartbeat**2), heartbeat)
    assert all(0 < word < 0xFFFF for word in struct.unpack_from(">4H", image))
    assert struct.unpack_from(">f", image, 32)[0] != 0


def test_what_is_not_known_is_missing():
    learning = replace(OK, covered=False, advisory=True, speed_hz=None, load="high", verdict_age_s=None)
    summary = read(serving(learning))
    missing = [name for name, value in summary.items() if value is None]
    assert missing == ["verdict", "verdict_age_s", "health", "speed_hz", "load", "confidence"]
    assert summary["flags"] == 0b100_0001
    assert read(serving(replace(learning, health={"limit/a/gross": 2.0})))["health"] == 2


def test_faults_have_bits_and_one_without_is_flagged():
    faults = (*FAULTS, *(f"fault {number}" for number in range(5, 70)))
    alarm = replace(
        OK, condition=Condition.ALARM, faults=("tooth", "fault 17", "fault 63"), acknowledged=True
    )
    summary = read(serving(alarm, faults=faults))
    assert [summary[f"faults_{word}"] for word in range(4)] == [16, 2, 0, 0x8000]
    assert (summary["flags"], summary["fault_count"]) == (0b1_1111, 64)
    for stranger in ("fault 64", "from an older model"):
        assert read(serving(replace(alarm, faults=(stranger,)), faults=faults))["flags"] >> 7 == 1


def test_names_can_be_read_and_a_change_shows():
    registers = serving(faults=(*FAULTS, "x" + "é" * 50))
    places = (("Fault names", 4), ("Fault names", 5), ("Channel names", 1), ("Part names", 2))
    names = [raw(registers, item(*place), 32).rstrip(b"\0").decode() for place in places]
    assert names == ["tooth", "x" + "é" * 31, "a/b", "gear"]
    changes = (
        {},
        {"faults": FAULTS[::-1]},
        {"faults": (*FAULTS, "crack")},
        {"channels": ("a",)},
        {"parts": ()},
    )
    assert len({read(serving(**change))["names_checksum"] for change in changes}) == len(changes)


@pytest.mark.parametrize("condition", Condition)
def test_a_hung_monitor_stops_saying_ok_and_keeps_its_alarm(condition):
    standing = condition in (Condition.WARNING, Condition.ALARM)
    status = replace(OK, condition=condition, faults=("ball",) * standing, forced={"system_ok": True})
    registers = serving(status)
    before, after = read(registers, at_s=9.9), read(registers, at_s=10.0)
    assert (before["instrument"], before["verdict_age_s"], before["speed_hz"]) == (1, 11, 25.5)
    assert (after["instrument"], after["verdict_age_s"], after["heartbeat"]) == (5, 12, 1)
    assert after["condition"] == (before["condition"] if standing else 4)
    assert (after["flags"], after["faults_0"]) == (before["flags"] & 0b110, before["faults_0"])
    assert (after["health"], after["verdict"], after["speed_hz"]) == (None, None, None)
    assert set(read(registers, CHANNEL, item("Channels", 0), 10.0).values()) == {None}
    registers.show(OK, 20.0)
    assert list(read(registers, at_s=20.0).values())[1:4] == [2, 1, 1]


@pytest.mark.parametrize(
    ("change", "at_s", "held"),
    [({}, 600.0, 0.25), ({}, 601.0, None), ({"covered": False}, 2.0, None), ({"channels": ()}, 2.0, None)],
)
def test_a_slow_part_keeps_its_index_only_while_it_is_watched(change, at_s, held):
    registers = serving()
    registers.show(OK, 0.0)
    registers.show(replace(OK, health={}, **change), 1.0)
    registers.show(replace(OK, health={}), at_s)
    assert part_health(registers, 2, at_s) == held


@pytest.mark.parametrize(
    ("function", "address", "count", "code"),
    [(3, 0, 0, 3), (3, 0, 126, 3), (4, register_map.END - 1, 2, 2), (3, 65_535, 125, 2), (2, 79, 2, 2)],
)
def test_a_read_out_of_range_is_refused(function, address, count, code):
    reply = serving().reply(struct.pack(">BBHH", 1, function, address, count), 0.0)
    assert reply == bytes([1, function | 0x80, code])


@given(st.integers(0, 255), st.binary(max_size=12))
def test_any_request_gets_a_reply_and_changes_nothing(function, data):
    registers = serving()
    before = raw(registers, 0, 125)
    reply = registers.reply(bytes([1, function]) + data, 0.0)
    assert function in (1, 2, 3, 4) or reply == bytes([1, function | 0x80, 1])
    assert raw(registers, 0, 125) == before
