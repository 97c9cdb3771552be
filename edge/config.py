"""monitor.toml: where samples come from, how they are judged, and where flags go."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from edge.errors import InputError, naming
from edge.machine import Machine, channel_rows
from edge.toml_file import Count, Name, NotNegative, Positive, Table, read_toml

FORMAT_VERSION = 1
MCC172_CLOCK_HZ = 51_200
MCC172_RANGE_V = 5.0
MCC172_PINS = frozenset({5, 6, 8, 9, 10, 11, 12, 13, 16, 19, 20, 26})

Rate = Annotated[float, msgspec.Meta(ge=200, le=384_000)]
Pin = Annotated[int, msgspec.Meta(ge=0)]
FileName = Annotated[str, msgspec.Meta(min_length=1)]
Port = FileName
Baud = Literal[9600, 19200, 38400, 57600, 115200, 230400, 460800, 921600]
Limit = tuple[Positive, Positive]
"""The levels that warn and that alarm."""


class SoundCardSettings(Table, frozen=True, tag_field="kind", tag="sounddevice"):
    device: Name
    rate_hz: Rate

    def __post_init__(self) -> None:
        if self.device.strip().lower() in {"", "default", "sysdefault", "pulse", "pipewire"}:
            raise ValueError("`device` is whatever microphone comes first; name one from `gearwatch devices`")


class Mcc172Settings(Table, frozen=True, tag_field="kind", tag="mcc172"):
    rate_hz: Rate = MCC172_CLOCK_HZ
    address: Annotated[int, msgspec.Meta(ge=0, le=7)] = 0
    iepe: bool = True

    def __post_init__(self) -> None:
        nearest_hz = MCC172_CLOCK_HZ / max(1, round(MCC172_CLOCK_HZ / self.rate_hz))
        if abs(nearest_hz - self.rate_hz) > 1:
            raise ValueError(
                f"the MCC 172 has no `rate_hz` of {self.rate_hz:g}; the nearest is {nearest_hz:g}"
            )


class BridgeSettings(Table, frozen=True, tag_field="kind", tag="bridge"):
    port: Port
    rate_hz: Rate
    baud: Annotated[int, msgspec.Meta(ge=9600, le=100_000_000)] = 921_600
    faults: Annotated[tuple[Name, ...], msgspec.Meta(max_length=12)] = ()
    """Those that get a relay bit each, in order."""


class ReplaySettings(Table, frozen=True, tag_field="kind", tag="replay"):
    files: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    """Recordings or manifests."""
    repeat: bool = False
    pace: Positive = 1.0
    """Seconds of signal in a second."""


class SimulatorSettings(Table, frozen=True, tag_field="kind", tag="simulator"):
    rate_hz: Rate | None = None
    speed_hz: NotNegative | None = None
    load: NotNegative | None = None
    fault: str = "healthy"
    fault_after_s: NotNegative = 0.0
    severity: Positive = 1.0
    duration_s: Positive | None = None
    seed: Pin = 0
    pace: Positive = 1.0
    follow: str | None = None
    """A file through which a simulated bench sets the speed, load and specimen."""


SourceSettings = SoundCardSettings | Mcc172Settings | BridgeSettings | ReplaySettings | SimulatorSettings


class SpeedSettings(Table, frozen=True):
    fixed_hz: Positive | None = None
    min_hz: Positive | None = None
    """None: the speed at which the fastest shaft turns at 3 Hz."""
    max_change: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.05


class AlarmSettings(Table, frozen=True):
    raise_after_s: Annotated[float, msgspec.Meta(ge=30, le=86_400)] = 30.0
    clear_after_s: Annotated[float, msgspec.Meta(ge=30, le=1e8)] = 300.0
    unknown_after_s: Annotated[float, msgspec.Meta(ge=1, le=3600)] = 60.0
    unknown_lasting_s: Annotated[float, msgspec.Meta(ge=1, le=86_400)] = 600.0


class ChannelLimits(Table, frozen=True):
    gross_rms_g: Positive | None = None
    standstill_rms_g: Positive | None = None
    acceleration_rms_m_s2: Limit | None = None
    velocity_rms_mm_s: Limit | None = None

    def __post_init__(self) -> None:
        for name in ("acceleration_rms_m_s2", "velocity_rms_mm_s"):
            if (limit := getattr(self, name)) and limit[0] >= limit[1]:
                raise ValueError(f"`{name}` is [warning, alarm], and the warning must be the lower")
        if self.gross_rms_g and self.standstill_rms_g and self.standstill_rms_g >= self.gross_rms_g:
            raise ValueError("`standstill_rms_g` must be below `gross_rms_g`")


class BaselineSettings(Table, frozen=True):
    learn: Literal["turbine", "bench", "off"] = "turbine"


class SerialSettings(Table, frozen=True):
    port: Port
    baud: Baud = 115200


class ModbusLink(Table, frozen=True, kw_only=True):
    """RTU on `port`, or TCP at `host`."""

    port: Port | None = None
    baud: Baud = 19200
    parity: Literal["even", "odd", "none"] = "even"
    host: Name | None = None
    tcp_port: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 502
    unit: Annotated[int, msgspec.Meta(ge=1, le=247)] = 1

    def __post_init__(self) -> None:
        if (self.port is None) == (self.host is None):
            raise ValueError("give either `port` for Modbus RTU or `host` for Modbus TCP")


class Register(Table, frozen=True):
    address: Annotated[int, msgspec.Meta(ge=0, le=65535)]
    table: Literal["holding", "input"] = "holding"
    type: Literal["uint16", "int16", "uint32", "int32", "float32"] = "uint16"
    word_order: Literal["big", "little"] = "big"
    scale: Positive = 1.0


class ControllerSettings(ModbusLink, frozen=True, kw_only=True):
    speed_hz: Register | None = None
    load: Register | None = None
    stale_after_s: Annotated[float, msgspec.Meta(ge=1, le=600)] = 5.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.speed_hz or self.load):
            raise ValueError("give a register for `speed_hz`, `load` or both")


class GpioSettings(Table, frozen=True):
    chip: Name
    system_ok: Pin | None = None
    warning: Pin | None = None
    alarm: Pin | None = None
    covered: Pin | None = None
    heartbeat: Pin | None = None
    faults: dict[Name, Pin] = {}
    active_low: tuple[Name, ...] = ()

    def __post_init__(self) -> None:
        pins = self.pins()
        if not pins:
            raise ValueError("no output has a pin")
        for name, pin in pins.items():
            if (first := next(other for other in pins if pins[other] == pin)) != name:
                raise ValueError(f"pin {pin} is given to both `{first}` and `{name}`")
        if unknown := [name for name in self.active_low if name not in pins]:
            raise ValueError(f"`active_low` names {unknown[0]!r}, which is none of {', '.join(pins)}")

    def pins(self) -> dict[str, int]:
        fixed = {
            name: getattr(self, name) for name in ("system_ok", "warning", "alarm", "covered", "heartbeat")
        }
        faults = {f"faults.{fault}": pin for fault, pin in self.faults.items()}
        return {name: pin for name, pin in fixed.items() if pin is not None} | faults


class Judging(Table, frozen=True, kw_only=True):
    """The settings that decide a status. A replay needs these and no others."""

    speed: SpeedSettings = SpeedSettings()
    alarm: AlarmSettings = AlarmSettings()
    limits: dict[Name, ChannelLimits] = {}
    baseline: BaselineSettings = BaselineSettings()

    def only_judging(self) -> "Judging":
        return Judging(speed=self.speed, alarm=self.alarm, limits=self.limits, baseline=self.baseline)


class Config(Judging, frozen=True, kw_only=True):
    source: SourceSettings
    machine: FileName = "machine.toml"
    state: FileName = "state"
    model: str | None = None
    pin_file: str = "pin.hash"
    update_key: str = "update.pub"
    console: SerialSettings | None = None
    flags: SerialSettings | None = None
    modbus: ModbusLink | None = None
    controller: ControllerSettings | None = None
    gpio: GpioSettings | None = None
    format_version: Count = FORMAT_VERSION

    def __post_init__(self) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"`format_version` {self.format_version} needs a newer gearwatch")
        if self.model is None and self.baseline.learn == "off":
            raise ValueError('with no `model` and `learn = "off"`, nothing would judge the gearbox')
        if self.gpio and isinstance(self.source, Mcc172Settings):
            for name, pin in self.gpio.pins().items():
                if pin in MCC172_PINS:
                    raise ValueError(f"`gpio.{name}` is pin {pin}, which the MCC 172 uses")
        if self.speed.fixed_hz and self.controller and self.controller.speed_hz:
            raise ValueError("`speed.fixed_hz` and `controller.speed_hz` both give the speed")
        users: dict[str, str] = {}
        for name, port in self.serial_ports().items():
            if (first := users.setdefault(os.path.realpath(port), name)) != name:
                raise ValueError(f"`{first}` and `{name}` both use the serial port {port}")

    def changed(self, **changes: Any) -> "Config":
        try:
            return Config(**(msgspec.structs.asdict(self) | changes))
        except ValueError as error:
            raise InputError(f"{error}. Change the option or the settings file.") from error

    def fault_outputs(self) -> dict[str, tuple[str, ...]]:
        return {name: tuple(getattr(getattr(self, name), "faults", ())) for name in ("source", "gpio")}

    def serial_ports(self) -> dict[str, str]:
        users = ("source", "console", "flags", "modbus", "controller")
        return {name: port for name in users if (port := getattr(getattr(self, name), "port", None))}


def read_config(path: Path) -> Config:
    """The settings, with their file names made absolute from the folder of `path`."""
    config = read_toml(path, Config)

    def absolute(name: str) -> str:
        return str(path.absolute().parent / name)

    source = config.source
    if isinstance(source, ReplaySettings):
        source = replace(source, files=tuple(map(absolute, source.files)))
    if isinstance(source, SimulatorSettings) and source.follow:
        source = replace(source, follow=absolute(source.follow))
    names = ("machine", "state", "model", "pin_file", "update_key")
    return config.changed(
        source=source, **{name: absolute(value) for name in names if (value := getattr(config, name))}
    )


def check_against(judging: Judging, machine: Machine) -> None:
    with naming("`limits`"):
        channel_rows(machine.channel_names, list(judging.limits))
    if machine.tachometer and judging.speed.fixed_hz:
        raise InputError("`speed.fixed_hz` is set, but the machine has a tachometer. Remove one of the two.")
