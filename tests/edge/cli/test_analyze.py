import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import soundfile
from made_signals import OUTER, RATE_HZ, impacts, machine, noise

from edge.diagnosis.analysis.survey import analyze_entry
from edge.machine import Channel, write_machine
from edge.recordings.manifest import read_entries, write_manifest
from training.simulator.rig import Rig


def reports(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def faults(report):
    return [finding["fault"] for finding in report["findings"]]


def write(path, *rows, rate_hz=RATE_HZ):
    soundfile.write(path, np.clip(np.transpose(rows) / 50, -1, 1), rate_hz, "PCM_16")
    return path


def damaged(seconds=3):
    return noise(0, seconds) + 5 * impacts(OUTER * 31, seconds)


@pytest.fixture
def folder(tmp_path):
    write_machine(tmp_path / "machine.toml", machine())
    return tmp_path


def test_real_bearing_faults_come_first(gearwatch, data):
    files = (*sorted(data.glob("mfpt/*.mat")), data / "turbine" / "manifest.csv")
    inner, outer, first_day, _, last_day = reports(gearwatch("analyze", *files, "--json"))
    assert (faults(inner), faults(outer)) == (["inner-race"], ["outer-race"])
    assert (faults(first_day), faults(last_day)) == ([], ["inner-race"])
    assert last_day["findings"][0]["part"] == "high-speed bearing"


def test_healthy_recordings_have_no_finding(gearwatch, data):
    files = [*data.glob("ims/[01]??.flac"), *data.glob("phm-*/case1_*.flac")]
    found = reports(gearwatch("analyze", *files, "--json"))
    assert len(found) == 124
    assert not any(report["findings"] or report["not_examined"] for report in found)
    assert any(report["ambiguous"] for report in found)


def test_healthy_gearboxes_have_no_finding_without_their_tachometer(data):
    for entry in read_entries(data.glob("phm-*/manifest.csv")):
        if entry.label == "healthy":
            analysis = analyze_entry(
                replace(entry, machine=msgspec.structs.replace(entry.machine, tachometer=None))
            )
            assert not analysis.findings, entry.path
            assert "they need a tachometer" in analysis.not_examined[0]


@pytest.mark.parametrize("severity", [0.7, 1.0])
@pytest.mark.parametrize(
    ("state", "shaft", "expected"),
    [
        ("healthy", "input", []),
        ("crack", "input", [("input shaft gear", "tooth")]),
        ("crack", "intermediate", [("intermediate shaft gears", "tooth")]),
        ("crack", "output", [("output shaft gear", "tooth")]),
        ("inner-race", "input", [("input bearing", "inner-race")]),
        ("outer-race", "input", [("input bearing", "outer-race")]),
    ],
)
def test_a_simulated_fault_is_put_on_its_part_while_the_speed_wanders(
    tmp_path, state, shaft, severity, expected
):
    rig = Rig(state=state, crack_shaft=shaft, severity=severity, wander=0.02, seed=7, speed_hz=29)
    write_machine(tmp_path / "machine.toml", rig.machine)
    soundfile.write(tmp_path / "a.wav", rig.read(4 * round(rig.rate_hz)), round(rig.rate_hz), "FLOAT")
    analysis = analyze_entry(*read_entries([tmp_path / "a.wav"]))
    assert [(finding.part, finding.fault) for finding in analysis.findings] == expected


def test_a_speed_can_be_given_and_its_lack_is_said(gearwatch, folder):
    path = write(folder / "a.wav", damaged())
    assert "a.wav: main bearing, outer race" in gearwatch("analyze", path, "--speed-hz", 31).stdout
    text = gearwatch("analyze", path).stdout
    assert "no finding" not in text
    assert "give --speed-hz" in text
    for bad in ("nan", "inf", "0"):
        assert "--speed-hz" in gearwatch("analyze", path, "--speed-hz", bad, fails=True).stderr


def test_a_plain_file_gets_its_levels(gearwatch, tmp_path):
    text = gearwatch("analyze", write(tmp_path / "a\x1b[2J.wav", damaged())).stdout
    assert "no gear or bearing could be examined" in text
    assert "mm/s RMS" in text
    assert "\x1b" not in text


def test_bad_files_do_not_end_a_batch_or_pass_for_healthy(gearwatch, folder):
    (folder / "broken.wav").write_text("not audio")
    write(folder / "dead.wav", np.zeros(RATE_HZ))
    write(folder / "clipped.wav", 60 * noise(0))
    write(folder / "brief.wav", noise(0, 0.05))
    write(folder / "good.wav", damaged())
    names = [f"{name}.wav" for name in ("broken", "dead", "clipped", "brief", "missing", "good")]
    write_manifest(folder / "manifest.csv", [{"file": name, "speed_hz": 31} for name in names])
    result = gearwatch("analyze", folder / "manifest.csv", "--json", fails=True)
    assert [(report["file"], faults(report)) for report in reports(result)] == [("good.wav", ["outer-race"])]
    errors = result.stderr.splitlines()
    assert all(name in error for name, error in zip(names[:-1], errors, strict=True))
    assert "flat or stuck" in errors[1]
    assert "clipped" in errors[2].split(".wav")[1]


def test_one_dead_channel_or_too_few_turns_make_it_incomplete(gearwatch, tmp_path):
    write_machine(tmp_path / "machine.toml", machine(channels=(Channel("a", 0), Channel("b", 1))))
    path = write(tmp_path / "a.wav", noise(0, 2), np.zeros(2 * RATE_HZ))
    text = gearwatch("analyze", path, "--speed-hz", 31).stdout
    assert "a.wav: incomplete" in text
    assert "channel b: the signal is flat or stuck in 2 of 2 captures" in text
    assert "it needs 16 unbroken turns, 8 s" in gearwatch("analyze", path, "--speed-hz", 2).stdout


def test_a_passing_event_in_a_long_recording_is_ambiguous(folder):
    path = write(folder / "a.wav", np.concatenate((noise(1, 16), damaged(4))))
    write_manifest(folder / "m.csv", [{"file": path.name, "speed_hz": 31}])
    analysis = analyze_entry(*read_entries([folder / "m.csv"]))
    assert not analysis.findings
    assert "1 of 5 records" in analysis.ambiguous[0].rival


def test_memory_does_not_grow_with_the_recording(folder):
    peaks = []
    for seconds in (12, 90):
        write(folder / f"{seconds}.wav", damaged(seconds))
        write_manifest(folder / f"{seconds}.csv", [{"file": f"{seconds}.wav", "speed_hz": 31}])
        held = []
        tracemalloc.start()
        analyze_entry(
            *read_entries([folder / f"{seconds}.csv"]),
            lambda *_, held=held: held.append(tracemalloc.get_traced_memory()[0]),
        )
        tracemalloc.stop()
        peaks.append(max(held))
    assert peaks[1] < 1.3 * peaks[0]


def test_it_needs_no_desktop_library(folder):
    path = write(folder / "a.wav", damaged())
    program = (
        "import sys; sys.modules.update(scipy=None, matplotlib=None); from edge.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "analyze", path, "--speed-hz", "31"]
    assert "outer race" in subprocess.run(command, capture_output=True, text=True).stdout
    refused = subprocess.run([*command, "--plots", folder], capture_output=True, text=True)
    assert "needs the `training` extra" in refused.stderr


def test_a_mild_crack_is_at_least_pointed_at(tmp_path):
    rig = Rig(state="crack", crack_shaft="intermediate", severity=0.3, wander=0.02, speed_hz=20)
    write_machine(tmp_path / "machine.toml", rig.machine)
    soundfile.write(tmp_path / "a.wav", rig.read(4 * round(rig.rate_hz)), round(rig.rate_hz), "FLOAT")
    analysis = analyze_entry(*read_entries([tmp_path / "a.wav"]))
    assert [each.part for each in analysis.findings + analysis.ambiguous] == ["intermediate shaft gears"]
