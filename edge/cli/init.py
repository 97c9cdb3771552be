"""`gearwatch init`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

from edge import config
from edge.cli.options import FILE, FOLDER
from edge.column import Column
from edge.errors import InputError, naming
from edge.machine import FILE_NAME, Machine, read_machine
from edge.text import printable

if TYPE_CHECKING:
    from edge.capture import Wiring

T = TypeVar("T")


@click.command()
@click.argument("folder", type=FOLDER, default=".")
@click.option(
    "--source",
    "kind",
    type=click.Choice(["sounddevice", "mcc172", "bridge", "simulator"]),
    required=True,
    help="The kind of ADC. It need not be plugged in.",
)
@click.option("--device", help="The sound card's name from `gearwatch devices`, or the bridge's serial port.")
@click.option(
    "--rate", "rate_hz", type=float, metavar="HZ", help="The sample rate.  [default: the ADC's usual]"
)
@click.option("--accelerometers", type=click.IntRange(1, 64), default=1, help="For a new machine.toml.")
@click.option(
    "--g-per-unit", type=float, help="For a new machine.toml: g per volt, or at a sound card's full scale."
)
@click.option("--model", "model_path", type=FILE, help="A model from `gearwatch train`.")
@click.option("--bench", is_flag=True, help="For a test rig: a quick baseline, and no turbine limits.")
def init(
    folder: Path,
    kind: str,
    device: str | None,
    rate_hz: float | None,
    accelerometers: int,
    g_per_unit: float | None,
    model_path: Path | None,
    bench: bool,
) -> None:
    """Write a commented monitor.toml into FOLDER, and a machine.toml to fill in if there is none."""
    from edge.setup_files import machine_toml, monitor_toml

    path, machine_path = folder / "monitor.toml", folder / FILE_NAME
    if path.exists():
        raise InputError(f"{path}: it exists already. Edit it, or give another folder.")
    source = _source(kind, device, rate_hz)
    texts = {}
    if machine_path.exists():
        machine = read_machine(machine_path)
    else:
        if kind == "simulator":
            from importlib.metadata import entry_points

            machine = entry_points(group="gearwatch.sources")["simulated-machine"].load()(accelerometers, 8)
            texts[machine_path] = msgspec.toml.encode(machine).decode()
        else:
            texts[machine_path] = machine_toml(accelerometers, g_per_unit)
            machine = _convert(msgspec.toml.decode(texts[machine_path]), Machine)
    with naming(machine_path if machine_path.exists() else "--g-per-unit"):
        wiring = _expected_wiring(source, machine)
    model = Path(os.path.relpath(model_path, folder)).as_posix() if model_path else None
    texts[path] = monitor_toml(source, wiring, turbine=not bench and kind != "simulator", model=model)
    folder.mkdir(parents=True, exist_ok=True)
    for each, text in texts.items():
        each.write_text(text, encoding="utf-8")
        click.echo(printable(f"Wrote {each}."))
    click.echo(printable(f"Read both, then check the sensors with: gearwatch levels --config {path}"))


def _source(kind: str, device: str | None, rate_hz: float | None) -> config.SourceSettings:
    table: dict[str, object] = {"kind": kind}
    if key := {"sounddevice": "device", "bridge": "port"}.get(kind):
        if not device:
            raise click.UsageError(f"--source {kind} needs --device. `gearwatch devices` lists them.")
        table |= {key: device, "rate_hz": 48_000 if kind == "sounddevice" else 25_600}
    if rate_hz:
        table["rate_hz"] = rate_hz
    return _convert({"source": table, "model": ""}, config.Config).source


def _convert(table: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise click.UsageError(str(error)) from error


def _expected_wiring(source: config.SourceSettings, machine: Machine) -> "Wiring":
    """What the ADC will deliver, as far as that is known without it."""
    from edge.capture import wire
    from edge.recordings.digiducer import calibrated_columns

    count = 1 + max((n for n in machine.sources if isinstance(n, int)), default=1)
    columns = tuple(Column(f"ch{n}", full_scale=1.0) for n in range(count))
    if isinstance(source, config.Mcc172Settings):
        columns = tuple(Column(f"ch{n}", "V", full_scale=config.MCC172_RANGE_V) for n in range(2))
    elif isinstance(source, config.SoundCardSettings):
        columns = calibrated_columns(source.device) or columns
    # With no scale from either side the range is unknown, and no gross limit is made up from it.
    if not all(channel.g_per_unit for channel in machine.channels):
        columns = tuple(each if each.g_per_unit or each.unit else Column(each.name) for each in columns)
    return wire(machine, columns, getattr(source, "rate_hz", None) or 1.0)
