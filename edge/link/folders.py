"""Each waveform as a folder that replays, under a manifest that lists them all."""

import shutil
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from edge.arrays import Float32
from edge.capture import CAPTURE_S
from edge.config import Config, ReplaySettings
from edge.diagnosis.alarm import CAPTURES_NEEDED, Finding
from edge.diagnosis.baseline import learned
from edge.diagnosis.evidence import Level, level_of
from edge.diagnosis.memory import Memory
from edge.machine import FILE_NAME, Machine, read_machine, write_machine
from edge.recordings import manifest
from edge.recordings.audio import write_audio
from edge.replay import SNAPSHOT_EVERY_S
from edge.status import Condition, Moment, Status
from edge.storage.export import iso_time
from edge.storage.files import replace_file
from edge.storage.latch import write_latch
from edge.storage.store import BASELINE_NAME, LATCH_NAME
from edge.storage.waveform import Waveform, WaveformContext
from edge.text import spreadsheet_text

START_NAME, SETTINGS_NAME, STATUS_NAME = "replay-start", "monitor.toml", "status.json"


def waveform_folder(folder: Path, level: Level, number: int, moment: Moment) -> Path:
    """The elapsed time is no part of the name unless the numbers have started again, as in a new history."""
    path = folder / f"{level.name.lower()}-{number}"
    if (path / STATUS_NAME).exists() and read_status(path).elapsed_s != moment.elapsed_s:
        return path.with_name(f"{path.name}-at-{moment.elapsed_s:.0f}")
    return path


def read_status(folder: Path) -> Status:
    """The box's own, at a waveform's end."""
    return msgspec.json.decode((folder / STATUS_NAME).read_bytes(), type=Status)


def add_waveform(path: Path, waveform: Waveform) -> bool:
    """Write the new folder `path`, and list its recordings in the manifest above it.

    Returns False where that manifest is for other sensors or gears, and so is left as it is.
    """
    draft, top = path.with_name(f".{path.name}.new"), path.parent
    shutil.rmtree(draft, ignore_errors=True)
    _write_replay_files(draft, waveform)
    rows = _write_recordings(draft, waveform)
    manifest.write_manifest(draft / manifest.FILE_NAME, rows)
    (draft / STATUS_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(waveform.context.statuses[-1])))
    if not (top / FILE_NAME).exists():
        _write_replay_files(top, waveform)
    if fits := read_machine(top / FILE_NAME) == waveform.context.machine:
        labelled = [row | {"file": f"{path.name}/{row['file']}", "waveform": path.name} for row in rows]
        _extend_manifest(top / manifest.FILE_NAME, [row for row in labelled if row["label"]])
    draft.rename(path)
    return fits


def settings_in(folder: Path) -> Path | None:
    """The box's, if `folder` was written here."""
    return folder / SETTINGS_NAME if (folder / START_NAME).is_dir() else None


def start_state(folder: Path, state: Path) -> None:
    """Give a replay's new state folder the baseline and the standing findings that the box had."""
    if settings_in(folder) and not any((state / name).exists() for name in (LATCH_NAME, BASELINE_NAME)):
        state.mkdir(parents=True, exist_ok=True)
        for path in (folder / START_NAME).iterdir():
            shutil.copyfile(path, state / path.name)


def scales_of(context: WaveformContext) -> list[float]:
    """Of each row of a waveform's samples."""
    scales = [channel.g_per_unit or 1.0 for channel in context.machine.channels]
    return scales + [1.0] * (len(context.columns) - len(scales))


def _write_replay_files(folder: Path, waveform: Waveform) -> None:
    context, start = waveform.context, folder / START_NAME
    start.mkdir(parents=True, exist_ok=True)
    if waveform.model:
        (folder / "model.tflite").write_bytes(waveform.model)
    if waveform.baseline:
        (start / BASELINE_NAME).write_bytes(_baseline_by_column(waveform.baseline, context.machine))
    write_latch(start / LATCH_NAME, _memory_before(context))
    model = "model.tflite" if waveform.model else None
    config = Config(source=ReplaySettings((manifest.FILE_NAME,)), model=model, **asdict(context.judging))
    (folder / SETTINGS_NAME).write_bytes(msgspec.toml.encode(config))
    write_machine(folder / FILE_NAME, context.machine)


