"""`gearwatch pull`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FOLDER, json_option
from edge.config import Baud, SerialSettings
from edge.errors import InputError
from edge.link.asking import say
from edge.text import printable
from training.deploy.cable import cable_options, transfer_bar

if TYPE_CHECKING:
    from edge.link.outbox import Listed
    from training.deploy.pull import Puller


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@cable_options
@click.option(
    "--waveforms",
    "wanted",
    metavar="WHICH",
    help="Numbers such as 3,7, or last, alarms, all or none.  [default: ask at a terminal, else none]",
)
@json_option
def pull(
    folder: Path, port: str | None, baud: Baud, max_baud: int, wanted: str | None, as_json: bool
) -> None:
    """Fetch a box's events and trends into DIR over its console cable, then the waveforms that you choose.

    Run it again with the same DIR to go on after an interruption, or to add what is new.
    """
    if not port:
        raise click.UsageError("give the console cable with --port. `gearwatch devices` lists the ports.")
    from edge.link.client import serial_link
    from edge.link.folders import waveform_folder
    from edge.storage.export import iso_time
    from training.deploy.pull import Puller

    with serial_link(SerialSettings(port, baud), max_baud) as link:
        puller = Puller(link, folder)
        say(f"Box {puller.about.box} watches {puller.about.machine!r}. The line runs at {link.baud} baud.")
        with transfer_bar("Events and trends") as progress:
            listed = puller.history(progress).waveforms
        say(f"Wrote events.csv and trends.csv to {folder}. Waveforms on the box: {len(listed)}.")
        paths = {each.id: waveform_folder(folder, each.level, each.id, each.moment) for each in listed}
        transfer_s = {each.id: each.estimated_bytes / link.bytes_per_s for each in listed}
        _show(listed, {n: "is here" if paths[n].exists() else _span(transfer_s[n]) for n in paths})
        if wanted is None and sys.stdin.isatty() and not all(path.exists() for path in paths.values()):
            chosen = _ask(listed)
        else:
            chosen = choose(wanted or "none", listed)
        differences = {each.id: _fetch(puller, each.id, paths[each.id]) for each in chosen}
        used_baud = link.baud
    if listed and not chosen and wanted is None:
        say("To fetch some, run this again with --waveforms.")
    if as_json:
        waveforms = [
            {
                "id": each.id,
                "level": each.level.name,
                "time": iso_time(each.moment.time_s) or None,
                "reason": each.reason,
                "transfer_s": round(transfer_s[each.id], 1),
                "folder": str(paths[each.id]) if paths[each.id].exists() else None,
                "replay_differences": differences.get(each.id),
            }
            for each in listed
        ]
        line = {"baud": used_baud, "bytes": puller.fetched_bytes, "retries": link.retries}
        click.echo(json.dumps({"box": puller.about.box, **line, "waveforms": waveforms}))
    elif chosen:
        click.echo(
            printable(f"To replay: gearwatch monitor --replay {paths[chosen[-1].id] / 'manifest.csv'}")
        )


def choose(text: str, listed: list["Listed"]) -> list["Listed"]:
    alarms = [each for each in listed if each.level.name == "ALARM"]
    groups = {"none": [], "all": listed, "alarms": alarms, "last": (alarms or listed)[-1:]}
    groups |= {str(each.id): [each] for each in listed}
    words = text.lower().replace(",", " ").split()
    if unknown := [word for word in words if word not in groups]:
        raise InputError(
            f"there is no waveform {unknown[0]!r}. Give listed numbers, last, alarms, all or none."
        )
    return [each for each in listed if any(each in groups[word] for word in words)]


def _ask(listed: list["Listed"]) -> list["Listed"]:
    while True:
        try:
            return choose(
                click.prompt("Fetch which? Numbers, last, alarms, all or none", "last", err=True), listed
            )
        except InputError as error:
            say(str(error))


def _show(listed: list["Listed"], transfers: dict[int, str]) -> None:
    from edge.storage.export import iso_time

    if listed:
        say(f"{'no.':>4}  {'level':8}{'UTC':18}{'signal':>6}{'transfer':>10}  reason")
    for each in listed:
        when = iso_time(each.moment.time_s)[:16].replace("T", " ") or "clock not set"
        lengths = f"{each.seconds:4.0f} s{transfers[each.id]:>10}"
        say(f"{each.id:4}  {each.level.name:8}{when:18}{lengths}  {each.reason}")


def _span(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def _fetch(puller: "Puller", number: int, path: Path) -> list[str]:
    from edge.link.folders import add_waveform
    from training.deploy.replay_check import replay_differences

    if not path.exists():
        with transfer_bar(path.name) as progress:
            waveform = puller.waveform(number, progress)
        if not add_waveform(path, waveform):
            say(f"{path.name} has other sensors or gears, and is only in its own manifest.")
    differences = replay_differences(path)
    say(
        f"{path} "
        + (
            "replays like the box, except that"
            if differences
            else "replays to the box's verdict and reasons."
        )
    )
    for each in differences:
        say(f"  {each}")
    return differences
