"""machine.toml: the gearbox and its sensors."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from edge.errors import InputError
from edge.toml_file import Count, Name, Positive, Table, read_toml

FORMAT_VERSION = 1
FILE_NAME = "machine.toml"
MOST_CHANNELS = 64

ColumnRef = Annotated[int, msgspec.Meta(ge=0)] | Name


class Channel(Table, frozen=True):
    name: Name
    source: ColumnRef
    g_per_unit: Positive | None = None
    """None: the calibration of the file or device, or 1 where it has none."""
    range_g: Positive | None = None
    """Where the sensor clips, if that is before the ADC does."""
    sensor: str = ""
    """Free text, such as a serial number. A change tells the baseline that the sensor is another one."""


class Tachometer(Table, frozen=True):
    source: ColumnRef
    pulses_per_rev: Count = 1


class Gear(Table, frozen=True):
    shaft: Name
    teeth: Count


class Mesh(Table, frozen=True):
    driver: Gear
    driven: Gear


class DefectOrders(Table, frozen=True):
    """Defect frequencies as multiples of the speed of the bearing's own shaft. `ball` is the ball spin."""

    inner: Positive | None = None
    outer: Positive | None = None
    ball: Positive | None = None
    cage: Positive | None = None


class Bearing(Table, frozen=True):
    name: Name
    shaft: Name
    elements: Count | None = None
    element_diameter: Positive | None = None
    pitch_diameter: Positive | None = None
    contact_angle_deg: Annotated[float, msgspec.Meta(ge=0, le=90)] = 0.0
    orders: DefectOrders | None = None

    def __post_init__(self) -> None:
        if self.defect_orders() == DefectOrders():
            raise ValueError(f"bearing {self.name!r} has empty `orders`")

    def defect_orders(self) -> DefectOrders:
        if self.orders is not None:
            return self.orders
        if not (self.elements and self.element_diameter and self.pitch_diameter):
            raise ValueError(
                f"bearing {self.name!r} needs `orders`, or `elements`, `element_diameter` and "
                "`pitch_diameter`"
            )
        ratio = self.element_diameter / self.pitch_diameter
        if ratio >= 1:
            raise ValueError(f"bearing {self.name!r}: `element_diameter` must be less than `pitch_diameter`")
        c = ratio * math.cos(math.radians(self.contact_angle_deg))
        return DefectOrders(
            inner=self.elements / 2 * (1 + c),
            outer=self.elements / 2 * (1 - c),
            ball=(1 - c * c) / (2 * ratio),
            cage=(1 - c) / 2,
        )


class Machine(Table, frozen=True):
    channels: Annotated[tuple[Channel, ...], msgspec.Meta(min_length=1, max_length=MOST_CHANNELS)]
    name: str = ""
    speed_shaft: Name | None = None
    rate_hz: Positive | None = None
    tachometer: Tachometer | None = None
    meshes: tuple[Mesh, ...] = ()
    bearings: tuple[Bearing, ...] = ()
    simulated: bool = False
    format_version: Count = FORMAT_VERSION

    def __post_init__(self) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"`format_version` {self.format_version} needs a newer gearwatch")
        _refuse_repeats("channel name", (channel.name for channel in self.channels))
        _refuse_repeats("bearing name", (bearing.name for bearing in self.bearings))
        _refuse_repeats("`source`", self.sources)
        self.shaft_ratios()

    @property
    def channel_names(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self.channels)

    @property
    def sources(self) -> list[int | str]:
        sources = [channel.source for channel in self.channels]
        return [*sources, self.tachometer.source] if self.tachometer else sources

    def shaft_ratios(self) -> dict[str, float]:
        """Each shaft's speed as a multiple of the speed of `speed_shaft`."""
        shafts = {bearing.shaft for bearing in self.bearings}
        shafts.update(gear.shaft for mesh in self.meshes for gear in (mesh.driver, mesh.driven))
        if self.speed_shaft is None:
            if len(shafts) > 1:
                raise ValueError(f"`speed_shaft` must name one of {', '.join(sorted(shafts))}")
            return dict.fromkeys(shafts, 1.0)
        ratios = {self.speed_shaft: 1.0}
        for mesh in self.meshes * len(self.meshes):
            for known, other in ((mesh.driver, mesh.driven), (mesh.driven, mesh.driver)):
                if known.shaft in ratios:
                    ratio = ratios[known.shaft] * known.teeth / other.teeth
                    if not math.isclose(ratios.setdefault(other.shaft, ratio), ratio):
                        raise ValueError(f"the `meshes` give shaft {other.shaft!r} two different speeds")
        if loose := sorted(shafts - ratios.keys()):
            raise ValueError(f"no mesh links shaft {loose[0]!r} to `speed_shaft` {self.speed_shaft!r}")
        return ratios


def _refuse_repeats(what: str, values: Iterable[object]) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"{what} {value!r} is used twice")
        seen.add(value)


def read_machine(path: Path) -> Machine:
    return read_toml(path, Machine)


def find_machine(beside: Path, given: Path | None = None) -> Machine | None:
    """The machine in `given`, else the one in the folder of the file `beside`, if there is one."""
    path = given or beside.parent / FILE_NAME
    return read_machine(path) if given or path.exists() else None


def write_machine(path: Path, machine: Machine) -> None:
    table = {"format_version": FORMAT_VERSION, **msgspec.to_builtins(machine)}
    path.write_bytes(msgspec.toml.encode(table))


def plain_machine(columns: int) -> Machine:
    """What is assumed without a machine.toml: every column is an accelerometer."""
    return Machine(channels=tuple(Channel(f"ch{column}", column) for column in range(columns)))


def channel_rows(available: Sequence[str], wanted: Sequence[str]) -> list[int]:
    if missing := [name for name in wanted if name not in available]:
        raise InputError(
            f"there is no channel {missing[0]!r}, only {', '.join(available)}. Use one of those, or name "
            f"the channel in {FILE_NAME}."
        )
    return [available.index(name) for name in wanted]
