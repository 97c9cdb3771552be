"""`gearwatch simulate`."""

from pathlib import Path
from typing import Any

import click

from edge.cli.options import FOLDER
from edge.text import printable
from training.simulator.data_set import Plan, write_data_set


def _words(_context: click.Context, _option: click.Parameter, text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in text.split(","))


def _numbers(context: click.Context, option: click.Parameter, text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, _words(context, option, text)))
    except ValueError as error:
        raise click.BadParameter(f"{text!r} is not numbers with commas between them.") from error


def _listed(values: tuple[object, ...]) -> str:
    return ", ".join(map(str, values))


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--states", metavar="A,B", default=_listed(Plan.states), callback=_words, help="The labels.")
@click.option(
    "--speeds",
    "speeds_hz",
    metavar="A,B",
    default=_listed(Plan.speeds_hz),
    callback=_numbers,
    help="Of the input shaft, in Hz.",
)
@click.option(
    "--loads", metavar="A,B", default=_listed(Plan.loads), callback=_numbers, help="Shares of rated torque."
)
@click.option(
    "--mountings", type=click.IntRange(1, 100), default=Plan.mountings, help="Assemblies of the gearbox."
)
@click.option("--repeats", type=click.IntRange(1, 1000), default=Plan.repeats, help="Runs of each point.")
@click.option("--seconds", default=Plan.seconds, help="The length of each recording.")
@click.option("--severity", default=Plan.severity, help="0.3 is a mild fault and 1 a severe one.")
@click.option("--rate", "rate_hz", metavar="HZ", default=Plan.rate_hz, help="The sample rate.")
@click.option("--accelerometers", default=Plan.accelerometers, help="1 to 4.")
@click.option("--seed", default=Plan.seed, help="The same seed gives the same recordings.")
def simulate(folder: Path, **settings: Any) -> None:
    """Write simulated recordings of a two-stage bevel gearbox, with manifest.csv and machine.toml."""
    from tqdm import tqdm

    plan = Plan(**settings)
    count = len(list(plan.takes()))
    with tqdm(total=count, desc="Simulating", unit="recording", leave=False, disable=None) as bar:
        manifest = write_data_set(folder, plan, bar.update)
    click.echo(printable(f"Wrote {count} simulated recordings of {plan.seconds:g} s, listed in {manifest}."))
