import socket
import struct
from contextlib import closing

import pytest
from wired_rig import TORQUE, Pty, Served

from training.bench.drivers.choose import choose_drivers
from training.bench.drivers.driver import Reading
from training.bench.drivers.manual import Knob
from training.bench.errors import Trip
from training.bench.plan import read_plan


@pytest.fixture
def drivers_for(rig):
    made = []

    def make(**changes):
        made.append(choose_drivers(read_plan(rig.write_plan(**changes)), ask=None))
        return made[-1]

    yield make
    for each in made:
        each.drive.close()
        each.brake.close()


class Gateway(Served):
    """Modbus TCP in front of the drive."""

    def __init__(self, drive):
        self._drive, self._listener = drive, socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.02)
        self.port = self._listener.getsockname()[1]
        self.begin()

    def serve(self):
        try:
            client = self._listener.accept()[0]
        except TimeoutError:
            return
        with client:
            while request := client.recv(300):
                reply = request[6:7] + self._drive.reply(request[7:])
                client.sendall(request[:4] + struct.pack(">H", len(reply)) + reply)

    def release(self):
        self._listener.close()


class SerialSupply(Pty):
    def __init__(self, question, answer):
        self.heard, self._question, self._answer = b"", question, answer
        self.begin()

    def serve(self):
        if received := self.received():
            self.heard += received
            if self.heard.endswith(self._question):
                self.send(self._answer)


def run_and_stop(drive):
    drive.start()
    drive.set(15)
    assert drive.read() == Reading(pytest.approx(15), running=True)
    drive.stop()
    assert drive.read() == Reading(0)


def test_a_drive_works_over_tcp(rig, drivers_for):
    link = {"kind": "modbus", "host": "127.0.0.1", "profile": "profile.toml", "shaft_hz_per_drive_hz": 0.5}
    with closing(Gateway(rig.drive)) as gateway:
        link |= {"tcp_port": gateway.port, "timeout_s": 5}
        with closing(drivers_for(drive=link).drive) as drive:
            run_and_stop(drive)
    assert rig.commands[-4:] == ["run", "speed 3000", "stop", "speed 0"]


def test_a_drive_that_takes_only_function_16(rig, drivers_for):
    rig.profile["write_multiple"] = True
    run_and_stop(drivers_for().drive)
    assert rig.drive.functions == {3, 16}


def test_a_float_in_two_input_registers_is_read_in_its_word_order(rig, drivers_for):
    rig.profile["output_hz"] = {"address": 400, "table": "input", "type": "float32", "word_order": "little"}
    drive = drivers_for().drive
    rig.drive.registers |= {400: 0x0000, 401: 0xC248}
    assert drive.read().value == pytest.approx(50 * 0.6)
    assert 4 in rig.drive.functions
    rig.drive.registers[401] = 0x7FC0
    with pytest.raises(Trip, match="reads as nan"):
        drive.read()


def test_the_frequency_never_exceeds_the_profile_s(rig, drivers_for):
    drivers_for().drive.set(100)
    assert rig.commands == ["speed 6000"]


def test_one_damaged_frame_is_asked_for_again_and_two_trip(rig, drivers_for):
    drive = drivers_for(drive={"timeout_s": 0.4}).drive
    rig.drive.damage_next = 1
    assert drive.read() == Reading(0)
    rig.drive.damage_next = 2
    with pytest.raises(Trip, match="does not answer"):
        drive.read()


def test_a_register_that_the_drive_lacks_is_named(rig, drivers_for):
    rig.profile["output_hz"]["address"] = 999
    with pytest.raises(Trip, match=r"refuses register 999 \(Modbus exception 2\)"):
        drivers_for().drive.read()


@pytest.mark.parametrize("answer", ["ERROR", "nan", "0.1,0.2"])
def test_an_answer_that_is_no_current_trips_and_the_supply_is_opened_anew(rig, drivers_for, answer):
    brake = drivers_for(brake={"setup": ["INST:NSEL 2"]}).brake
    rig.supply.answer = answer
    with pytest.raises(Trip, match="for its current"):
        brake.read()
    rig.supply.answer = None
    assert brake.read() == Reading(0)
    assert rig.commands == ["INST:NSEL 2"] * 2


@pytest.mark.parametrize(
    ("dialect", "question", "answer", "sent"),
    [
        ("scpi", b"MEAS:CURR?\n", b"2.5E-01\n", b"CURR 0.000\nVOLT 9.000\nOUTP ON\nCURR 0.250\nMEAS:CURR?\n"),
        ("korad", b"IOUT1?", b"0.250", b"ISET1:0.000VSET1:09.00OUT1ISET1:0.250IOUT1?"),
    ],
)
def test_a_supply_on_a_serial_port(drivers_for, dialect, question, answer, sent):
    with closing(SerialSupply(question, answer)) as supply:
        table = {
            "resource": f"ASRL{supply.port}::INSTR",
            "dialect": dialect,
            "voltage_v": 9,
            "torque": TORQUE,
        }
        with closing(drivers_for(brake=table).brake) as brake:
            brake.start()
            brake.set(0.25)
            assert brake.read() == Reading(0.25)
    assert supply.heard == sent


def test_a_knob_asks_until_the_reading_is_a_number_near_enough():
    answers = ["", "about half", "nan", "0.45", "0,51"]
    knob = Knob("the current", "A", lambda _: 0.02, lambda _: answers.pop(0))
    knob.set(0.5)
    assert (answers, knob.read().value) == ([], 0.51)
