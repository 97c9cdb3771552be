import numpy as np
import pytest
import soundfile
from made_signals import RATE_HZ, captures_of, noise, wiring_of
from matplotlib.image import imread

from edge.diagnosis.analysis.report import Reporter, draft_of
from edge.diagnosis.analysis.survey import analyze_entry
from edge.features.indicators import Readings
from edge.machine import plain_machine, write_machine
from edge.recordings.manifest import read_manifest, write_manifest
from training.plots.sheet import sheet
from training.plots.traces import Traces
from training.plots.trend import trend
from training.simulator.rig import Rig

NAMES = ("$x^{$.wav", "b.wav")


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plots")
    for name, state in zip(NAMES, ("healthy", "crack+outer-race"), strict=True):
        rig = Rig(state=state)
        soundfile.write(folder / name, rig.read(3 * 25_600), 25_600, "FLOAT")
    write_machine(folder / "machine.toml", rig.machine)
    rows = [{"file": name, "time": f"2024-01-0{day}"} for day, name in enumerate(NAMES, 1)]
    write_manifest(folder / "manifest.csv", rows)
    return folder / "manifest.csv"


def test_the_command_writes_a_sheet_each_and_the_trend(gearwatch, manifest, tmp_path):
    soundfile.write(tmp_path / "b.wav", noise(0) / 10, RATE_HZ)
    gearwatch("analyze", manifest, tmp_path / "b.wav", "--plots", tmp_path / "plots")
    paths = sorted((tmp_path / "plots").iterdir())
    assert [path.name for path in paths] == ["_x___.wav.png", "b.wav-3.png", "b.wav.png", "trend.png"]
    assert all(imread(path).std() > 0.05 for path in paths)


def test_lines_are_marked_where_they_belong(manifest):
    traces, entry = Traces(), read_manifest(manifest)[1]
    analysis = analyze_entry(entry, traces)
    figure = sheet(analysis, draft_of(analysis).report, traces)
    marks = [{line.get_label(): line.get_xdata()[0] for line in axes.lines} for axes in figure.axes]
    assert marks[1]["input/intermediate mesh"] == pytest.approx(19 * 30, rel=0.01)
    assert marks[2]["outer race"] == pytest.approx(3.585, abs=0.001)
    kinds = {axes.get_title("left").split(",")[0] for axes in figure.axes}
    assert kinds == {"Waveform", "Spectrum", "Envelope spectrum", "Synchronous average"}


def test_the_trend_rises_and_na4_star_is_against_the_first_recording(manifest):
    reporter = Reporter()
    reports = [reporter.report(draft_of(analyze_entry(entry))) for entry in read_manifest(manifest)]
    assert reports[0].gears[0].na4_star < 6
    assert reports[1].gears[0].na4_star > 100
    axes = next(each for each in trend(reports).axes if each.get_title("left") == "FM4, input shaft gear")
    assert np.diff(axes.lines[0].get_ydata())[0] > 5


def test_a_long_waveform_is_thinned_and_keeps_its_peak():
    samples, traces, wiring = noise(0, 40), Traces(), wiring_of(plain_machine(1))
    samples[7 * RATE_HZ] = 99
    for capture in captures_of(wiring, samples):
        traces(capture, Readings(wiring, (True,), None))
    assert len(traces.edges_s) <= 4000
    assert traces.extremes_g.max() == 99
    assert traces.edges_s[traces.extremes_g[0, :, 1].argmax()] == pytest.approx(7, abs=0.1)
