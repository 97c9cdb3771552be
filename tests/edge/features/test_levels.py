import numpy as np
import pytest
from made_signals import captures_of, noise, wiring_of

from edge.features.levels import overall_levels
from edge.machine import plain_machine

G = 9.80665


def levels_of(rate_hz, *rows):
    return overall_levels(captures_of(wiring_of(plain_machine(len(rows)), rate_hz), rows)[0])


def sine(hz, rate_hz):
    return np.sin(2 * np.pi * hz * np.arange(rate_hz) / rate_hz + 1)


@pytest.mark.parametrize("rate_hz", [3000, 20_480, 66_670, 97_656])
@pytest.mark.parametrize("hz", [29.7, 159.15, 940.0])
def test_a_sine_reads_its_rms(rate_hz, hz):
    levels = levels_of(rate_hz, 0.5 * sine(hz, rate_hz) + 2.2)
    assert levels.acceleration_m_s2[0] == pytest.approx(0.5 * G / 2**0.5, rel=0.01)
    assert levels.velocity_mm_s[0] == pytest.approx(500 * G / 2**0.5 / (2 * np.pi * hz), rel=0.015)


def test_what_lies_outside_the_bands_does_not_count():
    levels = levels_of(48_000, sine(3000.4, 48_000), sine(1500.4, 48_000), 0.1 * sine(0.35, 48_000))
    assert levels.acceleration_m_s2 == pytest.approx([0, G / 2**0.5, 0], abs=0.15)
    assert levels.velocity_mm_s.max() < 0.03


def test_noise_reads_its_share():
    levels = levels_of(48_000, noise(0, rate_hz=48_000))
    assert levels.acceleration_m_s2[0] == pytest.approx(G * (1990 / 24_000) ** 0.5, rel=0.04)


def test_a_channel_with_nan_reads_zero_and_spares_the_others():
    levels = levels_of(8000, np.where(np.arange(8000) == 5, np.nan, 1.0), sine(100, 8000))
    assert levels.acceleration_m_s2 == pytest.approx([0, G / 2**0.5], rel=0.01)
