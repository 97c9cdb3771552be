"""plan.toml: what to run, on which rig, and within which limits."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from edge.config import ModbusLink, SerialSettings, SimulatorSettings, SourceSettings
from edge.diagnosis.network.labels import UNKNOWN, is_healthy, parts_of
from edge.errors import InputError
from edge.machine import Machine, read_machine
from edge.toml_file import Count, Name, NotNegative, Positive, Table, read_toml
from training.bench.drivers.profile import Profile
from training.simulator.gearbox import rig_machine
from training.simulator.rig import RATE_HZ

FORMAT_VERSION = 1
CONTROLS_FILE = "simulated-rig.json"

# These go into file names and spreadsheets, so they hold no separator and start no formula.
Word = Annotated[str, msgspec.Meta(pattern=r"^[^\W_]([\w .+-]{0,58}\w)?\Z")]
Speed = Annotated[float, msgspec.Meta(ge=3, le=1000)]
Seconds = Annotated[int, msgspec.Meta(ge=1, le=600)]
Few = Annotated[int, msgspec.Meta(ge=1, le=100)]
Timeout = Annotated[float, msgspec.Meta(ge=0.05, le=5)]


class Specimen(Table, frozen=True):
    label: Word
    specimen: Word | None = None
    """What is written on the part, where that is not the label."""

    def __post_init__(self) -> None:
        if any(not part or is_healthy(part) or part.casefold() == UNKNOWN for part in parts_of(self.label)):
            raise ValueError(f"{self.label!r} is neither `healthy` nor names of faults joined by `+`")

    @property
    def name(self) -> str:
        return self.specimen or self.label


class Ramp(Table, frozen=True):
    """Each pair is the value at the start and at the end."""

    speed_hz: tuple[Speed, Speed]
    load_nm: tuple[NotNegative, NotNegative]
    seconds: Seconds

    @property
    def steady(self) -> bool:
        return len(set(self.speed_hz)) == len(set(self.load_nm)) == 1


class Limits(Table, frozen=True):
    speed_hz: Positive
    current_a: Positive
    brake_w: Positive
    """The slip heat that the brake can shed for as long as it runs."""
    vibration_rms_g: Positive
    standstill_rms_g: Positive | None = None
    stop_within_s: Annotated[float, msgspec.Meta(ge=15, le=600)] = 60.0


class Steady(Table, frozen=True):
    seconds: Annotated[int, msgspec.Meta(ge=2, le=3600)] = 5
    within_s: Annotated[float, msgspec.Meta(ge=20, le=3600)] = 60.0
    """The time allowed on top of `seconds`."""
    speed_tolerance: Annotated[float, msgspec.Meta(ge=0.001, le=0.04)] = 0.01


class DriveSettings(Table, frozen=True, tag_field="kind"):
    ramp_hz_per_s: Positive = 2.0


class ManualDriveSettings(DriveSettings, frozen=True, tag="manual"):
    pass


class SimulatedDriveSettings(DriveSettings, frozen=True, tag="simulated"):
    pass


class ModbusDriveSettings(ModbusLink, frozen=True, kw_only=True, tag_field="kind", tag="modbus"):
    profile: str
    shaft_hz_per_drive_hz: Positive
    """Without slip: 0.5 for a four-pole motor on the measured shaft."""
    ramp_hz_per_s: Positive = 2.0
    timeout_s: Timeout = 0.5


class BrakeSettings(Table, frozen=True, kw_only=True, tag_field="kind"):
    torque: Annotated[tuple[tuple[NotNegative, NotNegative], ...], msgspec.Meta(min_length=2)]
    """Rows of current in A and torque in N m, measured with the current rising."""
    shaft: Name | None = None
    """None: the machine's fastest shaft, where a torque makes the most heat."""
    ramp_a_per_s: Positive = 0.2
    tolerance_a: Positive = 0.02

    def __post_init__(self) -> None:
        if self.torque[0][0] or any(b[0] <= a[0] or b[1] <= a[1] for a, b in pairwise(self.torque)):
            raise ValueError("`torque` must start at 0 A, and both current and torque must rise in each row")
        if self.tolerance_a > 0.1 * self.torque[-1][0]:
            raise ValueError("`tolerance_a` is over a tenth of the highest current, and so confirms nothing")

    def current_a(self, torque_nm: float) -> float:
        currents_a, torques_nm = zip(*self.torque, strict=True)
        return float(np.interp(torque_nm, torques_nm, currents_a))

    def torque_nm(self, current_a: float) -> float:
        currents_a, torques_nm = zip(*self.torque, strict=True)
        return float(np.interp(current_a, currents_a, torques_nm))


class ManualBrakeSettings(BrakeSettings, frozen=True, tag="manual"):
    pass


class SimulatedBrakeSettings(BrakeSettings, frozen=True, tag="simulated"):
    pass


