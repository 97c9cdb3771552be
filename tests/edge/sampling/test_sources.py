"""One contract for every source, through the capture process and the ring."""

import os
import signal
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from needs import ROOT, need_programs
from sound_server import PROGRAMS, SoundServer

from edge.config import Mcc172Settings, ReplaySettings, SimulatorSettings, SoundCardSettings
from edge.errors import InputError
from edge.machine import Channel, Machine, Tachometer
from edge.recordings.audio import write_audio
from edge.sampling.sampler import Sampler
from training.simulator.rig import Rig

RATE_HZ = 12_800
MACHINE = Machine((Channel("sine", 0, g_per_unit=10), Channel("count", 1, g_per_unit=1000)))
MODULUS = 4000
STAND_INS = ROOT / "tests/support/stand_ins"


def signal_of(seconds):
    """What the MCC 172's stand-in samples, at a fifth of its scale."""
    n = np.arange(seconds * RATE_HZ)
    return np.column_stack((np.sin(2 * np.pi * 100 * n / RATE_HZ), n % MODULUS / 1000)) / 5


def scaled(machine, factor):
    return Machine(
        tuple(Channel(each.name, each.source, each.g_per_unit * factor) for each in machine.channels)
    )


@dataclass
class Case:
    settings: object
    machine: Machine


@pytest.fixture
def hat(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS))
    monkeypatch.setenv("DAQHATS_FAULT", str(tmp_path / "fault"))
    return Case(Mcc172Settings(RATE_HZ), MACHINE)


@pytest.fixture
def serve(tmp_path_factory, monkeypatch):
    need_programs(*PROGRAMS)
    servers = []

    def start(device):
        folder = tmp_path_factory.mktemp("pa")
        servers.append(server := SoundServer(folder, RATE_HZ, 2, device))
        (folder / "raw").write_bytes((signal_of(5) * 2**31).astype("<i4").tobytes())
        server.play(folder / "raw", 20)
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def card(serve):
    serve("accel")
    return Case(SoundCardSettings("ACCEL", RATE_HZ), scaled(MACHINE, 5))


@pytest.fixture
def replay(tmp_path):
    write_audio(tmp_path / "a.wav", signal_of(30), RATE_HZ)
    return Case(ReplaySettings((str(tmp_path / "a.wav"),), pace=4), scaled(MACHINE, 5))


@pytest.fixture
def simulator():
    return Case(SimulatorSettings(RATE_HZ, pace=4), Rig().machine)


def take(sampler, count=1, until=lambda: True):
    captures, deadline_s = [], time.monotonic() + 60
    while not sampler.ended and (len(captures) < count or not until()):
        assert time.monotonic() < deadline_s, sampler.failure
        captures += sampler.poll()
        time.sleep(0.01)
    return captures


def counts(*captures):
    return np.rint(np.concatenate([capture.samples_g[1] for capture in captures])).astype(int)


def is_gapless(*captures):
    return (np.diff(counts(*captures)) % MODULUS == 1).all()


def children():
    tasks = Path("/proc/self/task").iterdir()
    pids = [int(pid) for task in tasks for pid in (task / "children").read_text().split()]
    return [pid for pid in pids if b"sampling.worker" in Path(f"/proc/{pid}/cmdline").read_bytes()]


@pytest.mark.parametrize("kind", ["hat", "card", "replay", "simulator"])
def test_every_source_gives_gapless_captures_in_g_and_leaves_no_process(kind, request):
    case = request.getfixturevalue(kind)
    with closing(Sampler(case.settings, case.machine)) as sampler:
        while np.ptp((first := take(sampler)[-1]).samples_g[0, :100]) == 0:
            pass
        captures = [first, *take(sampler, 2)]
        assert len(children()) == 1
    assert not children()
    assert [each.first_index - first.first_index for each in captures[:3]] == [0, RATE_HZ, 2 * RATE_HZ]
    assert {(each.rate_hz, each.samples_g.shape) for each in captures} == {(RATE_HZ, (2, RATE_HZ))}
    assert (sampler.gaps, sampler.lost_frames, sampler.failure) == (0, 0, None)
    assert first.wiring.simulated == (kind == "simulator")
    if kind == "simulator":
        np.testing.assert_allclose(first.samples_g, Rig(rate_hz=RATE_HZ).capture().samples_g, atol=1e-3)
    else:
        assert is_gapless(*captures)
        assert first.samples_g[0].std() == pytest.approx(10 / np.sqrt(2), rel=1e-3)
        assert first.wiring.range_g[0] == 50


