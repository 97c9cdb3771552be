"""A signal before it is scaled to g. The capture process uses this, and so it needs no NumPy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    """One signal as a file or a device delivers it. Integer audio counts as -1 to 1."""

    name: str
    unit: str = ""
    g_per_unit: float | None = None
    """The calibration that the file or device brings with it."""
    full_scale: float | None = None
    """The value at which it clips, as delivered."""
    unit_per_value: float = 1.0
    """For a calibrated voltmeter that delivers audio: the volts at a value of 1."""
