"""`gearwatch update`."""

from contextlib import closing
from pathlib import Path

import click

from edge.cli.options import FILE, json_option, state_option
from edge.link.asking import report, sender_at_terminal, yes_option


@click.command()
@click.argument("file", type=FILE)
@state_option
@yes_option
@json_option
def update(file: Path, state: Path, yes: bool, as_json: bool) -> None:
    """Hand FILE, from `gearwatch push --output`, to the monitor that runs on this box.

    It asks for the site PIN; where standard input is not a terminal, its first line is the PIN. The monitor
    checks the update, tries it, and goes back by itself if it does not measure.
    """
    from edge.link.client import linked
    from edge.link.local import LocalLine
    from edge.link.sending import send
    from edge.update.package import read_package

    package = read_package(file)
    with closing(LocalLine(state)) as line, linked(line) as link:
        link.about()
        pushed = send(link, package, sender_at_terminal(yes))
    report(pushed, as_json)