@pytest.mark.parametrize("fault", ["overrun", "silent-loss"])
def test_lost_samples_are_counted_with_or_without_a_flag(hat, tmp_path, fault):
    with closing(Sampler(hat.settings, hat.machine)) as sampler:
        captures = take(sampler)
        (tmp_path / "fault").write_text(fault)
        captures += take(sampler, until=lambda: sampler.gaps) + take(sampler)
    assert (sampler.gaps, sampler.failure) == (1, None)
    assert sampler.lost_frames >= (0.25 * RATE_HZ if fault == "silent-loss" else 1)
    assert all(map(is_gapless, captures))


def test_a_reader_that_falls_behind_overruns_the_ring_and_knows_exactly_what_it_lost(hat):
    with closing(Sampler(hat.settings, hat.machine)) as sampler:
        captures = take(sampler)
        time.sleep(4)
        captures += take(sampler, until=lambda: sampler.gaps) + take(sampler)
    assert sampler.gaps == 1
    assert all(map(is_gapless, captures))
    assert len({(counts(each)[0] - each.first_index) % MODULUS for each in captures}) == 1


@pytest.mark.parametrize("fault", ["hang", "absent", "killed", "stale"])
def test_a_hung_vanished_or_crashed_driver_is_replaced(hat, tmp_path, fault):
    with closing(Sampler(hat.settings, hat.machine)) as sampler:
        (before,) = take(sampler)
        (old,) = children()
        os.kill(old, signal.SIGKILL) if fault == "killed" else (tmp_path / "fault").write_text(fault)
        take(sampler, 0, until=lambda: sampler.failure)
        (tmp_path / "fault").unlink(missing_ok=True)
        after = take(sampler)[0]
        assert old not in children()
    assert sampler.failure is None
    assert after.first_index > before.first_index + before.frames


def test_a_missing_device_is_retried_and_never_simulated(hat, tmp_path):
    (tmp_path / "fault").write_text("absent")
    with closing(Sampler(hat.settings, hat.machine)) as sampler:
        assert take(sampler, 0, until=lambda: sampler.failure) == []
        assert "no MCC 172 at address 0" in sampler.failure
        (tmp_path / "fault").unlink()
        assert is_gapless(*take(sampler))


def test_the_hat_reads_back_its_rounded_rate_and_powers_no_tachometer(monkeypatch):
    monkeypatch.syspath_prepend(STAND_INS)
    import daqhats

    from edge.sampling.sources.mcc172 import Mcc172Source

    source = Mcc172Source(Mcc172Settings(17_067), Machine(MACHINE.channels[:1], tachometer=Tachometer(1)))
    source.close()
    assert source.format.rate_hz == 51_200 / 3
    assert daqhats.mcc172.last.iepe == [1, 0]
    assert not daqhats.mcc172.last.active


def test_volts_without_a_sensitivity_are_refused(hat):
    sampler = Sampler(hat.settings, Machine((Channel("a", 0),)))
    with closing(sampler), pytest.raises(InputError, match=r"'a' is in volts.*g_per_unit"):
        take(sampler)


def test_a_digiducer_brings_its_calibration_in_its_name(serve):
    serve("333D01 10544543667971972140623")
    with closing(Sampler(SoundCardSettings("333D01", RATE_HZ), Machine((Channel("a", 0),)))) as sampler:
        capture = take(sampler, 3)[-1]
    assert capture.samples_g.std() == pytest.approx(855_400 / 36_679 / 5 / np.sqrt(2), rel=1e-3)


def test_a_plain_card_without_a_scale_is_refused(card):
    sampler = Sampler(card.settings, Machine((Channel("a", 0),)))
    with closing(sampler), pytest.raises(InputError, match="g_per_unit"):
        take(sampler)


def test_replayed_recordings_are_not_joined_and_their_ends_are_judged(tmp_path):
    write_audio(tmp_path / "a.wav", signal_of(2)[:-100], RATE_HZ)
    settings = ReplaySettings((str(tmp_path / "a.wav"),) * 2, pace=100)
    with closing(Sampler(settings, scaled(MACHINE, 5))) as sampler:
        captures = take(sampler, 99)
    assert [counts(each)[0] for each in captures] == [0, (RATE_HZ - 100) % MODULUS] * 2
    assert all(map(is_gapless, captures))
    assert sampler.gaps == 0
