"""Fetching a box's history into a folder, which keeps every piece that has arrived."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from edge.errors import InputError
from edge.link import messages as m
from edge.link.client import Link
from edge.link.outbox import Contents, WaveformPieces
from edge.link.packing import digest_of, unpack
from edge.status import Event
from edge.storage.export import write_events, write_trends
from edge.storage.files import replace_file
from edge.storage.history import Stored
from edge.storage.trend import TrendRow
from edge.storage.waveform import Waveform

FORMAT_VERSION = 1
PIECES_NAME = ".pieces"
_MOST_STARTS = 20

T = TypeVar("T")
Progress = Callable[[int, int], None]


class _Index(msgspec.Struct):
    box: str
    format_version: int = FORMAT_VERSION
    events: list[str] = []
    """The pages of every pull so far, the newest last: the box thins its history, this folder does not."""
    trends: list[str] = []


class Puller:
    def __init__(self, link: Link, folder: Path) -> None:
        self._link, self._folder, self._pieces = link, folder, folder / PIECES_NAME
        self.about = link.about()
        self.fetched_bytes = 0
        self._index_path = self._pieces / "index.json"
        self._index = self._read_index()
        self._pieces.mkdir(parents=True, exist_ok=True)
        self._write_index()

    def history(self, progress: Progress) -> Contents:
        """Write events.csv, and then trends.csv."""

        def fetch() -> Contents:
            contents = self._listing(None, Contents)
            self._fetch(contents.events, progress)
            events = self._merged(self._index.events, contents.events, list[Stored[Event]])
            write_events(self._folder / "events.csv", events)
            self._fetch(contents.trends, progress)
            trends = self._merged(self._index.trends, contents.trends, list[Stored[TrendRow]])
            write_trends(self._folder / "trends.csv", trends)
            return contents

        return _despite_restarts(fetch)

    def waveform(self, number: int, progress: Progress) -> Waveform:
        def fetch() -> Waveform:
            listed = self._listing(number, WaveformPieces)
            files = (listed.model, listed.baseline)
            self._fetch([*filter(None, files), *listed.samples], progress)
            samples = tuple(self._content(each.digest) or b"" for each in listed.samples)
            model, baseline = (self._content(each.digest) if each else None for each in files)
            return Waveform(listed.level, listed.context, samples, model, baseline)

        return _despite_restarts(fetch)

    def _listing(self, waveform: int | None, kind: type[T]) -> T:
        piece = self._link.call(m.Pack(waveform), m.Piece)
        self._fetch([piece], lambda *_: None)
        content = self._content(piece.digest) or b""
        (self._pieces / piece.digest).unlink()
        return _decoded(content, kind)

    def _fetch(self, pieces: Sequence[m.Piece], progress: Progress) -> None:
        missing = [each for each in dict.fromkeys(pieces) if self._content(each.digest) is None]
        done, total = 0, sum(each.size for each in missing)
        for piece in missing:
            path = self._pieces / piece.digest
            with path.open("ab", buffering=0) as file:
                while (offset := file.tell()) < piece.size:
                    progress(done + offset, total)
                    if not (
                        data := self._link.call(m.Read(piece.digest, offset, m.CHUNK_BYTES), m.Data).data
                    ):
                        break
                    self.fetched_bytes += file.write(data)
            if self._content(piece.digest) is None:
                path.unlink()
                raise m.StartOverError
            done += piece.size
        progress(total, total)

    def _content(self, digest: str) -> bytes | None:
        """None unless the piece is all there, and unpacks to what the box has."""
        path = self._pieces / digest
        content = unpack(path.read_bytes()) if path.exists() else None
        return content if content is not None and digest_of(content) == digest else None

    def _merged(self, pages: list[str], new: list[m.Piece], kind: type[list[Stored[T]]]) -> list[Stored[T]]:
        digests = [piece.digest for piece in new]
        pages[:] = [each for each in pages if each not in digests] + digests
        self._write_index()
        rows = {
            (row.moment.elapsed_s, row.id): row
            for digest in pages
            for row in _decoded(self._content(digest) or b"[]", kind)
        }
        return [rows[key] for key in sorted(rows)]

    def _read_index(self) -> _Index:
        if not self._index_path.exists():
            if self._folder.exists() and any(each != self._pieces for each in self._folder.iterdir()):
                raise InputError(
                    f"{self._folder}: it is not empty, and is not from a pull. Give a new folder."
                )
            return _Index(self.about.box)
        try:
            index = msgspec.json.decode(self._index_path.read_bytes(), type=_Index)
        except msgspec.DecodeError as error:
            raise InputError(f"{self._index_path}: damaged ({error}). Give a new folder.") from error
        if index.format_version > FORMAT_VERSION:
            raise InputError(f"{self._folder}: written by a newer gearwatch. Upgrade, or give a new folder.")
        if index.box != self.about.box:
            raise InputError(
                f"{self._folder}: it holds box {index.box}, and this is {self.about.box}. Give a new folder."
            )
        return index

    def _write_index(self) -> None:
        replace_file(self._index_path, msgspec.json.encode(self._index))


def _decoded(content: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=kind)
    except msgspec.DecodeError as error:
        raise InputError(
            f"the box's history cannot be read ({error}). Use the same gearwatch at both ends."
        ) from error


def _despite_restarts(fetch: Callable[[], T]) -> T:
    for _ in range(_MOST_STARTS):
        with suppress(m.StartOverError):
            return fetch()
    raise InputError(
        "what comes from the box fails its checksum again and again. Type selftest at its console."
    )
