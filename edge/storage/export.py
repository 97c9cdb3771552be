"""Events and trends as CSV for a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from pathlib import Path

from edge.features.time_entropy import FEATURE_NAMES
from edge.status import Event
from edge.storage.history import Stored
from edge.storage.trend import TrendRow
from edge.text import spreadsheet_text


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
    return iso_time(stored.moment.time_s), round(stored.moment.elapsed_s, 1)


def iso_time(time_s: float | None) -> str:
    return (
        "" if time_s is None else datetime.fromtimestamp(time_s, timezone.utc).isoformat(timespec="seconds")
    )


def _write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    draft = path.with_suffix(".new")
    with draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(
            [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
    draft.replace(path)
