"""`gearwatch push`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FILE, json_option
from edge.config import Baud, SerialSettings
from edge.errors import InputError
from edge.link.asking import ask_secret, report, say, sender_at_terminal, yes_option
from training.deploy.cable import cable_options, transfer_bar

if TYPE_CHECKING:
    from edge.update.package import Package


@click.command()
@click.option("--model", "model_path", type=FILE, help="A model from `gearwatch train`.")
@click.option("--config", "config_path", type=FILE, help="monitor.toml. It brings the files that it names.")
@click.option("--machine", "machine_path", type=FILE, help="machine.toml.")
@click.option("--key", "key_path", type=FILE, default="update.key", help="From `gearwatch key`.")
@click.option("--signed", type=FILE, help="Send this file from --output, which needs no key.")
@cable_options
@click.option("--output", "-o", type=FILE, help="Write a file for `gearwatch update`, in place of sending.")
@click.option("--box", metavar="ID", help="The one box that may take it, as `updates` at its console shows.")
@yes_option
@json_option
def push(
    model_path: Path | None,
    config_path: Path | None,
    machine_path: Path | None,
    key_path: Path,
    signed: Path | None,
    port: str | None,
    baud: Baud,
    max_baud: int,
    output: Path | None,
    box: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Sign a model or settings, and send them to a box over its console cable.

    It asks for the site PIN; where standard input is not a terminal, its first line is the PIN. The box
    checks the update, tries it, and goes back by itself if it does not measure. After an interruption, run
    the same command again.
    """
    if bool(port) == bool(output):
        raise click.UsageError("give either --port to send the update, or --output to write it to a file.")
    if bool(signed) == bool(model_path or config_path or machine_path):
        raise click.UsageError("give --model, --config or --machine, or else a file with --signed.")
    if signed and (output or box):
        raise click.UsageError("a file from --signed is sent as it is, without --output or --box.")
    from edge.link.client import serial_link
    from edge.link.sending import send
    from edge.update.package import read_package
    from training.deploy import push as making
    from training.deploy.keys import read_private_key

    if signed:
        package = read_package(signed)
    else:
        parts = making.read_parts(config_path, machine_path, model_path)
        key = read_private_key(key_path, lambda: ask_secret("Passphrase"))
    if output:
        _write(output, making.package_for_file(parts, key, box), making.notes_without_box(parts), as_json)
        return
    with serial_link(SerialSettings(str(port), baud), max_baud) as link, transfer_bar("Sending") as progress:
        about = link.about()
        say(f"Box {about.box} watches {about.machine!r} with {about.running}.")
        sender = sender_at_terminal(yes, progress)
        pushed = send(link, package, sender) if signed else making.push(link, parts, key, sender, box)
    report(pushed, as_json)


def _write(path: Path, package: "Package", warnings: list[str], as_json: bool) -> None:
    from edge.storage.files import replace_file

    if path.exists():
        raise InputError(f"{path}: it exists. Give another name.")
    replace_file(path, package.head + package.body)
    header = package.header
    for warning in warnings:
        say(f"Warning: {warning}.")
    whom = f"box {header.box}" if header.box else f"every box that watches {header.machine!r}"
    say(f"Wrote update {header.sequence} for {whom}. On the box, run: sudo gearwatch update {path.name}")
    if as_json:
        click.echo(json.dumps({"file": str(path), "sequence": header.sequence, "warnings": warnings}))
