"""An analysis as figures, for `--json` and the trend, and as text."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edge.diagnosis.analysis.findings import Finding
from edge.diagnosis.analysis.survey import Analysis, ChannelLevels
from edge.diagnosis.baseline.bins import SPEED_REACH
from edge.features.envelope import bands_hz
from edge.features.line_sources import defects
from edge.features.shafts import ShaftReading
from edge.machine import Machine


@dataclass(frozen=True)
class GearFigures:
    part: str
    channel: str
    turns: int
    fm0: float
    fm4: float
    m6a: float
    na4_star: float
    """Against the first recording at this speed, which is taken to be healthy."""
    sideband_ratio: float


@dataclass(frozen=True)
class LineFigures:
    """In the channel and band where the line is strongest."""

    part: str
    fault: str
    expected_hz: float
    prominence: float
    channel: str
    band_hz: tuple[float, float]


@dataclass(frozen=True)
class Report:
    file: str
    findings: list[Finding]
    ambiguous: list[Finding]
    problems: list[str]
    not_examined: list[str]
    speed_hz: float | None
    time_s: float | None
    simulated: bool
    channels: list[ChannelLevels]
    gears: list[GearFigures]
    lines: list[LineFigures]


@dataclass(frozen=True)
class _Residual:
    place: tuple[Machine, str, int]
    speed_hz: float
    m2: float


@dataclass(frozen=True)
class Draft:
    """A report whose NA4* is still against itself. Unlike an analysis, it is small enough to queue."""

    report: Report
    residuals: list[_Residual]


def draft_of(analysis: Analysis) -> Draft:
    gears = [each for shaft in analysis.shafts for each in _gears(shaft, analysis)]
    report = Report(
        analysis.entry.file,
        analysis.findings,
        analysis.ambiguous,
        analysis.problems,
        analysis.not_examined,
        analysis.speed_hz,
        analysis.entry.time_s,
        analysis.wiring.simulated,
        analysis.channels,
        [figures for figures, _ in gears],
        [figures for shaft in analysis.shafts for figures in _lines(shaft, analysis)],
    )
    return Draft(report, [residual for _, residual in gears])


class Reporter:
    """Remembers each shaft's first residual, for NA4*."""

    def __init__(self) -> None:
        self._firsts: dict[tuple[Machine, str, int], list[_Residual]] = {}

    def report(self, draft: Draft) -> Report:
        gears = [
            replace(figures, na4_star=figures.na4_star * self._growth(residual) ** 2)
            for figures, residual in zip(draft.report.gears, draft.residuals, strict=True)
        ]
        return replace(draft.report, gears=gears)

    def _growth(self, residual: _Residual) -> float:
        firsts = self._firsts.setdefault(residual.place, [])
        for first in firsts:
            if abs(first.speed_hz / residual.speed_hz - 1) <= SPEED_REACH and first.m2:
                return residual.m2 / first.m2
        firsts.append(residual)
        return 1.0


def _gears(shaft: ShaftReading, analysis: Analysis) -> Iterator[tuple[GearFigures, _Residual]]:
    if (gears := shaft.gears) is None:
        return
    values = (gears.fm0, gears.fm4, gears.m6a, gears.na4_star(gears.residual_m2), gears.sideband_ratio)
    for row in np.flatnonzero(shaft.usable).tolist():
        channel = analysis.wiring.channels[row]
        yield (
            GearFigures(gears.shaft.part, channel, round(shaft.turns), *(float(v[row]) for v in values)),
            _Residual(
                (analysis.wiring.machine, shaft.name, row), shaft.speed_hz, float(gears.residual_m2[row])
            ),
        )


def _lines(shaft: ShaftReading, analysis: Analysis) -> Iterator[LineFigures]:
    for bearing in shaft.bearings:
        assert shaft.lines
        for defect in defects(bearing):
            strengths_db = np.where(np.array(shaft.usable)[:, None], shaft.lines.strengths_db(defect), -1)
            row, band = divmod(int(strengths_db.argmax()), strengths_db.shape[1])
            yield LineFigures(
                bearing.name,
                defect.fault,
                defect.order * shaft.speed_hz,
                10 ** (float(strengths_db.max()) / 20),
                analysis.wiring.channels[row],
                bands_hz(analysis.wiring.rate_hz)[band],
            )


def headline(report: Report) -> str:
    if report.findings:
        words = "; ".join(map(_subject, report.findings))
    elif not (report.gears or report.lines):
        words = "no gear or bearing could be examined"
    elif report.problems or report.not_examined:
        words = "incomplete; no finding in what could be examined"
    else:
        words = "no finding"
    return f"{report.file}: {words}{' (simulated)' if report.simulated else ''}"


def text_lines(report: Report, with_figures: bool) -> Iterator[str]:
    yield headline(report)
    yield from (f"  {_subject(each)}: {each.reason} (channel {each.channel})" for each in report.findings)
    if with_figures:
        yield from (f"  ambiguous: {_subject(x)}, or {x.rival}: {x.reason}" for x in report.ambiguous)
    elif report.ambiguous:
        first, *others = report.ambiguous
        more = f"; --figures lists {len(others)} more" if others else ""
        yield f"  ambiguous: {_subject(first)}, or {first.rival}{more}"
    yield from (f"  problem: {problem}" for problem in report.problems)
    yield from (f"  not examined: {note}" for note in report.not_examined)
    if with_figures or not (report.gears or report.lines):
        yield from _figure_lines(report)


def _figure_lines(report: Report) -> Iterator[str]:
    if report.speed_hz:
        yield f"  speed {report.speed_hz:.4g} Hz"
    for c in report.channels:
        yield (
            f"  {c.name}: {c.acceleration_m_s2:.3g} m/s2 and {c.velocity_mm_s:.3g} mm/s RMS, "
            f"kurtosis {c.kurtosis:.1f}"
        )
    for g in report.gears:
        yield (
            f"  {g.channel}, {g.part}, {g.turns} turns: FM0 {g.fm0:.1f}, FM4 {g.fm4:.1f}, M6A {g.m6a:.0f}, "
            f"NA4* {g.na4_star:.1f}, sideband ratio {g.sideband_ratio:.2f}"
        )
    for line in report.lines:
        yield (
            f"  {line.channel}, {_subject(line)}, near {line.expected_hz:.1f} Hz: "
            f"{line.prominence:.1f} times the floor"
        )


def _subject(item: Finding | LineFigures) -> str:
    return f"{item.part}, {item.fault.replace('-', ' ')}"
