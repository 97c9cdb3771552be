"""`gearwatch train`."""

import json
from pathlib import Path

import click

from edge.cli.options import FILE
from edge.errors import InputError, naming
from edge.text import printable
from training.cli.shared import describe_scores, make_folder, progress_bar, score_fields, training_options
from training.options import Options


@click.command()
@click.option("-o", "--output", type=FILE, required=True, metavar="MODEL", help="The .tflite file to write.")
@click.option(
    "--hold-out",
    metavar="COLUMN|recordings|none",
    default=Options.hold_out,
    help="What to leave out in turn for the score that is stored in the model.",
)
@training_options
def train(
    manifest: Path,
    output: Path,
    hold_out: str,
    recipe: str,
    head: str,
    channels: tuple[str, ...] | None,
    seed: int,
    rate_hz: float | None,
    machine_path: Path | None,
    report_folder: Path | None,
    as_json: bool,
) -> None:
    """Fit a model to the labelled recordings in MANIFEST and write it as int8 TFLite.

    The recipe is first scored on held-out recordings, then fitted to all of them.
    """
    from edge.recordings.manifest import read_manifest
    from edge.storage.files import replace_file
    from training.pipeline import train_model

    if hold_out == "windows":
        raise click.UsageError(
            "shuffled windows are no held-out score. `gearwatch evaluate` gives that figure."
        )
    options = Options(recipe, head, channels, seed, None if hold_out == "none" else hold_out)
    entries = read_manifest(manifest, machine_path, rate_hz, options.channels)
    _check_output(output)
    if report_folder:
        make_folder(report_folder)
    with progress_bar() as (progress, warn), naming(manifest):
        training = train_model(entries, options, progress, warn)
    replace_file(output, training.content)
    fields: dict[str, object] = {"model": str(output), "labels": training.dataset.labels}
    lines = [f"Wrote {output}: {recipe} with {head}, {len(training.content) / 1000:,.0f} kB."]
    if training.held_out:
        fields |= score_fields(training.held_out)
    if report_folder:
        from training.report.page import write_report

        with progress_bar() as (progress, _):
            fields["report"] = str(
                write_report(report_folder, options, training.held_out, training, progress)
            )
        lines.append(f"Wrote {fields['report']}.")
    if as_json:
        click.echo(json.dumps(fields))
        return
    click.echo(
        describe_scores(training.held_out) if training.held_out else "The model has no held-out score."
    )
    click.echo("\n".join(map(printable, lines)))


def _check_output(path: Path) -> None:
    """Before the training, so that a slip of the hand costs neither minutes nor a recording."""
    if path.exists():
        with path.open("rb") as file:
            start = file.read(8) if path.is_file() else b"no file"
        if start and start[4:] != b"TFL3":
            raise InputError(f"{path}: it exists and is not a model. Give another name with -o.")
    make_folder(path.parent)
