"""`gearwatch flash`."""

import difflib
import json
from collections.abc import Mapping
from pathlib import Path

import click

from edge.cli.options import FILE, FOLDER, json_option
from edge.errors import naming
from edge.text import printable
from training.deploy.kit.targets import TARGETS


@click.command()
@click.argument("place", metavar="DESTINATION", type=click.Path(path_type=Path))
@click.option("--config", "config_path", type=FILE, default="monitor.toml", help="The monitor's settings.")
@click.option("--machine", "machine_path", type=FILE, help="In place of the one that the settings name.")
@click.option("--model", "model_path", type=FILE, help="In place of the one that the settings name.")
@click.option("--target", type=click.Choice(list(TARGETS)), help="The box's system.  [default: the card's]")
@click.option("--folder", "plain", is_flag=True, help="DESTINATION is no card: the kit is installed by hand.")
@click.option(
    "--packages",
    metavar="URL|FOLDER",
    envvar="GEARWATCH_PACKAGES",
    show_envvar=True,
    help="For a sound card: a mirror of the target's distribution, or a folder of PortAudio's .deb files.",
)
@click.option("--daqhats", type=FOLDER, help="For the MCC 172: its maker's repository, with lib built.")
@click.option("--cache", type=FOLDER, help="Keeps the compiled kernels.  [default: in the user's settings]")
@click.option("--dry-run", is_flag=True, help="Check, and show what would change. Fetch and write nothing.")
@json_option
def flash(
    place: Path,
    config_path: Path,
    machine_path: Path | None,
    model_path: Path | None,
    target: str | None,
    plain: bool,
    packages: str | None,
    daqhats: Path | None,
    cache: Path | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Write a kit that installs the monitor on a box with no network.

    DESTINATION is the mounted boot partition of a card with 64-bit Raspberry Pi OS, which then installs
    the kit when it boots. With --folder it is any folder, such as a USB stick for a Jetson.
    """
    from training.deploy.kit.box.manifest import FOLDER_NAME, RESULT_NAME
    from training.deploy.kit.card import card_edits, card_target
    from training.deploy.kit.contents import site_kit, with_software
    from training.deploy.kit.writing import check_destination, write_kit
    from training.deploy.site import read_site

    check_destination(place)
    if not plain:
        target = card_target(place, target)
    elif not target:
        raise click.UsageError("--folder needs --target.")
    release, notes = read_site(config_path, machine_path, model_path)
    with naming(config_path):
        kit = site_kit(release, TARGETS[target], packages, daqhats)
    notes += ["there is no [console], so no cable can reset, push or pull"] * (not release.config.console)
    for note in notes:
        _progress(f"Note: {note}.")
    edits = {} if plain else card_edits(place, kit.manifest())
    if dry_run:
        lines = [*_differences(place, edits), f"Would write a kit for {target} to {place / FOLDER_NAME}."]
    else:
        kit = with_software(kit, packages, cache or Path(click.get_app_dir("gearwatch")), _progress)
        write_kit(place, kit, edits)
        lines = [
            f"Wrote and verified kit {kit.manifest().id} for {target} in {place / FOLDER_NAME}.",
            *[f"Edited {', '.join(edits)}."] * bool(edits),
            f"On the box, run: sudo sh {FOLDER_NAME}/install.sh"
            if plain
            else f"Eject the card and boot the box. It leaves its result in {RESULT_NAME}.",
        ]
    if as_json:
        outcome = {
            "kit": None if dry_run else kit.manifest().id,
            "target": target,
            "files": sorted(kit.files),
        }
        click.echo(json.dumps(outcome | {"edited": sorted(edits), "notes": notes}))
    else:
        click.echo("\n".join(map(printable, lines)))


def _progress(line: str) -> None:
    click.echo(printable(line), err=True)


def _differences(place: Path, edits: Mapping[str, str]) -> list[str]:
    """With no lines around them, as those may hold the user's passwords."""
    from training.deploy.kit.box.boot_files import read_text

    return [
        f"{name}: {line}"
        for name, text in edits.items()
        for line in difflib.ndiff(read_text(place / name).splitlines(), text.splitlines())
        if line.startswith(("+", "-"))
    ]
