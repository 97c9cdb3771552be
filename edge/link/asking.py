"""Questions to the person who runs a command, whose standard input may be a script's."""

import sys

import click


def ask_secret(what: str, *, twice: bool = False) -> str:
    """Where standard input is not a terminal, its next line."""
    if sys.stdin.isatty():
        return str(click.prompt(what, hide_input=True, confirmation_prompt=twice, err=True))
    return sys.stdin.readline().strip()
