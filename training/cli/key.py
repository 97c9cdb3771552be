"""`gearwatch key`."""

from pathlib import Path

import click

from edge.cli.options import FILE
from edge.errors import InputError
from edge.link.asking import ask_secret
from edge.text import printable


@click.command()
@click.argument("file", type=FILE, default="update.key")
@click.option("--passphrase", "protect", is_flag=True, help="Ask for a passphrase, and encrypt FILE with it.")
def key(file: Path, protect: bool) -> None:
    """Create the key that signs a site's updates: FILE, and its public half with the ending .pub.

    The public half goes onto each box with `gearwatch flash`. FILE stays with you, and is never
    overwritten. Where only the public half is missing, that is written again.
    """
    from edge.update.signing import fingerprint
    from training.deploy.keys import create_key, public_path, read_private_key, write_public_key

    if file.exists() and not public_path(file).exists():
        private = read_private_key(file, lambda: ask_secret("Passphrase"))
        write_public_key(file, private)
        done = f"Wrote {public_path(file)} again."
    else:
        passphrase = ask_secret("Passphrase", twice=True) if protect else ""
        if protect and not passphrase:
            raise InputError("the passphrase is empty. Give one, or leave out --passphrase.")
        private = create_key(file, passphrase)
        done = f"Wrote {file} and {public_path(file)}. Keep {file} secret, and a copy of it somewhere safe."
    click.echo(printable(f"{done} Its fingerprint is {fingerprint(private.public_key())}."))
