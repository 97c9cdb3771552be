import numpy as np
import pytest
from definitions import welch_power

from edge.errors import InputError
from edge.features.spectra import mean_power_spectrum

NOISE = np.random.default_rng(1).normal(size=(2, 3, 20_000))


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4", "i2", "u2", "i8"])
def test_equals_welch_along_the_last_axis(dtype):
    x = (NOISE * 100 + 1000).astype(dtype)
    for layout in (x, x[:, ::2, ::-3], np.asfortranarray(x), x[0, 0], x[0, 0].tolist()):
        power = mean_power_spectrum(layout)
        assert power.dtype == np.float32
        np.testing.assert_allclose(power, welch_power(layout, 1024), rtol=2e-5)


def test_bins_sum_to_the_variance_and_a_tone_lands_in_its_bin():
    power = mean_power_spectrum(3 * np.sin(2 * np.pi * 100 / 1024 * np.arange(9000)))
    assert power.argmax() == 100
    assert power.sum() == pytest.approx(4.5, rel=1e-5)


@pytest.mark.parametrize(("dtype", "offset"), [("f4", 1e4), ("f8", 1e10)])
def test_a_dc_offset_costs_no_digits(dtype, offset):
    x = (NOISE[0, 0] + offset).astype(dtype)
    np.testing.assert_allclose(mean_power_spectrum(x), welch_power(x, 1024), rtol=1e-4)


def test_a_floor_100_db_under_a_tone_is_kept():
    x = (np.sin(0.3 * np.arange(20_000)) + 1e-4 * NOISE[0, 0]).astype("f4")
    np.testing.assert_allclose(mean_power_spectrum(x), welch_power(x, 1024), rtol=0.01)


def test_a_long_signal_loses_no_digits():
    period = NOISE[0, 0, :32].astype("f4")
    expected = mean_power_spectrum(np.tile(period, 3), 64)
    np.testing.assert_allclose(mean_power_spectrum(np.tile(period, 200_000), 64), expected, rtol=1e-4)


def test_flat_and_absent_signals():
    assert not mean_power_spectrum(np.full(4096, 2.2, "f4")).any()
    assert mean_power_spectrum(np.empty((0, 2048), "f4")).shape == (0, 513)


@pytest.mark.parametrize("segment", [0, -64, 32, 1000, 32768])
def test_a_bad_segment_is_refused(segment):
    with pytest.raises(InputError, match="segment"):
        mean_power_spectrum(NOISE, segment)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30, 1e300])
def test_samples_with_no_finite_spectrum_are_refused(bad):
    x = NOISE.copy()
    x[1, 1, 5000] = bad
    with pytest.raises(InputError, match="NaN, infinity"):
        mean_power_spectrum(x)
