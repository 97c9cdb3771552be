import gzip
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from saved_files import RATE, SIGNAL, TIMES, G, assert_reads, assert_refused, cut, in_g

from edge.errors import InputError
from edge.machine import Channel, Machine, Tachometer
from edge.recordings import text_file
from edge.recordings.manifest import is_manifest
from edge.recordings.recording import open_recording


def rows(form, values=SIGNAL, times=TIMES):
    return "".join(
        form.format(t=t, ms=1000 * t, n=n, a=a, b=b) + "\n"
        for n, (t, (a, b)) in enumerate(zip(times, values, strict=True))
    )


def commas(text):
    return text.replace(".", ",")


PLAIN, TIMED = rows("{a},{b}"), rows("{t:.9f},{a},{b}")
WITHOUT_RATE = {
    "plain": PLAIN,
    "names": "x,y\n" + PLAIN,
    "windows": "\ufeff" + ("x,y\n" + PLAIN).replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "blank rows": "\n\nx,y\n,\n" + rows("{a},{b}\n") + ",\n,\n",
    "semicolons": "x;y\n" + commas(rows("{a};{b}")),
    "tabs": commas(rows("{a}\t{b}\t")),
    "blanks": "# x y\n" + rows("  {a:14.7e}  {b:14.7e}"),
    "blanks and decimal commas": commas(rows("{a} {b}")),
    "quoted": '"x","y"\n' + commas(rows('"{a}","{b}"')),
    "trailing comma": "x,y,\n" + rows("{a}, {b},"),
    "pandas": ",0,1\n" + rows("{n},{a},{b}"),
    "counter": "Sample,x,y\n" + rows("{n},{a},{b}"),
    "labels": "state,x,y,note\n" + rows("ok,{a},{b},"),
    "footer": PLAIN + "\nEnd of data\n",
    "other signals": "x,Tacho,y,Oil temp,p (bar)\n" + rows("{a},1,{b},40.5,2"),
    "m/s2": "x (m/s²),y [m/s^2]\n" + rows("{a},{b}", G * SIGNAL),
    "units within": "x (m/s2) raw,y \uff08m/s2\uff09\n" + rows("{a},{b}", G * SIGNAL),
    "bare units": "x m/s2 left,y in mg\n" + rows("{a},{b}", SIGNAL * [G, 1000]),
    "suffixes": "x_mg,y_ms2\n" + rows("{a},{b}", SIGNAL * [1000, G]),
    "row of units": "x;y\n[g];[m/s2]\n" + rows("{a};{b}", SIGNAL * [1, G]),
    "unit line": "Unit: m/s2\n" + rows("{a},{b}", G * SIGNAL),
    "scope's unit line": "Horizontal Units,s\nVertical Units,m/s2\n\nx,y\n" + rows("{a},{b}", G * SIGNAL),
    "called voltage": "Sensitivity: 100 mV/g\nVoltage_0,Voltage_1\n" + rows("{a},{b}", SIGNAL / 10),
    "dotted time of day": "x,y,when\n" + rows("{a},{b},12.30.{t:09.6f}"),
    "sensitivity": "Sensitivity: 100 mV/g\nx (V),y (mV)\n" + rows("{a},{b}", SIGNAL * [0.1, 100]),
    "sensitivities": "Sensitivity (mV/g),100,10\nUnits,V,V\nx,y\n" + rows("{a},{b}", SIGNAL * [0.1, 0.01]),
    "unclear rate": "Sample rate: 25,600 Hz\n" + PLAIN,
    "milliseconds unsaid": "time,x,y\n" + rows("{ms},{a},{b}"),
}
WITH_RATE = {
    "time": "Time,x,y\n" + TIMED,
    "unnamed time": TIMED,
    "time last": "x,y,t\n" + rows("{a},{b},{t}"),
    "rounded time": "time_s,x,y\n" + rows("{t:.5f},{a},{b}"),
    "coarse time": "time_s,x,y\n" + rows("{t:.4f},{a},{b}"),
    "milliseconds": "Zeit [ms];x;y\n" + commas(rows("{ms:.6f};{a};{b}")),
    "since 1970": "timestamp,x,y\n" + rows("{t:.7f},{a},{b}", times=TIMES + 1.7e9),
    "clock": "when,x,y\n" + rows("2024-05-01 12:00:{t:09.6f},{a},{b}"),
    "two times": "t,x,t,y\n" + rows("{t},{a},{t},{b}"),
    "blank headings": "Time (s) x (g) y (m/s2)\n" + rows("{t} {a} {b}", SIGNAL * [1, G]),
    "instrument": "File,run7.dxd\nDate,2024-05-01\nSample rate,25600\nChannels,2\n\nx,y\ng,g\nData\n" + PLAIN,
    "kilohertz": "Abtastrate: 25,6 kHz\n" + commas(rows("{a};{b}")),
    "comments": "# fs = 25600\n# x,y\n" + PLAIN,
    "step": "Sampling interval (us);39,0625\n" + rows("{a};{b}"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="run.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", WITHOUT_RATE)
def test_forms_that_need_a_rate(saved, name):
    path = saved(WITHOUT_RATE[name])
    assert_reads(path, rate_hz=RATE)
    assert_refused(path, "--rate HZ")
    assert not is_manifest(path)


@pytest.mark.parametrize("name", WITH_RATE)
def test_forms_that_state_the_rate(saved, name):
    path = saved(WITH_RATE[name])
    assert_reads(path)
    assert not is_manifest(path)


@pytest.mark.parametrize("head", ["", "accel\n", "Sample rate: 25600\n", "Beschleunigung, radial: Lager 1\n"])
@pytest.mark.parametrize("mark", ".,")
def test_one_column(saved, head, mark):
    assert_reads(saved(head + rows("{a}").replace(".", mark)), SIGNAL[:, :1], rate_hz=RATE)


def test_whole_numbers_are_not_taken_for_decimals(saved):
    counts = (1000 * SIGNAL).astype(int)
    assert_reads(saved(rows("{a},{b}", counts)), counts, rate_hz=RATE)
    assert_reads(saved("x,y\n" + rows("{a},{b}", counts + 2048)), counts + 2048, rate_hz=RATE)
    assert_refused(saved(rows("{a},{b}", counts + 2048)), "two columns or mark decimals", rate_hz=RATE)
    assert_refused(saved(rows("{a:,}\t{b:,}", counts + 2048)), "thousands", rate_hz=RATE)


def test_counts_beside_unnamed_milliseconds_are_no_spectrum(saved):
    counts = (2048 + 2000 * SIGNAL).round()
    assert_reads(saved(rows("{ms},{a},{b}", counts)), counts, rate_hz=RATE)


@pytest.mark.parametrize("name", ["2004.02.12.10.32.39", "run7"])
def test_a_logger_s_file_with_no_ending(saved, name):
    assert_reads(saved(rows("{a}\t{b}"), name), rate_hz=RATE)


def test_quoted_decimal_commas_need_no_line_by_line_reading(saved, monkeypatch):
    monkeypatch.delattr(text_file._Parser, "_parse_line")
    assert_reads(saved(WITHOUT_RATE["quoted"]), rate_hz=RATE)


def test_a_western_code_page(saved):
    assert_reads(saved("t,Süd (m/s²),b (m/s²)\n" + TIMED, encoding="cp1252"), SIGNAL / G)
    assert_refused(saved(TIMED, encoding="utf-16"), "UTF-8")


def test_packed_files(tmp_path):
    (tmp_path / "run.csv.gz").write_bytes(gzip.compress(TIMED.encode()))
    with zipfile.ZipFile(tmp_path / "run.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("runs/run.TXT", TIMED)
        archive.writestr("__MACOSX/runs/._run.TXT", "")
    for name in ("run.csv.gz", "run.zip"):
        assert_reads(tmp_path / name)
        assert_refused(cut(tmp_path / name), "truncated")
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", TIMED)
        archive.writestr("b.csv", TIMED)
    assert_refused(tmp_path / "two.zip", "a.csv, b.csv, and not one")


@pytest.mark.parametrize("at", [1, 2, 2500])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0.1,OVER", "line {line}, .*'OVER'"),
        ("0.1", "line {line}, .*too few"),
        ("0,1,0,2", "line {line}, .*more cells"),
        ("#N/A,0.1", "line {line}, .*#N/A"),
        ("n/a,0.1", "line {line}, .*n/a"),
        ("0.1,", "y has NaN or no value at frame {frame}"),
        ("NaN,0.1", "x has NaN or no value at frame {frame}"),
    ],
)
def test_a_bad_line_is_named(saved, at, line, cause):
    lines = ["x,y", *PLAIN.splitlines()]
    lines[at] = line
    assert_refused(saved("\n".join(lines)), cause.format(line=at + 1, frame=at - 1), rate_hz=RATE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rows("{a},{b} g"), "units in them"),
        (rows('{a},"{b:,.1f}"', 1e5 * SIGNAL), "no thousands separator"),
        (rows("{a},{b}-", abs(SIGNAL)), "minus in front"),
        (rows("{ms},{a}", abs(SIGNAL)), "spectrum"),
        ("Engineering unit: mm/s\n" + PLAIN, "no acceleration"),
        ("Voltage\n" + rows("{a}"), "in volts"),
        ("RIFF\0\0\0\0WAVE\n" + PLAIN, "not UTF-8 text"),
        ("x,y\n", "no rows of numbers"),
        ("time\n" + rows("{t}"), "only times"),
        ("Frequency (Hz),x,y\n" + rows("{n},{a},{b}"), "spectrum"),
        ("x (g²/Hz),y (g²/Hz)\n" + PLAIN, "spectrum"),
        ("x,y\n" + PLAIN + "x,y\n" + PLAIN, "line 3002, 'x,y', is no row of numbers"),
        ("x (V),y (V)\n" + PLAIN, "in volts"),
        ("x (mm/s),y (rpm)\n" + PLAIN, r"no acceleration, only x \(mm/s\)"),
        ("x (counts),y\n" + PLAIN, "g_per_unit"),
        ("Exported in m/s2 by the logger\n" + PLAIN, "0.102 for m/s2"),
        ("Sample rate: 48000 Hz\n" + PLAIN, "48000 Hz, which does not fit --rate"),
        ("0.1," * 20_000, "a row for each sample"),
        ("0.1," * 2000, "one long column"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(saved, text, cause):
    assert_refused(saved(text), cause, rate_hz=RATE)


@pytest.mark.parametrize("rate_hz", [10_000, RATE])
@pytest.mark.parametrize(
    "steps",
    [
        np.where(np.arange(3000) == 2000, 2, 1),
        np.where(np.arange(3000) == 2000, 0, 1),
        np.where(np.arange(3000) == 2000, -500, 1),
        np.where(np.arange(3000) < 1500, 1, 1.1),
        np.random.default_rng(0).uniform(0.7, 1.3, 3000),
    ],
    ids=["gap", "repeat", "jump back", "new rate", "wander"],
)
def test_uneven_steps_are_settled_by_the_option_alone(saved, steps, rate_hz):
    times = steps.cumsum() / rate_hz
    path = saved("time,x,y\n" + rows("{t:.8f},{a},{b}", times=times))
    assert_refused(path, "uneven steps.*--rate HZ", Machine((Channel("a", "x"),), rate_hz=rate_hz))
    assert in_g(path, rate_hz=1 / np.diff(times).mean())[1].shape == SIGNAL.shape


def test_a_clock_passes_midnight(saved):
    clocks = [f"23:59:{59.95 + t:.7f}" if t < 0.05 else f"00:00:{t - 0.05:010.7f}" for t in TIMES]
    assert_reads(saved("".join(f"{c},{a},{b}\n" for c, (a, b) in zip(clocks, SIGNAL, strict=True))))


@pytest.mark.parametrize("sources", [(0, 1), (1, 2), ("X", "y (g)")])
def test_sources_beside_a_time_column(saved, sources):
    machine = Machine(tuple(map(Channel, "ab", sources)))
    assert_reads(saved("time,x,y (g)\n" + TIMED), machine=machine)


def test_a_tachometer_is_no_accelerometer(saved):
    path = saved("time,x,tach\n" + TIMED)
    assert open_recording(path, None).wiring.channels == ("x",)
    assert_refused(path, "calls 'tach'", Machine((Channel("a", 0), Channel("b", 1))))
    recording = open_recording(path, Machine((Channel("a", 1),), tachometer=Tachometer(2)))
    np.testing.assert_allclose(next(recording.captures()).tachometer, SIGNAL[:, 1], atol=1e-6)


def test_a_long_file_goes_through_the_disk(saved, monkeypatch):
    monkeypatch.setattr(text_file, "_IN_MEMORY_BYTES", 1000)
    values = np.tile(SIGNAL, (30, 1))
    text = rows("{t:.7f},{a},{b}", values, np.arange(len(values)) / RATE)
    assert_reads(saved(text), values)
    assert_refused(saved(text + "3.5,0."), "line 90001")


def test_the_size_limit_holds_for_what_is_unpacked(tmp_path, monkeypatch):
    (tmp_path / "run.gz").write_bytes(gzip.compress(b"0.5\n" * 10**6))
    monkeypatch.setattr(text_file, "MOST_BYTES", 10**5)
    assert_refused(tmp_path / "run.gz", "the limit")


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*',;\t\n\n "#-.e\0', "1", "0", "2.5", "nan", "t", "(g)", "1:00:00"]), max_size=30
    )
)
def test_any_text_is_read_or_refused(tmp_path_factory, parts):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("".join(parts))
    try:
        outcome = in_g(path, rate_hz=RATE)[1]
    except InputError as error:
        outcome = str(error)
    assert "damaged" not in outcome if isinstance(outcome, str) else np.isfinite(outcome).all()
