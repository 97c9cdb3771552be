from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import butter, lfilter

from edge.capture import wire
from edge.column import Column
from edge.features.speed import SpeedTracker
from edge.machine import Channel, Machine, Tachometer
from edge.recordings.manifest import read_manifest
from training.simulator.rig import Rig

RATE = 24_000
WIRING = wire(Machine((Channel("a", 0),), tachometer=Tachometer(1)), [Column("a"), Column("t")], RATE)


def times(seconds):
    return np.arange(round(seconds * RATE)) / RATE


def noise(seconds, seed=0):
    return np.random.default_rng(seed).standard_normal(round(seconds * RATE))


def pulses(at_s, seconds, width_s):
    """Pulses whose edges take four frames."""
    corners = np.sort(at_s)[:, None] + np.array([-2, 2, width_s * RATE - 2, width_s * RATE + 2]) / RATE
    return np.interp(times(seconds), corners.ravel(), np.tile([0, 1, 1, 0], len(at_s)))


def steady(pulse_hz, seconds, duty=0.3):
    return pulses(np.arange(-0.63, pulse_hz * seconds + 1) / pulse_hz, seconds, duty / pulse_hz)


def captures(signal):
    frames = np.column_stack((signal, signal)).astype(np.float32)
    return [WIRING.capture(frames[first : first + RATE], first) for first in range(0, len(signal), RATE)]


def track(signal, pulses_per_rev):
    tracker = SpeedTracker(pulses_per_rev)
    return [tracker.update(capture) for capture in captures(signal)]


def states(signal, pulses_per_rev):
    tracker = SpeedTracker(pulses_per_rev)
    return "".join("S" if tracker.update(c) else "w" if tracker.waiting else "-" for c in captures(signal))


def angle_error(rotations, true_turns):
    """How far the tracked angle strays from the true one, a constant aside."""
    turns = np.concatenate([np.interp(np.arange(RATE), r.frames, r.turns) for r in rotations])
    return np.ptp(turns - true_turns[-len(turns) :])


@pytest.mark.parametrize("duty", [0.03, 0.5, 0.95])
@pytest.mark.parametrize(("height", "offset"), [(5, 0), (-24, 24), (0.001, -0.3)])
@pytest.mark.parametrize("coupling_hz", [0, 5, 300])
def test_any_level_polarity_duty_and_coupling(duty, height, offset, coupling_hz):
    signal = steady(4 * 23.71, 4, duty)
    if coupling_hz:
        signal = lfilter(*butter(1, coupling_hz, "high", fs=RATE), signal)
    rotations = track(offset + height * (signal + 0.01 * noise(4))[RATE:], 4)
    assert [r.speed_hz for r in rotations] == pytest.approx([23.71] * 3, rel=2e-4)
    assert [r.continuous for r in rotations] == [False, True, True]
    assert max(r.change for r in rotations) < 0.002
    assert all(r.measured and r.frames[0] <= 0 and r.frames[-1] >= RATE for r in rotations)


def test_edges_are_timed_between_frames():
    frames_per_turn = RATE / 31.37
    assert angle_error(track(steady(31.37, 3), 1), 31.37 * times(3)) * frames_per_turn < 0.01


@pytest.mark.parametrize("pulse_hz", [25, 30, 50, 60, 100, 120, 150, 300])
def test_real_pulses_at_mains_frequency_count(pulse_hz):
    assert track(steady(pulse_hz, 1, 0.5), 1)[0].speed_hz == pytest.approx(pulse_hz, rel=1e-4)


@pytest.mark.parametrize("pulse_hz", [37, 300, 1830])
def test_the_sine_of_a_magnetic_pickup_counts(pulse_hz):
    signal = np.sin(2 * np.pi * pulse_hz * times(2)) + 0.005 * noise(2)
    assert track(signal, 10)[1].speed_hz == pytest.approx(pulse_hz / 10, rel=1e-3)


