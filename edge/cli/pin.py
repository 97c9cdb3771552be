"""`gearwatch pin`."""

import sys
from pathlib import Path

import click

from edge.cli.options import FILE
from edge.console.pin import hash_pin
from edge.errors import InputError
from edge.storage.files import replace_file
from edge.text import printable


@click.command()
@click.argument("file", type=FILE, default="pin.hash")
def pin(file: Path) -> None:
    """Ask for a new site PIN, and write its hash to FILE, which belongs beside monitor.toml.

    Where standard input is not a terminal, its first line is the PIN. A running monitor uses it at once.
    """
    if file.exists() and not file.read_bytes().startswith(b"gearwatch-pin") and file.suffix != ".hash":
        raise InputError(f"{file}: it exists and holds no PIN. Give another name.")
    if sys.stdin.isatty():
        chosen = click.prompt("New PIN", hide_input=True, confirmation_prompt=True, err=True)
    else:
        chosen = sys.stdin.readline().strip()
    # A short PIN does not withstand guessing against its hash, so others may not read that.
    replace_file(file, hash_pin(chosen).encode(), mode=0o640)
    click.echo(
        printable(f"Wrote {file}. The PIN cannot be read back from it, so keep the PIN somewhere safe.")
    )
