"""`gearwatch inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FILE, json_option, machine_option, rate_option
from edge.errors import InputError, naming
from edge.text import printable

if TYPE_CHECKING:
    from edge.recordings.summary import Summary


@click.command()
@click.argument("file", type=FILE)
@rate_option
@machine_option
@json_option
def inspect(file: Path, rate_hz: float | None, machine_path: Path | None, as_json: bool) -> None:
    """Show what a recording holds: its rate, its length, and each signal's name, unit and level.

    Levels are in the file's own unit, with DC. The whole file is read, so damage in it shows here.
    """
    import msgspec

    from edge.machine import find_machine
    from edge.recordings.manifest import refuse_manifest
    from edge.recordings.summary import summarise

    refuse_manifest(file)
    summary = summarise(file, find_machine(file, machine_path), rate_hz)
    if not as_json:
        click.echo("\n".join(map(printable, _lines(summary))))
    if summary.rate_hz is None:
        with naming(file):
            raise InputError(summary.problem)
    if as_json:
        click.echo(msgspec.json.encode(summary))


def _lines(summary: "Summary") -> list[str]:
    rate_hz = summary.rate_hz
    timing = f" at {rate_hz:,.8g} Hz: {summary.frames / rate_hz:,.6g} s" if rate_hz else ""
    rows: list[tuple[str, ...]] = [("source", "name", "unit", "rms", "mean", "peak", "used as")]
    for each in summary.channels:
        levels = (f"{level:.5g}" for level in (each.rms, each.mean, each.peak))
        rows.append((str(each.source), each.name, each.unit or "-", *levels, each.used_as or "-"))
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return [
        f"{summary.file}: {summary.frames:,} frames{timing}{' (simulated)' if summary.simulated else ''}",
        *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        *(f"Also {each.name}: {each.frames:,} values, {each.kind}" for each in summary.others),
        *([f"Not ready for the other commands: {summary.problem}"] if summary.problem and rate_hz else []),
    ]
