"""Events, trends and waveforms on their way into the history database."""

import shutil
import sqlite3
import threading
from collections import deque
from pathlib import Path
from typing import TypeVar

from edge.status import Event, Moment
from edge.storage.files import unused_name
from edge.storage.history import FILE_NAME, History
from edge.storage.trend import TrendRow
from edge.storage.waveform import Waveform
from edge.storage.writer import Writer

LOW_DISK_BYTES = 50 << 20
_CORRUPT_KEPT = 2
_WAKE_ROWS = 200
_THIN_EVERY_S = 86_400

T = TypeVar("T")


class Journal:
    """What cannot be written waits in memory, up to a bound, and is written when the disk allows."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._history: History | None = None
        self._lock = threading.Lock()
        self._events = deque[tuple[Moment, Event]](maxlen=2000)
        self._trends = deque[tuple[Moment, TrendRow]](maxlen=1440)
        self._waveforms = deque[tuple[Moment, Waveform]](maxlen=2)
        self._date_back: tuple[float, float] | None = None
        self._elapsed_s = 0.0
        self._thinned_s = -float("inf")
        self.notes: list[str] = []
        self.writer = Writer("history", self._flush, self._close)
        self.writer.wake()

    def add(self, at: Moment, item: Event | TrendRow | Waveform) -> None:
        with self._lock:
            self._elapsed_s = at.elapsed_s
            if isinstance(item, Event):
                self._events.append((at, item))
            elif isinstance(item, TrendRow):
                self._trends.append((at, item))
            else:
                self._waveforms.append((at, item))
        if isinstance(item, Waveform) or (len(self._trends) >= _WAKE_ROWS and not self.writer.trouble):
            self.writer.wake()

    def date_back(self, since_elapsed_s: float, epoch_s: float) -> None:
        self._date_back = (since_elapsed_s, epoch_s)

    def _flush(self) -> None:
        try:
            self._write()
        except sqlite3.DatabaseError as error:
            self._close()
            # Its subclasses stand for a full, read-only or busy disk; the class itself for corruption.
            if type(error) is not sqlite3.DatabaseError:
                raise
            self._set_aside()
            self._write()
        finally:
            self.notes = [f"{each.name} was corrupt and is kept for inspection" for each in self._corrupt()]
            if (free := shutil.disk_usage(self._path.parent).free) < LOW_DISK_BYTES:
                self.notes = [*self.notes, f"the disk is nearly full: {free >> 20} MB free"]

    def _write(self) -> None:
        self._history = self._history or History(self._path, write=True)
        with self._lock:
            events, trends, waveforms = list(self._events), list(self._trends), list(self._waveforms)
        self._history.add(events, trends)
        with self._lock:
            _discard(self._events, events)
            _discard(self._trends, trends)
        for waveform in waveforms:
            self._history.add_waveform(*waveform)
            with self._lock:
                _discard(self._waveforms, [waveform])
        if dating := self._date_back:
            self._history.date_back(*dating)
            self._date_back = None
        if self._elapsed_s - self._thinned_s >= _THIN_EVERY_S:
            self._history.thin(self._elapsed_s)
            self._thinned_s = self._elapsed_s

    def _corrupt(self) -> list[Path]:
        return sorted(self._path.parent.glob(f"{self._path.stem}.corrupt-*{self._path.suffix}"))

    def _set_aside(self) -> None:
        """The first one holds the long history and always stays; later ones replace each other."""
        kept = self._corrupt()
        aside = kept[-1] if len(kept) >= _CORRUPT_KEPT else unused_name(self._path, "corrupt")
        for ending in ("-shm", "-wal", ""):
            Path(f"{aside}{ending}").unlink(missing_ok=True)
            if (part := Path(f"{self._path}{ending}")).exists():
                part.rename(f"{aside}{ending}")

    def _close(self) -> None:
        if self._history:
            self._history.close()
        self._history = None


def _discard(waiting: deque[T], written: list[T]) -> None:
    done = set(map(id, written))
    while waiting and id(waiting[0]) in done:
        waiting.popleft()
