"""The plots of one run of `gearwatch analyze`."""

import io
import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from edge.diagnosis.analysis import Analysis
from edge.diagnosis.analysis_report import Report
from edge.storage.files import replace_file
from training.plots.panels import STYLE
from training.plots.sheet import sheet
from training.plots.traces import Traces
from training.plots.trend import trend


class Plots:
    """A sheet per recording as it is analysed, and at the end `trend.png` if two or more have a time."""

    def __init__(self, folder: Path, sheets: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._sheets = folder, sheets
        self._traces: Traces | None = None
        self._timed: list[Report] = []
        self._names: set[str] = set()

    def watcher(self) -> Traces | None:
        """For the captures of the next recording."""
        self._traces = Traces() if self._sheets else None
        return self._traces

    def add(self, analysis: Analysis, report: Report) -> None:
        if report.time_s is not None:
            self._timed.append(report)
        if self._traces:
            name = re.sub(r"[^\w.-]", "_", analysis.entry.path.name)[:100]
            with matplotlib.rc_context(STYLE):
                self._save(sheet(analysis, report, self._traces), name)

    def finish(self) -> int:
        """Returns how many plots were written."""
        if len(self._timed) > 1:
            with matplotlib.rc_context(STYLE):
                self._save(trend(self._timed), "trend")
        return len(self._names)

    def _save(self, figure: Figure, name: str) -> None:
        if name.casefold() in self._names:
            name += f"-{len(self._names) + 1}"
        self._names.add(name.casefold())
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=100)
        replace_file(self._folder / f"{name}.png", picture.getvalue())


def write_plots(folder: Path, *, sheets: bool) -> Plots:
    return Plots(folder, sheets)
