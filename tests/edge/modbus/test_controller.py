import os
import random
import struct
from contextlib import closing

import pytest
import serial

from edge.config import ControllerSettings, Register
from edge.diagnosis.motion import Reported
from edge.errors import InputError
from edge.modbus import controller as module
from edge.modbus.controller import Controller
from edge.status import Instrument

SPEED, LOAD = Register(100, "input", "int16", scale=0.5), Register(7, type="float32")
RUNNING = Reported(25.0, -1.5, speed_expected=True)


def words(kind, value):
    data = struct.pack(f">{kind}", value)
    return list(struct.unpack(f">{len(data) // 2}H", data))


def running():
    return {(4, 100): [50], (3, 7): words("f", -1.5)}


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr(module, "POLL_EVERY_S", 0.02)
    monkeypatch.setattr(module, "REPLY_TIMEOUT_S", 0.3)


def polling(link, **changes):
    return closing(
        Controller(ControllerSettings(**link.client | {"speed_hz": SPEED, "load": LOAD} | changes))
    )


def test_speed_and_load_come_by_reading_alone(link, turbine, until):
    other = turbine(link, running())
    with polling(link) as controller:
        until(lambda: controller.reported() == RUNNING)
        other.registers[4, 100] = [0]
        until(lambda: controller.reported().speed_hz == 0)
        assert controller.concern is None
    assert {request.hex(" ") for request in other.requests} == {"01 04 00 64 00 01", "01 03 00 07 00 02"}


@pytest.mark.parametrize(
    ("kind", "order", "held", "value"),
    [
        ("uint16", "big", [0xFFFE], 65_534),
        ("int16", "big", [0xFFFE], -2),
        ("uint32", "big", [0x8000, 1], 2**31 + 1),
        ("int32", "little", [0xFFFE, 0xFFFF], -2),
        ("float32", "little", [0, 0x3FC0], 1.5),
    ],
)
def test_each_type_of_register(tcp, turbine, until, kind, order, held, value):
    turbine(tcp, {(3, 0): held})
    with polling(tcp, speed_hz=None, load=Register(0, type=kind, word_order=order, scale=2)) as controller:
        until(lambda: controller.reported().load)
        assert controller.reported() == Reported(None, 2 * value, speed_expected=False)


@pytest.mark.parametrize(
    ("place", "held", "left", "cause"),
    [
        ((4, 100), words("h", -1), Reported(None, -1.5, True), "the speed is negative"),
        ((4, 100), None, Reported(None, -1.5, True), "it refuses input register 100 with exception 2"),
        ((3, 7), words("f", float("nan")), Reported(25.0, None, True), "holding register 7 holds no number"),
        ((3, 7), words("f", float("inf")), Reported(25.0, None, True), "holding register 7 holds no number"),
    ],
)
def test_an_unusable_value_is_missing_at_once(tcp, turbine, until, place, held, left, cause):
    other = turbine(tcp, running())
    with polling(tcp, stale_after_s=600) as controller:
        until(lambda: controller.reported() == RUNNING)
        other.registers[place] = held
        assert until(lambda: controller.concern).text.endswith(cause)
        assert controller.reported() == left


def test_a_controller_may_start_late_go_stale_and_return(link, turbine, until, caplog):
    with polling(link, stale_after_s=1) as controller:
        assert controller.reported() == Reported(speed_expected=True)
        for _ in range(2):
            concern = until(
                lambda: controller.reported() == Reported(speed_expected=True) and controller.concern
            )
            assert concern.instrument is Instrument.OFF_SPEC
            assert concern.text.startswith("no speed or load from the controller")
            with closing(turbine(link, running())):
                until(lambda: controller.reported() == RUNNING)
                assert controller.concern is None
    assert not caplog.records


def test_a_late_reply_is_not_taken_for_the_next_register(link, turbine, until):
    other = turbine(link, {(3, 1): [11], (3, 2): [22]})
    with polling(link, speed_hz=Register(1), load=Register(2), stale_after_s=600) as controller:
        until(lambda: controller.reported() == Reported(11, 22, True))
        other.delay_s, asked = 0.4, len(other.requests)
        seen = set()
        until(
            lambda: seen.add((controller.reported(), controller.concern)) or len(other.requests) > asked + 6
        )
    assert seen == {(Reported(11, 22, True), None)}


def test_noise_and_a_pulled_cable_are_outlived(rtu, turbine, until, caplog):
    with polling(rtu) as controller:
        with serial.Serial(str(rtu.near), timeout=10) as line:
            line.read(8)
            os.write(line.fileno(), random.Random(0).randbytes(2000))
            assert until(lambda: controller.concern).text.endswith("it does not answer")
        rtu.unplug()
        until(lambda: controller.concern.text.endswith("there is no connection"))
        rtu.plug()
        turbine(rtu, running())
        until(lambda: controller.reported() == RUNNING)
    assert not caplog.records


def test_a_missing_port_is_refused(rtu, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        polling(rtu, port=str(tmp_path / "none"))
