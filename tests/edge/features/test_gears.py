import numpy as np
import pytest
from made_signals import captures_of, exact_rotation, noise, wiring_of
from scipy.interpolate import CubicSpline
from scipy.stats import moment

from edge.features.indicators import Indicators
from edge.features.rotation import nominal_rotation
from edge.features.speed import SpeedTracker
from edge.machine import Channel, Gear, Machine, Mesh
from training.simulator.rig import Rig

RATE_HZ, TEETH = 25_600, 23
WIRING = wiring_of(
    Machine((Channel("a", 0),), speed_shaft="fast", meshes=(Mesh(Gear("fast", TEETH), Gear("slow", 97)),)),
    RATE_HZ,
)


def wandering_turns(seconds, speed_hz=25.0):
    time_s = np.arange(seconds * RATE_HZ + 1) / RATE_HZ
    return speed_hz * (time_s + 0.02 * np.sin(2 * time_s) / 2)


def readings_of(samples, turns, wanted_turns=1000, name="fast"):
    indicators = Indicators(WIRING, wanted_turns)
    shafts = [
        shaft
        for capture in captures_of(WIRING, samples)
        for shaft in indicators.update(capture, exact_rotation(capture, turns), [True]).shafts
    ]
    return [shaft for shaft in shafts + indicators.finish() if shaft.name == name]


def tones(turns, amplitudes):
    return sum(amplitude * np.cos(2 * np.pi * order * turns) for order, amplitude in amplitudes.items())


def test_each_indicator_is_its_definition_while_the_speed_wanders():
    mesh = {TEETH: 1.0, 2 * TEETH: 0.4}
    first_sidebands = {TEETH - 1: 0.2, TEETH + 1: 0.1}
    rest = dict.fromkeys((26, 27, 28, 29, 30, 31, 32), 0.05)
    turns = wandering_turns(6)
    samples = (
        tones(turns, mesh | first_sidebands | rest | {11.37: 0.1}) + 0.05 * noise(0, 7, RATE_HZ)[: len(turns)]
    )
    (shaft,) = readings_of(samples[:-1], turns)
    gears, turn = shaft.gears, np.arange(10_000) / 10_000
    difference, residual = tones(turn, rest), tones(turn, first_sidebands | rest)
    assert gears.fm0[0] == pytest.approx(np.ptp(tones(turn, mesh) + residual) / 1.4, rel=0.02)
    assert gears.fm4[0] == pytest.approx(moment(difference, 4) / moment(difference, 2) ** 2, rel=0.02)
    assert gears.m6a[0] == pytest.approx(moment(difference, 6) / moment(difference, 2) ** 3, rel=0.03)
    assert gears.na4_star(np.array([0.01]))[0] == pytest.approx(moment(residual, 4) / 0.01**2, rel=0.02)
    assert gears.sideband_ratio[0] == pytest.approx(0.2 + 0.1 + 4 * 0.05, rel=0.02)


def test_noise_gives_three_and_fifteen():
    shafts = readings_of(noise(1, 30, RATE_HZ), wandering_turns(30), 16)
    assert len(shafts) == 30
    assert np.mean([shaft.gears.fm4 for shaft in shafts]) == pytest.approx(3, rel=0.05)
    assert np.mean([shaft.gears.m6a for shaft in shafts]) == pytest.approx(15, rel=0.15)


def test_a_slow_shaft_is_averaged_over_as_many_captures_as_it_needs():
    turns = wandering_turns(14, speed_hz=5.0)
    slow = turns * TEETH / 97
    samples = tones(slow, {97: 1.0}) + np.exp(-(((slow % 1 - 0.25) * 200) ** 2))
    (shaft,) = readings_of(samples[:-1], turns, 16, "slow")
    difference = shaft.gears.difference_g[0]
    assert shaft.captures == 14
    assert difference.argmax() / len(difference) == pytest.approx(0.25, abs=0.002)
    assert difference.max() == pytest.approx(1, rel=0.06)
    assert shaft.gears.impact(0).repeats


