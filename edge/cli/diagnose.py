"""`gearwatch diagnose`."""

from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.archive import Archive, cluster_option, jobs_option
from edge.cli.options import FILE, RECORDINGS, json_option, machine_option, rate_option
from edge.text import printable

if TYPE_CHECKING:
    from edge.diagnosis.network.recordings import Diagnosis


@click.command()
@click.argument("model_path", metavar="MODEL", type=FILE)
@click.argument("paths", metavar="FILE...|MANIFEST|FOLDER", type=RECORDINGS, nargs=-1, required=True)
@rate_option
@machine_option
@jobs_option
@cluster_option
@json_option
def diagnose(
    model_path: Path,
    paths: tuple[Path, ...],
    rate_hz: float | None,
    machine_path: Path | None,
    jobs: int | None,
    cluster: str | None,
    as_json: bool,
) -> None:
    """Give a model's verdict on each recording: one of its labels, or `unknown`.

    A recording is healthy only if all of it is. The exit status is 1 if a file could not be judged.
    """
    import msgspec

    from edge.diagnosis.network.model import load_model
    from edge.diagnosis.network.recordings import diagnose_with
    from edge.recordings.manifest import read_entries

    work = partial(diagnose_with, load_model(model_path).content)
    warn = cache(lambda text: click.echo(printable(f"Warning: {text}"), err=True))
    archive = Archive(read_entries(paths, machine_path, rate_hz), jobs, cluster)
    for entry, (diagnosis, warnings) in archive.results(work):
        for warning in warnings:
            warn(warning)
        if diagnosis.advisory:
            warn(f"the verdict is only advisory: {diagnosis.advisory}.")
        if as_json:
            click.echo(msgspec.json.encode({"file": entry.file, **msgspec.to_builtins(diagnosis)}))
        else:
            click.echo(printable(f"{entry.file}: {_describe(diagnosis)}"))
    archive.exit_if_any_failed()


def _describe(diagnosis: "Diagnosis") -> str:
    from edge.diagnosis.network.labels import UNKNOWN

    notes = [
        "" if diagnosis.verdict == UNKNOWN else f"{diagnosis.confidence:.0%}",
        diagnosis.reason,
        "" if diagnosis.trained_point or diagnosis.verdict == UNKNOWN else "not a trained operating point",
        "advisory" if diagnosis.advisory else "",
        "simulated" if diagnosis.simulated else "",
    ]
    return f"{diagnosis.verdict} ({'; '.join(filter(None, notes))})"
