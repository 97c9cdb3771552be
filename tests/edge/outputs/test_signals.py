"""Every pair of states against every output, from the table in the docs."""

import itertools
import re
import struct
from unittest.mock import MagicMock

import pytest
from gpiod.line import Value
from needs import ROOT

from edge.config import GpioSettings
from edge.modbus.register_map import RegisterMap
from edge.modbus.registers import Registers
from edge.outputs import bridge, gpio
from edge.outputs.flag_line import decode, encode, flags_of
from edge.outputs.signals import SIGNAL_NAMES
from edge.status import Condition, Instrument, Status
from firmware_bridge.messages import Relay

PAIRS = list(itertools.product(Instrument, Condition))
FAULTS = ("ball", "tooth")


@pytest.fixture(scope="module")
def table():
    section = (ROOT / "docs/outputs.md").read_text().split("## Signals")[1].split("\n## ")[0]
    header, _, *rows = (line.strip("| ").split(" | ") for line in re.findall(r"^\|.*", section, re.M))
    names = [cell.strip("`") for cell in header[2:]]
    assert names == list(SIGNAL_NAMES)
    entries = [
        ((Instrument(instrument), Condition(condition)), dict(zip(names, cells, strict=True)))
        for instruments, conditions, *cells in rows
        for instrument in instruments.split(", ")
        for condition in conditions.split(", ")
    ]
    assert sorted(pair for pair, _ in entries) == sorted(PAIRS)
    return dict(entries)


def on_flag_line(status):
    flags = decode(encode(flags_of(status, 1)))
    return {
        "system_ok": flags.system_ok,
        "warning": flags.condition in (Condition.WARNING, Condition.ALARM),
        "alarm": flags.condition is Condition.ALARM,
        "covered": flags.covered,
        "faults.tooth": "tooth" in flags.faults,
    }


def read_modbus(status, function, address, count):
    registers = Registers(RegisterMap((), FAULTS), status, 0.0)
    return registers.reply(struct.pack(">BBHH", 1, function, address, count), 0.0)[3:]


def on_modbus_registers(status):
    flags, faults = struct.unpack(">HH", read_modbus(status, 4, 4, 2))
    return {name: bool(flags >> bit & 1) for bit, name in enumerate(SIGNAL_NAMES)} | {
        "faults.tooth": bool(faults & 2)
    }


def on_modbus_bits(status):
    bits = [bool(byte >> bit & 1) for byte in read_modbus(status, 2, 0, 18) for bit in range(8)]
    return dict(zip(SIGNAL_NAMES, bits, strict=False)) | {"faults.tooth": bits[17]}


def on_bridge(status):
    relays = (Relay.OK, Relay.WARNING, Relay.ALARM, Relay.COVERED, Relay.FIRST_FAULT)
    flags = bridge.flags_of(status, ("tooth",))
    on = flags.relays | flags.forced
    return {
        name: bool(on & relay) for name, relay in zip((*SIGNAL_NAMES, "faults.tooth"), relays, strict=True)
    }


def on_gpio(status):
    """On a stand-in for the chip, which only records the levels."""
    settings = GpioSettings("chip", 0, 1, 2, 3, faults={"tooth": 4})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpio, "_find_chip", str)
        patch.setattr(gpio.gpiod, "Chip", lambda _: CHIP)
        gpio.GpioLines(settings, status).show(status)
    (values,) = CHIP.request_lines.return_value.set_values.call_args.args
    return {name: values[pin] is Value.ACTIVE for name, pin in settings.pins().items()}


CHIP = MagicMock()
CHIP.__enter__.return_value = CHIP
CHIP.get_info.return_value.num_lines = 8
CHIP.get_line_info.return_value.used = False

OUTPUTS = [on_flag_line, on_modbus_registers, on_modbus_bits, on_gpio, on_bridge]
every_output = pytest.mark.parametrize("output", OUTPUTS)


@every_output
def test_each_pair_of_states_gives_the_documented_signals(table, output):
    for (instrument, condition), judged, lasting in itertools.product(PAIRS, (False, True), (False, True)):
        status = Status(instrument=instrument, condition=condition, covered=judged, unknown_lasting=lasting)
        levels = {"on": True, "off": False, "if judged": judged}
        expected = {name: levels[cell] for name, cell in table[instrument, condition].items()}
        expected["system_ok"] &= not lasting
        assert output(status) == expected | {"faults.tooth": False}, status


@every_output
@pytest.mark.parametrize("name", SIGNAL_NAMES)
@pytest.mark.parametrize("level", [False, True])
def test_a_wiring_check_reaches_each_signal(output, name, level):
    status = Status(instrument=Instrument.CHECK, condition=Condition.STOPPED, forced={name: level})
    assert output(status)[name] == level


@pytest.mark.parametrize("output", [on_flag_line, on_modbus_registers, on_modbus_bits, on_gpio])
def test_a_wiring_check_reaches_a_fault(output):
    status = Status(instrument=Instrument.CHECK, condition=Condition.STOPPED, forced={"faults.tooth": True})
    assert output(status)["faults.tooth"]


@every_output
def test_a_wiring_check_hides_neither_an_alarm_nor_blindness(output):
    forced = {"system_ok": True, "warning": False, "alarm": False, "faults.tooth": False}
    status = Status(
        instrument=Instrument.FAILURE, condition=Condition.ALARM, faults=("tooth",), forced=forced
    )
    shown = output(status)
    assert {name: shown[name] for name in forced} == {name: not level for name, level in forced.items()}