class ScpiBrakeSettings(BrakeSettings, frozen=True, kw_only=True, tag="scpi"):
    resource: Name
    voltage_v: Positive
    """The most that the supply may apply to drive the current."""
    dialect: Literal["scpi", "korad"] = "scpi"
    setup: tuple[Name, ...] = ()
    """Sent on connecting, such as the choice of a channel."""
    baud: Count = 9600
    visa_library: str = "@py"
    timeout_s: Timeout = 1.0


class AcceptanceSettings(SerialSettings, frozen=True):
    healthy_s: Annotated[float, msgspec.Meta(ge=60, le=86_400)] = 120.0
    """At least twice the time that the monitor takes to raise a flag."""
    detect_within_s: Annotated[float, msgspec.Meta(ge=30, le=86_400)] = 120.0
    level: Literal["ALARM", "WARNING"] = "ALARM"
    name_faults: bool = True
    silence_s: Annotated[float, msgspec.Meta(ge=2, le=60)] = 5.0
    reset_within_s: Annotated[float, msgspec.Meta(ge=1, le=3600)] = 300.0
    mountings: Few = 1
    repeats: Few = 1


class Settings(Table, frozen=True, kw_only=True):
    output: Name
    states: Annotated[tuple[Word | Specimen, ...], msgspec.Meta(min_length=1, max_length=100)]
    speeds_hz: Annotated[tuple[Speed, ...], msgspec.Meta(max_length=100)] = ()
    loads_nm: Annotated[tuple[NotNegative, ...], msgspec.Meta(max_length=100)] = ()
    ramps: Annotated[tuple[Ramp, ...], msgspec.Meta(max_length=100)] = ()
    mountings: Few = 3
    """The fewest from which training learns how far a healthy gearbox moves when it is assembled anew."""
    repeats: Few = 2
    seconds: Seconds = 10
    retakes: Annotated[int, msgspec.Meta(ge=0, le=20)] = 3
    limits: Limits
    steady: Steady = Steady()
    drive: ModbusDriveSettings | ManualDriveSettings | SimulatedDriveSettings
    brake: ScpiBrakeSettings | ManualBrakeSettings | SimulatedBrakeSettings
    source: SourceSettings | None = None
    machine: str | None = None
    acceptance: AcceptanceSettings | None = None
    format_version: Count = FORMAT_VERSION

    def __post_init__(self) -> None:
        if bool(self.speeds_hz) != bool(self.loads_nm) or not (self.speeds_hz or self.ramps):
            raise ValueError("give both `speeds_hz` and `loads_nm`, or only `ramps`")
        if any(ramp.steady for ramp in self.ramps):
            raise ValueError("a ramp ends where it starts; such a point goes in `speeds_hz` and `loads_nm`")
        names = [specimen.name.casefold() for specimen in self.specimens]
        for key, values in (
            ("states", names),
            ("speeds_hz", self.speeds_hz),
            ("loads_nm", self.loads_nm),
            ("ramps", self.ramps),
        ):
            if len(set(values)) < len(values):
                raise ValueError(f"`{key}` has an entry twice")

    @property
    def specimens(self) -> tuple[Specimen, ...]:
        return tuple(Specimen(state) if isinstance(state, str) else state for state in self.states)


@dataclass(frozen=True)
class Plan:
    """The settings, with the files that they name."""

    path: Path
    settings: Settings
    machine: Machine
    profile: Profile | None

    @property
    def output(self) -> Path:
        return self.path.parent / self.settings.output

    @property
    def simulated(self) -> bool:
        """No hardware at all."""
        return isinstance(self.settings.drive, SimulatedDriveSettings) and isinstance(
            self.settings.brake, SimulatedBrakeSettings
        )

    @property
    def simulator(self) -> SimulatorSettings | None:
        return source if isinstance(source := self.settings.source, SimulatorSettings) else None

    @property
    def pace(self) -> float:
        return self.simulator.pace if self.simulator else 1.0

    @property
    def has_tachometer(self) -> bool:
        return bool(self.settings.source and self.machine.tachometer)

    def heat_w(self, speed_hz: float, torque_nm: float) -> float:
        ratios, shaft = self.machine.shaft_ratios(), self.settings.brake.shaft
        ratio = ratios[shaft] if shaft else max(ratios.values(), default=1.0)
        return 2 * np.pi * speed_hz * ratio * torque_nm


def read_plan(path: Path) -> Plan:
    """File names in a plan count from its folder."""
    settings, folder = read_toml(path, Settings), path.absolute().parent
    source, drive = settings.source, settings.drive
    if isinstance(source, SimulatorSettings):
        follow = folder / (source.follow or Path(settings.output, CONTROLS_FILE))
        source = replace(source, follow=str(follow), rate_hz=source.rate_hz or RATE_HZ)
        settings = replace(settings, source=source)
    if settings.machine:
        machine = read_machine(folder / settings.machine)
    elif isinstance(source, SimulatorSettings):
        machine = rig_machine(accelerometers=2, pulses_per_rev=8)
    else:
        raise InputError(f"{path}: missing key `machine`. Name the machine.toml that the monitor uses.")
    profile = read_toml(folder / drive.profile, Profile) if isinstance(drive, ModbusDriveSettings) else None
    return Plan(path, settings, machine, profile)
