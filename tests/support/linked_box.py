"""A real monitor with a key and a PIN, whose console hangs on a slow line."""

import json
import subprocess
import time
from contextlib import closing

import serial
from slow_line import SlowLine

from edge.config import Config, SerialSettings, SimulatorSettings
from edge.console.pin import hash_pin
from edge.link.client import serial_link
from edge.link.sending import Sender
from edge.storage.history import History
from edge.update.release import Release
from training.deploy.keys import create_key
from training.simulator.rig import Rig

PIN = "246810"
MACHINE = Rig().machine
SOURCE = SimulatorSettings(seed=99, pace=5)
TRUSTING = Sender(lambda: PIN, lambda _: None)


class Box:
    def __init__(self, folder, command):
        self.folder, self.state, self._command = folder, folder / "state", command
        self.line = SlowLine(folder)
        self.port = str(self.line.laptop.path)
        self.key = create_key(folder / "update.key")
        (folder / "pin.hash").write_text(hash_pin(PIN))
        (folder / "errors").touch()
        self.process = None
        self.install()

    def install(self, model=None, **settings):
        usual = {"source": SOURCE, "console": SerialSettings(str(self.line.box.path))}
        self.config = Config(model="model.tflite" if model else None, **usual | settings)
        for name, content in Release(self.config, MACHINE, model).files().items():
            (self.folder / name).write_bytes(content)

    def start(self, **options):
        with (self.folder / "out").open("w") as out, (self.folder / "errors").open("a") as errors:
            arguments = [self._command, "monitor", "--config", self.folder / "monitor.toml", "--json"]
            self.process = subprocess.Popen(arguments, stdout=out, stderr=errors, **options)
        self.until(lambda status: status["captures"])
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def close(self):
        self.kill()
        self.line.close()
        assert "Traceback" not in (errors := (self.folder / "errors").read_text()), errors

    def statuses(self):
        return list(map(json.loads, (self.folder / "out").read_text().split("\n")[:-1]))

    def until(self, holds):
        """The first status from now on for which that holds."""
        seen, deadline_s = len(self.statuses()), time.monotonic() + 60
        while not (found := next(filter(holds, self.statuses()[seen:]), None)):
            assert self.process.poll() is None, (self.folder / "errors").read_text()
            assert time.monotonic() < deadline_s, self.statuses()[-1:]
            time.sleep(0.05)
        return found

    def measured(self):
        return self.until(lambda status: status["channels"] and status["instrument"] != "CHECK")

    def link(self, **options):
        return serial_link(SerialSettings(self.port), **options)

    def events(self):
        with closing(History(self.state / "history.sqlite")) as history:
            return "\n".join(f"{each.value.kind}: {each.value.text}" for each in history.events()[::-1])

    def typed(self, command):
        """What a technician sees who types that until the console answers."""
        with serial.Serial(self.port, 115_200, timeout=1) as port:
            for _ in range(30):
                port.write(b"\x15" + command.encode() + b"\r")
                if port.read_until(echo := command.encode() + b"\r\n").endswith(echo):
                    port.timeout = 30
                    return port.read_until(b"gearwatch> ").decode()
        raise AssertionError("the console is not text")
