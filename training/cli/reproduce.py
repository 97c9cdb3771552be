"""`gearwatch reproduce`."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from edge.cli.options import RECORDINGS, channels_option, json_option, machine_option, rate_option
from edge.errors import naming
from training.cli.shared import progress_bar, seed_option
from training.options import Options


@click.command()
@click.argument("manifest", metavar="[MANIFEST|FOLDER]", type=RECORDINGS, required=False)
@click.option(
    "--recipe", type=click.Choice(["time-entropy", "spectrum"]), help="Run only this one.  [default: both]"
)
@click.option(
    "--hold-out",
    metavar="COLUMN|recordings|none",
    default=Options.hold_out,
    help="What to leave out for the figures beside the shuffled ones.",
)
@channels_option
@seed_option
@rate_option
@machine_option
@json_option
def reproduce(
    manifest: Path | None,
    recipe: str | None,
    hold_out: str,
    channels: tuple[str, ...] | None,
    seed: int,
    rate_hz: float | None,
    machine_path: Path | None,
    as_json: bool,
) -> None:
    """Rerun the two published experiments, and print our figures beside the published ones.

    They run on the recordings in MANIFEST or, without one, on the simulated rig. For time-entropy all
    faults count as one state.
    """
    from edge.recordings.manifest import read_manifest
    from training import published, published_tables

    if hold_out == "windows":
        raise click.UsageError("shuffled windows are always scored. Hold out a column, or `recordings`.")
    if (machine_path or rate_hz) and not manifest:
        raise click.UsageError("--machine and --rate describe a MANIFEST. Give one, or leave them out.")
    options = Options(channels=channels, seed=seed, hold_out=None if hold_out == "none" else hold_out)
    entries = read_manifest(manifest, machine_path, rate_hz, channels) if manifest else None
    results = []
    for experiment in published.EXPERIMENTS:
        if recipe not in (None, experiment.recipe):
            continue
        with (
            progress_bar() as (progress, warn),
            TemporaryDirectory(prefix="gearwatch-") as folder,
            naming(manifest or "the simulated rig"),
        ):
            data = entries or published.simulate(experiment, Path(folder), seed)
            outcome = published.run(experiment, data, options, progress.part(experiment.recipe, 0, 1), warn)
        results.append(published_tables.fields(outcome))
        if not as_json:
            click.echo(published_tables.describe(outcome) + "\n")
    click.echo(json.dumps({"experiments": results}) if as_json else published_tables.CAUTION)
