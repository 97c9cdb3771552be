import numpy as np
import pytest
from made_signals import (
    INNER,
    OUTER,
    RATE_HZ,
    captures_of,
    exact_rotation,
    impacts,
    machine,
    noise,
    wiring_of,
)
from scipy.signal import butter, hilbert, sosfiltfilt

from edge.diagnosis.analysis.findings import shaft_findings
from edge.features.envelope import bands_hz
from edge.features.indicators import Indicators
from edge.features.line_sources import Defect
from edge.features.rotation import nominal_rotation
from edge.machine import Bearing, DefectOrders, Gear, Machine, Mesh, plain_machine
from training.simulator.rig import Rig


def reading(samples, speed_hz, described=None, measured=False):
    wiring = wiring_of(described or machine())
    indicators = Indicators(wiring, 1000)
    turns = np.arange(len(samples) + 1) * speed_hz / RATE_HZ
    for capture in captures_of(wiring, samples):
        rotation = exact_rotation(capture, turns) if measured else nominal_rotation(capture, speed_hz)
        indicators.update(capture, rotation, [True])
    return indicators.finish()[0], wiring


def findings(*arguments, **options):
    return {each.fault: each.rival for each in shaft_findings(*reading(*arguments, **options))}


def test_a_line_reads_the_depth_of_the_modulation():
    time_s = np.arange(4 * RATE_HZ) / RATE_HZ
    shaft, _ = reading(noise(0, 4) * (1 + 0.4 * np.cos(2 * np.pi * OUTER * 31 * time_s)), 31)
    line = shaft.lines.lines(Defect("outer-race", OUTER), 0, 4)[0]
    assert line.order == pytest.approx(OUTER, abs=0.01)
    assert line.depths[0] == pytest.approx(0.4, rel=0.08)


def test_on_the_simulator_a_line_matches_a_hilbert_envelope():
    rig = Rig(state="outer-race", wander=0.0, accelerometers=1)
    capture = rig.capture()
    (shaft, *_) = Indicators(rig.wiring).update(capture, nominal_rotation(capture, 30), [True]).shafts
    line = shaft.lines.lines(Defect("outer-race", 3.585), 0, 4)[0]
    sections = butter(8, bands_hz(rig.rate_hz)[4], "bandpass", fs=rig.rate_hz, output="sos")
    envelope = np.abs(hilbert(sosfiltfilt(sections, capture.samples_g[0])))
    depths = 4 * np.abs(
        np.fft.rfft((envelope / envelope.mean() - 1) * np.hanning(len(envelope)), 8 * len(envelope))
    )
    at = 8 * 100 + depths[8 * 100 : 8 * 115].argmax()
    assert line.order * 30 == pytest.approx(at / 8, abs=0.4)
    assert line.depths[0] == pytest.approx(depths[at] / len(envelope), rel=0.1)


@pytest.mark.parametrize("ring_hz", [1000, 2200, 4500])
@pytest.mark.parametrize("error", [0.97, 1.03])
def test_the_band_and_the_slip_are_found_beside_a_strong_tone(ring_hz, error):
    tone = 30 * np.sin(2 * np.pi * (1.1 * ring_hz + 0.4) * np.arange(3 * RATE_HZ) / RATE_HZ)
    samples = noise(1, 3) + tone + 5 * impacts(OUTER * 31 * error, 3, ring_hz=ring_hz)
    assert findings(samples, 31) == {"outer-race": ""}


def test_a_slow_bearing_is_gathered_over_many_captures():
    assert findings(noise(2, 40) + 40 * impacts(INNER * 0.6, 40), 0.6) == {"inner-race": ""}


@pytest.mark.parametrize("speed_hz", [0.279, 0.369, 0.6])
def test_the_joins_between_captures_make_no_finding(speed_hz):
    """At the first two speeds, a defect order falls on 1 Hz and on 2 Hz."""
    tone = 30 * np.sin(2 * np.pi * 2100.4 * np.arange(70 * RATE_HZ) / RATE_HZ)
    assert all(findings(noise(2, 70) + tone, speed_hz).values())


@pytest.mark.parametrize("seed", range(10))
def test_noise_has_no_finding(seed):
    assert findings(noise(seed, 2), 20 + 3 * seed) == {}


@pytest.mark.parametrize("measured", [True, False])
def test_a_shaft_harmonic_is_ambiguous(measured):
    found = findings(noise(3, 3) + 30 * impacts(31, 3), 31, machine(outer=3.05), measured)
    assert found["outer-race"] == "harmonic 3 of the main shaft"


def test_a_line_beside_a_shaft_harmonic_is_told_from_it():
    samples = noise(3, 3) + 10 * impacts(31, 3) + 6 * impacts(3.05 * 31, 3)
    assert findings(samples, 31, machine(outer=3.05), measured=True)["outer-race"] == ""


def test_a_mesh_harmonic_is_ambiguous():
    described = machine(outer=11.1, meshes=(Mesh(Gear("main", 11), Gear("other", 37)),))
    found = findings(noise(4, 3) + 8 * impacts(11 * 21, 3), 21, described)
    assert found["outer-race"] == "harmonic 1 of the main/other mesh"


def test_a_converter_at_twice_the_mains_frequency_is_ambiguous():
    assert (
        findings(noise(5, 3) + 6 * impacts(100, 3), 100 / OUTER)["outer-race"] == "harmonic 2 of 50 Hz mains"
    )


def test_a_sideband_of_the_inner_race_is_no_ball_fault():
    bearing = Bearing("b", "main", orders=DefectOrders(inner=INNER, ball=(INNER - 1) / 2))
    described = Machine(machine().channels, bearings=(bearing,))
    load_zone = np.exp(3 * np.cos(2 * np.pi * 31 * np.arange(3 * RATE_HZ) / RATE_HZ))
    found = findings(noise(6, 3) + load_zone * impacts(INNER * 31, 3), 31, described)
    assert found == {"inner-race": "", "ball": "a sideband of the inner-race line of b"}


def test_kurtosis_is_three_for_noise_and_more_for_impacts():
    wiring = wiring_of(plain_machine(2))
    (capture,) = captures_of(wiring, [noise(7), noise(8) + 20 * impacts(20)])
    kurtosis = Indicators(wiring).update(capture, None, [True, True]).broadband.envelopes.kurtosis
    assert kurtosis[0, -1] == pytest.approx(3, rel=0.05)
    assert kurtosis[1, -1] > 20


@pytest.mark.parametrize(("fault", "order"), [("ball", 2 * 2.32), ("cage", 0.398)])
def test_ball_and_cage_faults_are_named(fault, order):
    bearing = Bearing("b", "main", orders=DefectOrders(INNER, OUTER, ball=2.32, cage=0.398))
    shaft, wiring = reading(
        noise(9, 3) + 20 * impacts(order * 31, 3), 31, Machine(machine().channels, bearings=(bearing,))
    )
    assert [each.fault for each in shaft_findings(shaft, wiring) if not each.rival] == [fault]
