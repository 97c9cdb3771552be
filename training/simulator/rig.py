"""The simulated rig: a motor, a two-stage bevel gearbox, a brake, accelerometers and a tachometer."""

import math
from dataclasses import dataclass

import numpy as np

from edge.arrays import Float32
from edge.capture import Capture, wire
from edge.column import Column
from edge.errors import InputError
from training.simulator import gearbox
from training.simulator.bearing import Spall
from training.simulator.drive import Drive, Motion
from training.simulator.gearbox import CHANNELS, RANGE_G, RATED_HZ, SHAFTS
from training.simulator.gears import Stage
from training.simulator.housing import DELAY_FRAMES, FIRST_MESH, SECOND_MESH, Housing

RATE_HZ = 25_600
SEVERITY = 0.7

_LIMITS = {
    "rate_hz": (4_000, 200_000),
    "accelerometers": (1, len(CHANNELS)),
    "pulses_per_rev": (1, 1024),
    "mounting": (0, math.inf),
    "seed": (0, math.inf),
    "speed_hz": (0, 100),
    "ramp_hz_per_s": (1e-6, math.inf),
    "load": (0, 2),
    "wander": (0, 0.5),
    "severity": (0, 10),
    "gain": (0, 1000),
}
_RUN_IN_S = 0.03
_NOISE_G_PER_ROOT_HZ = 15e-6
_UNBALANCE_G, _MISALIGNMENT_G = 0.03, 0.015
_PULSE_HEIGHT, _PULSE_DUTY, _PULSE_EDGE_FRAMES = 0.5, 0.3, 3


