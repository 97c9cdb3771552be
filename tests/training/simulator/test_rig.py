"""The physics, checked with SciPy against frequencies worked out here from the published geometry."""

import numpy as np
import pytest
from scipy.signal import butter, hilbert, periodogram, sosfilt
from scipy.stats import kurtosis

from edge.errors import InputError
from training.simulator.gearbox import FAULTS, STATES
from training.simulator.rig import Rig

RATE = 25_600
SHAFT_ORDERS = {"input": 1, "intermediate": 19 / 34, "output": 19 / 34 * 21 / 44}
MESH_ORDERS = (19, 19 / 34 * 21)
OUTER, INNER = 4.5 * (1 - 7.94 / 39.04), 4.5 * (1 + 7.94 / 39.04)


def vibration(seconds=4, channel=0, **settings):
    return Rig(**{"wander": 0, **settings}).capture(seconds).samples_g[channel].astype(np.float64)


def envelope(samples):
    return np.abs(hilbert(sosfilt(butter(4, (2500, 10_000), "band", fs=RATE, output="sos"), samples))) ** 2


def line(samples, order, speed_hz=30, within=0.002):
    """The strongest power near an order, as a multiple of the floor around it."""
    hz, power = periodogram(samples, RATE, "hann")
    away = np.abs(hz - order * speed_hz)
    return power[away <= max(within * order * speed_hz, hz[1])].max() / np.median(power[away < 25])


def strongest_order(samples, low, high, speed_hz=30):
    hz, power = periodogram(samples, RATE, "hann")
    band = (hz > low * speed_hz) & (hz < high * speed_hz)
    return hz[band][power[band].argmax()] / speed_hz


def rises(frames):
    pulses = frames[:, -1].astype(np.float64) - 0.25
    at = np.flatnonzero((pulses[:-1] < 0) & (pulses[1:] >= 0))
    return at + pulses[at] / (pulses[at] - pulses[at + 1])


def test_the_machine_states_this_geometry():
    machine = Rig().machine
    assert machine.simulated
    assert machine.shaft_ratios() == pytest.approx(SHAFT_ORDERS)
    orders = machine.bearings[0].defect_orders()
    assert (orders.outer, orders.inner) == pytest.approx((OUTER, INNER))
    for bearing in machine.bearings:
        for own in (bearing.defect_orders().outer, bearing.defect_orders().inner):
            for order in (own, own * SHAFT_ORDERS[bearing.shaft]):
                assert abs(order - round(order)) > 0.035 * order


@pytest.mark.parametrize("speed_hz", [17, 30])
def test_mesh_harmonics_and_their_sidebands(speed_hz):
    samples = vibration(speed_hz=speed_hz)
    for mesh, shafts in zip(
        MESH_ORDERS, (("input", "intermediate"), ("intermediate", "output")), strict=True
    ):
        assert all(line(samples, harmonic * mesh, speed_hz) > 300 for harmonic in (1, 2, 3))
        for shaft in shafts:
            assert max(line(samples, mesh + side * SHAFT_ORDERS[shaft], speed_hz) for side in (-1, 1)) > 100


@pytest.mark.parametrize(
    ("state", "order", "other"), [("outer-race", OUTER, INNER), ("inner-race", INNER, OUTER)]
)
@pytest.mark.parametrize("severity", [0.3, 1])
def test_bearing_lines(state, order, other, severity):
    damaged = envelope(vibration(state=state, severity=severity))
    assert strongest_order(damaged, 3.1, 5.9) == pytest.approx(order, rel=0.008)
    assert line(damaged, order, within=0.008) > 100
    assert line(damaged, other, within=0.008) < 15
    assert line(envelope(vibration()), order, within=0.008) < 15


def test_only_the_inner_race_passes_through_the_load_zone():
    inner, outer = (envelope(vibration(state=state, severity=1)) for state in ("inner-race", "outer-race"))
    assert min(line(inner, INNER + side, within=0.008) for side in (-1, 1)) > 100
    assert max(line(outer, OUTER + side, within=0.008) for side in (-1, 1)) < 20


def test_slip_keeps_bearing_impacts_out_of_step_with_the_shaft():
    damaged = envelope(vibration(8, state="outer-race", severity=1))
    assert 0.992 < strongest_order(damaged, 3.1, 3.9) / OUTER < 0.999
    assert line(damaged, 20 * OUTER, within=0.008) < line(damaged, OUTER, within=0.008) / 50


@pytest.mark.parametrize("shaft", SHAFT_ORDERS)
def test_a_crack_strikes_once_a_turn_of_its_shaft_while_the_speed_wanders(shaft):
    frames = Rig(state="crack", severity=1, crack_shaft=shaft, wander=0.02).read(4 * RATE)
    pulses = rises(frames)
    at = np.interp(np.arange(0, len(pulses) - 1, 1 / 128), np.arange(len(pulses)), pulses)
    energy = np.interp(at, np.arange(len(frames)), envelope(frames[:, int(shaft == "output")]))
    turns = np.arange(len(at)) / (128 * 8)
    locked = {
        name: abs(np.mean(energy * np.exp(2j * np.pi * ratio * turns))) / energy.mean()
        for name, ratio in SHAFT_ORDERS.items()
    }
    assert locked.pop(shaft) > 0.2 > 3 * max(locked.values())


