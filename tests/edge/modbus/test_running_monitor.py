"""`gearwatch monitor` on the simulator, read by mbpoll."""

import json
import random
import re
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import serial

from edge.config import SerialSettings
from edge.outputs.serial_port import open_port


def table(name, keys):
    return f"\n[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


class Box:
    def __init__(self, folder, command):
        self.folder, self._command = folder, command
        self._settings = (folder / "monitor.toml").read_text()

    def configure(self, source, tables):
        path = self.folder / "monitor.toml"
        source = table("source", {"kind": "simulator"} | source)
        path.write_text(self._settings.replace('\n[source]\nkind = "simulator"\n', source) + tables)
        return path

    @contextmanager
    def running(self, source, tables):
        words = [self._command, "monitor", "--json", "--config", self.configure(source, tables)]
        with (self.folder / "out").open("w") as out, (self.folder / "err").open("w") as err:
            self.process = subprocess.Popen(words, stdout=out, stderr=err)
        try:
            yield
        finally:
            self.process.terminate()
            self.process.wait(20)
        assert (self.process.returncode, (self.folder / "err").read_text()) == (0, "")

    def statuses(self):
        assert self.process.poll() is None, (self.folder / "err").read_text()
        return [json.loads(line) for line in (self.folder / "out").read_text().split("\n")[:-1]]

    def latest(self, key):
        return (self.statuses() or [{}])[-1].get(key)


@pytest.fixture
def box(tmp_path, gearwatch, command):
    gearwatch("init", tmp_path / "box", "--source", "simulator")
    return Box(tmp_path / "box", command)


def test_a_fault_reaches_the_controller_and_outlives_a_restart(box, rtu, tcp, mbpoll, until):
    def names(first, count):
        blocks = (map(int, mbpoll(rtu, first + 32 * number, 32)) for number in range(int(count)))
        return [struct.pack(">32H", *block).rstrip(b"\0").decode() for block in blocks]

    with box.running({"pace": 25, "fault": "outer-race", "fault_after_s": 110}, table("modbus", rtu.server)):
        until(lambda: mbpoll(rtu, 2, 4, options=["-o", "0.2"]) == [1, 1, 0b10_1001, 0])
        health, speed_hz = mbpoll(rtu, 16, 2, kind="3:float")
        assert 0 < health < 0.5
        assert speed_hz == pytest.approx(30, rel=0.01)
        until(lambda: box.latest("condition") == "ALARM" and "outer-race" in box.latest("faults"))
        summary = until(lambda: (summary := mbpoll(rtu, 0, 14))[3] == 6 and summary)
        assert summary[4] == 0b10_1111
        assert int(summary[5]) >> names(2000, summary[10]).index("outer-race") & 1
        assert names(5000, summary[11]) == ["input"]
        parts = dict(
            zip(names(8000, summary[12]), mbpoll(rtu, 1000, int(summary[12]), "3:float"), strict=True)
        )
        assert list(parts)[:5] == ["network", "spectrum", "overall level", "impacts", "input shaft gear"]
        assert parts["input bearing"] >= 1 > max(parts["intermediate bearing"], parts["output bearing"])
        judged = {key for status in box.statuses() for key in status["health"] if key.startswith("baseline/")}
        assert {key.split("/")[2] for key in judged} == set(parts) - {"network"}
        assert mbpoll(rtu, 1) != summary[1:2]
    assert "timed out" in mbpoll(rtu, 0, options=["-o", "0.1"])

    with box.running({}, table("modbus", tcp.server)):
        assert until(lambda: isinstance(first := mbpoll(tcp, 3, 3), list) and first)[::2] == [6, summary[5]]


def test_noise_and_a_pulled_cable_cost_no_capture(box, rtu, mbpoll, until):
    with box.running({"pace": 3}, table("modbus", rtu.server)):
        until(lambda: box.latest("captures"))
        with serial.Serial(str(rtu.far), write_timeout=30) as line:
            line.write(random.Random(0).randbytes(600_000) + b"\x01\x03" * 100_000)
        until(lambda: mbpoll(rtu, 2, options=["-o", "0.2"]) == [1])
        rtu.unplug()
        until(lambda: box.latest("instrument") == "MAINTENANCE")
        assert "the Modbus server on" in box.latest("reasons")[0]
        rtu.plug()
        until(lambda: mbpoll(rtu, 2, options=["-o", "0.2"]) == [1])
        assert (box.latest("gaps"), box.latest("lost_frames")) == (0, 0)
        held = [link.readlink().name for link in Path(f"/proc/{box.process.pid}/fd").iterdir()]
        for name in ("tcp", "tcp6"):
            inodes = [line.split()[9] for line in Path("/proc/net", name).read_text().splitlines()[1:]]
            assert not {f"socket:[{inode}]" for inode in inodes} & set(held)


def test_speed_and_load_come_from_the_controller(box, rtu, tcp, turbine, mbpoll, until):
    machine = box.folder / "machine.toml"
    machine.write_text(re.sub(r"\[tachometer\]\n(.+\n)+", "", machine.read_text()))
    other = turbine(rtu, {(4, 100): [3000], (3, 7): [850]})
    registers = 'speed_hz = { address = 100, table = "input", scale = 0.01 }\nload = { address = 7 }\n'
    tables = table("modbus", tcp.server) + table("controller", rtu.client | {"stale_after_s": 1}) + registers
    with box.running({"pace": 5}, tables):
        until(lambda: mbpoll(tcp, 18, 2, kind="3:float") == [30, 850])
        other.close()
        until(lambda: mbpoll(tcp, 2, 2) == [3, 4])
        until(lambda: any("no speed or load from the controller" in each for each in box.latest("reasons")))
        assert (box.latest("speed_hz"), box.latest("gaps")) == (None, 0)


def test_a_busy_port_stops_the_start(box, rtu, gearwatch):
    with open_port(SerialSettings(str(rtu.near)), timeout_s=0, write_timeout_s=0):
        result = gearwatch("monitor", "--config", box.configure({}, table("modbus", rtu.server)), fails=True)
    assert f"serial port {rtu.near}: another program is using it" in result.stderr
