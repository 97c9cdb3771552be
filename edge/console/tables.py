"""The console's tables: sensors, features, spectrum peaks, learning, events and versions."""

import math
import platform
from collections.abc import Iterable, Iterator

import numpy as np

from edge.capture import Capture
from edge.console.layout import cell, date_text, span_text, wrap
from edge.errors import InputError
from edge.features.spectra import mean_power_spectrum
from edge.features.time_entropy import FEATURE_NAMES
from edge.kernels.dsp import path_in_use
from edge.machine import Machine
from edge.monitor import Monitor
from edge.status import ChannelStatus, Event, Status
from edge.storage.history import Stored

_BAR_FROM_G, _BAR_PER_DECADE, _BAR_WIDTH = 0.001, 6, 30
_PEAKS = 10
_HARMONICS = 5


def sensor_lines(channels: Iterable[ChannelStatus]) -> Iterator[str]:
    yield f"{'channel':12} {'RMS g':>8} {'peak g':>8} {'m/s2':>7} {'mm/s':>7}  peak, from 1 mg to 100 g"
    for each in channels:
        bar = "#" * min(round(_BAR_PER_DECADE * math.log10(max(each.peak_g / _BAR_FROM_G, 1))), _BAR_WIDTH)
        bands = (each.acceleration_rms_m_s2, each.velocity_rms_mm_s)
        overall = " ".join(f"{'-' if value is None else format(value, '.3g'):>7}" for value in bands)
        yield f"{cell(each.name, 12)} {each.rms_g:8.3g} {each.peak_g:8.3g} {overall}  {bar}"
        for problem in each.problems:
            yield from wrap(problem, f"{'':13}! ")


def feature_lines(channels: tuple[ChannelStatus, ...]) -> Iterator[str]:
    for start in range(0, len(channels), 4):
        group = channels[start : start + 4]
        yield f"{'mean of the windows':24}" + "".join(f" {cell(each.name, 12).strip():>12}" for each in group)
        for number, name in enumerate(FEATURE_NAMES):
            values = (f"{each.features[number]:.4g}" if each.features else "-" for each in group)
            yield f"{name:24}" + "".join(f" {value:>12}" for value in values)


def peak_lines(capture: Capture, row: int, speed_hz: float | None) -> Iterator[str]:
    segment = min(2 ** int(math.log2(capture.frames // 2)), 32_768)
    power = mean_power_spectrum(capture.samples_g[row], segment).astype(float)
    # A Hann window spreads a line over three bins.
    lines = power[:-2] + power[1:-1] + power[2:]
    tops = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    if not len(tops):
        raise InputError("that channel is flat.")
    bin_hz = capture.rate_hz / segment
    yield f"channel {cell(capture.wiring.channels[row], 30).strip()}, resolution {bin_hz:.2g} Hz"
    yield f"{'Hz':>9} {'order':>8} {'g RMS':>9}  near"
    for top in tops[np.argsort(-lines[tops])[:_PEAKS]]:
        hz = bin_hz * (top + 1 + (power[top + 2] - power[top]) / lines[top])
        order, near = "-", ""
        if speed_hz:
            order = f"{hz / speed_hz:.2f}"
            near = _line_near(capture.wiring.machine, hz / speed_hz, max(bin_hz, 0.002 * hz) / speed_hz)
        yield f"{hz:9.1f} {order:>8} {math.sqrt(lines[top]):9.3g}  {cell(near, 48)}"


def _line_near(machine: Machine, order: float, tolerance: float) -> str:
    ratios = machine.shaft_ratios()
    bases = {f"shaft {shaft}": ratio for shaft, ratio in ratios.items()}
    for mesh in machine.meshes:
        bases[f"mesh {mesh.driver.shaft}/{mesh.driven.shaft}"] = mesh.driver.teeth * ratios[mesh.driver.shaft]
    lines = (
        (abs(n * base - order), f"{n} x {name}")
        for name, base in bases.items()
        for n in range(1, _HARMONICS + 1)
    )
    miss, name = min(lines, default=(math.inf, ""))
    return name if miss <= tolerance else ""


def learning_lines(monitor: Monitor) -> list[str]:
    judge = monitor.baseline
    if judge is None:
        return ["This monitor runs with no baseline."]
    lines = [line for note in judge.invalid for line in wrap(note)]
    if not (bins := judge.baseline.progress() if judge.wiring else []):
        return [*lines, "Nothing is learned yet: the gearbox has not run steadily."]
    lines.append(f"{'operating point':28} {'ran':>8} {'over':>8}  progress")
    for each in bins:
        spans = f"{span_text(each.running_s):>8} {span_text(each.span_s):>8}"
        progress = "frozen" if each.frozen else f"[{'#' * int(20 * each.share):20}] {int(100 * each.share)}%"
        lines.append(f"{cell(str(each.bin), 28)} {spans}  {progress}")
    return lines


def event_lines(events: Iterable[Stored[Event]], now_s: float) -> Iterator[str]:
    for each in events:
        at = each.moment
        when = date_text(at.time_s) if at.time_s else f"{span_text(now_s - at.elapsed_s)} ago"
        yield from wrap(each.value.text, f"{when:16} {each.value.kind:10} ")


def about_lines(monitor: Monitor, status: Status) -> list[str]:
    from importlib.metadata import version

    software = f"{version('gearwatch')}, Python {platform.python_version()}, {path_in_use()} kernels"
    facts = {
        "gearwatch": software,
        "watched": f"{span_text(status.elapsed_s)} in all; {status.captures} captures since the start",
        "lost": f"{status.lost_frames} frames in {status.gaps} gaps since the start",
        "model": "none",
    }
    if model := monitor.model:
        info = model.model.info
        origin = "simulated data" if info.simulated else "recordings"
        facts["model"] = f"{model.digest[:12]}, recipe {info.recipe}, {len(model.content) // 1000} kB"
        facts["trained on"] = (
            f"{origin} of {info.machine.name or 'a machine with no name'} at {info.rate_hz:g} Hz"
        )
        facts |= {"channels": ", ".join(info.channels), "labels": ", ".join(info.labels)}
        facts["held out"] = f"{info.held_out.accuracy:.1%} right" if info.held_out else "not scored"
        facts["verdict"] = (
            "advisory only, until somebody types accept" if status.advisory else "drives the flags"
        )
    return [line for name, text in facts.items() for line in wrap(text, f"{name:12}")]