@pytest.mark.parametrize("pulses_per_rev", [1, 2, 10])
@pytest.mark.parametrize("seed", range(5))
def test_missing_and_double_pulses_are_repaired(pulses_per_rev, seed):
    chance, period = np.random.default_rng(seed), 1 / (27.3 * pulses_per_rev)
    true = np.arange(0.4, 5 / period) * period
    extra = true[chance.random(len(true)) < 0.05]
    extra += chance.uniform(0.12, 0.88, len(extra)) * period
    at_s = np.append(true[chance.random(len(true)) > 0.05], extra)
    rotations = track(pulses(at_s, 5, 0.06 * period), pulses_per_rev)
    assert [r.speed_hz for r in rotations] == pytest.approx([27.3] * 5, rel=0.003)
    assert max(r.change for r in rotations) < 0.02
    assert angle_error(rotations, 27.3 * times(5)) < 0.1 / pulses_per_rev
    assert sum(r.continuous for r in rotations) >= 2


@pytest.mark.parametrize("pulses_per_rev", [1, 2, 4])
@pytest.mark.parametrize("delay", [0.05, 0.2])
def test_a_bounce_on_every_pulse_does_not_double_the_speed(pulses_per_rev, delay):
    period = 1 / (21 * pulses_per_rev)
    true = np.arange(0.4, 2 / period) * period
    for rotation in track(pulses(np.append(true, true + delay * period), 2, 0.025 * period), pulses_per_rev):
        assert rotation.speed_hz == pytest.approx(21, rel=1e-3)


def test_a_mark_that_is_always_missing():
    numbers = np.arange(600)
    rotations = track(pulses((numbers[numbers % 8 != 3] + 0.5) / 176, 3, 0.001), 8)
    assert angle_error(rotations, 22 * times(3)) < 1e-3


def test_spikes_taller_than_the_pulses():
    signal = steady(170, 3)
    signal[[5000, 31_000, 60_100]] = 9, -7, 20
    assert [r.speed_hz for r in track(signal, 10)] == pytest.approx([17] * 3, rel=1e-3)


@pytest.mark.parametrize("marks", [(0, 0.38), (0, 0.3), (0, 0.2, 0.5, 0.78), (*np.arange(9) / 9.6,)])
@pytest.mark.parametrize("speed_hz", [2.9, 19.3])
def test_uneven_marks_are_no_speed_change(marks, speed_hz):
    at_s = (np.arange(-1, 6 * speed_hz + 1)[:, None] + marks).ravel() / speed_hz
    rotations = track(pulses(at_s + 0.01, 6, 0.001), len(marks))[1:]
    assert max(r.change for r in rotations) < 1e-3
    assert angle_error(rotations, speed_hz * times(6)) < 1e-3


@pytest.mark.parametrize("pulses_per_rev", [1, 8, 60])
@pytest.mark.parametrize("ramp_hz_per_s", [-3, 0.5, 8])
def test_ramps(pulses_per_rev, ramp_hz_per_s):
    turns = 20 * times(4) + ramp_hz_per_s / 2 * times(4) ** 2
    at_s = np.interp(np.arange(0.5, turns[-1] * pulses_per_rev) / pulses_per_rev, turns, times(4))
    rotations = track(pulses(at_s, 4, 4.01 / RATE)[: 3 * RATE], pulses_per_rev)
    for second, rotation in enumerate(rotations):
        assert rotation.speed_hz == pytest.approx(20 + ramp_hz_per_s * (second + 0.5), rel=3e-3)
        assert rotation.change == pytest.approx(abs(ramp_hz_per_s) / rotation.speed_hz, rel=0.15)
    assert angle_error(rotations, turns[: 3 * RATE]) < 0.03


