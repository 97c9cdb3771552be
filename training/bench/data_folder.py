"""The folder of recordings. Its manifests are also the record of what is done, so a run can resume."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from edge import machine
from edge.arrays import Float32
from edge.capture import Capture, Wiring
from edge.errors import InputError
from edge.recordings import manifest
from edge.recordings.audio import write_audio
from edge.storage.files import replace_file, unused_name
from training.bench.schedule import Take

RAMPS_FILE = "ramps.csv"
"""Apart from the manifest, because a ramp has no one operating point to train for."""


@dataclass(frozen=True)
class Recorded:
    take: Take
    captures: Sequence[Capture]
    started: datetime
    speed_hz: float
    speed_from: str
    load_nm: float


def _planned_cells(take: Take) -> dict[str, str]:
    """The set speed and load are the ones to hold out: measured values differ in every recording."""
    specimen, ramp = take.fitting.specimen, take.ramp
    if take.steady:
        point = {"speed_hz": ramp.speed_hz[0], "load": ramp.load_nm[0]}
    else:
        names = ("first_speed_hz", "last_speed_hz", "first_load", "last_load", "seconds")
        point = dict(zip(names, (*ramp.speed_hz, *ramp.load_nm, ramp.seconds), strict=True))
    numbers = {"mounting": take.fitting.mounting, "run": take.run, **point}
    return {"label": specimen.label, "specimen": specimen.name} | {k: f"{v:g}" for k, v in numbers.items()}


def _identity(cells: Mapping[str, str], names: Sequence[str]) -> tuple[object, ...]:
    """The same after a spreadsheet has saved 2.5 as 2,50."""

    def value(name: str) -> object:
        text = cells.get(name, "")
        with suppress(ValueError):
            return text if name in ("label", "specimen") else float(text.replace(",", "."))
        return text

    return tuple(map(value, names))


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / manifest.FILE_NAME

    def remaining(self, takes: Sequence[Take]) -> list[Take]:
        entries = self._entries()
        if lost := [entry for entry in entries if not entry.path.is_file()]:
            raise InputError(f"{lost[0].path}: listed, but gone. Restore it, or delete its row to retake it.")
        done: dict[tuple[str, ...], set[tuple[object, ...]]] = {}
        left = []
        for take in takes:
            cells = _planned_cells(take)
            if (names := tuple(cells)) not in done:
                done[names] = {_identity(entry.cells, names) for entry in entries}
            if _identity(cells, names) not in done[names]:
                left.append(take)
        return left

    def describe_machine(self, wiring: Wiring) -> None:
        """Write machine.toml, or refuse to add to recordings of another set-up."""
        path, described = self.path / machine.FILE_NAME, _recorded_machine(wiring)
        if not path.exists():
            machine.write_machine(path, described)
        elif machine.read_machine(path) != described:
            raise InputError(
                f"{path}: it describes other sensors, gears or another rate than this run's recordings "
                "would have. Give the plan another `output`."
            )

    def add(self, recorded: Recorded) -> Path:
        """The recording is whole on the disk before a manifest lists it."""
        take, wiring = recorded.take, recorded.captures[0].wiring
        name = f"{take.fitting.specimen.name}_{take.speeds}hz_{take.loads}nm"
        path = self.path / f"{name}_mounting{take.fitting.mounting}_run{take.run}.wav".replace(" ", "-")
        path = unused_name(path, "again") if path.exists() else path
        frames = np.concatenate([_frames(capture) for capture in recorded.captures])
        try:
            write_audio(path, frames, round(wiring.rate_hz), subtype="FLOAT", simulated=wiring.simulated)
        except RuntimeError as error:
            raise InputError(f"{path}: it could not be written ({error}). Free some space.") from error
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        row = {
            "file": path.name,
            **_planned_cells(take),
            "measured_speed_hz": f"{recorded.speed_hz:.3f}",
            "measured_load": f"{recorded.load_nm:.3f}",
            "speed_from": recorded.speed_from,
            "time": recorded.started.isoformat(timespec="seconds"),
            "origin": "simulated" if wiring.simulated else "recorded",
        }
        _append(self.manifest if take.steady else self.path / RAMPS_FILE, row)
        return path

    def _entries(self) -> list[manifest.Entry]:
        return [*_listed(self.manifest), *_listed(self.path / RAMPS_FILE)]


def _listed(path: Path) -> list[manifest.Entry]:
    # A header alone is what is left when every row was deleted for a retake.
    if not path.exists() or len(path.read_bytes().strip().splitlines()) < 2:
        return []
    entries = manifest.read_manifest(path)
    if "specimen" not in entries[0].cells:
        raise InputError(f"{path}: it was not written by a bench run. Give the plan another `output`.")
    return entries


def _append(path: Path, row: Mapping[str, str]) -> None:
    """Read afresh each time, so that a column of notes that somebody has added stays."""
    rows = [*(entry.cells for entry in _listed(path)), row]
    replace_file(path, manifest.manifest_bytes(rows))


def _frames(capture: Capture) -> Float32:
    pulses = () if capture.tachometer is None else (capture.tachometer,)
    return np.column_stack((*capture.samples_g, *pulses))


def _recorded_machine(wiring: Wiring) -> machine.Machine:
    """For files that hold each channel in g, and then the tachometer."""
    explicit = wiring.explicit_machine()
    channels = tuple(replace(each, source=n, g_per_unit=1.0) for n, each in enumerate(explicit.channels))
    tachometer = explicit.tachometer and replace(explicit.tachometer, source=len(channels))
    return replace(explicit, channels=channels, tachometer=tachometer, rate_hz=float(round(wiring.rate_hz)))
