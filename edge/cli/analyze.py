"""`gearwatch analyze`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.archive import Archive, cluster_option, jobs_option
from edge.cli.options import FOLDER, RECORDINGS, json_option, machine_option, rate_option
from edge.errors import InputError
from edge.text import printable

if TYPE_CHECKING:
    from edge.diagnosis.analysis.report import Draft
    from edge.recordings.manifest import Entry


@click.command()
@click.argument("paths", metavar="FILE...|MANIFEST|FOLDER", type=RECORDINGS, nargs=-1, required=True)
@click.option(
    "--speed-hz",
    type=click.FloatRange(0, math.inf, min_open=True, max_open=True),
    metavar="HZ",
    help="Turns per second of the speed shaft, where there is no tachometer.  [default: the manifest's]",
)
@click.option("--figures", is_flag=True, help="Also print the levels and every indicator.")
@click.option("--plots", type=FOLDER, help="Write PNG plots to this folder. Needs the training extra.")
@click.option("--trend-only", is_flag=True, help="With --plots: leave out the sheet of each recording.")
@rate_option
@machine_option
@jobs_option
@cluster_option
@json_option
def analyze(
    paths: tuple[Path, ...],
    speed_hz: float | None,
    figures: bool,
    plots: Path | None,
    trend_only: bool,
    rate_hz: float | None,
    machine_path: Path | None,
    jobs: int | None,
    cluster: str | None,
    as_json: bool,
) -> None:
    """Look for gear and bearing faults in recordings, with no model and no baseline.

    The exit status is 1 if a file could not be examined.
    """
    import msgspec

    from edge.diagnosis.analysis.report import Reporter, text_lines

    if speed_hz is not None and math.isnan(speed_hz):
        raise click.BadParameter("it is not a number.", param_hint="--speed-hz")
    if trend_only and not plots:
        raise click.UsageError("--trend-only needs --plots.")
    entries = _entries(paths, machine_path, speed_hz, rate_hz)
    if trend_only and sum(entry.time_s is not None for entry in entries) < 2:
        raise InputError("a trend needs two recordings or more with a `time`. Add that column to a manifest.")
    plotter = None
    if plots:
        from importlib.metadata import entry_points

        plotter = entry_points(group="gearwatch.plots")["analysis"].load()(plots)
    reporter, archive = Reporter(), Archive(entries, jobs, cluster)
    for entry, (draft, sheet) in archive.results(
        plotter.work if plotter and not trend_only else _without_sheet
    ):
        report = reporter.report(draft)
        if as_json:
            click.echo(msgspec.json.encode(report))
            for note in (*report.problems, *(f"not examined: {note}" for note in report.not_examined)):
                click.echo(printable(f"Warning: {entry.file}: {note}"), err=True)
        else:
            click.echo("\n".join(map(printable, text_lines(report, figures))))
        if plotter:
            plotter.add(entry, report, sheet)
    if plotter:
        click.echo(printable(f"Wrote {plotter.finish()} plots to {plots}"), err=True)
    archive.exit_if_any_failed()


def _without_sheet(entry: "Entry") -> "tuple[Draft, bytes]":
    from edge.diagnosis.analysis.report import draft_of
    from edge.diagnosis.analysis.survey import analyze_entry

    return draft_of(analyze_entry(entry)), b""


def _entries(
    paths: Sequence[Path], machine_path: Path | None, speed_hz: float | None, rate_hz: float | None
) -> "list[Entry]":
    """A file that is named directly takes its speed from the manifest beside it."""
    from dataclasses import replace
    from functools import cache

    from edge.recordings.manifest import FILE_NAME, read_entries, read_manifest

    @cache
    def listed_hz(folder: Path) -> dict[Path, float | None]:
        try:
            return {each.path: each.speed_hz for each in read_manifest(folder / FILE_NAME, machine_path)}
        except InputError:  # Nobody asked for this manifest. The report says if a speed is lacking.
            return {}

    return [
        replace(
            each,
            speed_hz=speed_hz
            or (each.speed_hz if each.cells else listed_hz(each.path.parent).get(each.path)),
        )
        for each in read_entries(paths, machine_path, rate_hz)
    ]
