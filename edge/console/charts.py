"""The trend, drawn in characters."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from edge.console.layout import span_text
from edge.diagnosis.evidence import WARNING_INDEX
from edge.errors import InputError
from edge.features.time_entropy import FEATURE_NAMES
from edge.storage.history import Stored
from edge.storage.trend import ChannelTrend, TrendRow

COLUMNS, ROWS = 68, 14

_OF_CHANNEL: dict[str, tuple[str, Callable[[ChannelTrend], float | None]]] = {
    "rms": ("RMS in g", lambda channel: channel.rms_g),
    "peak": ("peak in g", lambda channel: channel.peak_g),
    "velocity": ("velocity in mm/s", lambda channel: channel.velocity_rms_mm_s),
    "entropy": (
        "Sample Entropy",
        lambda channel: channel.features[len(FEATURE_NAMES) - 1] if channel.features else None,
    ),
}
QUANTITIES = ("health", "speed", *_OF_CHANNEL)


@dataclass(frozen=True)
class Quantity:
    name: str
    channel: str | None = None

    @property
    def title(self) -> str:
        if self.name == "speed":
            return "speed in Hz"
        what = "health index" if self.name == "health" else _OF_CHANNEL[self.name][0]
        return f"{what}, {f'channel {self.channel}' if self.channel else 'the highest of all'}"

    def of(self, row: TrendRow) -> float | None:
        if self.name == "speed":
            return row.speed_hz
        if self.name == "health":
            values = [
                index for key, index in row.health.items() if not self.channel or f"/{self.channel}/" in key
            ]
            return max(values, default=None)
        read = _OF_CHANNEL[self.name][1]
        levels = (read(channel) for name, channel in row.channels.items() if self.channel in (None, name))
        return max((level for level in levels if level is not None), default=None)


def chart(quantity: Quantity, rows: Iterable[Stored[TrendRow]], now_s: float) -> list[str]:
    """Each column is the highest value of its time. Where nothing was measured it stays empty."""
    points = [(row.moment.elapsed_s, value) for row in rows if (value := quantity.of(row.value)) is not None]
    if not points:
        raise InputError(f"no {quantity.title} is stored for that time. The trend gets a point each minute.")
    span_s = max(now_s - points[0][0], 60.0)
    columns = [-math.inf] * COLUMNS
    for elapsed_s, value in points:
        column = max(COLUMNS - 1 - int(max(now_s - elapsed_s, 0) / span_s * (COLUMNS - 1)), 0)
        columns[column] = max(columns[column], value)
    limits = {WARNING_INDEX: ".", 1.0: "-"} if quantity.name == "health" else {}
    top = max(*columns, *limits, 1e-9)

    def height(value: float) -> int:
        return max(round(value / top * ROWS), 1) if value >= 0 else 0

    lines = [quantity.title + "   (.... warning, ---- alarm)" * bool(limits)]
    for row in range(ROWS, 0, -1):
        blank = {height(limit): mark for limit, mark in limits.items()}.get(row, " ")
        label = f"{top * row / ROWS:.3g}" if row in (ROWS, ROWS // 2) else ""
        lines.append(f"{label:>9}|" + "".join("#" if height(value) >= row else blank for value in columns))
    return [*lines, f"{0:9}+" + "-" * COLUMNS, f"{'':10}{span_text(span_s) + ' ago':{COLUMNS - 3}}now"]
