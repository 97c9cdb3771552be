"""`gearwatch history`."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FOLDER, json_option, state_option
from edge.errors import InputError
from edge.link.asking import say

if TYPE_CHECKING:
    from edge.storage.history import History


@click.command()
@state_option
@click.option(
    "--export", "folder", type=FOLDER, help="Write events, trends and waveforms into this new folder."
)
@json_option
def history(state: Path, folder: Path | None, as_json: bool) -> None:
    """Show the events in a state folder, or export all that it holds. The monitor may be running."""
    from edge.console.tables import event_lines
    from edge.storage.history import FILE_NAME, History

    path = state / FILE_NAME
    if not path.is_file():
        raise InputError(f"{state}: it holds no history. Give a monitor's state folder with --state.")
    try:
        with closing(History(path)) as stored:
            events = stored.events()[::-1]
            if folder:
                _export(stored, folder)
            elif as_json:
                click.echo("\n".join(json.dumps(each.as_fields()) for each in events))
            elif events:
                click.echo("\n".join(event_lines(events, events[-1].moment.elapsed_s)))
    except sqlite3.Error as error:
        raise InputError(
            f"{path}: {error}. The monitor sets a corrupt history aside when it starts."
        ) from error


def _export(stored: "History", folder: Path) -> None:
    from edge.link.folders import add_waveform, waveform_folder
    from edge.storage.export import write_events, write_trends

    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: it is not empty. Give a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    write_events(folder / "events.csv", stored.events()[::-1])
    write_trends(folder / "trends.csv", stored.trends())
    waveforms = stored.waveforms()
    for each in waveforms:
        path = waveform_folder(folder, each.value.level, each.id, each.moment)
        if not add_waveform(path, stored.waveform(each.id)):
            say(f"{path.name} has other sensors or gears, and is only in its own manifest.")
    say(f"Wrote events, trends and {len(waveforms)} waveform folders to {folder}.")
    if waveforms:
        say(f"To replay the last: gearwatch monitor --replay {path / 'manifest.csv'}")
