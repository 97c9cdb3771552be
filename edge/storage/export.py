"""The history as plain files: CSV for a spreadsheet, and each waveform as a folder that replays."""

import csv
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from pathlib import Path

import msgspec
import numpy as np

from edge.config import Config, ReplaySettings
from edge.diagnosis.memory import Memory
from edge.features.time_entropy import FEATURE_NAMES
from edge.machine import FILE_NAME, write_machine
from edge.recordings import manifest
from edge.recordings.audio import write_audio
from edge.status import Event, Status
from edge.storage.history import Stored
from edge.storage.latch import write_latch
from edge.storage.store import BASELINE_NAME, LATCH_NAME
from edge.storage.trend import TrendRow
from edge.storage.waveform import Waveform, WaveformContext
from edge.text import spreadsheet_text

REPLAY_HINT = (
    "In a waveform's folder: gearwatch monitor --replay manifest.csv --config monitor.toml --state state"
)


def write_events(path: Path, events: Iterable[Stored[Event]]) -> None:
    rows = ((*_when(each), each.value.kind, each.value.text) for each in events)
    _write_csv(path, ("time", "elapsed_s", "kind", "text"), rows)


def write_trends(path: Path, trends: Iterable[Stored[TrendRow]]) -> None:
    """A row for each channel, so that the columns stay the same whatever the sensors were."""
    states = (
        "time",
        "elapsed_s",
        "instrument",
        "condition",
        "verdict",
        "speed_hz",
        "load",
        "health",
        "worst",
    )
    levels = ("channel", "rms_g", "peak_g", "acceleration_rms_m_s2", "velocity_rms_mm_s")
    header = (*states, *levels, *(f"feature_{name}" for name in FEATURE_NAMES))
    _write_csv(path, header, (row for each in trends for row in _trend_rows(each)))


def write_waveform(folder: Path, waveform: Waveform) -> list[dict[str, object]]:
    """A new folder with the recordings and all that their replay needs. Returns the manifest's rows."""
    context, state = waveform.context, folder / "state"
    state.mkdir(parents=True)
    rows = []
    for number, (samples, status) in enumerate(zip(waveform.samples, context.statuses, strict=True), 1):
        name = f"{number}.wav"
        _write_capture(folder / name, samples, context)
        rows.append(_manifest_row(name, status))
    manifest.write_manifest(folder / manifest.FILE_NAME, rows)
    write_machine(folder / FILE_NAME, context.machine)
    (folder / "status.json").write_bytes(msgspec.json.format(msgspec.json.encode(context.statuses[-1])))
    if waveform.model:
        (folder / "model.tflite").write_bytes(waveform.model)
    if waveform.baseline:
        (state / BASELINE_NAME).write_bytes(waveform.baseline)
    write_latch(
        state / LATCH_NAME,
        Memory(accepted_model=context.accepted_model, elapsed_s=context.statuses[0].elapsed_s),
    )
    judging = context.judging
    config = Config(
        source=ReplaySettings((manifest.FILE_NAME,)),
        model="model.tflite" if waveform.model else None,
        speed=judging.speed,
        alarm=judging.alarm,
        limits=judging.limits,
        baseline=judging.baseline,
    )
    (folder / "monitor.toml").write_bytes(msgspec.toml.encode(config))
    return rows


def _write_capture(path: Path, samples: bytes, context: WaveformContext) -> None:
    """In the ADC's own columns and scale, so that the baseline knows its sensors again."""
    rows = np.frombuffer(samples, "<f4").reshape(len(context.columns), -1)
    frames = np.zeros((rows.shape[1], max(context.columns) + 1), np.float32)
    scales = [channel.g_per_unit or 1.0 for channel in context.machine.channels]
    for row, column, scale in zip(rows, context.columns, [*scales, 1.0], strict=False):
        frames[:, column] = row / np.float32(scale)
    write_audio(path, frames, round(context.rate_hz), subtype="FLOAT", simulated=context.machine.simulated)


def _manifest_row(name: str, status: Status) -> dict[str, object]:
    # Not `time`: these are a few of the captures that raised the flag, and replay as snapshots.
    return {
        "file": name,
        "label": "",
        "speed_hz": status.speed_hz,
        "load": status.load,
        "recorded": _iso(status.time_s),
        "condition": status.condition.value,
        "verdict": spreadsheet_text(status.verdict or ""),
    }


def _trend_rows(stored: Stored[TrendRow]) -> Iterator[tuple[object, ...]]:
    row = stored.value
    worst = max(row.health, key=row.health.__getitem__, default="")
    states = (row.instrument.value, row.condition.value, row.verdict, row.speed_hz, row.load)
    start = (*_when(stored), *states, row.health.get(worst), worst)
    if not row.channels:
        yield start
    for name, each in row.channels.items():
        yield (
            *start,
            name,
            each.rms_g,
            each.peak_g,
            each.acceleration_rms_m_s2,
            each.velocity_rms_mm_s,
            *each.features,
        )


def _when(stored: Stored[Event] | Stored[TrendRow]) -> tuple[str, float]:
    return _iso(stored.moment.time_s), round(stored.moment.elapsed_s, 1)


def _iso(time_s: float | None) -> str:
    return (
        "" if time_s is None else datetime.fromtimestamp(time_s, timezone.utc).isoformat(timespec="seconds")
    )


def _write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(
            [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
