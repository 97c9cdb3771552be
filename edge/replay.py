"""Recordings through the monitor at full speed, as snapshots of one running machine."""

import queue
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edge.capture import Capture
from edge.config import Judging
from edge.diagnosis.baseline.baseline import UNTIL_FROZEN
from edge.diagnosis.baseline.judge import POLICIES
from edge.diagnosis.motion import Reported
from edge.diagnosis.network.judge import ModelJudge
from edge.errors import InputError, naming
from edge.recordings.manifest import Entry
from edge.status import Concern, Instrument, Moment, Status
from edge.storage.store import Store
from edge.watch import Watch

SNAPSHOT_EVERY_S = 600.0
_READ_AHEAD = 4


@dataclass(frozen=True)
class Replayed:
    entry: Entry
    status: Status
    """As it stands after the recording."""
    error: InputError | None = None


def watch_for_replay(store: Store, judging: Judging, model: ModelJudge | None, learn: int | None) -> Watch:
    """Beside a model, a baseline is used only where there is one already, or `learn` asks for it."""
    policy = POLICIES.get(judging.baseline.learn)
    if model and not store.has_baseline:
        policy = None
    watch = Watch(store, judging, model, UNTIL_FROZEN if learn else policy, live=False)
    if learn:
        watch.relearn(f"by --learn {learn}")
    return watch


def replay(watch: Watch, entries: Sequence[Entry], learn: int | None = None) -> Iterator[Replayed]:
    """With `learn`, that many recordings are the whole baseline."""
    read = _read_ahead(entries)
    elapsed_s = watch.status.elapsed_s
    before: Entry | None = None
    length_s = 0.0
    for number, entry in enumerate(entries, 1):
        gap_s = max(0.0, _spacing_s(before, entry) - length_s) if before else 0.0
        elapsed_s += gap_s
        before, length_s, error = entry, 0.0, None
        for item in iter(read.get, None):
            if isinstance(item, InputError):
                error = item
            elif isinstance(item, BaseException):
                raise item
            elif error is None:
                length_s = (item.first_index + item.frames) / item.rate_hz
                at = Moment(elapsed_s + length_s, None if entry.time_s is None else entry.time_s + length_s)
                error = _process(watch, entry, item, at, gap_s)
                gap_s = 0.0
        elapsed_s += length_s
        if error:
            watch.idle(Moment(elapsed_s, entry.time_s), Concern(Instrument.FAILURE, str(error)))
        if number == learn and watch.monitor.baseline:
            watch.monitor.baseline.freeze()
            if not watch.monitor.baseline.least_rms_g():
                why = "; ".join(watch.status.reasons) or "too few captures"
                raise InputError(
                    f"no baseline came of the first {learn} recordings ({why}). Give more, or better ones."
                )
        yield Replayed(entry, watch.status, error)


def _spacing_s(before: Entry, entry: Entry) -> float:
    if before.time_s is None or entry.time_s is None:
        return SNAPSHOT_EVERY_S
    return entry.time_s - before.time_s


def _process(watch: Watch, entry: Entry, capture: Capture, at: Moment, gap_s: float) -> InputError | None:
    try:
        with naming(entry.path):
            watch.process(capture, at, Reported(entry.speed_hz, entry.load), gap_s)
    except InputError as error:
        return error
    return None


def _read_ahead(entries: Sequence[Entry]) -> "queue.Queue[Capture | Exception | None]":
    """Decoding costs as much as judging, so it has its own thread. None ends each recording."""
    read: queue.Queue[Capture | Exception | None] = queue.Queue(_READ_AHEAD)

    def run() -> None:
        for entry in entries:
            try:
                for capture in entry.open().captures():
                    read.put(capture)
            except Exception as error:  # Raised again by the thread that waits for it.
                read.put(error)
            read.put(None)

    threading.Thread(target=run, name="read ahead", daemon=True).start()
    return read
