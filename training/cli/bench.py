"""`gearwatch bench`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FILE, json_option
from edge.errors import InputError, naming
from edge.text import printable
from training.bench.errors import NotStopped, Trip

if TYPE_CHECKING:
    from training.bench.dry_run import Demand
    from training.bench.operator import Operator
    from training.bench.plan import Plan
    from training.bench.schedule import Take


class _NotStopped(click.ClickException):
    exit_code = 3


@click.command()
@click.argument("plan_path", metavar="PLAN", type=FILE)
@click.option("--dry-run", is_flag=True, help="Check the plan against its limits, and touch no device.")
@click.option("--accept", is_flag=True, help="Judge a live monitor by its flags, in place of recording.")
@click.option("--unattended", is_flag=True, help="Answer every prompt. Only for the simulated rig.")
@json_option
def bench(plan_path: Path, dry_run: bool, accept: bool, unattended: bool, as_json: bool) -> None:
    """Run a test plan on the magnetic-brake rig: record a data set, or sign off a monitor.

    Nothing turns until you arm the rig by typing, and Ctrl-C stops it. Run the same command again to
    resume recording. This does not replace a wired emergency stop.

    The exit status is 1 after a trip or a failed acceptance, and 3 if the stop could not be confirmed.
    """
    from training.bench.data_folder import DataFolder
    from training.bench.dry_run import check_plan
    from training.bench.plan import read_plan
    from training.bench.schedule import acceptance_takes, recording_takes

    plan = read_plan(plan_path)
    with naming(plan_path):
        takes = (acceptance_takes if accept else recording_takes)(plan.settings)
        demands = check_plan(plan, takes, accept=accept)
        if unattended and not plan.simulated:
            raise InputError("only a person can arm a real rig. Leave out --unattended.")
    left = takes if accept else DataFolder(plan.output).remaining(takes)
    fields, lines = _outline(plan, takes, left, demands, accept)
    click.echo("\n".join(map(printable, lines)), err=as_json or not dry_run)
    if dry_run:
        click.echo(json.dumps(fields) if as_json else "The plan is within its limits. No device was touched.")
    elif accept:
        _accept(plan, takes, unattended, as_json)
    else:
        _record(plan, takes, left, unattended, as_json)


def _outline(
    plan: "Plan", takes: Sequence["Take"], left: Sequence["Take"], demands: Sequence["Demand"], accept: bool
) -> tuple[dict[str, object], list[str]]:
    from training.bench.dry_run import missing_guards
    from training.bench.schedule import by_fitting, duration_text, running_s

    acceptance = plan.settings.acceptance if accept else None
    time_s = sum(running_s(plan.settings, left, acceptance.healthy_s if acceptance else None))
    changes, missing = len(list(by_fitting(left))), missing_guards(plan)
    fields = {"points": len(takes), "left": len(left), "changes": changes, "running_s": round(time_s)}
    most = {each.key: each.most for each in demands}
    lines = [
        f"{plan.path}: {len(takes)} points, {len(takes) - len(left)} of them done."
        + " The rig is SIMULATED." * plan.simulated,
        f"To do: {changes} specimen changes, and about {duration_text(time_s)} of running"
        + (f" at {plan.pace:g} times real time." if plan.pace > 1 else "."),
        *(f"  {each}" for each in demands),
        *missing,
    ]
    return {**fields, "most": most, "missing_guards": missing}, lines


@contextmanager
def _operator(plan: "Plan", unattended: bool, cure: str) -> Iterator["Operator"]:
    from training.bench.operator import Terminal, catching_signals

    plan.output.mkdir(parents=True, exist_ok=True)
    terminal = Terminal(plan.output / "bench.log", unattended=unattended)
    try:
        with closing(terminal), catching_signals(terminal), naming(plan.path):
            yield terminal
    except NotStopped as error:
        raise _NotStopped(printable(str(error))) from error
    except Trip as error:
        raise click.ClickException(printable(f"{error}. {cure}")) from error


def _record(
    plan: "Plan", takes: Sequence["Take"], left: Sequence["Take"], unattended: bool, as_json: bool
) -> None:
    from training.bench.data_folder import RAMPS_FILE, DataFolder
    from training.bench.recording import record_plan

    if left:
        with _operator(plan, unattended, "Run the same command to resume.") as operator:
            record_plan(plan, left, operator, len(takes) - len(left))
    manifest = DataFolder(plan.output).manifest
    manifest = manifest if manifest.exists() else manifest.with_name(RAMPS_FILE)
    fields = {"manifest": str(manifest), "recordings": len(takes), "new": len(left)}
    text = f"All {len(takes)} recordings are made. Next: gearwatch train {manifest} -o model.tflite"
    click.echo(json.dumps(fields) if as_json else printable(text))


def _accept(plan: "Plan", takes: Sequence["Take"], unattended: bool, as_json: bool) -> None:
    from training.bench.acceptance import accept_monitor
    from training.bench.acceptance_report import Report

    report = Report(plan, takes)
    with _operator(plan, unattended, "The monitor is not accepted. Run the test again.") as operator:
        accept_monitor(plan, takes, operator, report)
    click.echo(json.dumps({"report": str(report.path), **report.fields()}) if as_json else report.summary)
    click.get_current_context().exit(0 if report.passed else 1)
