"""Universal File Format, data sets 58 and 58b, through pyuff, which loads the file whole."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyuff

from edge.column import Column, measure
from edge.errors import InputError
from edge.recordings.raw import SPECTRUM, Signal, refuse_size
from edge.recordings.signals import Contents, vector
from edge.recordings.time_axis import rate_from_times
from edge.recordings.titles import rate_of

MOST_BYTES = 10**9

_FUNCTION, _UNIT_SYSTEM = 58, 164
_GENERAL, _TIME_RESPONSE = 0, 1
_ACCELERATION, _TIME, _FREQUENCY = 12, 17, 18
_DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")
_UNIT_BY_LENGTHS_PER_M = {
    1.0: "m/s2",
    100.0: "cm/s2",
    1000.0: "mm/s2",
    1 / 0.0254: "in/s2",
    1 / 0.3048: "ft/s2",
}

_Set = Mapping[str, Any]


def read(path: Path) -> Contents:
    size = path.stat().st_size
    refuse_size(size, MOST_BYTES)
    with path.open("rb") as stream:
        stream.seek(max(size - 400, 0))
        # pyuff passes over a last data set that has no end.
        if not stream.read().rstrip(b"\0\x1a \r\n").endswith(b"    -1"):
            raise InputError("truncated, or not a UFF file: its last data set has no end. Copy it again.")
    file = pyuff.UFF(str(path))
    sets = [
        file.read_sets(n) for n, kind in enumerate(file.get_set_types()) if kind in (_FUNCTION, _UNIT_SYSTEM)
    ]
    functions = [each for each in sets if each["type"] == _FUNCTION]
    waveforms = [each for each in functions if _is_waveform(each)]
    if not waveforms:
        raise InputError(SPECTRUM if functions else "it has no data set 58. Export the time signals.")
    unit = _acceleration_unit([each["length"] for each in sets if each["type"] == _UNIT_SYSTEM])
    uses = Counter(map(_name, waveforms))
    return Contents([_signal(each, uses[_name(each)] > 1, unit) for each in waveforms])


def _is_waveform(function: _Set) -> bool:
    axis = function["abscissa_spec_data_type"]
    kind = function["func_type"]
    in_time = (kind == _TIME_RESPONSE and axis != _FREQUENCY) or (kind == _GENERAL and axis == _TIME)
    return bool(in_time and function["data"].dtype.kind == "f")


def _acceleration_unit(lengths_per_m: Sequence[float]) -> str:
    """For an acceleration with no label. With no data set 164 either, programs write both g and m/s²."""
    for length, unit in _UNIT_BY_LENGTHS_PER_M.items():
        if lengths_per_m and math.isclose(length, lengths_per_m[0], rel_tol=1e-3):
            return unit
    return "g or m/s2"


def _text(function: _Set, key: str) -> str:
    text = str(function.get(key) or "").strip()
    return "" if text.upper() == "NONE" else text


def _name(function: _Set) -> str:
    return _text(function, "rsp_ent_name") or _text(function, "id1")


def _signal(function: _Set, shared_name: bool, acceleration_unit: str) -> Signal:
    name, frames = _name(function), function["num_pts"]
    if shared_name or not name:
        direction = dict(enumerate(_DIRECTIONS)).get(abs(function["rsp_dir"]), "")
        name = f"{name or 'node'} {function['rsp_node']}{direction}"
    if len(function["data"]) < frames:
        raise InputError(f"truncated: {name} has {len(function['data'])} of {frames} values. Copy it again.")
    unit = _text(function, "ordinate_axis_units_lab")
    if not unit and function["ordinate_spec_data_type"] == _ACCELERATION:
        unit = acceleration_unit
    return vector(Column(name, unit), function["data"][:frames], _rate_hz(function))


def _rate_hz(function: _Set) -> float | None:
    times = Column("abscissa", _text(function, "abscissa_axis_units_lab") or "s")
    if function["abscissa_spacing"]:
        quantity, size_s = measure(times.unit)
        step = function["abscissa_inc"]
        return rate_of(step * size_s) if step > 0 and quantity == "time" else None
    rate_hz, doubt = rate_from_times(vector(times, function["x"][: function["num_pts"]]))
    if doubt:
        raise InputError(f"{doubt}. Export it with even spacing.")
    return rate_hz
