"""Writing the page."""

import platform
from datetime import date
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from edge.diagnosis.network.novelty import describe_point, describe_points
from edge.storage.files import replace_file, unused_name
from edge.text import printable
from training import data_checks
from training.evaluation.answers import percent
from training.evaluation.comparisons import QUICK_ROWS
from training.evaluation.results import Evaluation
from training.options import Options
from training.pipeline import Training
from training.progress import Progress
from training.report import figures, pictures, tables
from training.report.findings import Findings, gather

FILE_NAME = "report.html"
_MARK = '<meta name="generator" content="gearwatch report">'


def write_report(
    folder: Path,
    options: Options,
    evaluation: Evaluation | None,
    training: Training | None,
    progress: Progress,
) -> Path:
    """An earlier report in the folder is replaced. Any other file of that name is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    findings = gather(options, evaluation, training, progress.part("report", 0, 0.9))
    progress.part("report, charts", 0.9, 1)(0)
    page = _render(findings, options, written=training is not None)
    path = folder / FILE_NAME
    if path.exists() and not _is_report(path):
        path = unused_name(path, "gearwatch")
    replace_file(path, page.encode())
    return path


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK.encode() in file.read(1000)


def _render(findings: Findings, options: Options, written: bool) -> str:
    dataset, subject, network, shown = findings.dataset, findings.subject, findings.network, findings.shown
    info = shown.model.info
    finished = subject is not None and subject.hold_out is None
    template = _environment().get_template("page.html.jinja")
    return template.render(
        **vars(findings),
        mark=Markup(_MARK),
        info=info,
        written=written,
        finished=finished,
        seen=sum(example.fingerprint in info.recordings for example in dataset.examples) if finished else 0,
        foreign=shown.model.foreign_to(dataset.examples[0].wiring) if finished else None,
        machine=dataset.examples[0].wiring.machine.name,
        simulated_recordings=sum(example.wiring.simulated for example in dataset.examples),
        points=describe_points([example.point for example in dataset.examples]),
        trained_points=describe_points(info.points),
        doubts=[*data_checks.sensor_doubts(dataset), *data_checks.doubts(dataset)],
        roc=figures.roc(network.finest) if network else None,
        code_map=pictures.code_map(dataset, findings.mapped, options.seed),
        curves=[(curve, figures.loss(curve)) for curve in shown.curves],
        spectra=pictures.spectra(dataset),
        svm_rows=QUICK_ROWS,
        processor=platform.machine(),
        today=date.today().isoformat(),
        version=version("gearwatch"),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("training.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        # A direction mark in a name could reverse the figures beside it.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"percent": percent, "colour": figures.colour_of, "point": describe_point}
    environment.globals["tables"] = tables
    return environment
