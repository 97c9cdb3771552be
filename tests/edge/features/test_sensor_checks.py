import math

import numpy as np
import pytest
from scipy.signal import butter, lfilter, resample_poly

from edge.capture import wire
from edge.column import Column
from edge.features.sensor_checks import Problem, check_channels
from edge.machine import plain_machine
from edge.recordings.manifest import read_manifest
from edge.recordings.recording import open_recording
from training.simulator.gearbox import STATES
from training.simulator.rig import Rig

RATE = 25_600
TIME = np.arange(RATE) / RATE
RUNNING = Rig(speed_hz=27).capture().samples_g[0]
IMPULSIVE = Rig(state="outer-race", severity=1).capture().samples_g[0]


def check(*channels, range_g=math.inf, speed_hz=None):
    wiring = wire(plain_machine(len(channels)), [Column("", full_scale=range_g)] * len(channels), RATE)
    checks = check_channels(wiring.capture(np.column_stack(channels).astype(np.float32), 0), speed_hz)
    return checks if len(checks) > 1 else checks[0]


def noise(seed=0):
    return np.random.default_rng(seed).standard_normal(RATE)


def tones(base_hz, *amplitudes):
    return sum(a * np.sin(2 * np.pi * n * base_hz * TIME + n) for n, a in enumerate(amplitudes, 1))


@pytest.mark.parametrize(("offset_g", "scale"), [(0, 1), (2.2, 0.01), (-900, 0.1)])
def test_levels_leave_out_the_offset(offset_g, scale):
    samples = (offset_g + scale * RUNNING).astype(np.float32).astype(np.float64)
    result = check(samples)
    assert result.rms_g == pytest.approx(samples.std(), rel=1e-4)
    assert result.peak_g == pytest.approx(np.abs(samples - samples.mean()).max(), rel=1e-4)
    assert result.offset_g == pytest.approx(samples.mean(), abs=1e-5)
    assert result.usable


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e30])
@pytest.mark.parametrize("where", [slice(-1, None), slice(None)])
def test_one_bad_channel_leaves_the_others(bad, where):
    broken = RUNNING.copy()
    broken[where] = bad
    first, second = check(broken, RUNNING)
    assert not first.usable
    assert math.isfinite(first.rms_g + first.peak_g + first.offset_g)
    assert (second.name, second.problems) == ("ch1", ())


@pytest.mark.parametrize("samples", [0 * TIME, 0 * TIME + 2.2, 0 * TIME + 50, 49.9 + 0.01 * noise()])
def test_a_dead_input_is_flat_and_no_overload(samples):
    result = check(samples, range_g=50)
    assert (result.problems, result.clipped, result.usable) == ((Problem.FLAT,), False, False)


@pytest.mark.parametrize("first", [0, 1, 1024, 5000, 12_799, RATE - 1024])
@pytest.mark.parametrize("scale", [1, 0.003])
def test_one_flat_window_anywhere(first, scale):
    samples = scale * RUNNING
    samples[first : first + 1023] = 0
    assert check(samples).problems == ()
    samples[first + 1023] = 0
    assert check(samples).problems == (Problem.PARTLY_FLAT,)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("samples", [RUNNING, IMPULSIVE, noise()], ids=["gears", "impacts", "noise"])
@pytest.mark.parametrize(
    ("share", "problem"), [(0.002, Problem.SLIGHTLY_CLIPPED), (0.03, Problem.CLIPPED), (0.6, Problem.CLIPPED)]
)
def test_clipping(known, samples, share, problem):
    rail = np.quantile(np.abs(samples), 1 - share)
    result = check(np.clip(samples, -rail, rail), range_g=rail if known else math.inf)
    assert result.problems == (problem,)
    assert result.clipped_share == pytest.approx(share, rel=0.3)
    assert result.usable == (problem is Problem.SLIGHTLY_CLIPPED)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sensor_that_saturates_on_one_side_before_a_noisy_adc(sign):
    samples = sign * np.minimum(10 * RUNNING, 5) + 0.002 * noise()
    assert check(samples, range_g=50).problems == (Problem.CLIPPED,)


@pytest.mark.parametrize("overload", [5, 10, 30])
def test_a_rail_that_the_adc_filter_has_rounded_needs_its_range(overload):
    samples = resample_poly(np.clip(overload * resample_poly(RUNNING, 4, 1), -2, 2), 1, 4)
    assert check(samples, range_g=2).problems == (Problem.CLIPPED,)


def test_an_overload_that_rests_on_the_rail_is_still_clipping():
    assert check(np.clip(tones(5, 30) + RUNNING, -5, 5), range_g=5).clipped


