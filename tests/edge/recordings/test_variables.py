"""MATLAB and NumPy files."""

import h5py
import numpy as np
import pytest
from saved_files import RATE, SIGNAL, TIMES, G, assert_reads, assert_refused, cut, in_g
from scipy.io import savemat

from edge.features.speed import SpeedTracker
from edge.machine import Channel, Machine, Tachometer, read_machine
from edge.recordings import matlab
from edge.recordings.manifest import read_manifest
from edge.recordings.recording import lent_machine, open_recording

A, B = SIGNAL.T


def save_v73(path, variables):
    """As MATLAB lays it out: transposed, text as uint16, cells as references, and a 512-byte heading."""

    def put(group, name, value):
        if isinstance(value, dict):
            struct = group.create_group(name)
            for key, each in value.items():
                put(struct, key, each)
            return struct
        if isinstance(value, str):
            data, kind = np.array([[ord(char)] for char in value], np.uint16), "char"
        elif np.asarray(value).dtype == object:
            refs = file.require_group("#refs#")
            data = np.array([[put(refs, f"r{len(refs)}", each).ref] for each in value], h5py.ref_dtype)
            kind = "cell"
        elif np.iscomplexobj(value):
            data, kind = np.rec.fromarrays([[value.real], [value.imag]], names="real,imag"), "double"
        else:
            data, kind = np.atleast_2d(value).T, "double"
        item = group.create_dataset(name, data=data, compression="gzip")
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def flat(variables, prefix=""):
    for name, value in variables.items():
        yield from flat(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


@pytest.fixture(params=["v5", "v7.3", "npz"])
def saved(request, tmp_path):
    def save(**variables):
        path = tmp_path / ("run.npz" if request.param == "npz" else "run.mat")
        path.unlink(missing_ok=True)
        if request.param == "npz":
            np.savez(path, **dict(flat(variables)))
        else:
            (savemat if request.param == "v5" else save_v73)(path, variables)
        return path

    return save


def machine(*sources, **options):
    return Machine(tuple(Channel(f"c{n}", source) for n, source in enumerate(sources)), **options)


@pytest.mark.parametrize(
    "variables",
    [
        {"x": SIGNAL, "Fs": RATE},
        {"x": SIGNAL.T, "dt": 1 / RATE, "rpm": 1797},
        {"x": SIGNAL, "rate": RATE, "limits": [1.0, -2.0, 0.5]},
        {"x": SIGNAL, "t": TIMES.astype("f4")},
        {"x": np.column_stack((TIMES, SIGNAL))},
        {"time_data": SIGNAL, "meta": {"SampleRate": RATE}},
        {"rig": {"gs": SIGNAL, "rate": 25, "sr": RATE, "load": "270"}, "old": {"sr": 1000}},
        {"x": G * SIGNAL, "sampling_rate_hz": RATE, "units": "m/s^2"},
        {"x": SIGNAL / 10, "fs": RATE, "unit": "V", "sensitivity_mv_per_g": 100},
        {"x": SIGNAL, "tach": A, "fs": RATE},
        {"x_g": A, "y_ms2": G * B, "fs": RATE},
    ],
    ids=lambda variables: ",".join(variables),
)
def test_the_waveform_and_its_rate_are_found(saved, variables):
    assert_reads(saved(**variables))


def test_integers_are_values_and_not_audio(saved):
    counts = (10_000 * SIGNAL).astype(np.int16)
    assert_reads(saved(x=counts), counts, rate_hz=RATE)


def test_a_rate_is_never_guessed(saved):
    assert_refused(saved(x=A, rate=25), "--rate HZ")
    assert_reads(saved(x=SIGNAL), machine=machine(0, 1, rate_hz=RATE))
    path = saved(x=SIGNAL, fs=RATE, sample_rate=48_000)
    assert_refused(path, "two sample rates")
    assert_reads(path, rate_hz=RATE)
    assert_refused(saved(x=A, fs=1e9), "outside")


def test_several_candidates_are_settled_by_name(saved):
    path = saved(X097_DE_time=A, X097_FE_time=B, fs=RATE)
    for unsettled in (None, machine(0)):
        assert_refused(path, "could be the waveform: X097_DE_time, X097_FE_time.*--channels", unsettled)
    assert_reads(path, machine=machine("*_DE_time", "*_fe_time"))
    assert_reads(path, SIGNAL[:, 1:], channels=["X097_FE_time"])
    assert_refused(path, "matches 2", machine("X*"))


def test_a_shorter_signal_keeps_the_rate_of_its_struct(saved):
    path = saved(long={"x": np.tile(B, 2), "fs": 2 * RATE}, short={"x": A, "fs": RATE})
    assert_refused(path, "long.x, short.x")
    assert_reads(path, SIGNAL[:, :1], machine("short.x"))
    assert_refused(path, "differ in length or rate", machine("short.x", "long.x"))


def test_refusals(saved):
    assert_refused(saved(f=np.arange(3000.0), level=abs(A), fs=RATE), "spectrum")
    assert_refused(saved(X=np.fft.rfft(A), fs=RATE), "spectrum")
    assert_refused(saved(fs=RATE, note="later"), "no samples")
    assert_refused(saved(x=np.append(A, np.nan), fs=RATE), "x has NaN")
    assert_refused(saved(x=A, t=TIMES + (TIMES > 0.05)), "uneven steps.*frame 1281")
    assert_refused(saved(x=np.ones((80, 100)) * A[:100], fs=RATE), "the limit is 64")
    assert_refused(cut(saved(x=SIGNAL, fs=RATE)), "truncated")


@pytest.mark.parametrize("save", [savemat, save_v73])
def test_cells_are_entered_by_number(tmp_path, save):
    cells = np.array([{"Data": B[:2000], "Unit": "N"}, {"Data": G * A, "Unit": "m/s2"}], object)
    save(tmp_path / "run.mat", {"Y": cells, "fs": RATE})
    assert_reads(tmp_path / "run.mat", SIGNAL[:, :1], machine("Y.1.Data"))


def test_a_file_over_the_limit_is_not_loaded(tmp_path):
    with (tmp_path / "huge.mat").open("wb") as file:
        file.truncate(matlab.MOST_BYTES + 1)
    assert_refused(tmp_path / "huge.mat", "over 4 GB")


@pytest.mark.parametrize(
    "array",
    [SIGNAL, SIGNAL.T, SIGNAL.astype(">f4"), SIGNAL[None], np.rec.fromarrays([A, B], names="x_g,y_g")],
    ids=["columns", "rows", "big-endian", "batch", "fields"],
)
def test_npy(tmp_path, array):
    np.save(tmp_path / "run.npy", array)
    assert_reads(tmp_path / "run.npy", rate_hz=RATE)
    assert_refused(cut(tmp_path / "run.npy"), "truncated", rate_hz=RATE)


def test_a_long_npy_is_read_in_pieces(tmp_path):
    np.save(tmp_path / "run.npy", values := np.tile(SIGNAL, (100, 1)))
    assert_reads(tmp_path / "run.npy", values, rate_hz=RATE)
    assert open_recording(tmp_path / "run.npy", None, RATE).wiring.channels == ("ch0", "ch1")


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", {"x": A})
    np.savez(tmp_path / "a.npz", x={"x": A})
    for name in ("a.npy", "a.npz"):
        assert_refused(tmp_path / name, "Python objects")


@pytest.mark.parametrize(("speed_hz", "per_rev"), [(25, 1), (30.07, 2), (49.3, 60)])
def test_pulse_times_give_the_speed_and_the_angle(saved, speed_hz, per_rev):
    turns = np.arange(1, 5 * speed_hz * per_rev) / per_rev
    # The shaft gains 1% a second, and the pulses outlast the vibration.
    pulses_s = (np.sqrt(1 + 0.02 * turns / speed_hz) - 1) / 0.01
    path = saved(vibration=np.resize(A, 3 * RATE), tach=pulses_s, fs=RATE)
    assert open_recording(path, None).wiring.channels == ("vibration",)
    recording = open_recording(path, machine("vibration", tachometer=Tachometer("tach", per_rev)))
    tracker = SpeedTracker(per_rev)
    rotations = [tracker.update(capture) for capture in recording.captures()]
    expected_hz = speed_hz * (1 + 0.01 * np.array([0.5, 1.5, 2.5]))
    np.testing.assert_allclose([each.speed_hz for each in rotations], expected_hz, rtol=1e-4)
    assert [each.continuous for each in rotations[1:]] == [True, True]


@pytest.mark.parametrize("pulses", [np.arange(0, 3000, 100.0), np.arange(30) * 3.9, B[:100]])
def test_what_are_no_pulse_times(saved, pulses):
    assert_refused(saved(x=A, tach=pulses, fs=RATE), "seconds", machine("x", tachometer=Tachometer("tach")))


def test_the_turbine_turns_as_its_manifest_says(data):
    known = read_machine(data / "turbine" / "machine.toml")
    with_pulses = Machine(known.channels, rate_hz=known.rate_hz, tachometer=Tachometer("tach", 2))
    for entry in read_manifest(data / "turbine" / "manifest.csv"):
        tracker = SpeedTracker(2)
        speeds = [
            tracker.update(each).speed_hz for each in open_recording(entry.path, with_pulses).captures()
        ]
        assert np.mean(speeds) == pytest.approx(entry.speed_hz, rel=0.002)


def test_mfpt_states_its_rate_beside_that_of_the_shaft(data):
    rate_hz, samples = in_g(data / "mfpt" / "InnerRaceFault_vload_1.mat")
    assert (rate_hz, samples.shape) == (48_828, (146_484, 1))


def test_a_model_lends_neither_its_rate_nor_a_scale_that_the_file_has(saved):
    trained = Machine((Channel("a", 0, 50.0), Channel("b", 1, 50.0)), rate_hz=RATE, simulated=True)
    path = saved(x=SIGNAL / 50)
    assert_refused(path, "--rate", lent_machine(trained, path))
    assert_reads(path, machine=lent_machine(trained, path), rate_hz=RATE)
    path = saved(x=SIGNAL * G, unit="m/s2", fs=RATE)
    assert_reads(path, machine=lent_machine(trained, path))
    assert not lent_machine(trained, path).simulated
    assert lent_machine(trained, saved(x=A)) is None
    assert lent_machine(machine("y"), saved(x=A)) is None
