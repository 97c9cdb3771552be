"""`gearwatch devices`."""

import json
import sys
from collections.abc import Callable, Iterator

import click

from edge.cli.options import json_option
from edge.errors import InputError
from edge.text import printable

Found = Iterator[tuple[str, str]]


@click.command()
@json_option
def devices(as_json: bool) -> None:
    """List the ADCs, GPIO chips and serial ports here, by the names that monitor.toml takes."""
    kinds: dict[str, tuple[str, Callable[[], Found]]] = {
        "sounddevice": ("Sound cards, for `device`", _sound_cards),
        "mcc172": ("MCC 172 boards, for `address`", _hats),
        "gpio": ("GPIO chips, for `chip`", _gpio_chips),
        "serial": ("Serial ports, for `port`", _serial_ports),
    }
    listing = {}
    for kind, (title, find) in kinds.items():
        try:
            found, lack = list(find()), "none"
        except (InputError, OSError) as error:
            found, lack = [], f"none: {error}"
        listing[kind] = [{"name": name, "detail": detail} for name, detail in found]
        if not as_json:
            lines = [f"{name}  ({detail})" for name, detail in found] or [lack]
            click.echo("\n  ".join([title, *map(printable, lines)]))
    if as_json:
        click.echo(json.dumps(listing))


def _sound_cards() -> Found:
    from edge.sampling.sources.sound_card import sound_cards

    return ((card.name, f"{card.inputs} inputs") for card in sound_cards())


def _hats() -> Found:
    from edge.sampling.sources.mcc172 import addresses

    return ((str(address), "2 inputs") for address in addresses())


def _gpio_chips() -> Found:
    if sys.platform == "linux":
        from edge.outputs.gpio import chips

        yield from ((info.label, f"{info.num_lines} lines, {path}") for path, info in chips())


def _serial_ports() -> Found:
    from serial.tools.list_ports import comports

    return ((port.device, port.description) for port in sorted(comports(include_links=True)))
