"""The steps of the demo. Each runs the same code as its command."""

import secrets
import socket
import threading
from collections.abc import Callable
from pathlib import Path

import msgspec

from edge.config import BaselineSettings, ChannelLimits, Config, SimulatorSettings, read_config
from edge.console.client import SOCKET_NAME, relay
from edge.console.pin import hash_pin
from edge.diagnosis.limits import GROSS_SHARE_OF_RANGE
from edge.errors import InputError
from edge.machine import FILE_NAME, read_machine
from edge.outputs.flag_line import encode, flags_of
from edge.recordings.manifest import read_manifest
from edge.startup import start
from edge.status import Condition, Instrument, Status
from edge.storage.files import replace_file
from training.options import Options
from training.pipeline import train_model
from training.progress import Progress
from training.simulator.data_set import Plan, write_data_set
from training.simulator.gearbox import RANGE_G

PACE = 10.0
_SEVERITY = 0.3
_CRACK_AFTER_S, _GIVE_UP_AFTER_S = 20, 120
_SHOW_EVERY_S = 5
_MODEL, _SETTINGS = "model.tflite", "monitor.toml"

Say = Callable[[str], None]


def record(folder: Path) -> Path:
    return write_data_set(folder, Plan(mountings=1, severity=_SEVERITY))


def train(manifest: Path, progress: Progress) -> int:
    content = train_model(read_manifest(manifest), Options(hold_out=None), progress).content
    replace_file(manifest.with_name(_MODEL), content)
    return len(content)


def watch_the_crack(folder: Path, say: Say) -> None:
    # The seed is none of the recordings', so the monitor meets signal that the model has not seen.
    source = SimulatorSettings(
        fault="crack", fault_after_s=_CRACK_AFTER_S, severity=_SEVERITY, seed=2**31, pace=PACE
    )
    limits = ChannelLimits(gross_rms_g=GROSS_SHARE_OF_RANGE * RANGE_G)
    config = Config(
        source=source,
        model=_MODEL,
        baseline=BaselineSettings("off"),
        limits=dict.fromkeys(read_machine(folder / FILE_NAME).channel_names, limits),
    )
    (folder / _SETTINGS).write_bytes(msgspec.toml.encode(config))
    say(f"   {'time':>5}  {'condition':9}  {'verdict':9}  flag line for the controller")
    with start(read_config(folder / _SETTINGS), [_Narrator(say)]) as daemon:
        daemon.run(until=lambda now: now.condition is Condition.ALARM or now.elapsed_s >= _GIVE_UP_AFTER_S)
        last = daemon.status
    if last.condition is not Condition.ALARM:
        raise InputError(f"the monitor missed the crack ({'; '.join(last.reasons)}). Please report this.")
    say(f"\n   ALARM, {last.captures - _CRACK_AFTER_S} s after the crack: {'; '.join(last.reasons)}.")


def open_console(folder: Path, say: Say) -> None:
    config = read_config(folder / _SETTINGS)
    pin = f"{secrets.randbelow(10**6):06}"
    Path(config.pin_file).write_text(hash_pin(pin))
    say(f"\nThe monitor has been restarted, in real time, and its alarm is still latched. The PIN is {pin}.")
    say("Try help, live, spectrum, events, ack and reset. Type exit to leave.")
    source = SimulatorSettings(fault="crack", severity=_SEVERITY, seed=2**31 + 1)
    with start(config.changed(source=source)) as daemon, socket.socket(socket.AF_UNIX) as connection:
        running = threading.Thread(target=daemon.run)
        running.start()
        try:
            while daemon.status.instrument is Instrument.CHECK and running.is_alive():
                running.join(0.1)
            connection.connect(str(Path(config.state) / SOCKET_NAME))
            relay(connection)
        finally:
            daemon.stop()
            running.join()


class _Narrator:
    name = "the demo's screen"

    def __init__(self, say: Say) -> None:
        self._say = say
        self._shown = (0, Condition.UNKNOWN)
        self._sequence = 0

    def show(self, status: Status) -> None:
        self._sequence += 1
        second = status.captures
        if not status.channels:
            return
        if second == _CRACK_AFTER_S + 1:
            self._say(
                "          A tooth of the input pinion cracks. Evidence must last 30 s to raise a flag."
            )
        if second >= self._shown[0] + _SHOW_EVERY_S or status.condition is not self._shown[1]:
            self._shown = (second, status.condition)
            line = encode(flags_of(status, self._sequence)).decode().strip()
            self._say(f"   {second:3} s  {status.condition.value:9}  {status.verdict or '':9}  {line}")

    def close(self) -> None:
        pass
