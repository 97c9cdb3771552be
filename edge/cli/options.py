"""Arguments and options that mean the same in every command."""

import math
from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
RECORDINGS = click.Path(path_type=Path)
"""A recording, a manifest, or a folder with a subfolder per label."""


def _checked_rate(_context: click.Context, _option: click.Parameter, rate_hz: float | None) -> float | None:
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise click.BadParameter("give the samples per second, such as 25600.")
    return rate_hz


rate_option = click.option(
    "--rate",
    "rate_hz",
    type=float,
    metavar="HZ",
    callback=_checked_rate,
    help="The sample rate of a file that does not state it.  [default: rate_hz in machine.toml]",
)
state_option = click.option(
    "--state", type=FOLDER, default="/var/lib/gearwatch", help="The monitor's state folder."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on standard output.")
machine_option = click.option(
    "--machine",
    "machine_path",
    type=FILE,
    help="The gearbox and its sensors.  [default: machine.toml beside the manifest or recording]",
)
channels_option = click.option(
    "--channels",
    metavar="A,B",
    callback=lambda _context, _option, text: tuple(map(str.strip, text.split(","))) if text else None,
    help="The channels to use.  [default: all]",
)
