import numpy as np
import pytest

from edge.recordings.manifest import read_manifest
from edge.sampling.repeats import repeats
from training.simulator.rig import Rig


def stalled(samples_g, period):
    return samples_g[:, np.arange(samples_g.shape[1]) % period]


@pytest.mark.parametrize("period", [32, 256, 2560, 12_000])
def test_a_stalled_buffer_is_found_even_beside_a_dead_channel(period):
    samples_g = Rig().capture().samples_g
    assert not repeats(samples_g)
    assert repeats(stalled(samples_g, period))
    samples_g[0] = 0
    assert repeats(stalled(samples_g, period))


def test_real_recordings_repeat_only_when_stalled(data):
    for name in ("phm-spur", "ims", "turbine", "mfpt"):
        for entry in read_manifest(data / name / "manifest.csv")[::10]:
            for capture in entry.open().captures():
                assert not repeats(capture.samples_g)
                assert repeats(stalled(capture.samples_g, 4096)), entry.file


def test_a_generators_tone_a_quiet_input_and_silence_are_no_stall():
    tone = np.rint(20_000 * np.sin(2 * np.pi * np.arange(48_000) / 48))
    quiet = np.random.default_rng(0).random(48_000) < 0.001
    for row in (tone, quiet, np.zeros(48_000), np.full(48_000, np.nan)):
        assert not repeats(row.astype(np.float32)[np.newaxis])
