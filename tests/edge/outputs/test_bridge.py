import os
import subprocess
import sys
from contextlib import closing

import pytest
from bridge_board import ScriptedBoard, wait_for

from edge.config import BridgeSettings
from edge.outputs.bridge import BridgeOutput, flags_of
from edge.status import Condition, Instrument, Status
from firmware_bridge.framing import Decoder
from firmware_bridge.messages import Flags, Relay, parse


def status(instrument="NORMAL", condition="OK", **fields):
    return Status(instrument=Instrument(instrument), condition=Condition(condition), **fields)


@pytest.mark.parametrize(
    ("shown", "relays"),
    [
        (status(covered=True), Relay.OK | Relay.COVERED),
        (status("CHECK", "UNKNOWN"), 0),
        (status("OFF_SPEC", "WARNING"), Relay.OK | Relay.WARNING),
        (status("FAILURE", "ALARM", covered=True), Relay.WARNING | Relay.ALARM),
        (status("NORMAL", "ALARM", faults=("ball", "tooth")), 0b10_0111),
    ],
)
def test_the_relays_follow_the_signals(shown, relays):
    assert flags_of(shown, ("cage", "tooth")).relays == relays


def test_only_what_is_on_by_forcing_alone_is_sent_as_forced():
    shown = status("CHECK", "WARNING", forced={"warning": True, "alarm": True, "faults.cage": True})
    assert flags_of(shown, ("cage",)) == Flags(0, Relay.WARNING, Relay.ALARM | Relay.FIRST_FAULT)


def test_the_heartbeat_moves_only_with_captures_and_the_port_may_come_and_go(tmp_path):
    port = tmp_path / "port"
    with closing(BridgeOutput(BridgeSettings(str(port), 6400))) as output:
        for _ in range(2):
            with pytest.raises(OSError, match=r"No such file|Input/output"):
                output.show(status())
            with closing(ScriptedBoard(port)) as board:
                for captures in (7, 7, 2**32 + 8):
                    output.show(status(captures=captures))
                wait_for(lambda: len(board.flags) == 3)
                assert board.flags == [Flags(7, Relay.OK), Flags(7, Relay.OK), Flags(8, Relay.OK)]


def test_a_second_monitor_is_refused_before_it_sends_a_flag(tmp_path):
    code = "from edge.outputs.bridge import *; BridgeOutput(BridgeSettings('port', 6400))"
    with closing(ScriptedBoard(tmp_path / "port")) as board:
        with closing(BridgeOutput(BridgeSettings(str(board.port), 6400))):
            second = subprocess.run(
                [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
            )
        assert "InputError: another monitor drives the bridge" in second.stderr


def test_flags_that_a_stalled_device_did_not_take_are_thrown_away():
    master, slave = os.openpty()
    with closing(BridgeOutput(BridgeSettings(os.ttyname(slave), 6400))) as output:
        sent = 0
        with pytest.raises(OSError, match="timeout"):  # noqa: PT012
            for sent in range(100_000):
                output.show(status(captures=sent))
        output.show(status("FAILURE", captures=sent))
        decoder, flags = Decoder(), []
        while Flags(sent, 0) not in flags:
            flags += map(parse, decoder.feed(os.read(master, 4096)))
    os.close(master)
    os.close(slave)
    assert len(flags) < sent / 2