def test_one_knock_is_not_an_impact_that_repeats():
    samples = noise(2, 2, RATE_HZ)
    samples[20_000:20_010] += 300
    (shaft,) = readings_of(samples, wandering_turns(2))
    assert shaft.gears.fm4[0] > 20
    assert not shaft.gears.impact(0).repeats


def test_a_gap_starts_the_average_again_and_a_nominal_speed_gives_none():
    turns = wandering_turns(7, speed_hz=5.0)
    captures = captures_of(WIRING, noise(3, 7, RATE_HZ))
    indicators = Indicators(WIRING)
    assert not any(
        indicators.update(c, exact_rotation(c, turns), [True]).shafts for c in captures[:3] + captures[4:]
    )
    (shaft,) = Indicators(WIRING).update(captures[0], nominal_rotation(captures[0], 25), [True]).shafts
    assert shaft.gears is None


def test_on_the_simulator_the_indicators_match_a_plain_average():
    """The reference finds its own tachometer edges, and resamples with SciPy's splines."""
    rig = Rig(rate_hz=51_200, state="crack", wander=0.02, accelerometers=1)
    captures = [rig.capture() for _ in range(4)]
    indicators, tracker = Indicators(rig.wiring, 1000), SpeedTracker(rig.machine.tachometer.pulses_per_rev)
    for capture in captures:
        indicators.update(capture, tracker.update(capture), [True])
    gears = next(shaft.gears for shaft in indicators.finish() if shaft.name == "input")

    pulses = np.concatenate([capture.tachometer for capture in captures]).astype(float)
    pulses -= (pulses.max() + pulses.min()) / 2
    before = np.flatnonzero((pulses[:-1] < 0) & (pulses[1:] >= 0))
    edges = before + pulses[before] / (pulses[before] - pulses[before + 1])
    per_turn = rig.machine.tachometer.pulses_per_rev
    angles = np.arange((len(edges) - 1) // per_turn * 4096) / 4096
    frames = CubicSpline(np.arange(len(edges)) / per_turn, edges)(angles)
    samples = np.concatenate([capture.samples_g[0] for capture in captures])
    average = CubicSpline(np.arange(len(samples)), samples)(frames).reshape(-1, 4096).mean(axis=0)
    orders = np.fft.rfft(average - average.mean())[: 5 * 19 + 7] / 2048
    order = np.arange(len(orders))
    whole, residual, difference = (
        np.fft.irfft(orders * kept, 4096) * 2048
        for kept in (1, order % 19 != 0, ~(np.isin(order % 19, (18, 0, 1)) & (order > 1)))
    )
    assert gears.fm0[0] == pytest.approx(np.ptp(whole) / np.abs(orders[19::19]).sum(), rel=0.03)
    assert gears.fm4[0] == pytest.approx(moment(difference, 4) / moment(difference, 2) ** 2, rel=0.03)
    assert gears.m6a[0] == pytest.approx(moment(difference, 6) / moment(difference, 2) ** 3, rel=0.05)
    assert gears.na4_star(np.ones(1))[0] == pytest.approx(moment(residual, 4), rel=0.06)
    assert gears.sideband_ratio[0] == pytest.approx(
        np.abs(orders[13:26]).sum() / abs(orders[19]) - 1, rel=0.02
    )


def test_what_the_average_leaves_of_another_shaft_is_not_in_step():
    turns = wandering_turns(4)
    hiss = 0.05 * noise(0, 5, RATE_HZ)[: len(turns)]
    for order, in_step in ((30, True), (30.37, False)):
        samples = tones(turns, {TEETH: 1.0, order: 0.5}) + hiss
        (shaft,) = readings_of(samples[:-1], turns)
        assert shaft.gears.is_in_step(0) is in_step
