"""The simulated rig as a source of the live monitor, and the file through which a bench steers it."""

from dataclasses import replace
from pathlib import Path

import msgspec

from edge.config import SimulatorSettings
from edge.errors import InputError
from edge.machine import Machine
from edge.sampling.sources.source import BLOCK_S, Block, StreamFormat
from training.simulator.gearbox import HEALTHY, RATED_HZ
from training.simulator.rig import RATE_HZ, Rig

CONTROLS_VERSION = 1
_FOLLOW_HZ_PER_S = 15.0


class Controls(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the source follows, stored as JSON. With no file, the rig stands still."""

    speed_hz: float = 0.0
    load: float = 0.0
    state: str = HEALTHY
    mounting: int = 1
    gain: float = 1.0
    format_version: int = CONTROLS_VERSION


def write_controls(path: Path, controls: Controls) -> None:
    # In place, because Windows cannot rename over a file that a reader has open.
    path.write_bytes(msgspec.json.encode(controls))


def read_controls(path: Path) -> Controls | None:
    """None while the file is being written."""
    try:
        content = path.read_bytes()
        controls = msgspec.json.decode(content, type=Controls) if content else None
    except FileNotFoundError:
        return Controls()
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: not a simulated rig's controls ({error}). Correct `follow`.") from error
    if controls and controls.format_version > CONTROLS_VERSION:
        raise InputError(f"{path}: `format_version` {controls.format_version} needs a newer gearwatch.")
    return controls


class SimulatorSource:
    def __init__(self, settings: SimulatorSettings, machine: Machine) -> None:
        self._settings = settings
        speed_hz = RATED_HZ if settings.speed_hz is None else settings.speed_hz
        self.rig = Rig(
            rate_hz=settings.rate_hz or RATE_HZ,
            accelerometers=len(machine.channels),
            pulses_per_rev=machine.tachometer.pulses_per_rev if machine.tachometer else 1,
            seed=settings.seed,
            speed_hz=0.0 if settings.follow else speed_hz,
            load=1.0 if settings.load is None else settings.load,
            state=settings.fault,
            severity=settings.severity,
        )
        self.format = StreamFormat(
            self.rig.rate_hz, self.rig.columns, "float32", settings.pace, simulated=True
        )
        self._frames_read = 0
        # Far ahead of real time, short blocks cost more to make than they save in delay.
        self._block_frames = round(self.rig.rate_hz * min(1.0, BLOCK_S * max(1.0, settings.pace / 10)))

    def read(self) -> Block | None:
        settings, time_s = self._settings, self._frames_read / self.rig.rate_hz
        if settings.duration_s and time_s >= settings.duration_s:
            return None
        if not settings.follow:
            self.rig.state = settings.fault if time_s >= settings.fault_after_s else HEALTHY
        elif controls := read_controls(Path(settings.follow)):
            self._follow(controls)
        self._frames_read += self._block_frames
        return Block(self.rig.read(self._block_frames).tobytes())

    def close(self) -> None:
        pass

    def _follow(self, controls: Controls) -> None:
        if controls.mounting != self.rig.mounting:
            # A new seed, or every mounting would repeat the noise of the first.
            self.rig = replace(
                self.rig, mounting=controls.mounting, seed=self.rig.seed + 1, speed_hz=self.rig.shaft_speed_hz
            )
        rig = self.rig
        rig.speed_hz, rig.ramp_hz_per_s = controls.speed_hz, _FOLLOW_HZ_PER_S
        rig.load, rig.state, rig.gain = controls.load, controls.state, controls.gain
