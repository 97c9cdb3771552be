import json
import os
import subprocess
import sys

import lvm_read
import numpy as np
import pytest
import pyuff
import soundfile
from click.testing import CliRunner
from nptdms import TdmsFile
from saved_files import RATE, SIGNAL
from scipy.io import savemat

from edge.cli.main import main
from edge.recordings.audio import write_audio


def inspect(*arguments):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)], catch_exceptions=False)


def test_a_name_in_a_windows_code_page_is_refused(tmp_path):
    path = tmp_path / os.fsdecode(b"S\xfcd.csv")
    path.write_text("fs: 25600\n" + "0.5\n-0.25\n" * 10)
    assert "another encoding" in inspect(path, "--json").output
    replay = CliRunner().invoke(
        main, ["monitor", "--replay", str(tmp_path), "--json"], catch_exceptions=False
    )
    assert json.loads(replay.stdout)["file"] == "S?d.csv"
    assert "another encoding" in replay.stderr


def by_its_library(path):
    """The rate, and each signal's name, unit and values."""
    if path.suffix == ".wav":
        values, rate_hz = soundfile.read(path)
        return rate_hz, [(f"ch{n}", "g", values[:, n] * 855400 / s) for n, s in enumerate((36679, 71972))]
    if path.suffix == ".uff":
        each = pyuff.UFF(str(path)).read_sets()
        return 1 / each["abscissa_inc"], [
            (each["rsp_ent_name"], each["ordinate_axis_units_lab"], each["data"])
        ]
    if path.suffix == ".lvm":
        each = lvm_read.read_str(path.read_text())[0]
        return 1 / each["Delta_X"][0], list(
            zip(each["Channel names"], each["Y_Unit_Label"], each["data"].T, strict=False)
        )
    channels = TdmsFile.read(path).groups()[0].channels()
    return 1 / channels[0].properties["wf_increment"], [
        (c.name, c.properties["unit_string"], c[:]) for c in channels
    ]


@pytest.mark.parametrize(
    "name",
    [
        "Example.wav",
        "Sample_UFF58b_bin.uff",
        "binary8byte.uff",
        "long_single_header_multi_ch.lvm",
        "raw1.tdms",
        "short.lvm",
    ],
)
def test_real_files_give_the_values_of_their_own_libraries(data, name):
    rate_hz, signals = by_its_library(data / "formats" / name)
    found = json.loads(inspect(data / "formats" / name, "--json").stdout)
    assert (found["rate_hz"], found["frames"]) == (pytest.approx(rate_hz, rel=1e-10), len(signals[0][2]))
    assert [(each["name"], each["unit"], each["rms"]) for each in found["channels"]] == [
        (name, unit, pytest.approx(np.sqrt(np.mean(values**2)), rel=1e-6)) for name, unit, values in signals
    ]


def test_a_real_spectrum_is_refused(gearwatch, data):
    result = gearwatch("inspect", data / "formats" / "sample_dataset58_psd.uff", "--json", fails=True)
    assert "sample_dataset58_psd.uff: it holds a spectrum" in result.stderr
    assert not result.stdout


def test_with_no_rate_it_shows_the_signals_and_asks(tmp_path):
    (tmp_path / "run.csv").write_text("x\x1b[2J (V)\n3\n3\n")
    result = inspect(tmp_path / "run.csv")
    assert (result.exit_code, "x?[2J" in result.stdout, "--rate HZ" in result.stderr) == (1, True, True)
    assert not inspect(tmp_path / "run.csv", "--json").stdout
    found = json.loads(inspect(tmp_path / "run.csv", "--json", "--rate", 10).stdout)
    assert (found["rate_hz"], found["channels"][0]["rms"], "in volts" in found["problem"]) == (10, 3, True)
    assert [inspect(tmp_path / "run.csv", "--rate", bad).exit_code for bad in ("0", "nan", "inf")] == [2] * 3


def test_it_helps_to_write_the_machine(tmp_path):
    variables = {"de": SIGNAL[:, 0], "fe": SIGNAL[:2000, 1], "tach": np.arange(9) / 99}
    savemat(tmp_path / "run.mat", {**variables, "fs": RATE})
    shown = inspect(tmp_path / "run.mat").stdout
    assert "tach: 9 values, rising" in shown
    assert "could be the waveform: de, fe" in shown
    for source, expected in (("typo", "matches 0"), ("fe", "channel fan")):
        (tmp_path / "machine.toml").write_text(f'[[channels]]\nname = "fan"\nsource = "{source}"')
        assert expected in inspect(tmp_path / "run.mat").stdout


def test_damage_and_manifests_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("t,x\n0,1\n0.001,nan\n")
    (tmp_path / "b.csv").write_text("file,label\na.csv,healthy\n")
    assert "a.csv: x has NaN" in inspect(tmp_path / "a.csv").stderr
    assert "b.csv: it is a manifest" in inspect(tmp_path / "b.csv").stderr


@pytest.mark.parametrize("suffix", ["wav", "csv", "npy", "mat", "tdms", "uff", "lvm"])
def test_the_base_install_reads_what_it_can_and_names_the_extra(tmp_path, suffix):
    write_audio(tmp_path / "run.wav", SIGNAL, RATE)
    np.save(tmp_path / "run.npy", SIGNAL)
    if suffix not in ("wav", "npy"):
        np.savetxt(tmp_path / f"run.{suffix}", SIGNAL)
    code = (
        "import sys; sys.modules.update(dict.fromkeys('scipy h5py nptdms pyuff lvm_read'.split()));"
        "from edge.cli.main import main; main()"
    )
    arguments = ["inspect", tmp_path / f"run.{suffix}", "--rate", str(RATE)]
    result = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert (
        "3,000 frames" in result.stdout if suffix in ("wav", "csv", "npy") else "[training]" in result.stderr
    )
