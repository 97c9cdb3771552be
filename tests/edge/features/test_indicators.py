import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_signals import captures_of, machine, noise, wiring_of

from edge.capture import Capture
from edge.diagnosis.baseline.measures import measures, parts
from edge.features.indicators import Indicators
from edge.features.rotation import Rotation, nominal_rotation
from edge.machine import Channel, Gear, Mesh

GEARED = machine(
    channels=(Channel("a", 0), Channel("b", 1)), meshes=(Mesh(Gear("main", 17), Gear("slow", 51)),)
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(
    rate_hz=st.sampled_from([100, 500, 1000, 8000, 44_100, 192_000]),
    seconds=st.sampled_from([0.01, 0.26, 1.0]),
    speed_hz=st.sampled_from([0.01, 0.3, 16.5, 70.0, 900.0, 1e6]),
    scale=st.sampled_from([0.0, 1e-12, 1.0, 1e6]),
    measured=st.booleans(),
)
def test_any_rate_speed_and_level_gives_finite_values(rate_hz, seconds, speed_hz, scale, measured):
    wiring = wiring_of(GEARED, rate_hz)
    samples = scale * noise(0, seconds, rate_hz)
    capture = Capture(wiring, 0, np.array([samples, np.full_like(samples, np.nan)], np.float32))
    nominal = nominal_rotation(capture, speed_hz)
    rotation = Rotation(speed_hz, 0.0, nominal.frames, nominal.turns, measured)
    readings = Indicators(wiring).update(capture, rotation, [True, True])
    assert readings.usable == (True, False)
    for measure in measures(readings):
        assert measure.row == 0
        assert measure.part in parts(GEARED)
        assert np.isfinite(measure.values_db).all()
        assert measure.explain(0, measure.values_db - 1).words


def test_a_channel_that_was_bad_in_one_capture_is_left_out_of_the_shafts_reading():
    wiring = wiring_of(GEARED)
    indicators = Indicators(wiring)
    for number, capture in enumerate(captures_of(wiring, [noise(0, 3), noise(1, 3)])):
        readings = indicators.update(capture, nominal_rotation(capture, 6), [True, number > 0])
    assert [(shaft.usable, shaft.captures) for shaft in readings.shafts] == [((True, False), 3)]
