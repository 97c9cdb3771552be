"""`gearwatch margin`."""

import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FILE, json_option, machine_option
from edge.config import Judging, read_config
from edge.machine import Machine, plain_machine, read_machine

if TYPE_CHECKING:
    from edge.capture import Capture

_SPEED_HZ = 29.0
_WARM_UP = 3


@click.command()
@click.option(
    "--config", "config_path", type=FILE, help="Take the rate, machine and model from these settings."
)
@click.option("--model", "model_path", type=FILE, help="A model from `gearwatch train`.")
@machine_option
@click.option(
    "--rate", "rate_hz", type=click.FloatRange(2000, 384_000), metavar="HZ", help="[default: 96000]"
)
@click.option("--seconds", type=click.IntRange(1, 3600), default=20, help="How much signal to judge.")
@json_option
def margin(
    config_path: Path | None,
    model_path: Path | None,
    machine_path: Path | None,
    rate_hz: float | None,
    seconds: int,
    as_json: bool,
) -> None:
    """Measure how much of one core the monitor needs on this board.

    It judges synthetic noise with the real monitor, and opens no ADC. With no options it takes four channels.
    """
    from edge.diagnosis.baseline.baseline import BENCH
    from edge.diagnosis.baseline.judge import BaselineJudge
    from edge.diagnosis.memory import Memory
    from edge.diagnosis.motion import Reported
    from edge.diagnosis.network.judge import ModelJudge
    from edge.kernels.dsp import path_in_use
    from edge.monitor import Monitor
    from edge.status import Moment

    config = read_config(config_path) if config_path else None
    if config:
        machine_path, rate_hz = (
            machine_path or Path(config.machine),
            rate_hz or getattr(config.source, "rate_hz", None),
        )
        model_path = model_path or (Path(config.model) if config.model else None)
    judge = ModelJudge.load(model_path) if model_path else None
    model = judge.model if judge else None
    machine = (
        read_machine(machine_path) if machine_path else model.info.machine if model else plain_machine(4)
    )
    rate_hz = rate_hz or (model.info.rate_hz if model else 96_000)
    monitor = Monitor(Judging(), Memory(), judge, BaselineJudge(BENCH))
    took_s = []
    for second, capture in zip(range(_WARM_UP + seconds), _noise(machine, rate_hz), strict=False):
        start_s = time.perf_counter()
        monitor.process(capture, Moment(second), Reported(_SPEED_HZ))
        took_s.append(time.perf_counter() - start_s)
    mean, worst = statistics.fmean(took_s[_WARM_UP:]), max(took_s[_WARM_UP:])
    if as_json:
        fields = {"path": path_in_use(), "channels": len(machine.channels), "rate_hz": rate_hz}
        click.echo(json.dumps(fields | {"mean_share": mean, "worst_share": worst, "margin": 1 / worst}))
        return
    click.echo(
        f"{len(machine.channels)} channels at {rate_hz:g} Hz, {path_in_use()} kernels, baseline"
        f"{' and model' if model else ''}: {mean:.1%} of one core, {worst:.1%} on the slowest capture.\n"
        f"Real-time margin: {1 / worst:.1f} times. "
        + ("That is enough." if worst < 0.5 else "Use a lower rate.")
    )


def _noise(machine: Machine, rate_hz: float) -> Iterator["Capture"]:
    import itertools
    import math

    import numpy as np

    from edge.capture import Capture, Wiring

    count, frames, random = len(machine.channels), round(rate_hz), np.random.default_rng(0)
    wiring = Wiring(
        machine, rate_hz, tuple(range(count)), (1.0,) * count, (math.inf,) * count, simulated=True
    )
    for first in itertools.count(0, frames):
        tachometer = None
        if machine.tachometer:
            pulses = (first + np.arange(frames)) * (_SPEED_HZ * machine.tachometer.pulses_per_rev / rate_hz)
            tachometer = np.clip(4 * np.sin(2 * np.pi * pulses), -1, 1).astype(np.float32)
        yield Capture(wiring, first, random.standard_normal((count, frames), np.float32), tachometer)