def test_a_crack_keeps_its_angle_to_the_tachometer_at_any_speed():
    def angle(speed_hz):
        frames = Rig(state="crack", severity=3, speed_hz=speed_hz, wander=0, pulses_per_rev=1).read(RATE)
        start, end = rises(frames)[1:3].astype(int)
        return np.abs(frames[start:end, 0]).argmax() / (end - start)

    assert angle(10) == pytest.approx(angle(40), abs=0.5 / 19)


def test_pitting_strikes_several_teeth_in_a_row_and_a_crack_one():
    def teeth_struck(state):
        energy = envelope(vibration(speed_hz=RATE / (19 * 50), state=state, severity=1))
        per_tooth = energy[: 100 * 19 * 50].reshape(100, -1).mean(axis=0)
        per_tooth = np.roll(per_tooth, 25 - per_tooth.argmax()).reshape(19, 50).max(axis=1)
        return np.count_nonzero(per_tooth > 0.2 * per_tooth.max())

    assert teeth_struck("crack") == 1
    assert 4 <= teeth_struck("pitting") <= 6


def test_resonances_move_with_the_mounting_and_not_with_the_speed():
    def resonance_hz(**settings):
        hz, power = periodogram(vibration(8, **settings), RATE)
        band = (hz > 6900) & (hz < 7900)
        return np.average(hz[band], weights=power[band])

    assert resonance_hz(speed_hz=20) == pytest.approx(resonance_hz(speed_hz=30, seed=1), abs=12)
    assert np.ptp([resonance_hz(mounting=n) for n in range(4)]) > 40


@pytest.mark.parametrize("state", FAULTS)
def test_severity(state):
    none, mild, severe = (vibration(state=state, severity=severity) for severity in (0, 0.3, 1))
    assert np.array_equal(none, vibration())
    assert kurtosis(none) < kurtosis(mild) < 1 < 4 < kurtosis(severe)
    assert mild.std() < 1.15 * none.std()
    assert np.abs(severe).max() > 3 * np.abs(none).max()


def test_load_and_gain():
    level = vibration(1).std()
    assert vibration(1, load=0.3).std() < 0.7 * level
    assert vibration(1, gain=2).std() == pytest.approx(2 * level, rel=1e-3)
    assert np.abs(Rig(gain=1000).read(5000)).max() == 1


def test_a_ramp_ends_in_standstill_with_only_sensor_noise():
    rig = Rig(state="crack+inner-race", wander=0, ramp_hz_per_s=15)
    rig.speed_hz = 0
    assert len(rises(rig.read(round(2.1 * RATE)))) == pytest.approx(30 * 8, abs=2)
    assert rig.shaft_speed_hz == 0
    still = rig.capture()
    assert still.samples_g.std(axis=1) == pytest.approx(15e-6 * (RATE / 2) ** 0.5, rel=0.03)
    assert np.ptp(still.tachometer) < 0.001


def test_wander_stays_within_its_setting():
    speeds_hz = RATE / np.diff(rises(Rig(wander=0.02, pulses_per_rev=1).read(30 * RATE)))
    assert 0.014 < np.abs(speeds_hz / 30 - 1).max() <= 0.02


@pytest.mark.parametrize("state", STATES[-2:])
def test_the_signal_does_not_depend_on_how_it_is_read(state):
    whole, pieces = (Rig(state=state, wander=0.02, ramp_hz_per_s=3, seed=5) for _ in range(2))
    whole.speed_hz = pieces.speed_hz = 26
    parts = [pieces.read(frames) for frames in (1, 0, 7, 1024, 40_000, 333, 20_000)]
    assert np.abs(np.concatenate(parts) - whole.read(pieces.frames_read)).max() < 1e-3


def test_seeds():
    assert np.array_equal(Rig(seed=3).read(999), Rig(seed=3).read(999))
    assert not np.allclose(Rig(seed=3).read(999), Rig(seed=4).read(999), atol=1e-3)


@pytest.mark.parametrize(("rate_hz", "accelerometers"), [(8000, 1), (51_200, 3), (97_656, 4)])
def test_other_rates_sample_the_same_machine(rate_hz, accelerometers):
    def low_band_g(rig):
        frames = rig.read(2 * rig.rate_hz)
        assert (frames.dtype, frames.shape[1]) == (np.float32, rig.accelerometers + 1)
        hz, power = periodogram(frames[:, 0], rig.rate_hz)
        return np.sqrt(power[hz < 3000].sum())

    settings = {"state": "crack+outer-race", "severity": 1}
    other = Rig(rate_hz=rate_hz, accelerometers=accelerometers, **settings)
    assert low_band_g(other) == pytest.approx(low_band_g(Rig(**settings)), rel=0.03)


def test_mesh_harmonics_past_half_the_rate_do_not_alias():
    hz, power = periodogram(Rig(rate_hz=4000, wander=0).read(16_000)[:, 0], 4000, "hann")
    away = np.abs(hz - (4000 - 4 * 570))
    assert power[away < 0.6].max() < 15 * np.median(power[away < 25])


@pytest.mark.parametrize(
    ("name", "value"), [("state", "rust"), ("speed_hz", -1), ("load", np.nan), ("crack_shaft", "left")]
)
def test_bad_settings_are_refused_at_the_start_and_later(name, value):
    with pytest.raises(InputError, match=str(value)):
        Rig(**{name: value})
    rig = Rig()
    setattr(rig, name, value)
    with pytest.raises(InputError, match=str(value)):
        rig.read(10)