@pytest.mark.parametrize("tone_hz", [17, 400, 1000, 3200, 6400])
@pytest.mark.parametrize("step_g", [1e-6, 0.004, 0.05])
@pytest.mark.parametrize("noise_g", [0, 0.01, 0.1])
def test_the_crest_of_a_tone_is_no_rail(tone_hz, step_g, noise_g):
    assert check(np.rint((tones(tone_hz, 1) + noise_g * noise()) / step_g) * step_g).problems == ()


@pytest.mark.parametrize("steps", [0.16, 0.2, 0.3, 0.5, 1, 2, 5, 30])
@pytest.mark.parametrize("step_g", [1e-5, 0.0015, 0.015])
def test_a_quiet_sensor_at_standstill(steps, step_g):
    for seed in range(8):
        floor = steps * noise(seed) + seed / 8 * (steps > 0.2)
        assert check(2.2 + np.rint(floor) * step_g, range_g=50).problems == ()


def test_a_trace_of_hum_or_drift_at_standstill():
    assert check(0.001 * noise() + tones(50, 0.005) + 0.01 * TIME).problems == ()


@pytest.mark.parametrize("mains_hz", [49.8, 50, 50.2, 59.9, 60])
@pytest.mark.parametrize("amplitudes", [(2,), (1.5, 0.2, 0.8, 0, 0.5, 0, 0.3), (0.3, 2, 0, 0.7)])
@pytest.mark.parametrize("speed_hz", [None, 0, 27])
def test_hum(mains_hz, amplitudes, speed_hz):
    hum = tones(mains_hz, *amplitudes)
    assert check(RUNNING + hum, speed_hz=speed_hz).problems == (Problem.HUM,)
    assert check(RUNNING + 0.1 * hum, speed_hz=speed_hz).problems == ()


@pytest.mark.parametrize("speed_hz", [25, 30, 50, 60])
def test_a_shaft_at_mains_frequency_is_no_hum(speed_hz):
    rig = Rig(speed_hz=speed_hz, wander=0, gain=0.3)
    capture = rig.capture()
    assert check(capture.samples_g[0]).problems == ()
    capture.samples_g[0] += tones(speed_hz, 1.5, 1.5)
    assert check_channels(capture)[0].problems == ()
    assert check(capture.samples_g[0], speed_hz=speed_hz).problems == ()


@pytest.mark.parametrize("speed_hz", [None, 25, 50])
def test_hum_and_nothing_else_is_hum_at_any_speed(speed_hz):
    assert check(tones(50, 0.2, 0, 0.05) + 0.002 * noise(), speed_hz=speed_hz).problems == (Problem.HUM,)


@pytest.mark.parametrize("tone_hz", [49.5, 55, 300, 500, 600])
def test_a_strong_tone_beside_mains_or_on_a_high_harmonic(tone_hz):
    assert check(RUNNING + tones(tone_hz, 3)).problems == ()


@pytest.mark.parametrize(
    "drift",
    [
        3 * TIME,
        5 * np.exp(-TIME / 0.3),
        tones(1.5, 1),
        2.0 * (TIME > 0.4),
        60 * lfilter(*butter(1, 0.5, fs=RATE), noise()) * 4,
    ],
)
def test_drift(drift):
    assert check(RUNNING + drift).problems == (Problem.DRIFT,)
    assert check(RUNNING + 0.05 * drift).problems == ()


@pytest.mark.parametrize("frames", [1, 2, 5, 100, 1024, 5000])
def test_short_captures(frames):
    assert check(RUNNING[:frames]).problems == ((Problem.FLAT,) if frames == 1 else ())


@pytest.mark.parametrize("state", STATES)
def test_nothing_is_wrong_with_the_simulated_sensors(state):
    for mounting, speed_hz in enumerate((0, 1, 5, 10, 20, 25, 30, 50, 60)):
        rig = Rig(state=state, severity=1, speed_hz=speed_hz, mounting=mounting, accelerometers=4)
        assert [result.problems for result in check_channels(rig.capture())] == [()] * 4, speed_hz


@pytest.mark.parametrize("folder", ["phm-spur", "phm-helical", "ims", "mfpt", "turbine"])
def test_nothing_is_wrong_with_real_recordings(data, folder):
    for entry in read_manifest(data / folder / "manifest.csv"):
        for capture in entry.open().captures():
            assert not any(result.problems for result in check_channels(capture)), entry.file


def test_nothing_is_wrong_with_a_calibration_shaker_at_100_hz(data):
    for capture in open_recording(data / "formats" / "Example.wav", None).captures():
        assert not any(result.problems for result in check_channels(capture))
