"""`gearwatch levels`."""

import json
import math
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FILE, json_option
from edge.config import read_config
from edge.errors import InputError
from edge.machine import read_machine
from edge.text import printable

if TYPE_CHECKING:
    from edge.diagnosis.observation import Observation

_CAPTURE_S = 0.5
_BAR_FROM_G, _BAR_PER_DECADE = 0.001, 6


@click.command()
@click.option("--config", "config_path", type=FILE, default="monitor.toml", help="The monitor's settings.")
@click.option(
    "--seconds", type=click.FloatRange(min=0), default=math.inf, show_default=False, help="Stop after this."
)
@json_option
def levels(config_path: Path, seconds: float, as_json: bool) -> None:
    """Show each channel's live level in g. Tap a sensor, and its bar jumps. Ctrl-C stops.

    Stop the monitor first, as it holds the ADC. Its console has the same view.
    """
    from edge.diagnosis.motion import Reported
    from edge.diagnosis.observation import Observer
    from edge.sampling.sampler import Sampler

    config = read_config(config_path)
    observer, drawn = None, 0
    sampler = Sampler(config.source, read_machine(Path(config.machine)), _CAPTURE_S)
    with closing(sampler), suppress(KeyboardInterrupt):
        while seconds > 0 and not sampler.ended:
            captures = sampler.poll()
            if sampler.failure:
                raise InputError(f"{config_path}: {sampler.failure}.")
            for capture in captures:
                observer = observer or Observer(capture.wiring, config)
                seen = observer.observe(capture, Reported(), {})
                lines = [_json(seen)] if as_json else _lines(seen)
                redraw = f"\x1b[{drawn}F\x1b[J" if drawn and not as_json and sys.stdout.isatty() else ""
                click.echo(redraw + "\n".join(lines))
                drawn, seconds = len(lines), seconds - capture.duration_s
            time.sleep(0 if captures else 0.05)


def _json(seen: "Observation") -> str:
    channels = [
        {"name": name, "rms_g": each.check.rms_g, "peak_g": each.check.peak_g, "problems": each.problems}
        for name, each in seen.channels.items()
    ]
    return json.dumps({"speed_hz": seen.point.speed_hz, "channels": channels})


def _lines(seen: "Observation") -> list[str]:
    speed = "no speed" if seen.point.speed_hz is None else f"{seen.point.speed_hz:.2f} Hz"
    lines = [f"{seen.capture.rate_hz:g} samples/s, {speed}" + " [simulated]" * seen.capture.wiring.simulated]
    for name, channel in seen.channels.items():
        check = channel.check
        bar = "#" * round(_BAR_PER_DECADE * math.log10(max(check.peak_g / _BAR_FROM_G, 1)))
        view = "; ".join(channel.problems) or bar
        lines.append(printable(f"{name:12.12} RMS {check.rms_g:8.4f} g  peak {check.peak_g:8.3f} g  {view}"))
    return lines
