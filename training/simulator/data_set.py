"""A folder of simulated recordings, with its manifest and machine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

from edge import machine
from edge.errors import InputError
from edge.recordings import manifest
from edge.recordings.audio import write_audio
from training.simulator.gearbox import STATES
from training.simulator.rig import RATE_HZ, SEVERITY, Rig

LONGEST_S = 600.0

# No run repeats another exactly: the brake has hysteresis, the motor slips, and oil warms up.
_LOAD_SPREAD, _SPEED_SPREAD, _LEVEL_SPREAD = 0.04, 0.002, 0.06


@dataclass(frozen=True)
class Take:
    """One recording of a plan."""

    label: str
    speed_hz: float
    load: float
    mounting: int
    run: int

    @property
    def file(self) -> str:
        return f"{self.label}_{self.speed_hz:g}hz_load{self.load:g}_mounting{self.mounting}_run{self.run}.wav"


@dataclass(frozen=True)
class Plan:
    states: tuple[str, ...] = STATES
    speeds_hz: tuple[float, ...] = (25.0, 30.0)
    loads: tuple[float, ...] = (0.5, 1.0)
    mountings: int = 2
    repeats: int = 2
    seconds: float = 4.0
    severity: float = SEVERITY
    rate_hz: int = RATE_HZ
    accelerometers: int = 2
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0.1 <= self.seconds <= LONGEST_S:
            raise InputError(f"recordings of {self.seconds} s cannot be simulated. Use 0.1 to {LONGEST_S:g}.")
        files = [take.file for take in self.takes()]
        if not files or len(set(files)) < len(files):
            raise InputError("give at least one state, speed, load, mounting and repeat, and none twice.")
        rig = Rig(rate_hz=self.rate_hz, accelerometers=self.accelerometers, seed=self.seed)
        rig.severity = self.severity
        for point in product(self.states, self.speeds_hz, self.loads):
            rig.state, rig.speed_hz, rig.load = point
            rig.check()

    def takes(self) -> Iterator[Take]:
        mountings, runs = range(1, self.mountings + 1), range(1, self.repeats + 1)
        return (Take(*row) for row in product(self.states, self.speeds_hz, self.loads, mountings, runs))

    def rig(self, take: Take) -> Rig:
        """Seeded by the take itself, so that a recording is the same in every plan that has it."""
        chance = np.random.default_rng((self.seed, crc32(take.file.encode())))
        return Rig(
            rate_hz=self.rate_hz,
            accelerometers=self.accelerometers,
            mounting=take.mounting,
            seed=int(chance.integers(2**63)),
            speed_hz=min(take.speed_hz * chance.lognormal(0, _SPEED_SPREAD), 100),
            load=min(take.load * chance.lognormal(0, _LOAD_SPREAD), 2),
            state=take.label,
            severity=self.severity,
            gain=chance.lognormal(0, _LEVEL_SPREAD),
        )


def write_data_set(folder: Path, plan: Plan, on_recording: Callable[[], object] = lambda: None) -> Path:
    """Write the plan's recordings and return their manifest. A failure leaves nothing behind."""
    takes = list(plan.takes())
    names = [*(take.file for take in takes), machine.FILE_NAME, manifest.FILE_NAME]
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder / taken[-1]}: it exists and will not be overwritten. Use a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".unfinished-") as unfinished:
        for take in takes:
            rig = plan.rig(take)
            frames = rig.read(round(plan.seconds * plan.rate_hz))
            write_audio(Path(unfinished, take.file), frames, plan.rate_hz, simulated=True)
            on_recording()
        machine.write_machine(Path(unfinished, machine.FILE_NAME), rig.machine)
        rows = [{"file": take.file, **vars(take), "origin": "simulated"} for take in takes]
        manifest.write_manifest(Path(unfinished, manifest.FILE_NAME), rows)
        for name in names:
            Path(unfinished, name).rename(folder / name)
    return folder / manifest.FILE_NAME