@dataclass(eq=False, kw_only=True)
class Rig:
    """A seeded stream of frames. How it is cut into reads changes nothing but rounding."""

    rate_hz: float = RATE_HZ
    accelerometers: int = 2
    pulses_per_rev: int = 8
    mounting: int = 1
    """Which assembly of the gearbox. It alone sets resonances, runout and sensor coupling."""
    seed: int = 0
    """Sets noise, wander, slip and the starting angle."""

    # These may be changed between reads.
    speed_hz: float = RATED_HZ
    """Of the input shaft. The motor goes there at `ramp_hz_per_s`."""
    ramp_hz_per_s: float = math.inf
    load: float = 1.0
    """Brake torque as a share of the rated one."""
    wander: float = 0.003
    """The most that the speed strays either way, as a share."""
    state: str = gearbox.HEALTHY
    """`healthy`, or faults joined by `+`."""
    severity: float = SEVERITY
    """0.3 is mild and 1 severe."""
    crack_shaft: str = SHAFTS[0]
    gain: float = 1.0
    """Scales the vibration, but not the sensors' own noise."""

    def __post_init__(self) -> None:
        self.check()
        self.machine = gearbox.rig_machine(self.accelerometers, self.pulses_per_rev)
        self.columns = (
            *(Column(name, g_per_unit=RANGE_G, full_scale=1.0) for name in self.machine.channel_names),
            Column("tachometer", full_scale=1.0),
        )
        self.wiring = wire(self.machine, self.columns, self.rate_hz)
        self.frames_read = 0
        assembly = np.random.default_rng((1, self.mounting))
        self._noise = np.random.default_rng((2, self.seed))
        chances = iter(self._noise.spawn(5))
        self._drive = Drive(self.rate_hz, self.speed_hz, next(chances))
        self._housing = Housing(self.rate_hz, self.accelerometers, assembly)
        self._stages = [Stage(mesh, self.rate_hz, assembly, next(chances)) for mesh in gearbox.MESHES]
        self._spalls = {
            race: Spall(race == gearbox.INNER_RACE, self.rate_hz, assembly, next(chances))
            for race in (gearbox.INNER_RACE, gearbox.OUTER_RACE)
        }
        self._sway_g = assembly.lognormal(0, 0.3, 2) * (_UNBALANCE_G, _MISALIGNMENT_G)
        self._sway_shares = assembly.uniform(0.5, 1, (len(CHANNELS), 1)).astype(np.float32)
        self._delayed_pulses: Float32 = np.zeros(DELAY_FRAMES, np.float32)
        # The first frame must find the housing already ringing.
        self.read(round(_RUN_IN_S * self.rate_hz) + DELAY_FRAMES)
        self.frames_read = 0

    @property
    def shaft_speed_hz(self) -> float:
        """Where the ramp has got to, wander aside."""
        return self._drive.speed_hz

    def check(self) -> None:
        """Refuse settings that cannot be simulated."""
        for name, (lowest, highest) in _LIMITS.items():
            if not lowest <= (value := getattr(self, name)) <= highest:
                raise InputError(f"the simulator's `{name}` is {value}. Use {lowest:g} to {highest:g}.")
        if self.state != gearbox.HEALTHY and not set(self.state.split("+")) <= set(gearbox.FAULTS):
            raise InputError(
                f"the simulator has no state {self.state!r}. Use {gearbox.HEALTHY}, or any of "
                f"{', '.join(gearbox.FAULTS)} joined by +."
            )
        if self.crack_shaft not in SHAFTS:
            raise InputError(f"the simulator has no shaft {self.crack_shaft!r}. Use {', '.join(SHAFTS)}.")

    def read(self, frames: int) -> Float32:
        """The next frames, a row each, from -1 to 1. The last column is the tachometer."""
        self.check()
        block = self._noise.standard_normal((frames, len(self.columns)), np.float32)
        block *= _NOISE_G_PER_ROOT_HZ * math.sqrt(self.rate_hz / 2) / RANGE_G
        for start in range(0, frames, self._housing.longest_piece):
            piece = block[start : start + self._housing.longest_piece]
            motion = self._drive.advance(len(piece), self.speed_hz, self.ramp_hz_per_s, self.wander)
            for column, samples_g in enumerate(self._vibration_g(motion)):
                piece[:, column] += samples_g * (self.gain / RANGE_G)
            # The ADC delays every column alike, or the angle of a fault would seem to move with the speed.
            pulses = np.concatenate((self._delayed_pulses, self._pulses(motion)))
            piece[:, -1] += pulses[: len(piece)]
            self._delayed_pulses = pulses[len(piece) :]
        self.frames_read += frames
        return np.clip(block, -1, 1, out=block)

    def capture(self, seconds: float = 1.0) -> Capture:
        """The next frames as a capture in g."""
        first_index = self.frames_read
        return self.wiring.capture(self.read(round(seconds * self.rate_hz)), first_index)

    def _severity_of(self, fault: str) -> float:
        return float(self.severity) if fault in self.state.split("+") else 0.0

    def _vibration_g(self, motion: Motion) -> Float32:
        frames, load = len(motion.pace), float(self.load)
        forces = self._housing.no_forces(frames)
        pinion, wheel, output = (self._severity_of(gearbox.CRACK) * (s == self.crack_shaft) for s in SHAFTS)
        first, second = self._stages
        first.excite(forces[FIRST_MESH], motion, load, (pinion, wheel), self._severity_of(gearbox.PITTING))
        second.excite(forces[SECOND_MESH], motion, load, (0.0, output), 0.0)
        for race, spall in self._spalls.items():
            spall.excite(forces, motion, load, self._severity_of(race))
        samples_g = self._housing.respond(forces, frames)
        samples_g += self._sway_shares[: self.accelerometers] * self._sway(motion)
        return samples_g

    def _sway(self, motion: Motion) -> Float32:
        """Unbalance and misalignment move the housing as a whole, far below its modes."""
        angle = motion.angles[SHAFTS[0]] * (2 * np.pi)
        once_g, twice_g = self._sway_g.tolist()
        sway_g: Float32 = (once_g * np.cos(angle) + twice_g * np.sin(2 * angle)) * motion.pace**2
        return sway_g

    def _pulses(self, motion: Motion) -> Float32:
        """Each pulse rises through half its height at a whole fraction of a turn, over a few frames."""
        pitches = motion.angles[SHAFTS[0]] * self.pulses_per_rev - _PULSE_DUTY / 2
        inside = _PULSE_DUTY / 2 - np.abs(pitches - np.rint(pitches))
        edge = motion.pace * (_PULSE_EDGE_FRAMES * RATED_HZ * self.pulses_per_rev / self.rate_hz) + 1e-9
        pulses: Float32 = _PULSE_HEIGHT * np.clip(0.5 + inside / edge, 0, 1)
        return pulses
