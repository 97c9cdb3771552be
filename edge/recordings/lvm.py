"""LabVIEW measurement files, through lvm_read, which loads the file whole."""

import math
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from edge.errors import InputError
from edge.recordings.raw import SPECTRUM, refuse_size
from edge.recordings.signals import Contents, vector
from edge.recordings.text_layout import clock_s
from edge.recordings.titles import rate_of, titled

MOST_BYTES = 5 * 10**8

_X, _COMMENT = "X_Value", "Comment"
_Segment = Mapping[str, Any]


def read(path: Path) -> Contents:
    refuse_size(path.stat().st_size, MOST_BYTES)
    # lvm_read.read would load a pickle that lies beside the file, whatever it is told.
    file = lvm_read.read_str(path.read_text(encoding="utf-8-sig", errors="replace").rstrip() + "\n")
    segments = [file[number] for number in range(file["Segments"])]
    first, names = segments[0], segments[0]["Channel names"]
    if any("freq" in text.lower() for text in first.get("X_Dimension", ())):
        raise InputError(SPECTRUM)
    for segment in segments:
        if len(segment["data"]) < (stated := _first(segment, "Samples", 0)):
            raise InputError(f"truncated: {len(segment['data'])} of {stated} rows are there. Copy it again.")
    for number, (before, segment) in enumerate(pairwise(segments), 2):
        if segment["Channel names"] != names or not _follows(before, segment):
            raise InputError(f"its segment {number} does not follow on from the one before. Save each apart.")
    signals = []
    for place, name in enumerate(names):
        if name and name != _COMMENT:
            # The header's lists start at the file's second column. An X column serves the one after it.
            at = place - (names[0] == _X) + (name == _X)
            values = np.concatenate([segment["data"][:, place] for segment in segments])
            unit = "s" if name == _X else "".join(first.get("Y_Unit_Label", ())[at : at + 1])
            step_s = sum(first.get("Delta_X", ())[at : at + 1])
            rate_hz = rate_of(step_s) if step_s > 0 and step_s != 1 else None
            column = titled(name, unit) if name != _X or step_s != 1 else titled(name)
            signals.append(vector(column, values, rate_hz))
    return Contents(signals)


def _first(segment: _Segment, key: str, default: Any) -> Any:
    return next(iter(segment.get(key, ())), default)


def _follows(before: _Segment, segment: _Segment) -> bool:
    """By the clock or by X0, whichever the writer has advanced. The step is rounded to a microsecond."""
    step_s, frames = _first(before, "Delta_X", math.nan), len(before["data"])
    clocks_s = [clock_s(_first(each, "Time", "0:00:00")) for each in (before, segment)]
    advances_s = ((clocks_s[1] - clocks_s[0]) % 86400, _first(segment, "X0", 0) - _first(before, "X0", 0))
    slack_s = step_s / 2 + (5e-7 * frames if round(step_s, 6) == step_s else 0)
    return any(abs(advance_s - frames * step_s) <= slack_s for advance_s in advances_s)
