import struct

import numpy as np
import pytest
import soundfile
from saved_files import RATE, SIGNAL, assert_reads, assert_refused, cut, in_g

from edge.errors import InputError
from edge.machine import Channel, Machine
from edge.recordings.audio import write_audio
from edge.recordings.digiducer import calibrated_columns
from edge.recordings.recording import open_raw, open_recording

KINDS = [
    *(("WAV", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    ("WAVEX", "PCM_24"),
    ("RF64", "PCM_24"),
    ("RF64", "FLOAT"),
    ("FLAC", "PCM_16"),
    ("FLAC", "PCM_24"),
]


def saved(folder, kind="WAV", subtype="PCM_24", frames=SIGNAL):
    path = folder / ("Run.FLAC" if kind == "FLAC" else "Run.WAV")
    soundfile.write(path, frames, RATE, subtype, format=kind)
    return path


def patched(path, at, content, removed=None):
    whole = bytearray(path.read_bytes())
    whole[at : at + (len(content) if removed is None else removed)] = content
    path.write_bytes(whole)
    return path


def with_chunk(path, name, content):
    patched(path, 36, struct.pack("<4sI", name, len(content)) + content + bytes(len(content) % 2), removed=0)
    return patched(path, 4, struct.pack("<I", path.stat().st_size - 8))


@pytest.mark.parametrize(("kind", "subtype"), KINDS)
def test_every_coding_reads_and_is_refused_when_cut_short(tmp_path, kind, subtype):
    path = saved(tmp_path, kind, subtype)
    assert_reads(path, atol=4e-5 if subtype == "PCM_16" else 3e-7)
    clips = subtype.startswith("PCM")
    assert open_recording(path, None).wiring.range_g == (1 if clips else np.inf,) * 2
    assert_refused(cut(path), "truncated")


def test_doubles_keep_their_precision_until_they_are_scaled(tmp_path):
    frames = 1 + 1e-12 * SIGNAL
    assert (next(open_raw(saved(tmp_path, "WAV", "DOUBLE", frames)).blocks(3000)) == frames).all()


def test_a_flac_from_a_pipe_has_no_length(tmp_path):
    assert_reads(patched(saved(tmp_path, "FLAC"), 22, bytes(4)))


@pytest.mark.parametrize("length", [0xFFFFFFFF, 0x7FFFF000, 0x80000000])
def test_a_wav_from_a_pipe_has_a_placeholder(tmp_path, length):
    assert_reads(patched(saved(tmp_path), 40, struct.pack("<I", length)))


@pytest.mark.parametrize(
    ("length", "cause"), [(3 * 10**9, "truncated"), (0, "not close"), (600, "not close")]
)
def test_a_wrong_length_is_refused(tmp_path, length, cause):
    assert_refused(patched(saved(tmp_path), 40, struct.pack("<I", length)), cause)


def test_chunks_around_the_samples_hide_nothing(tmp_path):
    path = saved(tmp_path)
    for _ in range(100):
        with_chunk(path, b"junk", b"odd")
    path.write_bytes(path.read_bytes() + b"iXML" + struct.pack("<I", 9000) + b"x" * 9000)
    assert_reads(path)
    assert_refused(cut(path, 0.5), "truncated")


@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "-inf"), (9.9e37, "9.9e")])
def test_impossible_values_are_refused_only_in_columns_that_are_used(tmp_path, subtype, value, cause):
    frames = SIGNAL.copy()
    frames[2500, 1] = value
    path = saved(tmp_path, "WAV", subtype, frames)
    assert_refused(path, f"ch1 has .*{cause}.* at frame 2500")
    assert_reads(path, SIGNAL[:, :1], Machine((Channel("a", 0),)))


def test_what_is_no_recording(tmp_path):
    assert_refused(saved(tmp_path, "WAV", "ULAW"), "distorts")
    assert_refused(saved(tmp_path, frames=SIGNAL[:0]), "no samples")
    assert_refused(tmp_path / "lost.wav", "no such file")
    assert_refused(tmp_path, "a folder")
    for name, content, cause in (
        ("a.wav", b"", "no samples"),
        ("a.wav", b"x" * 99, "not a WAV"),
        ("a.mp3", b"x", ".tdms"),
    ):
        (tmp_path / name).write_bytes(content)
        assert_refused(tmp_path / name, cause)


def test_a_digiducer_file_is_calibrated(tmp_path):
    path = with_chunk(saved(tmp_path), b"CAL1", b"333D01  012345    10123453300065000240131   ")
    np.testing.assert_allclose(in_g(path)[1], SIGNAL * 855400 / [33000, 65000], atol=1e-4)
    assert_refused(path, "own calibration", Machine((Channel("a", 0, 1.0),)))


def test_a_digiducer_conditioner_gives_volts(tmp_path):
    path = with_chunk(saved(tmp_path), b"CAL1", b"485B39  012345    201234508388610838861240131")
    assert_refused(path, "in volts")
    assert_reads(path, 100 * SIGNAL[:, :1], Machine((Channel("a", 0, 10.0),)), atol=1e-4)


def test_an_unknown_calibration_is_not_passed_over(tmp_path):
    assert_refused(with_chunk(saved(tmp_path), b"CAL1", b"333D01 012345 9012"), "unknown format")
    assert calibrated_columns("USB Audio CODEC") is None
    with pytest.raises(InputError, match="cut short"):
        calibrated_columns("333D01 10123453300")


def test_writing_marks_a_simulation_and_replaces_nothing(tmp_path):
    write_audio(tmp_path / "a.flac", SIGNAL, RATE, simulated=True)
    with pytest.raises(OSError, match="exists"):
        write_audio(tmp_path / "a.flac", 0 * SIGNAL, RATE)
    assert open_recording(tmp_path / "a.flac", None).wiring.simulated
    assert_reads(tmp_path / "a.flac")
