"""TDMS, UFF and LVM."""

import numpy as np
import pytest
import pyuff
from nptdms import ChannelObject, RootObject, TdmsWriter
from saved_files import RATE, SIGNAL, TIMES, G, assert_reads, assert_refused, cut, in_g

from edge.machine import Channel, Machine

A, B = SIGNAL.T
WAVEFORM = {"wf_increment": 1 / RATE}


@pytest.fixture
def tdms(tmp_path):
    def save(*channels, **properties):
        with TdmsWriter(str(tmp_path / "run.tdms"), index_file=True) as writer:
            for part in range(3):
                objects = [
                    ChannelObject(*path.split("/"), np.array_split(values, 3)[part], own)
                    for path, values, own in channels
                ]
                writer.write_segment([RootObject(properties), *objects])
        return tmp_path / "run.tdms"

    return save


def test_tdms_units_and_segments(tdms):
    path = tdms(
        ("g/x", A, {**WAVEFORM, "unit_string": "g"}),
        ("g/y", G * B, {**WAVEFORM, "unit_string": "m/s^2"}),
        ("g/shaft", A, {**WAVEFORM, "unit_string": "rpm"}),
        ("slow/oil", A[:30], {"wf_increment": 0.5, "unit_string": "Deg C"}),
    )
    assert_reads(path)
    for share in (0.99, 0.5):
        assert_refused(cut(path, share), "truncated")


def test_tdms_channels_take_turns_within_a_segment(tmp_path):
    """LabVIEW appends chunks to a segment for as long as their layout stays the same."""
    chunks, path = np.split(np.tile(SIGNAL, (4, 1)), 20), tmp_path / "run.tdms"
    with TdmsWriter(str(path)) as writer:
        writer.write_segment([ChannelObject("g", "xy"[n], chunks[0][:, n].copy(), WAVEFORM) for n in (0, 1)])
    content = bytearray(path.read_bytes() + b"".join(chunk.T.tobytes() for chunk in chunks[1:]))
    content[12:20] = (len(content) - 28).to_bytes(8, "little")
    path.write_bytes(content)
    assert_reads(path, np.vstack(chunks))


def test_tdms_volts_need_a_sensitivity(tdms):
    volts = {**WAVEFORM, "unit_string": "Volts"}
    path = tdms(("g/x", A / 10, volts))
    assert_refused(path, "in volts")
    assert_reads(path, SIGNAL[:, :1], Machine((Channel("a", "x", 10.0),)))
    path = tdms(("g/x", A / 10, {**volts, "Sensitivity": 100.0, "Sensitivity Units": "mV/g"}))
    assert_reads(path, SIGNAL[:, :1])


def test_tdms_rates(tdms):
    assert_refused(tdms(("g/x", A, {"wf_increment": 1.0})), "--rate")
    assert_reads(tdms(("g/x", A, {}), ("g/y", B, {}), SampleRate=RATE))
    assert_reads(tdms(("g/Time", TIMES, {}), ("g/x", A, {}), ("g/y", B, {})))
    path = tdms(("one/x", A, WAVEFORM), ("two/x", B, {"wf_increment": 0.001}))
    assert_refused(path, "one.x, two.x")
    assert in_g(path, channels=["two.x"])[0] == 1000


def test_tdms_refusals(tdms):
    assert_refused(tdms(("g/x", abs(A), {"wf_increment": 2.0, "wf_xname": "Frequency"})), "spectrum")
    unscaled = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Novel", "NI_Scaling_Status": "unscaled"}
    assert_refused(tdms(("g/x", A, {**WAVEFORM, **unscaled})), "cannot be scaled")


def function(values, **fields):
    return {
        **{"type": 58, "func_type": 1, "rsp_node": 1, "rsp_dir": 1, "ref_node": 0, "ref_dir": 0},
        **{"abscissa_spacing": 1, "abscissa_spec_data_type": 17, "orddenom_spec_data_type": 0},
        **{"ordinate_spec_data_type": 12, "ordinate_axis_units_lab": "g", "binary": 0},
        **{"data": values, "x": TIMES, **fields},
    }


