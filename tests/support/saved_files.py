"""One known signal, and what the product makes of a file that holds it."""

import numpy as np
import pytest

from edge.errors import InputError
from edge.recordings.recording import open_recording

RATE = 25_600
SIGNAL = np.random.default_rng(7).normal(0, 0.2, (3000, 2)).round(5)
TIMES = np.arange(len(SIGNAL)) / RATE
G = 9.80665


def in_g(path, machine=None, rate_hz=None, channels=None):
    """The rate, and the samples with a column per channel."""
    recording = open_recording(path, machine, rate_hz, channels)
    samples = np.hstack([stretch.samples_g for stretch in recording.stretches(1001)]).T
    assert len(samples) == recording.frames
    return recording.wiring.rate_hz, samples


def assert_reads(path, expected=SIGNAL, machine=None, rate_hz=None, channels=None, atol=1e-6):
    found_hz, samples = in_g(path, machine, rate_hz, channels)
    assert found_hz == RATE
    np.testing.assert_allclose(samples, expected, atol=atol)


def assert_refused(path, cause, machine=None, rate_hz=None, channels=None):
    with pytest.raises(InputError, match=cause) as caught:
        in_g(path, machine, rate_hz, channels)
    assert str(caught.value).startswith(f"{path}: ")


def cut(path, share=0.6):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    return path
