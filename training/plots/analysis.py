"""The plots of one run of `gearwatch analyze`."""

import io
import re
import threading
from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from edge.diagnosis.analysis.report import Draft, Report, draft_of
from edge.diagnosis.analysis.survey import analyze_entry
from edge.recordings.manifest import Entry
from edge.storage.files import replace_file
from training.plots.panels import STYLE
from training.plots.sheet import sheet
from training.plots.traces import Traces
from training.plots.trend import trend

# Matplotlib's style is global, and a Dask worker has several threads.
_DRAWING = threading.Lock()


class Plots:
    """A sheet per recording as it is analysed, and at the end `trend.png` if two or more have a time."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.work = _draft_and_sheet
        self._folder = folder
        self._timed: list[Report] = []
        self._names: set[str] = set()

    def add(self, entry: Entry, report: Report, sheet_png: bytes) -> None:
        if report.time_s is not None:
            self._timed.append(report)
        if sheet_png:
            self._save(sheet_png, re.sub(r"[^\w.-]", "_", entry.path.name)[:100])

    def finish(self) -> int:
        """Returns how many plots were written."""
        if len(self._timed) > 1:
            self._save(_png(lambda: trend(self._timed)), "trend")
        return len(self._names)

    def _save(self, png: bytes, name: str) -> None:
        if name.casefold() in self._names:
            name += f"-{len(self._names) + 1}"
        self._names.add(name.casefold())
        replace_file(self._folder / f"{name}.png", png)


def _draft_and_sheet(entry: Entry) -> tuple[Draft, bytes]:
    traces = Traces()
    analysis = analyze_entry(entry, traces)
    draft = draft_of(analysis)
    return draft, _png(lambda: sheet(analysis, draft.report, traces))


def _png(draw: Callable[[], Figure]) -> bytes:
    picture = io.BytesIO()
    with _DRAWING, matplotlib.rc_context(STYLE):
        draw().savefig(picture, format="png", dpi=100)
    return picture.getvalue()
