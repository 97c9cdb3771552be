"""A signal before it is scaled to g. The capture process uses this, and so it needs no NumPy."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

STANDARD_GRAVITY_M_S2 = 9.80665

Quantity = Literal["acceleration", "voltage", "time", "frequency", "counts", "other"]

_PER_S2 = "(?:/(?:s|sec)[2\ufffd]|/s/s|/?s-2|s2|ps2|persecondsquared)"
_UNITS: tuple[tuple[str, Quantity, float], ...] = (
    ("g|gs|gn|gpk|gpeak|gforce", "acceleration", 1.0),
    ("mg|millig", "acceleration", 1e-3),
    ("ug", "acceleration", 1e-6),
    (f"(?:m|meters?|metres?){_PER_S2}", "acceleration", 1 / STANDARD_GRAVITY_M_S2),
    (f"gal|cm{_PER_S2}", "acceleration", 0.01 / STANDARD_GRAVITY_M_S2),
    (f"mm{_PER_S2}", "acceleration", 0.001 / STANDARD_GRAVITY_M_S2),
    (f"(?:in|inch){_PER_S2}", "acceleration", 0.0254 / STANDARD_GRAVITY_M_S2),
    (f"ft{_PER_S2}", "acceleration", 0.3048 / STANDARD_GRAVITY_M_S2),
    ("v|volts?", "voltage", 1.0),
    ("mv|millivolts?", "voltage", 1e-3),
    ("uv|microvolts?", "voltage", 1e-6),
    ("s|secs?|seconds?", "time", 1.0),
    ("ms|msecs?|milliseconds?", "time", 1e-3),
    ("us|usecs?|microseconds?", "time", 1e-6),
    ("ns|nanoseconds?", "time", 1e-9),
    ("hz|s/s|sa/s|sps|samples/s(?:ec)?", "frequency", 1.0),
    ("khz|ks/s|ksa/s|ksps", "frequency", 1e3),
    ("mhz", "frequency", 1e6),
    ("counts?|raw|lsb|adc|eu|bits?", "counts", 1.0),
    ("(?:[mu]?m|in|inch|mils?)(?:/s|/sec)?|ips|[kmh]?pa|m?bar|psi|k?n|newtons?|lbf|nm", "other", 1.0),
    ("rpm|cpm|1/min|rad/s|deg/s|deg|[°\ufffd][cf]|deg[cf]|db|ma|amps?|kw|%|strain|.*/hz", "other", 1.0),
)


@dataclass(frozen=True)
class Column:
    """One signal as a file or a device delivers it. Integer audio counts as -1 to 1."""

    name: str
    unit: str = ""
    """As the file spells it."""
    g_per_unit: float | None = None
    """The calibration that the file or device brings with it."""
    full_scale: float | None = None
    """The value at which it clips, as delivered."""
    unit_per_value: float = 1.0
    """For a calibrated voltmeter that delivers audio: the volts at a value of 1."""
    number: int | None = None
    """Its place in a table that also has columns of time or text."""


def measure(unit: str) -> tuple[Quantity | None, float]:
    """What a unit measures, and its size in g, volts, seconds or hertz. None for an unknown unit."""
    plain = re.sub(r"[\s^*·'()\[\]_]|-(?!2)", "", unit.casefold()).translate(str.maketrans("²⁻μ", "2-u"))
    return next(((what, size) for form, what, size in _UNITS if re.fullmatch(form, plain)), (None, 1.0))


def columns_called(name: str, columns: Sequence[Column]) -> list[int]:
    """An exact match comes first, then one with `*`, then one that differs in case, spacing or a unit."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    exact = [n for n, column in enumerate(columns) if column.name == name]
    if "*" in name:
        pattern = name.replace("[", "[[]").casefold()
        return exact or [
            n for n, column in enumerate(columns) if fnmatchcase(column.name.casefold(), pattern)
        ]
    return exact or [
        n
        for n, each in enumerate(columns)
        if letters(name) in (letters(each.name), letters(each.name + each.unit))
    ]
