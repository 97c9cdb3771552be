"""Talking to the person who runs a command, whose standard input may be a script's."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click
import msgspec

from edge.errors import InputError
from edge.text import printable

if TYPE_CHECKING:
    from edge.link.messages import Checked
    from edge.link.sending import Pushed, Sender

yes_option = click.option("--yes", is_flag=True, help="Install in spite of warnings, without asking.")


def ask_secret(what: str, *, twice: bool = False) -> str:
    """Where standard input is not a terminal, its next line."""
    if sys.stdin.isatty():
        return str(click.prompt(what, hide_input=True, confirmation_prompt=twice, err=True))
    return sys.stdin.readline().strip()


def sender_at_terminal(yes: bool, progress: Callable[[int, int], None] = lambda *_: None) -> "Sender":
    from edge.link.sending import Sender

    def agree(checked: "Checked") -> None:
        say(f"The box has checked the update. It changes: {', '.join(checked.changes) or 'nothing'}.")
        for warning in checked.warnings:
            say(f"Warning: {warning}.")
        if checked.warnings and not yes:
            if not sys.stdin.isatty():
                raise InputError("nothing was changed. To go on in spite of the warnings, add --yes.")
            click.confirm("Install it?", abort=True, err=True)
        say("The box switches, and tries it. system_ok drops for some seconds.")

    return Sender(lambda: ask_secret("Site PIN")[:100], agree, progress)


def report(pushed: "Pushed", as_json: bool) -> None:
    if as_json:
        click.echo(msgspec.json.encode(pushed).decode())
    if not pushed.installed:
        raise InputError(pushed.outcome)
    if not as_json:
        click.echo(printable(f"Box {pushed.box}: {pushed.outcome}."))


def say(text: str) -> None:
    click.echo(printable(text), err=True)
