"""A few seconds of the simulated rig, for tests of training and of models."""

import numpy as np

from edge.recordings.audio import write_audio
from edge.recordings.manifest import write_manifest
from training.simulator.rig import Rig

RATE_HZ = 25_600


def frames_of(state, seconds=3, **settings):
    """One accelerometer, with no tachometer."""
    rig = Rig(state=state, accelerometers=1, **settings)
    return rig.read(round(seconds * rig.rate_hz))[:, :1]


def write_set(folder, rows):
    """A plain WAV file for each row of cells, of its `frames` if it has any, and their manifest."""
    folder.mkdir(exist_ok=True)
    cells = []
    for number, row in enumerate(map(dict, rows)):
        frames, rate_hz = row.pop("frames", None), row.pop("rate_hz", RATE_HZ)
        if frames is None:
            frames = frames_of(row["label"], seed=number, rate_hz=rate_hz, speed_hz=row.get("speed_hz", 30))
        write_audio(folder / f"{number}.wav", np.asarray(frames), rate_hz)
        cells.append({"file": f"{number}.wav", **row})
    write_manifest(folder / "manifest.csv", cells)
    return folder / "manifest.csv"


def pairs(*labels, **cells):
    return [{"label": label, "run": run, **cells} for label in labels for run in (1, 2)]
