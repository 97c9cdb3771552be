import numpy as np
import pytest
from scipy import signal

from edge.features.front_ends import Spectrum, SpectrumShape, ThreeViews, TimeEntropy
from edge.features.time_entropy import time_entropy_features

NOISE = np.random.default_rng(0).standard_normal((2, 40_000), np.float32)


def test_time_entropy_puts_the_channels_side_by_side():
    rows = TimeEntropy().inputs(NOISE)
    assert rows.shape == (39, 16)
    np.testing.assert_allclose(rows[3, 8:], time_entropy_features(NOISE[1:, 3072:4096])[0], rtol=1e-6)


def test_spectrum_is_the_first_2000_magnitudes_of_each_window():
    rows = Spectrum(8192).inputs(NOISE)
    _, power = signal.periodogram(NOISE[:, 8192:16384], window="hann")
    assert rows.shape == (4, 2000)
    np.testing.assert_allclose(rows[1], 10 * np.log10(power.sum(axis=0)[:2000] / 8192), atol=0.01)


def test_spectrum_shape_is_welch_in_decibels_less_its_mean():
    levels = 10 * np.log10(signal.welch(NOISE, nperseg=1024)[1][:, 1:])
    expected = levels - levels.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(SpectrumShape(1024).inputs(NOISE)[0], expected.ravel(), atol=0.001)


@pytest.mark.parametrize("front_end", [SpectrumShape(256, 112), ThreeViews(128), ThreeViews(1024)])
def test_gain_and_offset_drop_out(front_end):
    changed = NOISE * np.float32([[0.8], [1.2]]) + np.float32([[5], [-2]])
    np.testing.assert_allclose(front_end.inputs(changed), front_end.inputs(NOISE), atol=0.002)


@pytest.mark.parametrize("front_end", [TimeEntropy(), Spectrum(4096), SpectrumShape(256), ThreeViews(512)])
def test_the_shortest_silence_gives_one_finite_row(front_end):
    rows = front_end.inputs(np.zeros((1, front_end.least_frames), np.float32))
    assert len(rows) == 1
    assert rows.dtype == np.float32
    assert np.isfinite(rows).all()


def test_each_view_sees_its_own_kind_of_change():
    front_end, noise = ThreeViews(1024), NOISE[0]

    def change(samples):
        rows = [front_end.inputs(np.float32([each]))[0] for each in (samples, noise)]
        return [np.abs(view).max() for view in np.split(rows[0] - rows[1], np.cumsum(front_end.widths)[:-1])]

    ripple, floor, pulses = change(signal.lfilter([1, 0.5], 1, noise))
    assert ripple < 0.3 < 3 < floor
    assert pulses < 0.3
    ripple, _, _ = change(noise + 3 * signal.lfilter(*signal.iirpeak(0.4, 60), noise))
    assert ripple > 4
    ripple, _, pulses = change(noise + 40 * (np.arange(len(noise)) % 2000 == 0))
    assert pulses > 1.5