@pytest.fixture
def uff(tmp_path):
    def save(*sets):
        (tmp_path / "run.uff").unlink(missing_ok=True)
        pyuff.UFF(str(tmp_path / "run.uff")).write_sets(list(sets), "add")
        return tmp_path / "run.uff"

    return save


@pytest.mark.parametrize("binary", [0, 1])
def test_uff_takes_the_time_signals(uff, binary):
    path = uff(
        function(A, binary=binary),
        function(abs(A), func_type=9, abscissa_spec_data_type=18, binary=binary),
        function(G * B, rsp_dir=3, ordinate_axis_units_lab="m/s^2", binary=binary),
    )
    assert_reads(path)
    assert_reads(path, SIGNAL[:, 1:], channels=["node 1Z"])
    assert_refused(cut(path, 0.9), "truncated")


def test_uff_with_no_unit_label(uff):
    unlabelled = function(1000 * G * A, ordinate_axis_units_lab="NONE")
    assert_refused(uff(unlabelled), "g or m/s2")
    system = {
        "type": 164,
        "units_code": 5,
        "length": 1000.0,
        "force": 1000.0,
        "temp": 1.0,
        "temp_offset": 0.0,
    }
    assert_reads(uff(system, unlabelled), SIGNAL[:, :1])


def test_uff_with_a_time_for_each_value(uff):
    assert in_g(uff(function(A, abscissa_spacing=0)))[0] == pytest.approx(RATE, rel=1e-5)
    assert_refused(uff(function(A, abscissa_spacing=0, x=TIMES + (TIMES > 0.05))), "uneven")
    assert_refused(uff(function(np.fft.fft(A), func_type=4, abscissa_spec_data_type=18)), "spectrum")


def lvm_text(x_columns, starts=(0,), dimension="Time"):
    def per_channel(*cells):
        return "\t".join(cells if x_columns != "Multi" else (cells[0], "", cells[1])) + "\t\n"

    text = "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\n"
    text += f"X_Columns\t{x_columns}\n***End_of_Header***\t\n"
    for start, values in zip(starts, np.array_split(SIGNAL, len(starts)), strict=True):
        text += "\t\nChannels\t" + per_channel("2", "") + "Samples\t" + per_channel(*[str(len(values))] * 2)
        text += "Time\t" + per_channel(*[f"09:00:{start / RATE:012.9f}"] * 2)
        text += "Y_Unit_Label\t" + per_channel("g", "m/s^2") + "X_Dimension\t" + per_channel(*[dimension] * 2)
        text += "X0\t" + per_channel("0.0", "0.0") + "Delta_X\t" + per_channel(*["3.906250E-5"] * 2)
        second_x = "X_Value\t" if x_columns == "Multi" else ""
        text += f"***End_of_Header***\t\nX_Value\tx\t{second_x}y\tComment\n"
        for n, (a, b) in enumerate(values, start):
            time = "" if x_columns == "No" else f"{n / RATE:.6f}"
            text += "\t".join([time, str(a), *([time] if second_x else []), str(G * b)]) + "\n"
    return text.replace(".", ",")


@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize("starts", [(0,), (0, 1000, 2000)])
def test_lvm(tmp_path, x_columns, starts):
    path = tmp_path / "run.lvm"
    path.write_text(lvm_text(x_columns, starts), newline="\r\n")
    (tmp_path / "run.lvm.pkl").write_text("never loaded")
    assert_reads(path)
    assert len(list(tmp_path.iterdir())) == 2
    assert_refused(cut(path, 0.9), "truncated")


def test_lvm_refusals(tmp_path):
    path = tmp_path / "run.lvm"
    for text, cause in (
        (lvm_text("No", (0, 1600)), "segment 2 does not follow"),
        (lvm_text("No", dimension="Frequency"), "spectrum"),
        ("0.1\t0.2\n", "not an LVM file"),
    ):
        path.write_text(text)
        assert_refused(path, cause)
