"""One recording on one sheet: waveform, spectrum, envelope spectra and synchronous averages."""

from collections.abc import Callable
from functools import partial
from textwrap import shorten

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from edge.diagnosis.analysis.report import Report, headline
from edge.diagnosis.analysis.survey import Analysis
from edge.features.bearings import HARMONICS
from edge.features.envelope import band_words
from edge.features.gears import MESH_HARMONICS, GearIndicators
from edge.features.line_sources import defects
from edge.features.shafts import ShaftReading
from edge.text import printable
from training.plots.panels import COLOURS, FAULT_COLOURS, INK, legend, panels, title
from training.plots.traces import Traces


def sheet(analysis: Analysis, report: Report, traces: Traces) -> Figure:
    """Of the channel with the strongest finding, or else the first usable one."""
    channel = next((each.channel for each in analysis.findings), analysis.channels[0].name)
    row = analysis.wiring.channels.index(channel)
    drawers: list[Callable[[Axes], None]] = [
        partial(_waveform, traces, row, channel),
        partial(_spectrum, traces, analysis, row),
    ]
    drawers += [partial(_envelope, shaft, analysis) for shaft in analysis.shafts if shaft.lines]
    if len(drawers) == 2:
        drawers.append(partial(_plain_envelope, traces, analysis, row))
    drawers += [partial(_average, shaft.gears, shaft, analysis) for shaft in analysis.shafts if shaft.gears]
    figure, every = panels(len(drawers), shorten(printable(headline(report)), 130))
    for draw, axes in zip(drawers, every, strict=True):
        draw(axes)
    return figure


def _waveform(traces: Traces, row: int, channel: str, axes: Axes) -> None:
    axes.fill_between(traces.edges_s, *traces.extremes_g[row].T, color=INK, lw=0.4)
    axes.set(xlabel="time (s)", ylabel="g", xlim=(0, traces.duration_s))
    title(axes, f"Waveform, channel {channel}")


def _spectrum(traces: Traces, analysis: Analysis, row: int, axes: Axes) -> None:
    assert traces.power_g2 is not None
    machine, top_hz = analysis.wiring.machine, analysis.wiring.rate_hz / 2
    power_g2 = traces.power_g2[row]
    hz = np.linspace(0, top_hz, len(power_g2))
    axes.plot(hz[2:], 10 * np.log10(power_g2[2:] / hz[1] + 1e-20), color=INK, lw=0.6)
    for number, mesh in enumerate(machine.meshes if analysis.speed_hz else ()):
        mesh_hz = mesh.driver.teeth * machine.shaft_ratios()[mesh.driver.shaft] * (analysis.speed_hz or 0)
        label = f"{mesh.driver.shaft}/{mesh.driven.shaft} mesh"
        _mark(axes, mesh_hz, MESH_HARMONICS, COLOURS[number % len(COLOURS)], label)
    axes.set(xlabel="frequency (Hz)", ylabel="dB re 1 g²/Hz", xscale="log", xlim=(hz[2], top_hz))
    axes.xaxis.set(major_formatter="{x:,.0f}", minor_formatter=NullFormatter())
    title(axes, f"Spectrum, channel {analysis.wiring.channels[row]}")
    legend(axes)


def _envelope(shaft: ShaftReading, analysis: Analysis, axes: Axes) -> None:
    assert shaft.lines
    known = {defect: bearing for bearing in shaft.bearings for defect in defects(bearing)}
    found = {(each.part, each.fault) for each in analysis.findings}
    shown = [defect for defect in known if (known[defect].name, defect.fault) in found] or list(known)
    strengths_db = np.max([shaft.lines.strengths_db(defect) for defect in shown], axis=0)
    strengths_db[~np.array(shaft.usable)] = -1
    row, band = divmod(int(strengths_db.argmax()), strengths_db.shape[1])
    depth = shaft.lines.spectrum.depth[row, band]
    orders = np.arange(len(depth)) * shaft.lines.spectrum.order_step
    for defect, bearing in known.items():
        label = defect.fault.replace("-", " ") + (f", {bearing.name}" if len(shaft.bearings) > 1 else "")
        _mark(axes, defect.order, HARMONICS, FAULT_COLOURS[defect.fault], label)
    axes.plot(orders, 100 * depth, color=INK, lw=0.7)
    axes.set(xlabel=f"order (1 = {shaft.speed_hz:.4g} Hz)", ylabel="depth (%)", xlim=(0, orders[-1]), ylim=0)
    where = f"channel {analysis.wiring.channels[row]}, {band_words(analysis.wiring.rate_hz, band)}"
    title(axes, f"Envelope spectrum, {shaft.name} shaft, {where}")
    legend(axes)


def _plain_envelope(traces: Traces, analysis: Analysis, row: int, axes: Axes) -> None:
    assert traces.envelope_g is not None
    spectra_g = traces.envelope_g[row]
    band = int((spectra_g.max(axis=1) / (spectra_g.mean(axis=1) + 1e-20)).argmax())
    hz = np.arange(1, spectra_g.shape[1] + 1) * traces.envelope_step_hz
    axes.plot(hz, spectra_g[band], color=INK, lw=0.7)
    axes.set(xlabel="frequency (Hz)", ylabel="g", xlim=(0, hz[-1]), ylim=0)
    title(axes, f"Envelope spectrum of the first second, {band_words(analysis.wiring.rate_hz, band)}")


def _average(gears: GearIndicators, shaft: ShaftReading, analysis: Analysis, axes: Axes) -> None:
    row = int((gears.fm4 * shaft.usable).argmax())
    degrees = np.linspace(0, 360, gears.average_g.shape[1], endpoint=False)
    axes.plot(degrees, gears.average_g[row], color="0.72", lw=0.7, label="average")
    axes.plot(degrees, gears.difference_g[row], color=INK, lw=0.7, label="without mesh tones")
    axes.set(xlabel="angle (degrees)", ylabel="g", xlim=(0, 360), xticks=range(0, 361, 45))
    where = f"{shaft.name} shaft, channel {analysis.wiring.channels[row]}"
    title(axes, f"Synchronous average, {where}: {shaft.turns:.0f} turns, FM4 {gears.fm4[row]:.1f}")
    legend(axes)


def _mark(axes: Axes, fundamental: float, count: int, colour: str, label: str) -> None:
    for multiple in range(1, count + 1):
        name = printable(label) if multiple == 1 else None
        style = "-" if multiple == 1 else "--"
        axes.axvline(multiple * fundamental, color=colour, lw=1.2, ls=style, alpha=0.55, label=name, zorder=1)
