"""`gearwatch demo`."""

import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from edge.cli.options import FOLDER
from edge.text import printable

_OFFER_S = 10.0
_NEXT = """
What to try next:
  {gearwatch} demo --console
      type at the technician's console
  {gearwatch} simulate rig
  {gearwatch} train rig/manifest.csv -o rig.tflite --report report
      the same steps by hand, with a held-out score; then list your own recordings in a manifest.csv
  {gearwatch} analyze rig/manifest.csv
      gear and bearing findings with no model
  {gearwatch} init --help
      settings for a real ADC"""


@click.command()
@click.option("--console/--no-console", default=None, help="End at the console.  [default: offer it]")
@click.option(
    "--keep", "kept", type=FOLDER, help="Keep the recordings, model and settings in this new folder."
)
def demo(console: bool | None, kept: Path | None) -> None:
    """Simulate a bevel gearbox, train on it, and run the real monitor while a tooth cracks."""
    from training import demo as steps
    from training.cli.shared import progress_bar

    with ExitStack() as stack:
        folder = kept or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        click.echo(
            "Everything in this demo is simulated.\n\n1. Recording the rig, healthy and with six mild faults."
        )
        manifest = steps.record(folder)
        click.echo("2. Training a stacked sparse autoencoder, and quantising it to int8.")
        with progress_bar() as (progress, _):
            size = steps.train(manifest, progress)
        click.echo(f"   The model is one .tflite file of {size / 1000:.0f} kB.")
        click.echo(f"3. Running the monitor on new signal, {steps.PACE:g} times as fast as real time.\n")
        steps.watch_the_crack(folder, click.echo)
        if console or (console is None and sys.stdin.isatty() and sys.stdout.isatty() and _wants_console()):
            steps.open_console(folder, click.echo)
    click.echo(_NEXT.format(gearwatch=printable(_own_name())))


def _wants_console() -> bool:
    if sys.platform == "win32":
        return False
    import select

    click.echo(f"\nPress Enter within {_OFFER_S:.0f} s to type at the technician's console.")
    return bool(select.select([sys.stdin], [], [], _OFFER_S)[0] and os.read(0, 1024))


def _own_name() -> str:
    """As the user must type it, whether or not its environment is activated."""
    import shutil

    return "gearwatch" if shutil.which("gearwatch") == sys.argv[0] else os.path.relpath(sys.argv[0])
