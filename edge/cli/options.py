"""Arguments and options that mean the same in every command."""

from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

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
