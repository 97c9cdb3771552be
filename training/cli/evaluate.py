"""`gearwatch evaluate`."""

import json
from pathlib import Path

import click
from click.core import ParameterSource

from edge.cli.options import FILE
from edge.errors import naming
from edge.text import printable
from training.cli.shared import describe_scores, make_folder, progress_bar, score_fields, training_options
from training.options import Options


@click.command()
@click.option("--model", "model_path", type=FILE, help="Score this model file.")
@click.option(
    "--hold-out",
    metavar="COLUMN|recordings|windows",
    help="Train once per value of this manifest column, and test on the value left out. "
    "`windows` is the published shuffled split.",
)
@training_options
def evaluate(
    manifest: Path,
    model_path: Path | None,
    hold_out: str | None,
    recipe: str,
    head: str,
    channels: tuple[str, ...] | None,
    seed: int,
    rate_hz: float | None,
    machine_path: Path | None,
    report_folder: Path | None,
    as_json: bool,
) -> None:
    """Score a model on the recordings in MANIFEST, or a recipe on those held out from its training."""
    from edge.diagnosis.network.model import load_model
    from edge.recordings.manifest import read_manifest
    from training.pipeline import evaluate_model, evaluate_recipe

    if bool(model_path) == bool(hold_out):
        raise click.UsageError("give either --model MODEL or --hold-out COLUMN.")
    options = Options(recipe, head, channels, seed, hold_out)
    model = load_model(model_path) if model_path else None
    if model:
        info = model.info
        options = Options(info.recipe, info.head, info.channels, info.seed, None)
        _refuse_contradictions(options)
    entries = read_manifest(manifest, machine_path, rate_hz, options.channels)
    if report_folder:
        make_folder(report_folder)
    with progress_bar() as (progress, warn), naming(manifest):
        if model:
            evaluation = evaluate_model(entries, model.content, progress, warn)
        else:
            evaluation = evaluate_recipe(entries, options, progress, warn)
    fields = score_fields(evaluation)
    if report_folder:
        from training.report.page import write_report

        with progress_bar() as (progress, _):
            fields["report"] = str(write_report(report_folder, options, evaluation, None, progress))
    click.echo(json.dumps(fields) if as_json else describe_scores(evaluation))
    if report_folder and not as_json:
        click.echo(printable(f"Wrote {fields['report']}."))


def _refuse_contradictions(stored: Options) -> None:
    context = click.get_current_context()
    for name in ("recipe", "head", "channels"):
        given = context.get_parameter_source(name) is not ParameterSource.DEFAULT
        if given and context.params[name] != getattr(stored, name):
            raise click.UsageError(f"--{name} differs from the model's own. Leave it out, or use --hold-out.")
