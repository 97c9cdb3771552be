"""The SQLite database of events, trends and waveforms.

Rows are ordered and aged by their id and elapsed time, never by the clock, which may be unset or wrong.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from edge.diagnosis.evidence import Level
from edge.errors import InputError
from edge.status import Event, Moment
from edge.storage.trend import TrendRow
from edge.storage.waveform import Waveform, WaveformContext

FORMAT_VERSION = 1
FILE_NAME = "history.sqlite"
ROUTINE_KINDS = ("instrument", "condition", "start", "stop", "clock", "access")
EVENTS_KEPT = 20_000
"""Of the routine kinds, and as many again of the others: a loose cable must not push out an alarm."""
WAVEFORM_BYTES_KEPT = 200 << 20
_HOUR_S, _DAY_S = 3600, 86_400
# Rows older than the first number are thinned to one in each span of the second.
THINNING_S = ((7 * _DAY_S, _HOUR_S), (365 * _DAY_S, _DAY_S), (3650 * _DAY_S, 30 * _DAY_S))

_SCHEMA = f"""
BEGIN;
CREATE TABLE events (id INTEGER PRIMARY KEY, elapsed_s REAL NOT NULL, time_s REAL, kind TEXT, text TEXT);
CREATE TABLE trends (id INTEGER PRIMARY KEY, elapsed_s REAL NOT NULL, time_s REAL, interest REAL, row TEXT);
CREATE TABLE waveforms (
    id INTEGER PRIMARY KEY AUTOINCREMENT, elapsed_s REAL NOT NULL, time_s REAL, level INTEGER, bytes INTEGER,
    model TEXT, baseline TEXT, context TEXT
);
CREATE TABLE samples (id INTEGER PRIMARY KEY, waveform INTEGER NOT NULL, data BLOB);
CREATE TABLE files (digest TEXT PRIMARY KEY, content BLOB);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

T = TypeVar("T")


@dataclass(frozen=True)
class Stored(Generic[T]):
    id: int
    moment: Moment
    value: T

    def as_fields(self) -> dict[str, object]:
        return {"id": self.id, **msgspec.to_builtins(self.moment), **msgspec.to_builtins(self.value)}


@dataclass(frozen=True)
class WaveformSummary:
    level: Level
    bytes: int
    context: WaveformContext


