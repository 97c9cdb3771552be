"""Whether a pulled waveform gives on this computer what it gave on the box."""

import tempfile
from contextlib import closing
from pathlib import Path

from edge.config import read_config
from edge.diagnosis.network.judge import ModelJudge
from edge.errors import InputError
from edge.link.folders import SETTINGS_NAME, read_status, start_state
from edge.recordings import manifest
from edge.replay import replay, watch_for_replay
from edge.status import Status
from edge.storage.store import Store


def replay_differences(folder: Path) -> list[str]:
    """Empty where the condition, the verdict and the words of every finding are the same."""
    try:
        here = _replayed(folder)
    except InputError as error:
        return [str(error)]
    box = read_status(folder)
    on_box, on_desk = ({each.key: each.reason for each in status.findings} for status in (box, here))
    states = (
        ("condition", box.condition.value, here.condition.value),
        ("verdict", box.verdict, here.verdict),
    )
    return [
        *(f"the {what} is {now}, not {was}" for what, was, now in states if was != now),
        *(f"only the box says: {reason}" for key, reason in on_box.items() if key not in on_desk),
        *(f"{was!r} reads {on_desk[key]!r}" for key, was in on_box.items() if on_desk.get(key, was) != was),
        *(f"the replay also confirms: {reason}" for key, reason in on_desk.items() if key not in on_box),
    ]


def _replayed(folder: Path) -> Status:
    config = read_config(folder / SETTINGS_NAME)
    model = ModelJudge.load(Path(config.model)) if config.model else None
    with tempfile.TemporaryDirectory() as state:
        start_state(folder, Path(state))
        with (
            closing(Store(Path(state))) as store,
            closing(watch_for_replay(store, config, model, None)) as watch,
        ):
            return list(replay(watch, manifest.read_manifest(folder / manifest.FILE_NAME)))[-1].status
