import math

import numpy as np
import pytest

from edge.capture import wire
from edge.column import Column, measure
from edge.errors import InputError
from edge.machine import Channel, Machine, Tachometer
from edge.recordings.audio import write_audio
from edge.recordings.recording import open_recording


def one(column, **keys):
    return wire(Machine((Channel("a", 0, **keys),)), [column], 1000)


@pytest.mark.parametrize(
    ("units", "per_g"),
    [
        ("g|G|g's|[g]", 1),
        ("mg", 1000),
        ("µg|μg|ug", 1e6),
        ("m/s2|m/s²|m/s^2|M/S**2|m s-2|m·s⁻²|m/s/s|m/sec^2|ms2", 9.80665),
        ("mm/s²", 9806.65),
        ("Gal|cm/s2", 980.665),
        ("in/s^2", 386.0886),
        ("ft/s2", 32.17405),
    ],
)
def test_accelerations_become_g(units, per_g):
    for unit in units.split("|"):
        assert one(Column("x", unit)).g_per_unit[0] == pytest.approx(1 / per_g, rel=1e-6), unit


def test_like_spellings_are_told_apart():
    quantities = [measure(unit)[0] for unit in ("ms", "m/s", "ms2", "mV", "g²/Hz", "furlongs", "")]
    assert quantities == ["time", "other", "acceleration", "voltage", "other", None, None]


@pytest.mark.parametrize(
    ("column", "g_per_unit", "cause"),
    [
        (Column("x", "V"), None, "10 for a sensor"),
        (Column("x", "mV"), 10, "0.01 for a sensor"),
        (Column("x", "m/s2"), 1, "says 0.102"),
        (Column("x", "g"), 50, "says 1"),
        (Column("x", g_per_unit=20), 10, "says 20"),
        (Column("x", "mm/s"), 1, "no acceleration"),
        (Column("x", "furlongs"), None, "not known"),
    ],
)
def test_a_scale_is_right_or_refused(column, g_per_unit, cause):
    with pytest.raises(InputError, match=cause):
        one(column, g_per_unit=g_per_unit)


def test_the_range_is_the_lesser_of_the_sensor_and_the_adc():
    column = Column("x", "V", full_scale=1, unit_per_value=5)
    assert [one(column, g_per_unit=10, range_g=each).range_g[0] for each in (None, 20, 80)] == [50, 20, 50]
    assert one(Column("x")).range_g == (math.inf,)


@pytest.mark.parametrize(
    ("sources", "cause"),
    [((3,), "past the last column, 2"), (("z",), "matches 0"), (("x*",), "matches 2"), ((0, "x[0]"), "two")],
)
def test_a_source_means_one_signal(sources, cause):
    with pytest.raises(InputError, match=cause):
        wire(Machine(tuple(map(Channel, "ab", sources))), [Column("x[0]"), Column("x[1]"), Column("y")], 1)


@pytest.mark.parametrize(("dtype", "full"), [("i2", 2**15), ("i4", 2**31), ("f4", 1), ("f8", 1)])
def test_a_capture_is_a_copy_in_g(dtype, full):
    machine = Machine((Channel("a", "y", 8.0),), tachometer=Tachometer("x"))
    wiring = wire(machine, [Column("x"), Column("y", full_scale=1)], 4)
    frames = (np.array([[0.5, -1], [0, 0.25]]) * full).astype(dtype)
    capture = wiring.capture(frames, 7)
    frames[:] = 0
    assert (capture.samples_g.tolist(), capture.tachometer.tolist()) == ([[-8, 2]], [0.5, 0])
    assert (capture.first_index, capture.duration_s) == (7, 0.5)
    again = wire(wiring.explicit_machine(), [Column(""), Column("")], 4)
    assert (again.columns, again.g_per_unit, again.range_g, again.tachometer_column) == ((1,), (8,), (8,), 0)


@pytest.mark.parametrize(
    ("frames", "starts"), [(30, [0]), (200, [0, 100]), (249, [0, 100]), (250, [0, 100, 150])]
)
def test_a_last_capture_overlaps_where_half_of_one_would_be_lost(tmp_path, frames, starts):
    ramp = np.arange(frames, dtype="f4")
    write_audio(tmp_path / "a.wav", ramp[:, None], 100, subtype="FLOAT")
    captures = list(open_recording(tmp_path / "a.wav", None).captures())
    assert [capture.first_index for capture in captures] == starts
    for capture in captures:
        assert (capture.samples_g[0] == ramp[capture.first_index :][:100]).all()