@pytest.mark.parametrize(("speed_hz", "pulses_per_rev"), [(0.27, 1), (0.83, 1), (0.21, 4), (0.3, 60)])
@pytest.mark.parametrize("coupling_hz", [0, 2])
def test_slow_shafts_are_followed_across_captures(speed_hz, pulses_per_rev, coupling_hz):
    signal = steady(speed_hz * pulses_per_rev, 30, 0.1)
    if coupling_hz:
        signal = lfilter(*butter(1, coupling_hz, "high", fs=RATE), signal)
    signal += 0.005 * noise(30)
    seen = states(signal, pulses_per_rev)
    assert set(seen.lstrip("w")) == {"S"}
    assert seen.count("w") <= 5 / (speed_hz * pulses_per_rev) + 1
    rotations = track(signal, pulses_per_rev)[seen.count("w") :]
    assert [r.speed_hz for r in rotations] == pytest.approx([speed_hz] * len(rotations), rel=1e-3)
    assert all(r.continuous for r in rotations[1:])
    assert angle_error(rotations, speed_hz * times(30)) < 1e-3


@pytest.mark.parametrize("seed", range(12))
def test_slow_pulses_of_any_shape_lock_wherever_listening_starts(seed):
    chance = np.random.default_rng(seed)
    speed_hz, duty, coupling_hz = (
        chance.uniform(0.4, 2.5),
        chance.choice([0.01, 0.5, 0.9]),
        (0.3, 20)[seed % 2],
    )
    signal = chance.choice([1, -1]) * lfilter(
        *butter(1, coupling_hz, "high", fs=RATE), steady(speed_hz, 20, duty)
    )
    seen = states((signal + 0.005 * noise(20))[chance.integers(3 * RATE) :][: 17 * RATE], 1)
    assert set(seen.lstrip("w")) == {"S"}
    assert seen.count("w") <= 6 / speed_hz + 1


def test_a_slow_shaft_is_first_overdue_and_then_lost():
    seen = states(np.append(steady(0.5, 12), np.zeros(14 * RATE)) + 0.005 * noise(26), 1)
    assert seen[11:].lstrip("S").lstrip("w") == "-" * seen.count("-")
    assert "S" not in seen[14:]
    assert seen[14] + seen[-5:] == "w-----"


def hum(mains_hz, amplitudes, seed=0, seconds=3):
    phases = np.random.default_rng(seed).uniform(0, 7, len(amplitudes))
    angle = 2 * np.pi * mains_hz * times(seconds)
    return sum(a * np.sin(n * angle + p) for n, (a, p) in enumerate(zip(amplitudes, phases, strict=True), 1))


OPEN_INPUTS = {
    "flat": lambda seed: np.full(3 * RATE, seed),
    "nan": lambda seed: np.where(times(3) % 1 == 0.5, (np.nan, np.inf)[seed % 2], steady(100, 3)),
    "white": lambda seed: 10.0**-seed * noise(3, seed),
    "last bit": lambda seed: np.rint((0.12 + 0.03 * seed) * noise(3, seed)) / 32768,
    "brown": lambda seed: 0.001 * np.cumsum(noise(3, seed)),
    "rumble": lambda seed: lfilter(*butter(2, 5 * 2**seed, fs=RATE), noise(3, seed)),
    "crackle": lambda seed: 1.0 * (noise(3, seed) > 3 + seed / 10),
    "hum": lambda seed: hum(49.7 + seed / 10, [0.5]) + 0.01 * seed * noise(3, seed),
    "buzz": lambda seed: hum(60, [0.2, 0.05, 0.2, 0.02, 0.15, 0, 0.1], seed) + 0.002 * noise(3, seed),
    "ripple": lambda seed: np.abs(hum(50, [0.3], seed)) + 0.002 * noise(3, seed),
    "clipped hum": lambda seed: np.clip(hum(50, [1 + seed]), -1, 1),
    "faint whine": lambda seed: hum(1000 + 77 * seed, [2e-4]),
}


@pytest.mark.parametrize("kind", OPEN_INPUTS)
def test_an_open_input_never_gives_a_speed(kind):
    for seed in range(7):
        signal = OPEN_INPUTS[kind](seed)
        assert not any(track(signal, 1) + track(signal, 8)), seed


