"""Levels and indicators over the recordings that have a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure

from edge.diagnosis.analysis.report import Report
from edge.text import printable
from training.plots.panels import COLOURS, FAULT_COLOURS, legend, panels, title


@dataclass
class _Series:
    days: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    found: list[bool] = field(default_factory=list)


def trend(reports: Sequence[Report]) -> Figure:
    plots: dict[tuple[str, str], dict[str, _Series]] = defaultdict(lambda: defaultdict(_Series))
    for report in sorted(reports, key=lambda report: report.time_s or 0):
        day = date2num(datetime.fromtimestamp(report.time_s or 0, timezone.utc))  # type: ignore[no-untyped-call]
        for heading, unit, name, value, found in _points(report):
            series = plots[heading, unit][name]
            series.days.append(day)
            series.values.append(value)
            series.found.append(found)
    figure, every = panels(len(plots), f"Trend over {len(reports)} recordings (UTC). A ring marks a finding.")
    for axes, ((heading, unit), named) in zip(every, plots.items(), strict=True):
        _draw(axes, named)
        axes.set(ylabel=unit, ylim=0)
        title(axes, heading)
    return figure


def _points(report: Report) -> list[tuple[str, str, str, float, bool]]:
    found = {(each.part, each.fault) for each in report.findings}
    return [
        *(
            ("Acceleration, 10 to 2,000 Hz", "m/s² RMS", c.name, c.acceleration_m_s2, False)
            for c in report.channels
        ),
        *(("Velocity, 10 to 1,000 Hz", "mm/s RMS", c.name, c.velocity_mm_s, False) for c in report.channels),
        *(
            (
                f"Envelope lines, {x.part}",
                "times the floor",
                x.fault,
                x.prominence,
                (x.part, x.fault) in found,
            )
            for x in report.lines
        ),
        *((f"FM4, {g.part}", "FM4", g.channel, g.fm4, (g.part, "tooth") in found) for g in report.gears),
        *([("Speed", "Hz", "speed shaft", report.speed_hz, False)] if report.speed_hz else []),
    ]


def _draw(axes: Axes, named: dict[str, _Series]) -> None:
    for number, (name, series) in enumerate(named.items()):
        colour = FAULT_COLOURS.get(name, COLOURS[number % len(COLOURS)])
        axes.plot(
            series.days,
            series.values,
            ".-",
            color=colour,
            lw=0.8,
            ms=3,
            label=printable(name.replace("-race", " race")),
        )
        axes.plot(series.days, series.values, "o", color=colour, mfc="none", mew=0.6, markevery=series.found)
    locator = AutoDateLocator(tz=timezone.utc)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, tz=timezone.utc))  # type: ignore[no-untyped-call]
    legend(axes)
