"""`gearwatch console`."""

import socket
from pathlib import Path

import click

from edge.cli.options import state_option
from edge.console.client import SOCKET_NAME, relay
from edge.errors import InputError


@click.command()
@state_option
@click.argument("command", nargs=-1)
def console(state: Path, command: tuple[str, ...]) -> None:
    """Talk to the monitor that runs on this box, as over the serial cable.

    With a COMMAND, such as `status json` or `reset`, run that and leave, with status 1 if it is refused.
    """
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(str(state / SOCKET_NAME))
        except PermissionError as error:
            raise InputError(f"{state}: no access. Use sudo, or join the group gearwatch.") from error
        except OSError as error:
            raise InputError(f"{state}: no monitor runs on this state. Start it, or give --state.") from error
        if relay(connection, " ".join(command)):
            raise SystemExit(1)