@pytest.mark.parametrize("kind", OPEN_INPUTS)
def test_a_cut_cable_is_lost_and_found_again(kind):
    for seed in range(3):
        running = steady(213, 3)
        seen = states(np.concatenate((running[: 2 * RATE], OPEN_INPUTS[kind](seed), running)), 8)
        assert seen[:2] + seen[-2:] == "SSSS", seed
        assert "S" not in seen[2:5], seed
        if kind not in ("brown", "rumble", "crackle", "last bit"):
            assert seen[2:5] == "---", seed


@pytest.mark.parametrize("pops_per_s", [1, 2, 8])
def test_minutes_of_stray_pops_give_no_speed(pops_per_s):
    chance, tracker = np.random.default_rng(0), SpeedTracker(1)
    for second in range(300):
        frames = np.zeros((RATE, 2), np.float32)
        frames[chance.integers(0, RATE, chance.poisson(pops_per_s))] = 1
        assert tracker.update(WIRING.capture(frames, second * RATE)) is None


def test_waiting_ends_where_no_pulse_ever_comes():
    assert states(0.01 * noise(12), 1) == "w" * 9 + "---"
    assert states(0.01 * noise(2), 60) == "--"


def test_a_capture_that_loses_its_pulses_midway_has_no_speed():
    assert states(steady(200, 3) * (times(3) < 1.7), 8) == "S--"


def test_a_long_dropout_breaks_continuity():
    signal = steady(400, 5) * ((times(5) < 1.5) | (times(5) > 1.53))
    rotations = track(signal, 20)
    assert [r.continuous for r in rotations] == [False, False, False, True, True]
    assert rotations[1].speed_hz == pytest.approx(20, rel=1e-3)


def test_it_starts_afresh_where_captures_do_not_follow_on():
    all_captures, tracker = captures(steady(93.1, 6)), SpeedTracker(4)
    rotations = [tracker.update(all_captures[n]) for n in (0, 1, 3, 4, 4, 0, 1)]
    assert [r.continuous for r in rotations] == [False, True, False, True, False, False, True]
    assert [r.speed_hz for r in rotations] == pytest.approx([93.1 / 4] * 7, rel=1e-4)
    tracker.reset()
    assert not tracker.update(all_captures[2]).continuous


@pytest.mark.parametrize("pulses_per_rev", [1, 8, 60])
def test_a_stop_and_a_start_of_the_rig(pulses_per_rev):
    rig, tracker = Rig(pulses_per_rev=pulses_per_rev, ramp_hz_per_s=7), SpeedTracker(pulses_per_rev)
    for target_hz in (30, 0, 25):
        rig.speed_hz = target_hz
        for _ in range(7):
            start_hz, rotation = rig.shaft_speed_hz, tracker.update(rig.capture())
            if rotation and rotation.change < 0.05:
                assert [start_hz, rig.shaft_speed_hz] == pytest.approx([rotation.speed_hz] * 2, rel=0.05)
        assert (rotation.speed_hz if rotation else 0) == pytest.approx(target_hz, rel=0.005)


@pytest.mark.parametrize("folder", ["phm-spur", "phm-helical"])
def test_every_phm_recording(data, folder):
    tracker = SpeedTracker(10)
    for entry in read_manifest(data / folder / "manifest.csv"):
        recording = list(entry.open().captures())
        rotations = [tracker.update(capture) for capture in recording]
        assert [r.continuous for r in rotations] == [False, True, True, False], entry.file
        for capture, rotation in zip(recording, rotations, strict=True):
            rises = np.flatnonzero(np.diff(np.sign(capture.tachometer - 0.5001)) > 0)
            counted_hz = capture.rate_hz / np.diff(rises).mean() / 10
            assert rotation.speed_hz == pytest.approx(counted_hz, rel=1e-4), entry.file
            assert rotation.change < 0.02, entry.file
        for before, after in pairwise(rotations[:3]):
            assert np.interp(0, after.frames, after.turns) == pytest.approx(before.turns[-1], abs=0.002)