def _memory_before(context: WaveformContext) -> Memory:
    """Findings that these captures can raise are left out, so that the replay has to find them itself."""
    last = context.statuses[-1]

    def is_raised_here(finding: Finding) -> bool:
        votes = sum(level_of(each.health.get(finding.key, 0)) >= finding.level for each in context.statuses)
        return votes >= CAPTURES_NEEDED or finding.since_elapsed_s == last.elapsed_s

    # The replay ends at the box's own elapsed time, on which a baseline's margins and `for N days` depend.
    span_s = (len(context.runs) - 1) * SNAPSHOT_EVERY_S + CAPTURE_S
    findings = tuple(each for each in last.findings if not is_raised_here(each))
    return Memory(findings, context.accepted_model, elapsed_s=max(last.elapsed_s - span_s, 0.0))


def _baseline_by_column(stored: bytes, machine: Machine) -> bytes:
    """A WAV file has no names for its columns, and the baseline would take a number for another sensor."""
    columns = {channel.name: channel.source for channel in machine.channels}
    baseline = learned.decode(stored)
    baseline.tracks = {
        replace(
            id_, sensor=replace(id_.sensor, source=columns.get(id_.sensor.channel, id_.sensor.source))
        ): track
        for id_, track in baseline.tracks.items()
        if track.in_use
    }
    return learned.encode(baseline)


def _write_recordings(folder: Path, waveform: Waveform) -> list[dict[str, object]]:
    context, rows = waveform.context, []
    for number, (first, length) in enumerate(context.runs, 1):
        name, rate_hz = f"{number}.wav", round(context.rate_hz)
        frames = np.concatenate([_adc_frames(each, context) for each in waveform.samples[first:][:length]])
        write_audio(folder / name, frames, rate_hz, subtype="FLOAT", simulated=context.machine.simulated)
        rows.append(_manifest_row(name, context.statuses[first + length - 1], context.statuses[-1]))
    return rows


def _adc_frames(samples: bytes, context: WaveformContext) -> Float32:
    """In the ADC's own columns and scale, so that the baseline knows its sensors again."""
    rows = np.frombuffer(samples, "<f4").reshape(len(context.columns), -1)
    frames = np.zeros((rows.shape[1], max(context.columns) + 1), np.float32)
    for row, column, scale in zip(rows, context.columns, map(np.float32, scales_of(context)), strict=True):
        values = row / scale
        # The quotient may be one step off the value that gives these very bits again.
        for toward in (np.inf, -np.inf):
            near = np.nextafter(values, np.float32(toward))
            values = np.where((values * scale != row) & (near * scale == row), near, values)
        frames[:, column] = values
    return frames


def _manifest_row(name: str, status: Status, last: Status) -> dict[str, object]:
    # Not `time`: these are a few of the captures that raised the flag, and replay as snapshots.
    return {
        "file": name,
        "label": spreadsheet_text(_label(status, last)),
        "label_from": "monitor",
        "speed_hz": status.speed_hz,
        "load": status.load,
        "recorded": iso_time(status.time_s),
        "condition": status.condition.value,
        "verdict": spreadsheet_text(status.verdict or ""),
    }


def _label(status: Status, last: Status) -> str:
    """The monitor's opinion. Empty for a capture that shows no fault, and is not known to be healthy."""
    if shown := [each for each in last.findings if level_of(status.health.get(each.key, 0))]:
        return "+".join(sorted({each.fault for each in shown if each.fault})) or "abnormal"
    return "healthy" if status.condition is Condition.OK else ""


def _extend_manifest(path: Path, rows: list[dict[str, object]]) -> None:
    """Rows that are there stay as a person may have corrected them."""
    there = (
        [dict[str, object](entry.cells) for entry in manifest.read_manifest(path)] if path.exists() else []
    )
    files = {row["file"] for row in there}
    if rows := there + [row for row in rows if row["file"] not in files]:
        replace_file(path, manifest.manifest_bytes(rows))
