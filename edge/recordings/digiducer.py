"""The calibration that The Modal Shop's USB sensors and conditioners carry in their name and files."""

import re
from contextlib import suppress

from edge.column import STANDARD_GRAVITY_M_S2, Column
from edge.errors import InputError

_MODEL = re.compile(r"(?:333D|485B|633A|SDC0)\w\w (?=\d)")
# After the model: a format digit, the serial number, a sensitivity for each of two channels, and a date.
_ACCELERATION = re.compile(r"1\d{6}(\d{5})(\d{5})\d{6}")
_VOLTAGE = re.compile(r"([23])\d{6}(\d{7})(\d{7})\d{6}")
_COUNTS = 2**23


def calibrated_columns(device_name: str) -> tuple[Column, ...] | None:
    """The two columns of such a device, or None for any other sound card."""
    if not (model := _MODEL.search(device_name)):
        return None
    if (found := _ACCELERATION.match(device_name, model.end())) and all(map(int, found.groups())):
        return tuple(
            Column(f"ch{n}", g_per_unit=_COUNTS / STANDARD_GRAVITY_M_S2 / int(counts_per_m_s2), full_scale=1)
            for n, counts_per_m_s2 in enumerate(found.groups())
        )
    if (found := _VOLTAGE.match(device_name, model.end())) and all(map(int, found.groups())):
        reference_v = 0.05 if found[1] == "3" else 1.0
        return tuple(
            Column(f"ch{n}", "V", full_scale=1, unit_per_value=_COUNTS * reference_v / int(counts))
            for n, counts in enumerate(found.groups()[1:])
        )
    raise InputError(
        f"the calibration in the device name {device_name!r} is cut short or of an unknown format. "
        "Choose the entry with the whole name in `gearwatch devices`."
    )


def chunk_columns(text: str, channels: int) -> tuple[Column, ...]:
    """From a WAV file's `CAL1` chunk: the model, the serial number, then the digits of the device name."""
    words = text.split() or [text]
    with suppress(InputError):
        if (columns := calibrated_columns(f"{words[0]} {words[-1]}")) and len(columns) == channels:
            return columns
    raise InputError(
        f"its calibration {text!r} is of an unknown format, or not for {channels} channels. "
        "Use the file as the maker's program wrote it."
    )
