"""The `gearwatch` command. A subcommand's code loads only when it is called."""

import os
from importlib import import_module

import click

from edge.errors import InputError, missing_extra
from edge.text import printable

_BOX_COMMANDS = {
    "devices": "List the ADCs, GPIO chips and serial ports here.",
    "init": "Write a commented monitor.toml, and a machine.toml to fill in.",
    "levels": "Show each channel's live level in g, to check the sensors.",
    "margin": "Measure how much of this board's time the monitor needs.",
    "monitor": "Watch a gearbox, or replay recordings, and raise fault flags.",
    "console": "Talk to the monitor that runs on this box.",
    "pin": "Create the site PIN that guards the console.",
    "update": "Install a signed update from a file on this box.",
    "history": "Show or export the events, trends and waveforms in a state folder.",
    "inspect": "Show the rate, length and channels that a recording holds.",
    "features": "Print the eight features of each window of a recording as CSV.",
    "diagnose": "Give a model's verdict on recordings.",
    "analyze": "Look for gear and bearing faults in recordings, with no model.",
}
_DESKTOP_COMMANDS = {
    "demo": "Simulate a rig, train on it, and watch a tooth crack.",
    "simulate": "Write simulated recordings of a bevel gearbox.",
    "train": "Fit a model to labelled recordings and write it as int8 TFLite.",
    "evaluate": "Score a model, or a recipe on held-out recordings.",
    "reproduce": "Rerun the two published experiments.",
    "bench": "Run a test plan on the magnetic-brake rig.",
    "key": "Create the key that signs a site's updates.",
    "flash": "Write an offline install kit onto a card or into a folder.",
    "push": "Send a signed model or settings to a box.",
    "pull": "Fetch events, trends and alarm waveforms from a box.",
}
_DESKTOP_MODULES = {
    *("jinja2", "matplotlib", "scipy", "sklearn", "threadpoolctl", "tqdm"),
    *("h5py", "lvm_read", "nptdms", "pyuff"),
    *("Cython", "pyvisa", "uv", "yaml", "ziglang"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_BOX_COMMANDS, *_DESKTOP_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in _BOX_COMMANDS:
            # Idle BLAS threads spin: on the small products of these commands they double the CPU used.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
            command = getattr(import_module(f"edge.cli.{cmd_name}"), cmd_name)
        elif cmd_name in _DESKTOP_COMMANDS:
            from importlib.metadata import entry_points

            command = entry_points(group="gearwatch.commands")[cmd_name].load()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in (
            ("On the box", _BOX_COMMANDS),
            ("With the training extra", _DESKTOP_COMMANDS),
        ):
            with formatter.section(title):
                formatter.write_dl(list(commands.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(printable(str(error))) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            subject = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(printable(f"{subject}{error.strerror or error}.")) from error
        except ModuleNotFoundError as error:
            if (error.name or "").partition(".")[0] not in _DESKTOP_MODULES:
                raise
            raise click.ClickException(missing_extra(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="gearwatch")
def main() -> None:
    """A gearbox fault monitor. Start with `gearwatch demo`."""