class History:
    def __init__(self, path: Path, *, write: bool = False) -> None:
        self._db = sqlite3.connect(f"{path.absolute().as_uri()}?mode={'rwc' if write else 'ro'}", uri=True)
        try:
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(f"{path}: written by a newer gearwatch. Upgrade, or move the file away.")
            self._db.execute("PRAGMA cache_size = -512")
            if write:
                self._prepare(version)
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def _prepare(self, version: int) -> None:
        if (found := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(found)
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        self._db.execute("PRAGMA journal_size_limit = 4194304")
        if not version:
            self._db.executescript(_SCHEMA)

    def add(self, events: Iterable[tuple[Moment, Event]], trends: Iterable[tuple[Moment, TrendRow]]) -> None:
        with self._db:
            self._db.executemany(
                "INSERT INTO events VALUES (NULL, ?, ?, ?, ?)",
                ((at.elapsed_s, at.time_s, event.kind, event.text) for at, event in events),
            )
            self._db.executemany(
                "INSERT INTO trends VALUES (NULL, ?, ?, ?, ?)",
                ((at.elapsed_s, at.time_s, row.interest, _json(row)) for at, row in trends),
            )

    def add_waveform(self, at: Moment, waveform: Waveform) -> None:
        size = sum(len(each or b"") for each in (*waveform.samples, waveform.model, waveform.baseline))
        with self._db:
            self._make_room(size)
            files = (self._add_file(waveform.model), self._add_file(waveform.baseline))
            row = (at.elapsed_s, at.time_s, waveform.level, size, *files, _json(waveform.context))
            number = self._db.execute(
                "INSERT INTO waveforms VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row
            ).lastrowid
            self._db.executemany(
                "INSERT INTO samples VALUES (NULL, ?, ?)", ((number, data) for data in waveform.samples)
            )

    def date_back(self, since_elapsed_s: float, epoch_s: float) -> None:
        """Give a time to the rows since the start that were written before the clock was set."""
        with self._db:
            for table in ("events", "trends", "waveforms"):
                self._db.execute(
                    f"UPDATE {table} SET time_s = elapsed_s + ? WHERE time_s IS NULL AND elapsed_s >= ?",
                    (epoch_s, since_elapsed_s),
                )

    def thin(self, elapsed_s: float) -> None:
        with self._db:
            for age_s, span_s in THINNING_S:
                self._db.execute(
                    """DELETE FROM trends WHERE elapsed_s < :before AND id NOT IN (SELECT id FROM (
                        SELECT id, max(interest) FROM trends WHERE elapsed_s < :before
                        GROUP BY CAST(elapsed_s / :span AS INTEGER)))""",
                    {"before": elapsed_s - age_s, "span": span_s},
                )
            for routine in (True, False):
                self._db.execute(
                    f"""DELETE FROM events WHERE id IN (SELECT id FROM events
                        WHERE (kind IN {ROUTINE_KINDS}) = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
                    (routine, EVENTS_KEPT),
                )

    def events(self, newest: int = -1, skip: int = 0) -> list[Stored[Event]]:
        """The newest first."""
        rows = self._db.execute("SELECT * FROM events ORDER BY id DESC LIMIT ? OFFSET ?", (newest, skip))
        return [
            Stored(id_, Moment(elapsed, time), Event(kind, text)) for id_, elapsed, time, kind, text in rows
        ]

    def trends(self, since_elapsed_s: float = 0.0) -> Iterator[Stored[TrendRow]]:
        rows = self._db.execute("SELECT * FROM trends WHERE elapsed_s >= ? ORDER BY id", (since_elapsed_s,))
        for id_, elapsed_s, time_s, _, row in rows:
            yield Stored(id_, Moment(elapsed_s, time_s), msgspec.json.decode(row, type=TrendRow))

    def waveforms(self) -> list[Stored[WaveformSummary]]:
        rows = self._db.execute(
            "SELECT id, elapsed_s, time_s, level, bytes, context FROM waveforms ORDER BY id"
        )
        return [
            Stored(id_, Moment(elapsed_s, time_s), WaveformSummary(Level(level), size, _context(context)))
            for id_, elapsed_s, time_s, level, size, context in rows
        ]

    def waveform(self, number: int) -> Waveform:
        row = self._db.execute(
            """SELECT level, context, (SELECT content FROM files WHERE digest = model),
                (SELECT content FROM files WHERE digest = baseline) FROM waveforms WHERE id = ?""",
            (number,),
        ).fetchone()
        if row is None:
            raise InputError(f"there is no waveform {number}. Choose one from the list.")
        samples = self._db.execute("SELECT data FROM samples WHERE waveform = ? ORDER BY id", (number,))
        return Waveform(Level(row[0]), _context(row[1]), tuple(data for (data,) in samples), row[2], row[3])

    def _add_file(self, content: bytes | None) -> str | None:
        if content is None:
            return None
        digest = hashlib.sha256(content).hexdigest()
        self._db.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", (digest, content))
        return digest

    def _make_room(self, size: int) -> None:
        """Warnings go before alarms, and the oldest first."""
        rows = self._db.execute("SELECT id, bytes FROM waveforms ORDER BY level DESC, id DESC").fetchall()
        for number, each_size in rows:
            size += each_size
            if size > WAVEFORM_BYTES_KEPT:
                self._db.execute("DELETE FROM waveforms WHERE id = ?", (number,))
                self._db.execute("DELETE FROM samples WHERE waveform = ?", (number,))
        self._db.execute(
            "DELETE FROM files WHERE NOT EXISTS (SELECT 1 FROM waveforms WHERE digest IN (model, baseline))"
        )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _context(text: str) -> WaveformContext:
    return msgspec.json.decode(text, type=WaveformContext)
